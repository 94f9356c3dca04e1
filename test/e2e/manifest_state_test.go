package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// applyUnrelatedEdit changes a field that no object depends on.
func applyUnrelatedEdit(file labtest.Manifest) {
	file.Set("spec.csrApproval.allowedNetworks", []any{"192.0.2.0/24", "2001:db8::/32"}).Apply()
}

// moveVIP makes a confirmed move, and leaves no confirmation behind.
func (s site) moveVIP(edit func(vip string)) string {
	s.T.Helper()
	vip := labtest.NewVIP()
	edit(vip)
	s.Annotate(v1alpha1.AnnotationConfirmVIP, vip)
	s.waitSettled()
	s.unannotate(v1alpha1.AnnotationConfirmVIP)
	return vip
}

func (s site) editVIP(vip string) { s.change(toVIP(vip)) }

func (s site) unannotate(key string) {
	s.T.Helper()
	s.Patch(s.Get(), fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, key))
}

// waitAtRest waits until the product has taken a new look, and has done all that it is going to.
func (s site) waitAtRest() {
	s.T.Helper()
	s.lookAgain()
	s.WaitFor("the bridge to be Ready, stalled or held", func(b *v1alpha1.DPFHCPBridge) bool {
		ready := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.ObservedGeneration == b.Generation && (ready.Status == metav1.ConditionTrue ||
			ready.Reason == v1alpha1.ReasonUpdateHeld || meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionStalled))
	})
}

// waitStateBack waits until the product has written again what a replace dropped.
func (s site) waitStateBack() *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	return s.WaitFor("the finalizer and the state to be back", func(b *v1alpha1.DPFHCPBridge) bool {
		return len(b.Finalizers) > 0 && b.Annotations[v1alpha1.AnnotationApplied] != ""
	})
}

// loseCluster deletes the HostedCluster behind the bridge's back, and returns its UID.
func (s site) loseCluster() string {
	s.T.Helper()
	hc := s.HostedCluster()
	s.Remove(hc)
	s.WaitDeleted(hc)
	s.waitClusterLost(string(hc.UID))
	return string(hc.UID)
}

func (s site) waitClusterLost(uid string) {
	s.T.Helper()
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonHostedClusterLost, v1alpha1.AnnotationConfirmRecreate+"="+uid)
}

func TestAnExportedManifestDoesNotPutTheOldVIPBack(t *testing.T) {
	for name, taken := range map[string]bool{"that is free": false, "that another bridge holds": true} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			file := s.Export(s.Bridge)
			vip := s.moveVIP(func(vip string) { file.Set("spec.metalLBVirtualIP", vip).Apply() })
			s.JoinDPU()
			if taken {
				heir := labtest.New(t, theLab)
				heir.Bridge.Spec.MetalLBVirtualIP = s.Bridge.Spec.MetalLBVirtualIP
				heir.Up()
			}

			began := time.Now()
			applyUnrelatedEdit(file)
			s.waitAtRest()
			require.Equal(t, []string{vip + "/32"}, s.Pool().Spec.Addresses)
			s.waitSettled()
			s.requireNoEffect(began)
		})
	}
}

func TestAnExportedManifestDoesNotRollTheNodePoolBack(t *testing.T) {
	for name, health := range map[string]func(site){
		"of a healthy cluster":  func(site) {},
		"of a degraded cluster": func(s site) { s.sicken(hypershift.Behavior{Degraded: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			file := s.Export(s.Bridge)
			file.Set("spec.ocpReleaseImage", lab.ReleaseImage("4.19.1")).Apply()
			s.waitSettled()
			health(s)

			began := time.Now()
			applyUnrelatedEdit(file)
			s.lookAgain()
			s.lookAgain()
			s.recover()
			s.waitSettled()
			s.requireNoEffect(began)
		})
	}
}

func TestAnExportedManifestDoesNotBringARotatedSecretBack(t *testing.T) {
	s := runningSite(t)
	file := s.Export(s.Bridge)
	s.rotateSSHKey()
	s.waitSettled()
	// With the first key in the user's Secret again, only the hold keeps it from the cluster.
	s.sicken(hypershift.Behavior{Degraded: true})
	s.writeSecret(s.SSHKey)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonUpdateHeld)

	began := time.Now()
	applyUnrelatedEdit(file)
	s.lookAgain()
	s.lookAgain()
	s.requireNoEffect(began)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonUpdateHeld)
}

