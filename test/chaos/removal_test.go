package chaos

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

// removal takes a running bridge away in some other way than by deleting it.
type removal struct {
	name string
	test func(*site)
}

func (r removal) String() string { return r.name }

func TestLosingTheBridge(t *testing.T) {
	t.Parallel()
	together(t, sample(t, []removal{
		{"its namespace is deleted", deleteNamespace},
		{"its namespace is deleted though it would orphan", func(s *site) {
			s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan })
			deleteNamespace(s)
		}},
		{"it is removed by force and applied again", func(s *site) {
			replace(s, func() { s.applyAgain(s.Bridge.Spec, nil) })
		}},
		{"it is removed by force in its deletion and applied again", forceStuckDeletion},
		{"it is removed by force before a rotation is tidied", forceUntidyRotation},
		{"it is restored from a backup", func(s *site) {
			backup := s.Get()
			replace(s, func() { s.applyAgain(backup.Spec, backup.Annotations, backup.Finalizers...) })
		}},
		{"it is restored from a backup older than an upgrade", restoreOldBackup},
	}, 3), func(t *testing.T, r removal) {
		s := newSite(t)
		s.Up()
		r.test(s)
	})
}

func deleteNamespace(s *site) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	s.Remove(namespace)
	s.WaitDeleted(namespace)
	require.Empty(s.T, s.Owned(), "the pool and the claims lie outside the namespace")
}

// replace removes the bridge by force, and checks that its successor takes the cluster up untouched.
func replace(s *site, applySuccessor func()) {
	cluster, kubeconfig, workflow := s.HostedCluster(), s.Kubeconfig(), s.WorkflowID()
	s.removeByForce()
	s.WaitWorkflow(workflow, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
	require.NoError(s.T, s.checkInventory(), "nothing is deleted because its bridge is missing")

	applySuccessor()
	s.requireSound()
	require.Equal(s.T, cluster.Generation, s.HostedCluster().Generation)
	require.Equal(s.T, kubeconfig.Data, s.Kubeconfig().Data)
	s.requireWorking()
}

func forceStuckDeletion(s *site) {
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = true })
	old := s.HostedCluster().UID
	s.Delete()
	s.waitAtStep("WaitUntilGone")
	s.removeByForce()
	s.applyAgain(s.Bridge.Spec, nil)
	s.WaitFalse(v1alpha1.ConditionReady, "", "being deleted")

	s.mu.Lock()
	clear(s.creations)
	s.mu.Unlock()
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = false })
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterLost, "its etcd key")
	s.Annotate(v1alpha1.AnnotationConfirmRecreate, string(s.Bridge.UID))
	s.WaitReady()
	s.requireWorking()
	require.NotEqual(s.T, old, s.HostedCluster().UID)
}

func forceUntidyRotation(s *site) {
	reached := s.stopAt(killPoint{write: write{rotate, point{"DELETE secrets", 1}}})
	rotate.begin(s)
	s.WaitFor("the deletion of the old copy", func(*v1alpha1.DPFHCPBridge) bool { return reached.Load() })
	s.removeByForce()
	s.WaitWorkflow(s.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
	s.inject(nil)
	s.applyAgain(s.Bridge.Spec, nil)
	s.requireSound()
}

func restoreOldBackup(s *site) {
	backup := s.Get()
	upgrade.begin(s)
	s.requireSound()
	cluster := s.HostedCluster()
	s.removeByForce()

	s.applyAgain(backup.Spec, backup.Annotations, backup.Finalizers...)
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonDowngradeRefused)
	s.requireJudged(s.sendCSRs(s.expectDPU()))
	upgrade.begin(s)
	s.requireSound()
	require.Equal(s.T, cluster.Generation, s.HostedCluster().Generation)
}
