package bridge

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Plans ask no registry, so nothing dials these names.
const (
	repository = "registry.example.com/os"
	canary     = "registry.example.com/os:canary"
)

var (
	hex      = strings.Repeat("a", 64)
	byDigest = "registry.example.com/ocp-release@sha256:" + hex
	pin      = repository + "@sha256:" + hex
)

func (s *site) useRepository() {
	var err error
	s.registries, err = registry.New(repository)
	require.NoError(s.t, err)
}

func (s *site) imageMap() *corev1.ConfigMap {
	return find[corev1.ConfigMap](s, resource.DefaultNamespaces.ImageMap().Name)
}

func (s *site) answered(answer v1alpha1.ImageLookup) {
	answer.Time = cmp.Or(answer.Time, metav1.Now())
	Remember(s.bridge, answer)
}

func (s *site) failed(version, reason string, ago time.Duration) {
	s.answered(v1alpha1.ImageLookup{Image: repository + ":" + version, Reason: reason, Message: "It failed.", Time: metav1.NewTime(time.Now().Add(-ago))})
}

func (s *site) wantRelease(image string) { s.bridge.Spec.OCPReleaseImage = image }

// pinnedSite runs a release that was given by digest, with no map, and has forgotten the registry's answers.
func pinnedSite(t *testing.T) *site {
	s := runningSite(t)
	s.useRepository()
	s.remove(s.imageMap())
	s.remove(find[corev1.ConfigMap](s, "-os-"))
	s.wantRelease(byDigest)
	s.state.Release = Release{Image: byDigest, Version: "4.22.0", BlueFieldImage: pin, Pinned: true}
	s.cluster().Spec.Release.Image = byDigest
	build := Builder{Bridge: s.bridge, State: s.state, Namespaces: resource.DefaultNamespaces}
	build.NodePool(s.state.Release).Mutate(s.nodePool())
	s.add(build.Override(s.state.Release).Object)
	return s
}

func (s *site) forget() {
	s.state = nil
	delete(s.bridge.Annotations, v1alpha1.AnnotationApplied)
}

// runImages adds to the outline what a registry is asked for, or else the release that the plan would apply.
func (c cases) runImages(t *testing.T, start func(*testing.T) *site) {
	short := strings.NewReplacer("registry.example.com/", "", "sha256:"+hex, "digest")
	for name, tc := range c {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			tc.change(s)
			plan := s.plan()
			got := outline(plan)
			if plan.LookUp != nil {
				got += " asks " + plan.LookUp.Image
			} else if plan.Intent != nil {
				got += fmt.Sprintf(" %s %s", plan.Intent.Release.Version, plan.Intent.Release.BlueFieldImage)
			}
			assert.Equal(t, tc.want, short.Replace(got))
		})
	}
}

func TestABridgesOwnImageNeedsNoMap(t *testing.T) {
	cases{
		"a version in the map": {func(*site) {}, "Create 4.22.0 os:canary"},
		"a broken entry":       {func(s *site) { s.imageMap().Data["4.22.0"] = "" }, "Create 4.22.0 os:canary"},
		"no map":               {func(s *site) { s.remove(s.imageMap()) }, "Create 4.22.0 os:canary"},
		"a repository":         {func(s *site) { s.remove(s.imageMap()); s.useRepository() }, "Create 4.22.0 os:canary"},
		"a digest":             {func(s *site) { s.remove(s.imageMap()); s.wantRelease(byDigest) }, "Create held:ReleaseUnknown"},
	}.runImages(t, func(t *testing.T) *site {
		s := newSite(t)
		s.bridge.Spec.BlueFieldImage = canary
		return s
	})
}