// pastChanges each change a running cluster, and give the reason for which an edit back is refused.
var pastChanges = map[string]func(site) (refusal string){
	"a VIP move": func(s site) string {
		s.moveVIP(s.editVIP)
		s.JoinDPU()
		return v1alpha1.ReasonVIPMoveUnconfirmed
	},
	"a VIP move that another bridge followed": func(s site) string {
		s.moveVIP(s.editVIP)
		heir := labtest.New(s.T, theLab)
		heir.Bridge.Spec.MetalLBVirtualIP = s.Bridge.Spec.MetalLBVirtualIP
		heir.Up()
		return v1alpha1.ReasonVIPConflict
	},
	"an upgrade": func(s site) string {
		s.addWorkers()
		s.change(toRelease("4.20.0"))
		s.waitSettled()
		return v1alpha1.ReasonDowngradeRefused
	},
}

// requireRefused checks that going back to an earlier spec changes nothing of the cluster, and that the later spec still fits it.
func (s site) requireRefused(reason string, later *v1alpha1.DPFHCPBridge, goBack func()) {
	s.T.Helper()
	pool, nodePool, hc := s.Pool(), s.NodePool(), s.HostedCluster()
	requireSame := func() {
		s.T.Helper()
		require.Equal(s.T, pool.Spec.Addresses, s.Pool().Spec.Addresses)
		require.Equal(s.T, nodePool.Spec.Release, s.NodePool().Spec.Release)
		require.Equal(s.T, []int64{pool.Generation, nodePool.Generation, hc.Generation},
			[]int64{s.Pool().Generation, s.NodePool().Generation, s.HostedCluster().Generation}, "generations of the pool, NodePool and HostedCluster")
	}
	goBack()
	s.waitAtRest()
	s.waitAtRest()
	requireSame()
	s.WaitFalse(v1alpha1.ConditionReady, reason)

	s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec = later.Spec })
	s.waitSettled()
	requireSame()
}

func TestAnOldManifestPassesTheGuardsOfAnEdit(t *testing.T) {
	for name, change := range pastChanges {
		t.Run("from before "+name, func(t *testing.T) {
			s := runningSite(t)
			file := s.Export(s.Bridge)
			reason := change(s)
			s.requireRefused(reason, s.Get(), file.Apply)
		})
	}
}

func TestAnOldBackupPassesTheGuardsOfAnEdit(t *testing.T) {
	for name, change := range pastChanges {
		t.Run("from before "+name, func(t *testing.T) {
			s := runningSite(t)
			backup := s.Get()
			reason := change(s)
			s.requireRefused(reason, s.Get(), func() {
				s.lose()
				s.reapply(fromBackup(backup))
			})
		})
	}
}

// This test stops the product, so it runs alone.
func TestLiveObjectsOutrankAnOldStateWhenStatusIsLostToo(t *testing.T) {
	rewind := func(s site, file labtest.Manifest) {
		s.WhileStopped(product, func() {
			file.Apply()
			require.NoError(s.T, theLab.Client.Status().Patch(s.Ctx, s.Get(), client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))))
		})
	}
	for name, change := range pastChanges {
		t.Run("with the spec from before "+name, func(t *testing.T) {
			s := site{labtest.New(t, theLab).Up()}
			file := s.Export(s.Bridge)
			reason := change(s)
			s.requireRefused(reason, s.Get(), func() { rewind(s, file) })
		})
	}
	t.Run("with the present spec", func(t *testing.T) {
		s := site{labtest.New(t, theLab).Up()}
		file := s.Export(s.Bridge)
		s.moveVIP(func(vip string) {
			file.Set("spec.metalLBVirtualIP", vip).Set("spec.ocpReleaseImage", lab.ReleaseImage("4.19.1")).Apply()
		})
		s.JoinDPU()

		began := time.Now()
		rewind(s, file)
		s.waitAtRest()
		s.requireNoEffect(began)
		s.waitSettled()
	})
}

func TestAnOldVIPConfirmationDoesNotCountAgain(t *testing.T) {
	s := runningSite(t)
	file, vip := s.Export(s.Bridge), labtest.NewVIP()
	file.Set("spec.metalLBVirtualIP", vip).Annotate(v1alpha1.AnnotationConfirmVIP, vip).Apply()
	s.waitSettled()
	s.moveVIP(s.editVIP)
	s.JoinDPU()

	began := time.Now()
	file.Apply()
	s.waitAtRest()
	s.requireNoEffect(began)
	anew := fmt.Sprintf("%s@%d", vip, s.Get().Generation)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed, anew)

	s.Annotate(v1alpha1.AnnotationConfirmVIP, anew)
	s.waitSettled()
}

func TestAnOldConfirmationRecreatesNoLaterCluster(t *testing.T) {
	s := runningSite(t)
	first := s.loseCluster()
	file := s.Export(s.Bridge).Annotate(v1alpha1.AnnotationConfirmRecreate, first)
	file.Apply()
	s.waitSettled()
	second := s.loseCluster()

	began := time.Now()
	applyUnrelatedEdit(file)
	s.waitAtRest()
	s.requireNoEffect(began)
	s.waitClusterLost(second)
}

