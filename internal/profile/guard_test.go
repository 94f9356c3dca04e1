package profile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestAPolicyThatIsNotInForceIsAWarning(t *testing.T) {
	const policy, binding = "ValidatingAdmissionPolicy " + Guard, "ValidatingAdmissionPolicyBinding " + Guard
	for name, spoil := range map[string]func(*site){
		"no policy":      func(s *site) { s.remove(policy) },
		"no binding":     func(s *site) { s.remove(binding) },
		"it only audits": func(s *site) { s.patch(binding, `{"spec":{"validationActions":["Audit"]}}`) },
	} {
		s, _ := published(t)
		s.plan().Report(s.profile)
		require.Empty(t, s.warnings())
		spoil(s)
		s.plan().Report(s.profile)
		assert.Equal(t, v1alpha1.ReasonDPUClusterUnprotected, s.warnings(), name)
		assert.True(t, Usable(s.profile), name)
	}
}

func TestTheLabelDoesNotWaitForValidInputsIfASetNeedsIt(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*site, *Builder)
		urgent bool
	}{
		"a new profile": {func(*site, *Builder) {}, false},
		"a set":         {func(s *site, b *Builder) { s.add(b.Set().Object) }, true},
		"a restore":     {func(s *site, _ *Builder) { s.profile.Labels = map[string]string{"velero.io/restore-name": "r"} }, true},
		"no DPUCluster": {func(s *site, b *Builder) { s.add(b.Set().Object); s.remove("DPUCluster site/dpus") }, false},
	} {
		s := newSite(t)
		s.remove("Secret site/dpu-bmc")
		test.change(s, s.plan().Build)
		assert.Equal(t, test.urgent, len(s.plan().UrgentMark()) == 1, name)
	}
}
