package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

func toProtected(on bool) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionProtection = on }
}

func (s site) waitDeletionHeld() *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	return s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonDeletionProtected, v1alpha1.AnnotationConfirmDelete+"="+string(s.Bridge.UID))
}

func TestAProtectedBridgeOutlivesItsPruningUntilThatIsConfirmed(t *testing.T) {
	s := newSite(t)
	s.Bridge.Spec.DeletionProtection = true
	// That of a predecessor, as an old manifest has it.
	s.Bridge.Annotations = map[string]string{v1alpha1.AnnotationConfirmDelete: "11111111-2222-3333-4444-555555555555"}
	s.Up()
	cluster, name := s.HostedCluster(), "DPFHCPBridge "+s.Key().String()
	s.WaitUndeletable(s.NamespaceObject(), name)
	s.WaitUndeletable(cluster, name)
	s.Plugin(1, "plan", "--delete", s.Bridge.Name).Says("DeletionProtected", "- HostedCluster")

	pruned := time.Now()
	s.Remove(s.Bridge)
	s.waitDeletionHeld()
	_, node := s.JoinDPU()
	s.WaitFor("the DPU to be counted, and warned of", func(b *v1alpha1.DPFHCPBridge) bool {
		return warns(b, v1alpha1.ReasonDPUsRemain, node.Name) && b.Status.DPUs != nil && b.Status.DPUs.Joined == 1
	})
	s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonDPUsRemain, node.Name)
	s.Plugin(1, "status", s.Bridge.Name).Says("DPUsRemain", "dpfhcp plan --delete", v1alpha1.AnnotationConfirmDelete+"="+string(s.Bridge.UID))

	theLab.Proxy.SetFault(s.Endpoint(), proxy.Refuse)
	s.WaitFalse(v1alpha1.ConditionCSRApprovalActive, v1alpha1.ReasonHostedAPIUnreachable)
	theLab.Proxy.SetFault(s.Endpoint(), proxy.None)

	assert.ErrorContains(t, theLab.Client.Delete(s.Ctx, s.NamespaceObject()), name)
	assert.ErrorContains(t, theLab.Client.DeleteAllOf(s.Ctx, &hyperv1.HostedCluster{}, client.InNamespace(s.Namespace)), name)
	s.lookAgain()
	s.waitDeletionHeld()
	s.requireNoEffect(pruned)
	require.Nil(t, s.HostedCluster().DeletionTimestamp)

	// Protection that comes back holds what is left.
	s.behave(hypershift.Behavior{HoldDeletion: true})
	s.ConfirmDeletion(s.Bridge)
	s.waitStep(v1alpha1.OperationDelete, "WaitUntilGone", v1alpha1.StepWaiting)
	s.Annotate(v1alpha1.AnnotationConfirmDelete, "")
	s.waitDeletionHeld()
	s.recover()
	s.WaitDeleted(cluster)
	s.lookAgain()
	assert.Nil(t, s.Pool().DeletionTimestamp)

	s.change(toProtected(false))
	s.WaitGone()
	s.WaitDeletable(s.NamespaceObject())
}

// An orphaning stops CSR approval at its very first step.
func TestAProtectedOrphaningIsHeldAndThenLeavesNoProtection(t *testing.T) {
	s := newSite(t)
	s.Bridge.Spec.DeletionProtection, s.Bridge.Spec.DeletionPolicy = true, v1alpha1.DeletionPolicyOrphan
	s.Up()
	cluster, pool, advertisement := s.HostedCluster(), s.Pool(), s.Advertisement()
	t.Cleanup(func() { s.Remove(cluster, pool, advertisement) })
	s.WaitUndeletable(cluster, "DPFHCPBridge "+s.Key().String())

	// A protected bridge that merely wants the name protects nothing of another's.
	rival := lab.NewBridge(s.Namespace, "rival", "")
	rival.Spec.ClusterName, rival.Spec.DeletionProtection = cluster.Name, true
	s.Create(rival)
	s.ConfirmDeletion(s.Bridge)
	s.readyWithWarning(v1alpha1.ReasonDeletionConfirmed)
	s.WaitUndeletable(s.NamespaceObject(), "DPFHCPBridge "+s.Namespace+"/rival")
	s.WaitDeletable(cluster)
	s.ConfirmDeletion(rival)
	s.Remove(rival)
	s.WaitDeleted(rival)

	s.Annotate(v1alpha1.AnnotationConfirmDelete, "")
	s.Remove(s.Bridge)
	s.waitDeletionHeld()
	s.JoinDPU()
	assert.False(t, warns(s.lookAgain(), v1alpha1.ReasonDPUsRemain), "they keep their cluster")

	s.ConfirmDeletion(s.Bridge)
	s.WaitGone()
	assert.Nil(t, s.HostedCluster().DeletionTimestamp)
	s.WaitDeletable(cluster)
}

func TestTheWarningOfDPUsIsStoredBeforeTheClusterIsDeleted(t *testing.T) {
	s := runningSite(t)
	s.AddDPU(s.Namespace+"-left", dpf.PhaseReady)
	s.WaitFor("the DPU to be expected", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.DPUs != nil && b.Status.DPUs.Expected == 1 })
	s.Delete()
	s.WaitGone()

	s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonDPUsRemain, s.Namespace+"-left")
	writes, err := theLab.Management.Audit.Writes()
	require.NoError(t, err)
	warned := slices.IndexFunc(writes, func(w lab.Request) bool {
		return w.Resource == "events" && w.Namespace == s.Namespace && strings.Contains(w.Body, v1alpha1.ReasonDPUsRemain)
	})
	deleted := slices.IndexFunc(writes, func(w lab.Request) bool {
		return w.Resource == "hostedclusters" && w.Namespace == s.Namespace && w.Verb == "delete"
	})
	require.GreaterOrEqual(t, warned, 0)
	assert.Less(t, warned, deleted)
}
