// Package registry asks image registries about releases and BlueField images.
package registry

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const versionLabel = "io.openshift.release"

// Client looks images up. Where it is nil, none is.
type Client struct {
	repository string
}

// New makes a client for a repository of BlueField images. For "" it gives nil.
func New(repository string) (*Client, error) {
	if repository == "" {
		return nil, nil
	}
	// The value is not quoted: a URL pasted by mistake may hold a password.
	if named, err := reference.ParseNamed(repository); err != nil || !reference.IsNameOnly(named) {
		return nil, errors.New("must be a host and a path with no scheme, tag or digest, such as registry.example.com/bluefield-rhcos")
	}
	return &Client{repository: repository}, nil
}

// BlueFieldTag names the BlueField image of a version.
func (c *Client) BlueFieldTag(version string) string { return c.repository + ":" + version }

// Pin gives the name by digest of a version's BlueField image. That is the repository's even if a mirror has answered, as nodes apply the mirrors themselves.
func (c *Client) Pin(ctx context.Context, access Access, version string) (pinned string, problem *resource.Problem) {
	problem = access.fetch(ctx, c.BlueFieldTag(version), func(found *remote.Descriptor) error {
		pinned = c.repository + "@" + found.Digest.String()
		return nil
	})
	return pinned, problem
}

// Release is what a release image says of itself.
type Release struct {
	Version string
	// Architectures have Go's names, and are sorted.
	Architectures []string
}

// ReadRelease reads a release's manifest and configuration, and none of its layers.
func (c *Client) ReadRelease(ctx context.Context, access Access, image string) (Release, *resource.Problem) {
	var config *v1.ConfigFile
	var architectures []string
	if problem := access.fetch(ctx, image, func(found *remote.Descriptor) (err error) {
		config, architectures, err = configOf(found)
		return err
	}); problem != nil {
		return Release{}, problem
	}
	version, ok := release.BareVersion(config.Config.Labels[versionLabel])
	if !ok {
		return Release{}, resource.Blocked(v1alpha1.ReasonReleaseUnknown,
			"%s is no OpenShift release, as its label %s holds no version. Check spec.ocpReleaseImage.", image, versionLabel)
	}
	architectures = slices.DeleteFunc(architectures, func(name string) bool { return !architectureName.MatchString(name) })
	slices.Sort(architectures)
	architectures = slices.Compact(architectures)
	return Release{Version: version, Architectures: architectures[:min(len(architectures), maxArchitectures)]}, nil
}

// These keep what a registry can put into a status short and plain.
const maxArchitectures = 16

var architectureName = regexp.MustCompile(`^[a-z0-9_]{1,16}$`)

// configOf gives an image's configuration. Of several images it prefers the DPUs' own.
func configOf(found *remote.Descriptor) (config *v1.ConfigFile, architectures []string, err error) {
	if !found.MediaType.IsIndex() {
		if config, err = configFile(found.Image()); err != nil {
			return nil, nil, err
		}
		return config, []string{config.Architecture}, nil
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, nil, err
	}
	var chosen v1.Hash
	for _, entry := range list.Manifests {
		// Signatures and attestations are listed too, for no operating system.
		if platform := entry.Platform; platform != nil && platform.OS == "linux" {
			if len(architectures) == 0 || platform.Architecture == "arm64" {
				chosen = entry.Digest
			}
			architectures = append(architectures, platform.Architecture)
		}
	}
	if len(architectures) == 0 {
		return &v1.ConfigFile{}, nil, nil
	}
	config, err = configFile(index.Image(chosen))
	return config, architectures, err
}

func configFile(image v1.Image, err error) (*v1.ConfigFile, error) {
	if err != nil {
		return nil, err
	}
	return image.ConfigFile()
}
