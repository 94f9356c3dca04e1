package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePolicyThatProtectsDPUsComesWithProvisioningAndIsKept(t *testing.T) {
	off, on := render(t), render(t, "--set=provisioning.enabled=true")
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		name := kind + "/dpf-hcp-bridge-dpucluster-labels"
		assert.NotContains(t, off, name)
		require.Contains(t, on, name)
		assert.Equal(t, "keep", on[name].GetAnnotations()["helm.sh/resource-policy"])
	}
}
