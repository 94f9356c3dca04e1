package bridge

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Release is an OpenShift release and the BlueField image that goes with it.
type Release struct {
	Image          string `json:"image"`
	Version        string `json:"version"`
	BlueFieldImage string `json:"blueFieldImage"`
	// Pinned says that the BlueField image came from a registry. It then serves for as long as the version does.
	Pinned bool `json:"pinned,omitempty"`
}

const annotationPinned = "dpfhcp.io/pinned"

// annotations are those of the release's override, from which releaseIn rebuilds it.
func (r Release) annotations() map[string]string {
	annotations := map[string]string{annotationVersion: r.Version, annotationImage: r.BlueFieldImage}
	if r.Pinned {
		annotations[annotationPinned] = "true"
	}
	return annotations
}

func releaseIn(override client.Object, image string) Release {
	annotations := override.GetAnnotations()
	return Release{Image: image, Version: annotations[annotationVersion], BlueFieldImage: annotations[annotationImage], Pinned: annotations[annotationPinned] == "true"}
}

// liveRelease is the release of a cluster that is taken up again. What was applied to it outranks what the spec and the map now ask for.
func (p *planner) liveRelease(served Release, inherited *State) Release {
	image := p.cluster.Spec.Release.Image
	switch {
	case served.Image == image && served.Version != "" && served.BlueFieldImage != "":
		return served
	case inherited != nil && inherited.Release.Image == image:
		return inherited.Release
	}
	resolved, problem := p.resolve(image)
	if image != p.bridge.Spec.OCPReleaseImage {
		p.refuse(problem)
	}
	return resolved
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
