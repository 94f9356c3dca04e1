package bridge

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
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

const (
	imageCondition   = v1alpha1.ConditionBlueFieldImageResolved
	annotationPinned = "dpfhcp.io/pinned"
)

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
	live := served
	switch {
	case served.Image == image && served.Version != "" && served.BlueFieldImage != "":
	case inherited != nil && inherited.Release.Image == image:
		live = inherited.Release
	default:
		var problem *resource.Problem
		if live, problem = p.resolve(image); problem != nil {
			if image != p.bridge.Spec.OCPReleaseImage {
				p.refuse(problem)
			}
			return live
		}
	}
	// What the spec wants beyond that may wait for a registry. The cluster must not.
	if _, why := p.findRelease(p.bridge.Spec.OCPReleaseImage); why.question != nil && p.desired.Release.Image == "" {
		p.out.Problems = slices.DeleteFunc(p.out.Problems, func(problem *resource.Problem) bool { return *problem == *why.problem })
		p.report(why.problem)
	}
	return live
}

// imageInputs are what, beside the spec and the map, a release is resolved from.
type imageInputs struct {
	// registries is nil if none may be asked.
	registries *registry.Client
	// live are the releases that the bridge's overrides show. One that no NodePool serves has no Image.
	live []Release
}

// loadImages finds the pins of a cluster whose state may be lost or stale, so that taking it up needs no registry.
func (l loading) loadImages() {
	l.images.registries = l.Registries
	if l.cluster == nil || l.Registries == nil && l.state != nil {
		return
	}
	_, wanted := l.resolve(l.bridge.Spec.OCPReleaseImage)
	if _, running := l.resolve(l.cluster.Spec.Release.Image); wanted == nil && running == nil {
		return
	}
	overrides, err := OwnerOf(l.bridge, &State{}).Owned(l.ctx, l.Reader, &corev1.ConfigMap{}, l.bridge.Namespace)
	l.objects.Fail(err)
	pools := list[hypershift.NodePool](l, l.Reader, client.InNamespace(l.bridge.Namespace))
	for _, override := range overrides {
		found := releaseIn(override, "")
		for _, pool := range pools {
			if pool.Spec.ClusterName == l.cluster.Name && slices.Contains(hypershift.ConfigNames(pool), override.GetName()) {
				found.Image = pool.Spec.Release.Image
			}
		}
		if OverrideName(l.bridge, found) == override.GetName() {
			l.images.live = append(l.images.live, found)
		}
	}
}

// applied finds a release that the bridge has or is moving between.
func (s *Snapshot) applied(wanted func(Release) bool) (Release, bool) {
	var releases []Release
	if state := cmp.Or(s.state, s.inherited); state != nil {
		releases = []Release{state.Release, state.NodePoolRelease}
	}
	for _, known := range append(releases, s.images.live...) {
		if known.Version != "" && wanted(known) {
			return known, true
		}
	}
	return Release{}, false
}

func (s *Snapshot) desiredRelease() (Release, *resource.Problem) {
	image := s.bridge.Spec.OCPReleaseImage
	resolved, problem := s.resolve(image)
	if state := s.state; problem != nil && state != nil && state.Upgrading && image == state.NodePoolRelease.Image && image != state.Release.Image {
		// The way back from a bad upgrade stays open, whatever has become of the map.
		return state.NodePoolRelease, nil
	}
	return resolved, problem
}

// unresolved is why a release has no version or BlueField image yet.
type unresolved struct {
	problem *resource.Problem
	// question is set if a registry could mend that.
	question *LookUp
}

func (s *Snapshot) resolve(image string) (Release, *resource.Problem) {
	found, why := s.findRelease(image)
	return found, why.problem
}

func (s *Snapshot) findRelease(image string) (Release, unresolved) {
	version, why := s.versionOf(image)
	if why.problem != nil {
		return Release{}, why
	}
	found := Release{Image: image, Version: version}
	if found.BlueFieldImage, found.Pinned, why = s.blueFieldImage(version); why.problem != nil {
		return Release{}, why
	}
	return found, why
}

// versionOf believes a digest before the tag beside it, as a pull does, unless the map speaks for that digest.
func (s *Snapshot) versionOf(image string) (string, unresolved) {
	key := release.DigestKey(image)
	if _, mapped := s.imageEntries()[key]; key != "" && !mapped {
		known, found := s.applied(func(known Release) bool { return known.Image == image })
		switch {
		case found && (s.images.registries != nil || known.Pinned || lookedUp(s.bridge, image).Version != ""):
			return known.Version, unresolved{}
		case s.images.registries != nil:
			return s.readVersion(image)
		}
	}
	version, err := release.VersionOf(image, s.imageEntries())
	return version, s.mapFault(err)
}

func (s *Snapshot) readVersion(image string) (string, unresolved) {
	answer, why := s.answer(&LookUp{Image: image})
	// What runs already is only warned of.
	running := s.cluster != nil && s.cluster.Spec.Release.Image == image
	if why.problem == nil && !running && !slices.ContainsFunc(answer.Architectures, release.RunsOnDPUs) {
		why.problem = checkArchitecture(image, strings.Join(answer.Architectures, " and "))
	}
	return answer.Version, why
}

// blueFieldImage takes the first of: the spec's, the map's, an earlier pin, and the repository's.
func (s *Snapshot) blueFieldImage(version string) (image string, pinned bool, why unresolved) {
	if own := s.bridge.Spec.BlueFieldImage; own != "" {
		return string(own), false, why
	}
	if _, mapped := s.imageEntries()[version]; !mapped {
		if known, found := s.applied(func(known Release) bool { return known.Pinned && known.Version == version }); found {
			return known.BlueFieldImage, true, why
		}
		if registries := s.images.registries; registries != nil {
			answer, why := s.answer(&LookUp{Image: registries.BlueFieldTag(version), version: version})
			return answer.Pinned, true, why
		}
	}
	image, err := release.BlueFieldImage(version, s.imageEntries())
	return image, false, s.mapFault(err)
}

func (s *Snapshot) imageMap() *corev1.ConfigMap {
	return resource.Lookup[corev1.ConfigMap](&s.objects, s.namespaces.ImageMap())
}

func (s *Snapshot) imageEntries() map[string]string {
	return cmp.Or(s.imageMap(), &corev1.ConfigMap{}).Data
}

func (s *Snapshot) mapFault(err error) (why unresolved) {
	name := resource.Name[corev1.ConfigMap](s.namespaces.ImageMap())
	switch {
	case err == nil:
	case s.imageMap() == nil && s.images.registries == nil && s.bridge.Spec.BlueFieldImage == "":
		why.problem = blocked(imageCondition, v1alpha1.ReasonImageMapNotFound,
			"%s does not exist. Create it, with each OpenShift version as a key and its BlueField image as the value.", name)
	case errors.Is(err, release.ErrMalformed):
		why.problem = blocked(imageCondition, v1alpha1.ReasonImageMapMalformed, "%s: %s", name, err)
	default:
		why.problem = blocked(imageCondition, v1alpha1.ReasonReleaseUnknown, "%s: %s", name, err)
	}
	return why
}
