package profile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
)

func builtInSite(t *testing.T) *site {
	s := newSite(t)
	s.profile.Spec.BootTemplateRef.Name = ""
	s.configure(`{}`)
	return s
}

func TestTheBuiltInTemplatesRevisionFollowsItsInputs(t *testing.T) {
	base := builtInSite(t).plan().Build.Revision
	// Our scripts are no part of it. A release that changed this would outdate every host.
	assert.Equal(t, "e99f5ed735a8", base)
	for name, test := range map[string]struct {
		change func(*site)
		same   bool
	}{
		"DPF's defaults, spelt out": {func(s *site) {
			s.configure(`{"deploymentMode":"zero-trust","networking":{"controlPlaneMTU":1500,"highSpeedMTU":1500}}`)
		}, true},
		"another API VIP": {func(s *site) { s.configure(`{"overrides":{"kubernetesAPIServerVIP":"192.0.2.2"}}`) }, true},
		"an MTU":          {func(s *site) { s.configure(`{"networking":{"highSpeedMTU":9000}}`) }, false},
		"an addition": {func(s *site) {
			s.profile.Spec.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/etc/motd", Contents: "hello"}}}
		}, false},
	} {
		s := builtInSite(t)
		test.change(s)
		plan := s.plan()
		require.Nil(t, plan.Inputs, name)
		assert.Equal(t, test.same, plan.Build.Revision == base, name)
	}
}

func TestOnlyTheFlavorOfALargeTemplateLiftsDPFsLimit(t *testing.T) {
	s, b := published(t)
	assert.Empty(t, s.plan().Items[0].Want.Object.GetAnnotations())

	s.add(b.BootTemplate(strings.Repeat("x", ignition.DPFLimit), []byte("token")).Object)
	plan := s.plan()
	assert.Equal(t, StageSet, plan.Stage)
	assert.Equal(t, b.Revision, plan.Build.Revision)
	assert.Contains(t, plan.Items[0].Want.Object.GetAnnotations(), ignition.AnnotationSkipSizeCheck)
}
