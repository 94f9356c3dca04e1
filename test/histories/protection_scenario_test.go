package histories

import (
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
)

func init() { scenarios["protection"] = protection }

// protection holds the deletion of each kind, and then lets it go on.
func protection(s scene) {
	profile := datacenter.NewProfile(s.Bridge, "protected")
	server, err := s.dc.AddServer(1)
	require.NoError(s.T, err)
	host := server.NewHost(profile, "protected")
	s.Bridge.Spec.DeletionProtection, profile.Spec.DeletionProtection, host.Spec.DeletionProtection = true, true, true
	// Without their inputs, the two make nothing.
	s.Up().Create(profile, host)

	for _, object := range []v1alpha1.Resource{host, profile, s.Bridge.DeepCopy()} {
		s.until(object, "the finalizer", func() bool { return len(object.GetFinalizers()) > 0 })
		s.Remove(object)
		s.until(object, "the hold", func() bool {
			stalled := meta.FindStatusCondition(object.GetProgress().Conditions, v1alpha1.ConditionStalled)
			return stalled != nil && stalled.Reason == v1alpha1.ReasonDeletionProtected
		})
		s.ConfirmDeletion(object)
		s.WaitDeleted(object)
	}
}
