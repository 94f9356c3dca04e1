package hypershift

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/blang/semver/v4"
)

// release is what a registry knows of a release image.
type release struct {
	version semver.Version
	// digest is the pull-spec as status shows it, which is not the one in the spec.
	digest string
}

// rollout is a release that the control plane runs or has run.
type rollout struct {
	release
	started time.Time
	// completed is when the control plane had rolled it out, and superseded when the next was accepted.
	completed, superseded time.Time
}

var (
	versionTag = regexp.MustCompile(`:(\d+\.\d+\.\d+[^:/@]*?)(-(multi|x86_64|aarch64|amd64|arm64|ppc64le|s390x))?(@.*)?$`)
	hasDigest  = regexp.MustCompile(`@sha256:[0-9a-f]{64}$`)
)

func (o *Operator) lookUpRelease(image string) (release, error) {
	o.mu.Lock()
	name := o.releases[image]
	o.mu.Unlock()
	if match := versionTag.FindStringSubmatch(image); name == "" && match != nil {
		name = match[1]
	}
	version, err := semver.Parse(name)
	if err != nil {
		return release{}, fmt.Errorf("failed to look up release image %s: manifest unknown", image)
	}
	if !hasDigest.MatchString(image) {
		image = fmt.Sprintf("registry.example.com/ocp-release@sha256:%x", sha256.Sum256([]byte(name)))
	}
	return release{version: version, digest: image}, nil
}

// refuse says why a release is not valid. HyperShift lets patch downgrades and skipped minors through.
func (c *cluster) refuse(target release, b Behavior) string {
	if len(c.rollouts) > 0 && olderMinor(target.version, c.rollouts[0].version) {
		return fmt.Sprintf("y-stream downgrade from %q to %q is not supported", c.rollouts[0].version, target.version)
	}
	return b.InvalidRelease
}

func olderMinor(a, b semver.Version) bool {
	return a.Major < b.Major || a.Major == b.Major && a.Minor < b.Minor
}

func (c *cluster) accept(target release) {
	if len(c.rollouts) > 0 {
		if c.rollouts[0].digest == target.digest {
			return
		}
		c.rollouts[0].superseded = time.Now()
	}
	c.rollouts = append([]rollout{{release: target, started: time.Now()}}, c.rollouts...)
}

func (c *cluster) completeRollout() {
	if c.rollouts[0].completed.IsZero() {
		c.rollouts[0].completed = time.Now()
	}
}
