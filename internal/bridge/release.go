package bridge

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Release is an OpenShift release and the BlueField image that goes with it.
type Release struct {
	Image          string `json:"image"`
	Version        string `json:"version"`
	BlueFieldImage string `json:"blueFieldImage"`
}

// imageInputs are what registries say of the release.
type imageInputs struct{}

func (l loading) loadImages() {}

func (s *Snapshot) desiredRelease() (Release, *resource.Problem) {
	image := s.bridge.Spec.OCPReleaseImage
	resolved, problem := s.resolve(image)
	if state := s.state; problem != nil && state != nil && state.Upgrading && image == state.NodePoolRelease.Image && image != state.Release.Image {
		// The way back from a bad upgrade stays open, whatever has become of the map.
		return state.NodePoolRelease, nil
	}
	return resolved, problem
}

func (s *Snapshot) resolve(image string) (Release, *resource.Problem) {
	const condition = v1alpha1.ConditionBlueFieldImageResolved
	name := resource.Name[corev1.ConfigMap](s.namespaces.ImageMap())
	imageMap := resource.Lookup[corev1.ConfigMap](&s.objects, s.namespaces.ImageMap())
	if imageMap == nil {
		return Release{}, blocked(condition, v1alpha1.ReasonImageMapNotFound,
			"%s does not exist. Create it, with each OpenShift version as a key and its BlueField image as the value.", name)
	}
	target, err := release.Resolve(image, imageMap.Data)
	switch {
	case errors.Is(err, release.ErrMalformed):
		return Release{}, blocked(condition, v1alpha1.ReasonImageMapMalformed, "%s: %s", name, err)
	case err != nil:
		return Release{}, blocked(condition, v1alpha1.ReasonReleaseUnknown, "%s: %s", name, err)
	}
	return Release{Image: image, Version: target.Version, BlueFieldImage: target.BlueFieldImage}, nil
}