func TestANewBridgeAsksOnlyForWhatTheMapLacks(t *testing.T) {
	read := func(s *site, version string, architectures ...string) {
		s.wantRelease(byDigest)
		s.answered(v1alpha1.ImageLookup{Image: byDigest, Version: version, Architectures: architectures})
	}
	cases{
		"a version in the map": {func(s *site) { s.wantRelease(image("4.22.0-multi")) }, "Create 4.22.0 rhcos:4.22.0"},
		"a broken entry":       {func(s *site) { s.imageMap().Data["4.22.9"] = "" }, "Create held:ImageMapMalformed"},
		"another version":      {func(*site) {}, "Create held:Pending asks os:4.22.9"},
		"an empty map":         {func(s *site) { s.imageMap().Data = nil }, "Create held:Pending asks os:4.22.9"},
		"no map":               {func(s *site) { s.remove(s.imageMap()) }, "Create held:Pending asks os:4.22.9"},
		"no repository":        {func(s *site) { s.registries = nil }, "Create held:ReleaseUnknown"},
		"no pull secret":       {func(s *site) { s.remove(find[corev1.Secret](s, "pull")) }, "Create held:SecretNotFound"},
		"no version":           {func(s *site) { s.wantRelease(image("latest")) }, "Create held:ReleaseUnknown"},
		"an answer":            {func(s *site) { s.answered(v1alpha1.ImageLookup{Image: repository + ":4.22.9", Pinned: pin}) }, "Create 4.22.9 os@digest"},
		"a failure":            {func(s *site) { s.failed("4.22.9", v1alpha1.ReasonRegistryDenied, 0) }, "Create held:RegistryDenied asks os:4.22.9"},

		"a tenant who is refused": {func(s *site) {
			find[corev1.Namespace](s, s.bridge.Namespace).Annotations = map[string]string{v1alpha1.AnnotationAllowedVIPs: "203.0.113.0/24"}
		}, "Create held:NotAllowed"},

		"a digest":               {func(s *site) { s.wantRelease(byDigest) }, "Create held:Pending asks ocp-release@digest"},
		"a digest and a tag":     {func(s *site) { s.wantRelease(image("4.22.0@sha256:" + hex)) }, "Create held:Pending asks ocp-release:4.22.0@digest"},
		"a digest in the map":    {func(s *site) { s.wantRelease(byDigest); s.imageMap().Data["sha256-"+hex] = "4.22.1" }, "Create 4.22.1 rhcos:4.22.1"},
		"a digest that was read": {func(s *site) { read(s, "4.22.1", "amd64", "arm64") }, "Create 4.22.1 rhcos:4.22.1"},
		"then its version":       {func(s *site) { read(s, "4.22.8", "arm64") }, "Create held:Pending asks os:4.22.8"},
		"one without Arm":        {func(s *site) { read(s, "4.22.8", "amd64", "s390x") }, "Create held:ArchitectureUnsupported"},
	}.runImages(t, func(t *testing.T) *site {
		s := newSite(t)
		s.useRepository()
		s.wantRelease(image("4.22.9-multi"))
		return s
	})
}

func TestAReleaseByDigestForArmAloneGetsAnArmNodePool(t *testing.T) {
	for want, architectures := range map[string][]string{"arm64": {"arm64"}, "": {"amd64", "arm64"}} {
		s := pinnedSite(t)
		s.answered(v1alpha1.ImageLookup{Image: byDigest, Version: "4.22.0", Architectures: architectures})
		assert.Equal(t, want, s.build().NodePool(s.state.Release).Object.(*hypershift.NodePool).Spec.Arch)
	}
}

