package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// parts is all that the cluster needs to keep working.
func (s site) parts() []client.Object {
	s.T.Helper()
	return []client.Object{
		s.HostedCluster(), s.NodePool(), s.Pool(), s.Advertisement(), s.Override(),
		s.Kubeconfig(), s.etcdKey(), s.pullSecretCopy(), s.sshKeyCopy(),
	}
}

func TestAnOrphanedClusterKeepsWorkingAndCanBeAdoptedAgain(t *testing.T) {
	for _, name := range []string{"dpus", "renamed"} {
		t.Run("by a bridge called "+name, func(t *testing.T) {
			s := runningSite(t)
			parts, generation, kubeconfig := s.parts(), s.HostedCluster().Generation, s.KubeconfigName()
			s.change(toOrphan)
			s.Delete()
			s.WaitGone()
			s.WaitNothingLeft()
			s.requireAlive(parts...)
			assert.Equal(t, kubeconfig, s.KubeconfigName())
			assert.Empty(t, s.GetDPUCluster().GetAnnotations())

			s.Bridge.Name = name
			s.reapply()
			s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonNameTaken, v1alpha1.AnnotationAdopt)
			s.change(toAdopt)
			s.waitSettled()
			s.requireAlive(parts...)
			assert.Equal(t, generation, s.HostedCluster().Generation)
			s.JoinDPU()

			// The first bridge's override must not go on naming the old image.
			s.change(toRelease("4.19.1"))
			s.waitSettled()
		})
	}
}

func TestDeletingTheNamespaceLeavesNothingElsewhereEvenWithOrphan(t *testing.T) {
	s := newSite(t)
	toOrphan(s.Bridge)
	pool, advertisement := s.Up().Pool(), s.Advertisement()
	s.Remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
	s.WaitGone()
	s.WaitDeleted(pool)
	s.WaitDeleted(advertisement)
}

// lose removes the bridge as a disaster would, with no clean-up.
func (s site) lose() {
	s.T.Helper()
	// The refusal and then the abort keep the deletion from having any effect.
	s.RefuseWrites("hosted-cluster")
	s.Delete()
	s.waitStep(v1alpha1.OperationDelete, "DeleteHostedCluster", v1alpha1.StepFailing)
	s.annotateRequest(v1alpha1.SignalAbort)
	s.waitAborted()
	s.Patch(s.Get(), `{"metadata":{"finalizers":null}}`)
	s.WaitGone()
	s.RefuseWrites()
}

func fromBackup(backup *v1alpha1.DPFHCPBridge) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Annotations, b.Spec = backup.Annotations, backup.Spec }
}

func TestARestoredBridgeTakesUpItsCluster(t *testing.T) {
	for name, restore := range map[string]func(backup *v1alpha1.DPFHCPBridge) specEdit{
		"from a backup": fromBackup,
		"from its manifest": func(backup *v1alpha1.DPFHCPBridge) specEdit {
			return func(b *v1alpha1.DPFHCPBridge) { b.Spec = backup.Spec }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			// The backup is taken in the middle of an upgrade, and with an abort in force.
			s.startRollout("4.19.1")
			s.annotateRequest(v1alpha1.SignalAbort)
			backup, hc, key := s.waitAborted(), s.HostedCluster(), s.etcdKey()
			s.lose()
			s.rotateSSHKey()

			s.reapply(restore(backup))
			s.waitStep(v1alpha1.OperationUpgrade, "WaitForUpgrade", v1alpha1.StepWaiting)
			s.recover()
			s.waitSettled()
			s.requireAlive(hc, key)
			assert.Equal(t, key.Data, s.etcdKey().Data)
			assert.Equal(t, string(s.Bridge.UID), s.HostedCluster().Labels[v1alpha1.LabelBridgeUID])
			s.JoinDPU()
		})
	}
}

func TestABridgeRestoredBeforeItsClusterWaitsForIt(t *testing.T) {
	s := runningSite(t)
	backup, hc := s.Get(), s.HostedCluster()
	s.lose()
	s.Remove(hc)
	s.WaitDeleted(hc)

	began := time.Now()
	s.reapply(fromBackup(backup))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonRestoring, s.ClusterKey().String())
	// Once the restore has had its time, it is still for a person to give the cluster up.
	s.lookAgain()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterLost, string(hc.UID))
	s.requireNoEffect(began)

	hc.ObjectMeta = metav1.ObjectMeta{Namespace: hc.Namespace, Name: hc.Name, Labels: hc.Labels}
	s.Create(hc)
	s.waitSettled()
	s.requireAlive(hc)
}

func TestADamagedStateChangesNothingAndIsRebuiltWhenRemoved(t *testing.T) {
	s := runningSite(t)
	parts, began := s.parts(), time.Now()
	s.Annotate(v1alpha1.AnnotationApplied, "{")
	s.WaitFor("the annotation to be put back from status", func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Annotations[v1alpha1.AnnotationApplied] == b.Status.Applied
	})

	// The pass that did so would put the copy in status back as well, when it ends.
	s.lookAgain()
	s.OverwriteState(s.Get(), "{")
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonRecordUnreadable, v1alpha1.AnnotationApplied)
	s.Patch(s.Get(), `{"metadata":{"annotations":{"dpfhcp.io/applied":null}}}`)
	s.waitSettled()
	s.requireAlive(parts...)
	s.requireNoEffect(began)
}

func TestAReplacedBridgeKeepsItsClaimsAndAdmitsDPUsWhileItIsHeld(t *testing.T) {
	s := runningSite(t)
	s.breakSecret(s.SSHKey)
	began := time.Now()
	s.Plain(s.Get()).Replace()
	s.lookAgain()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonSecretInvalid)
	s.JoinDPU()
	s.requireNoEffect(began)

	s.writeSecret(s.SSHKey)
	s.waitSettled()
}
