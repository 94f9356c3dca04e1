package chaos

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestAWavesLimitAndStopOutlastACrashOfTwoReplicasAndTemporalsDatabase(t *testing.T) {
	replicas := []*lab.Product{startInstead(t, "--leader-elect"), startInstead(t, "--leader-elect")}
	racks := []*labtest.Fixture{labtest.New(t, theLab), labtest.New(t, theLab), labtest.New(t, theLab)}
	f, target := racks[0], lab.ReleaseImage("4.19.1")
	policy := f.NewPolicy(v1alpha1.Wave{Name: "all"})
	f.Create(policy.Object)
	for _, rack := range racks {
		rack.Bridge.Labels = policy.Labels("all")
		rack.Apply()
	}
	for _, rack := range racks {
		rack.WaitReady()
		rack.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = true })
	}
	var seen []*labtest.Fixture
	// next waits for one more bridge to begin, and fails if two have.
	next := func() *labtest.Fixture {
		var begun []*labtest.Fixture
		f.Eventually(func() error {
			begun = slices.DeleteFunc(slices.Clone(racks), func(rack *labtest.Fixture) bool {
				return slices.Contains(seen, rack) || rack.HostedCluster().Spec.Release.Image != target
			})
			if len(begun) == 0 {
				return fmt.Errorf("no bridge has begun after %d: %+v", len(seen), policy.Get().Status)
			}
			return nil
		})
		require.Len(t, begun, 1)
		seen = append(seen, begun[0])
		return begun[0]
	}
	requireOthersWait := func() {
		for _, rack := range racks {
			if !slices.Contains(seen, rack) {
				(&site{Fixture: rack}).touch()
				rack.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave)
				require.NotEqual(t, target, rack.HostedCluster().Spec.Release.Image)
			}
		}
	}
	finish := func(rack *labtest.Fixture) {
		rack.HyperShift(func(b *hypershift.Behavior) { *b = hypershift.Behavior{} })
		rack.WaitReady()
	}

	// Both replicas die when the first turn has been saved, before the one that saved it hears so.
	var once sync.Once
	killed := make(chan struct{})
	defer proxy.OnWrite(func(w *faultproxy.Write) {
		if w.Resource == "upgradepolicies" && bytes.Contains(w.Body, []byte("turns")) {
			once.Do(func() {
				w.Forward()
				replicas[0].Kill()
				replicas[1].Kill()
				close(killed)
			})
		}
	})()
	for _, rack := range racks {
		rack.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = target })
	}
	select {
	case <-killed:
	case <-bounded(t).Done():
		t.Fatal("no turn was given")
	}
	for _, replica := range replicas {
		require.NoError(t, replica.Start(bounded(t)))
	}
	first := next()
	policy.WaitWaves("Upgrading 2/1/0/0/0")
	requireOthersWait()

	first.HyperShift(func(b *hypershift.Behavior) { b.InvalidRelease = "the release is corrupt" })
	policy.WaitReason(v1alpha1.ReasonRolloutStopped)
	finish(first)
	require.NoError(t, theLab.Temporal.Wipe(bounded(t)))
	f.WaitWorkflow(policy.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
	f.Eventually(func() error {
		if steps := f.Activities(policy.WorkflowID()); !slices.Contains(steps, "UpgradeWave") {
			return fmt.Errorf("the new workflow has only run %v", steps)
		}
		return nil
	})
	requireOthersWait()
	policy.WaitWaves("Failed 2/0/0/1/0")

	policy.Retry()
	second := next()
	requireOthersWait()
	finish(second)
	finish(next())
	policy.WaitReason(v1alpha1.ReasonAsExpected)
}