func TestAPinnedBridgeNeedsNoRegistry(t *testing.T) {
	next := image("4.22.1-multi")
	entry := func(s *site) {
		s.add(&corev1.ConfigMap{ObjectMeta: resource.Meta(resource.DefaultNamespaces.ImageMap(), nil), Data: map[string]string{"4.22.0": canary}})
	}
	unpinned := func(s *site) {
		s.state.Release.Pinned = false
		delete(find[corev1.ConfigMap](s, "-os-").Annotations, annotationPinned)
	}
	waiting := func(s *site) { s.state.Updating = true; s.wantRelease(next) }
	cases{
		"at rest":          {func(*site) {}, "idle"},
		"without the flag": {func(s *site) { s.registries = nil }, "idle"},
		"and no pin": {func(s *site) {
			unpinned(s)
			s.registries, s.bridge.Spec.BlueFieldImage = nil, v1alpha1.PullSpec(pin)
			s.answered(v1alpha1.ImageLookup{Image: byDigest, Version: "4.22.0"})
		}, "idle"},
		"the tag has moved":     {func(s *site) { s.answered(v1alpha1.ImageLookup{Image: repository + ":4.22.0", Pinned: canary}) }, "idle"},
		"an entry in the map":   {entry, "Update 4.22.0 os:canary"},
		"an image of its own":   {func(s *site) { s.bridge.Spec.BlueFieldImage = canary }, "Update 4.22.0 os:canary"},
		"the same version":      {func(s *site) { s.wantRelease(image("4.22.0-multi")) }, "Upgrade 4.22.0 os@digest"},
		"an image that was set": {unpinned, "Update held:Pending asks os:4.22.0"},

		"a lost state":      {(*site).forget, "Restore 4.22.0 os@digest"},
		"and no flag":       {func(s *site) { s.forget(); s.registries = nil }, "Restore 4.22.0 os@digest"},
		"and a new image":   {func(s *site) { s.forget(); s.bridge.Spec.BlueFieldImage = canary }, "Restore 4.22.0 os@digest"},
		"and a new release": {func(s *site) { s.forget(); s.wantRelease(next) }, "Restore reported:Pending 4.22.0 os@digest"},
		"and no override":   {func(s *site) { s.forget(); s.remove(find[corev1.ConfigMap](s, "-os-")) }, "Restore held:Pending asks ocp-release@digest"},
		"nor that release": {func(s *site) {
			s.forget()
			s.remove(find[corev1.ConfigMap](s, "-os-"))
			s.wantRelease(next)
			s.bridge.Spec.BlueFieldImage = canary
		}, "Restore held:Pending asks ocp-release@digest"},
		"a backup": {func(s *site) { s.state.BridgeUID = "former"; s.remove(find[corev1.ConfigMap](s, "-os-")) }, "Restore 4.22.0 os@digest"},

		"an upgrade":           {func(s *site) { s.wantRelease(next) }, "Upgrade held:Pending asks os:4.22.1"},
		"drift comes first":    {func(s *site) { s.wantRelease(next); s.remove(find[corev1.ConfigMap](s, "-os-")) }, "Repair resumed held:Pending drift:override"},
		"so does a new login":  {func(s *site) { s.wantRelease(next); find[corev1.Secret](s, "pull").Data = pullSecretData("new") }, "Update 4.22.0 os@digest"},
		"a wait gives way":     {waiting, "Upgrade held:Pending asks os:4.22.1"},
		"but not at each pass": {func(s *site) { waiting(s); s.failed("4.22.1", v1alpha1.ReasonImageNotFound, 0) }, "Update resumed held:ImageNotFound"},
		"only after a while":   {func(s *site) { waiting(s); s.failed("4.22.1", v1alpha1.ReasonImageNotFound, time.Hour) }, "Upgrade held:ImageNotFound asks os:4.22.1"},
	}.runImages(t, pinnedSite)
}

func TestStatusKeepsTheNewestAnswersAndARepeatedFailureChangesNothing(t *testing.T) {
	s := newSite(t)
	for i := range keptLookups + 1 {
		s.failed(fmt.Sprint("4.22.", i), v1alpha1.ReasonImageNotFound, time.Second)
	}
	before := s.bridge.Status.ImageLookups
	require.Len(t, before, keptLookups)
	assert.Equal(t, repository+":4.22.1", before[keptLookups-1].Image)

	s.failed("4.22.2", v1alpha1.ReasonImageNotFound, 0)
	assert.Equal(t, before, s.bridge.Status.ImageLookups)
	s.answered(v1alpha1.ImageLookup{Image: repository + ":4.22.2", Pinned: pin})
	assert.Len(t, s.bridge.Status.ImageLookups, keptLookups)
	assert.Equal(t, pin, s.bridge.Status.ImageLookups[0].Pinned)
}
