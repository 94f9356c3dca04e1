package chart

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestTheDeletionPoliciesCanBeTurnedOff(t *testing.T) {
	on, off := render(t), render(t, "--set=deletionProtection.policy.enabled=false")
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		for _, protected := range []string{"bridges", "profiles", "hosts"} {
			name := kind + "/dpf-hcp-bridge-protected-" + protected
			assert.Contains(t, on, name)
			assert.NotContains(t, off, name)
		}
	}
}

// No operator runs here, and of all the CRDs that the policies name, only the bridge's is installed.
func TestTheDeletionPoliciesNeedNoOperatorAndWedgeNothing(t *testing.T) {
	dropCRDs := func() { run(t, "kubectl", "delete", "--ignore-not-found", "-f", "deploy/crds") }
	dropCRDs()
	require.NoError(t, theLab.RemoveCRDs(t.Context(), lab.HyperShiftCRDs))
	t.Cleanup(func() {
		helm(t, "uninstall", release, "--ignore-not-found")
		dropCRDs()
		require.NoError(t, theLab.InstallCRDs(context.Background(), lab.HyperShiftCRDs))
	})
	run(t, "kubectl", "create", "-f", "deploy/crds/dpfhcp.io_dpfhcpbridges.yaml")
	helm(t, "install", release, packaged, "--set=crds.install=false,imageMap.create=false")

	f, other := labtest.New(t, theLab), labtest.New(t, theLab)
	protected := f.Bridge.DeepCopy()
	protected.Spec.DeletionProtection = true
	f.Eventually(func() error { return theLab.Client.Create(f.Ctx, protected) })
	f.WaitUndeletable(f.NamespaceObject(), "DPFHCPBridge "+f.Key().String())
	other.Remove(other.NamespaceObject())

	helm(t, "uninstall", release)
	f.WaitDeletable(f.NamespaceObject())
}