func TestAManifestDoesNotLiftAnAbort(t *testing.T) {
	for name, prepare := range map[string]func(site) (send func()){
		"replaced":                 func(s site) func() { return s.Plain(s.Get()).Replace },
		"exported before, applied": func(s site) func() { return s.Export(s.Bridge).Apply },
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			s.lookAgain()
			s.startRollout("4.19.1")
			send := prepare(s)
			s.signal(v1alpha1.SignalAbort)
			s.waitAborted()

			began := time.Now()
			send()
			s.waitStateBack()
			s.recover()
			s.JoinDPU()
			require.Equal(t, v1alpha1.PhaseAborted, s.Get().Status.Phase)
			s.requireStillAborted(began)

			s.lookAgain()
			s.waitSettled()
		})
	}
}

func TestAReplaceDoesNotReviveALapsedAbort(t *testing.T) {
	s := runningSite(t)
	file := s.Plain(s.Get()).Annotate(v1alpha1.AnnotationAbort, "last year")
	file.Apply()
	s.WaitFor("the abort to lapse", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledAbort == "last year" })

	file.Set("spec.ocpReleaseImage", lab.ReleaseImage("4.19.1")).Replace()
	s.waitSettled()
}

func TestAnExportedManifestDoesNotReviveALiftedAbort(t *testing.T) {
	s := runningSite(t)
	s.startRollout("4.19.1")
	s.annotateRequest(v1alpha1.SignalAbort)
	s.waitAborted()
	file := s.Export(s.Bridge)
	s.signal(v1alpha1.SignalRetry)
	s.waitStep(v1alpha1.OperationUpgrade, "WaitForUpgrade", v1alpha1.StepWaiting)
	s.WaitEvent(corev1.EventTypeNormal, "Resumed")

	file.Apply()
	s.recover()
	s.waitSettled()
}

func TestARetryThatGitPutsBackLiftsNoAbort(t *testing.T) {
	s := runningSite(t)
	inGit := s.lookAgain().Status.LastHandledRetry
	s.lookAgain()
	s.startRollout("4.19.1")
	s.annotateRequest(v1alpha1.SignalAbort)
	s.waitAborted()

	s.Annotate(v1alpha1.AnnotationRetry, inGit)
	s.WaitEvent(corev1.EventTypeNormal, "RequestIgnored")
	bridge := s.WaitFor("the old retry to be echoed", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledRetry == inGit })
	require.Equal(t, v1alpha1.PhaseAborted, bridge.Status.Phase)
}

func TestAReplaceKeepsTheHoldOnALostCluster(t *testing.T) {
	s := runningSite(t)
	uid, began := s.loseCluster(), time.Now()
	s.Plain(s.Get()).Replace()
	s.waitStateBack()
	s.waitAtRest()
	s.requireNoEffect(began)
	s.waitClusterLost(uid)

	s.Annotate(v1alpha1.AnnotationConfirmRecreate, uid)
	s.waitSettled()
}

func TestAReplaceDoesNotMakeAnUnfinishedAdoptionDeleteTheCluster(t *testing.T) {
	s := newSite(t)
	midway[v1alpha1.OperationAdopt](s)
	hc, nodePool, pool := s.HostedCluster(), s.NodePool(), s.Pool()
	s.Plain(s.Get()).Replace()
	s.waitStateBack()

	s.Delete()
	s.WaitGone()
	s.requireAlive(hc, nodePool, pool)
}

func TestDoctorFindsWhatAReplaceDuringDeletionLeft(t *testing.T) {
	s := newSite(t)
	release := midway[v1alpha1.OperationDelete](s)
	s.Plain(s.Get()).Replace()
	s.WaitGone()

	left, report := s.Owned(), s.Doctor()
	require.NotEmpty(t, left)
	for _, object := range left {
		// What is on its way out, with what HyperShift made for it, needs no mention.
		if !strings.HasPrefix(object, "HostedCluster ") && !strings.HasPrefix(object, "NodePool ") &&
			!strings.HasSuffix(object, hypershift.KubeconfigSecret(s.Bridge.Spec.ClusterName)) {
			report.Says(object)
		}
	}

	// Doctor's advice works.
	hc := s.HostedCluster()
	release()
	s.WaitDeleted(hc)
	s.reapply()
	s.waitClusterLost(string(s.Bridge.UID))
	s.Annotate(v1alpha1.AnnotationConfirmRecreate, string(s.Bridge.UID))
	s.WaitReady()
	s.Delete()
	s.WaitGone()
	s.WaitNothingLeft()
	assert.NotContains(t, s.Doctor().Stdout, s.Key().String())
}
