package hypershift

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/blang/semver/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
)

// release is what a registry knows of a release image.
type release struct {
	version semver.Version
	// digest is the pull-spec as status shows it, which is not the one in the spec.
	digest       string
	architecture hyperv1.PayloadArchType
}

// rollout is a release that the control plane runs or has run.
type rollout struct {
	release
	started time.Time
	// completed is when the control plane had rolled it out, and superseded when the next was accepted.
	completed, superseded time.Time
	// finished is when the hosted cluster's own operators had rolled it out, which takes workers.
	finished time.Time
}

var (
	versionTag = regexp.MustCompile(`:(\d+\.\d+\.\d+[^:/@]*?)(-(multi|x86_64|aarch64|amd64|arm64|ppc64le|s390x))?(@.*)?$`)
	hasDigest  = regexp.MustCompile(`@sha256:[0-9a-f]{64}$`)

	payloads = map[string]hyperv1.PayloadArchType{
		"x86_64": hyperv1.AMD64, "amd64": hyperv1.AMD64, "aarch64": hyperv1.ARM64, "arm64": hyperv1.ARM64,
		"ppc64le": hyperv1.PPC64LE, "s390x": hyperv1.S390X,
	}
)

func (o *Operator) lookUpRelease(image string) (release, error) {
	o.mu.Lock()
	name, architecture := o.releases[image], o.architectures[image]
	o.mu.Unlock()
	var suffix string
	if match := versionTag.FindStringSubmatch(image); match != nil {
		name, suffix = cmp.Or(name, match[1]), match[3]
	}
	version, err := semver.Parse(name)
	if err != nil {
		return release{}, fmt.Errorf("failed to look up release image %s: manifest unknown", image)
	}
	if !hasDigest.MatchString(image) {
		image = fmt.Sprintf("registry.example.com/ocp-release@sha256:%x", sha256.Sum256([]byte(name+suffix)))
	}
	return release{version: version, digest: image, architecture: cmp.Or(architecture, payloads[suffix], hyperv1.Multi)}, nil
}

// tracksComponents says whether the release's control plane reports its own version,
// and waits for all its components before it calls itself available.
func (r release) tracksComponents() bool {
	return !olderMinor(r.version, semver.Version{Major: 4, Minor: 20})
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

// finishRollout lets workers finish what the control plane has rolled out.
func (c *cluster) finishRollout(b Behavior) {
	if len(c.rollouts) == 0 {
		return
	}
	newest := &c.rollouts[0]
	if newest.finished.IsZero() && !newest.completed.IsZero() && (b.Workers || b.WorkersRun == newest.version.String()) {
		newest.finished = time.Now()
	}
}

// ended is the completionTime in the cluster's own history, which a superseded entry has too.
func (r rollout) ended() time.Time { return cmp.Or(r.finished, r.superseded) }
