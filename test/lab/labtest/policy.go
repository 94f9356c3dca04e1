package labtest

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Policy is an UpgradePolicy whose waves select only the bridges that were put in them, so that tests can run side by side.
type Policy struct {
	f *Fixture
	// Object is as it was created.
	Object *v1alpha1.UpgradePolicy
}

// NewPolicy gives the waves their selectors, and creates nothing. It is named after the fixture's namespace, and is deleted when the test ends.
func (f *Fixture) NewPolicy(waves ...v1alpha1.Wave) *Policy {
	p := &Policy{f: f, Object: &v1alpha1.UpgradePolicy{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}, Spec: v1alpha1.UpgradePolicySpec{Waves: waves}}}
	for i := range waves {
		waves[i].Selector.MatchLabels = p.Labels(waves[i].Name)
	}
	f.T.Cleanup(func() {
		// Even after a failure: one that stays would hold up the deletion of its CRD.
		f.Remove(p.Object)
		f.WaitDeleted(p.Object)
	})
	return p
}

// Labels put a bridge in a wave.
func (p *Policy) Labels(wave string) map[string]string {
	return map[string]string{"example.com/wave": p.Object.Name + "-" + wave}
}

// Get reads the policy.
func (p *Policy) Get() *v1alpha1.UpgradePolicy {
	p.f.T.Helper()
	return Read(p.f, client.ObjectKeyFromObject(p.Object), &v1alpha1.UpgradePolicy{})
}

// WorkflowID is the ID of the policy's workflow.
func (p *Policy) WorkflowID() string { return fmt.Sprintf("policy/%s/%s", p.Object.Name, p.Get().UID) }

// WaitFor waits until the policy's status is current and satisfies a test.
func (p *Policy) WaitFor(what string, satisfied func(*v1alpha1.UpgradePolicyStatus) bool) (status *v1alpha1.UpgradePolicyStatus) {
	p.f.T.Helper()
	p.f.Eventually(func() error {
		p.f.T.Helper()
		policy := p.Get()
		require.NoError(p.f.T, CheckConventions(policy.Generation, policy.Status.Progress))
		if status = &policy.Status; status.ObservedGeneration != policy.Generation || !satisfied(status) {
			return fmt.Errorf("still waiting for %s of the policy: %+v\n%s", what, status.Waves, describe(v1alpha1.DPFHCPBridgeStatus{Progress: status.Progress}))
		}
		return nil
	})
	return status
}

// WaitReason waits for the reason of Ready, and a message that contains each of the fragments.
func (p *Policy) WaitReason(reason string, fragments ...string) *v1alpha1.UpgradePolicyStatus {
	p.f.T.Helper()
	return p.WaitFor(fmt.Sprintf("%s %q", reason, fragments), func(status *v1alpha1.UpgradePolicyStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.Reason == reason && containsAll(ready.Message, fragments)
	})
}

// WaitWaves waits until the waves stand as given, each as "State waiting/upgrading/soaking/failed/upToDate".
func (p *Policy) WaitWaves(want ...string) *v1alpha1.UpgradePolicyStatus {
	p.f.T.Helper()
	return p.WaitFor(fmt.Sprintf("the waves %q", want), func(status *v1alpha1.UpgradePolicyStatus) bool {
		return slices.EqualFunc(status.Waves, want, func(w v1alpha1.WaveStatus, want string) bool {
			return fmt.Sprintf("%s %d/%d/%d/%d/%d", w.State, w.Waiting, w.Upgrading, w.Soaking, w.Failed, w.UpToDate) == want
		})
	})
}

// Retry returns once the policy has taken a retry.
func (p *Policy) Retry() {
	p.f.T.Helper()
	request := rand.String(8)
	p.f.Patch(p.Get(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationRetry, request))
	p.WaitFor("the echo of a retry", func(status *v1alpha1.UpgradePolicyStatus) bool { return status.LastHandledRetry == request })
}
