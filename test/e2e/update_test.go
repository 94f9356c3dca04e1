package e2e

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

// multicastVIP passes the schema and not validation. It is reserved for documentation.
const multicastVIP = "233.252.0.1"

var controlPlaneNodes = map[string]string{"node-role.kubernetes.io/control-plane": ""}

func toTolerate(keys ...string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.Tolerations = nil
		for _, key := range keys {
			b.Spec.Tolerations = append(b.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
		}
	}
}

func TestUpdatePatchesOnlyWhatWasEdited(t *testing.T) {
	s := runningSite(t)
	s.Patch(s.HostedCluster(), `{"spec":{"channel":"stable-4.19"}}`)
	before, began := s.HostedCluster(), time.Now()

	s.behave(hypershift.Behavior{Frozen: true})
	s.change(toPolicy(v1alpha1.HighlyAvailable), toNodes(controlPlaneNodes), toTolerate("example.com/infra"))
	assert.Equal(t, v1alpha1.PhaseUpdating, s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting).Status.Phase)
	s.recover()
	s.waitSettled()
	s.WaitEvent(corev1.EventTypeNormal, "Updated")

	s.change(toNodes(map[string]string{"example.com/rack": "7"}))
	s.waitSettled()
	s.change(toPolicy(v1alpha1.SingleReplica), toNodes(nil), toTolerate())
	s.waitSettled()
	assert.Equal(t, before.Spec, s.HostedCluster().Spec)
	for _, write := range s.effects(began) {
		assert.Equal(t, "patch hostedclusters", write.Verb+" "+write.Resource)
	}
}

func TestSeveralFieldsEditedAtOnceAllArrive(t *testing.T) {
	s := runningSite(t)
	s.addWorkers()
	s.rotatePullSecret()
	s.rotateSSHKey()
	s.change(toRelease("4.20.0"), toPolicy(v1alpha1.HighlyAvailable), toNodes(controlPlaneNodes), toTolerate("example.com/infra"), toConfirmedVIP(labtest.NewVIP()))
	s.waitSettled()
	s.JoinDPU()
}

func TestChangesToAnUnhealthyClusterAreHeldUntilItRecovers(t *testing.T) {
	s := runningSite(t)
	s.sicken(hypershift.Behavior{Degraded: true})
	before, began := s.HostedCluster().Spec, time.Now()
	s.rotateSSHKey()
	for _, c := range []struct {
		fault hypershift.Behavior
		edit  specEdit
		says  string
	}{
		{hypershift.Behavior{Degraded: true}, toPolicy(v1alpha1.HighlyAvailable), "unavailable replicas"},
		{hypershift.Behavior{Blocked: "not upgradeable"}, toNodes(controlPlaneNodes), "not upgradeable"},
		{hypershift.Behavior{ReconcileError: "registry refuses the login"}, toConfirmedVIP(labtest.NewVIP()), "registry refuses the login"},
		{hypershift.Behavior{Unavailable: true}, toRelease("4.19.1"), "is not available"},
	} {
		s.behave(c.fault)
		s.change(c.edit)
		s.WaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonUpdateHeld, c.says)
	}
	s.requireNoEffect(began)

	// A new pull secret may be the cure. It takes nothing else along.
	s.rotatePullSecret()
	s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting)
	s.lookAgain()
	s.WaitFalse(v1alpha1.ConditionReady, "", "is held")
	after := s.HostedCluster().Spec
	assert.NotEqual(t, before.PullSecret, after.PullSecret)
	after.PullSecret = before.PullSecret
	assert.Equal(t, before, after)

	s.recover()
	s.waitSettled()
}

func TestAPlacementThatHurtTheClusterCanBeTakenBack(t *testing.T) {
	s := runningSite(t)
	s.change(toNodes(map[string]string{"example.com/rack": "7"}))
	s.waitSettled()
	// The new pods turn out to have nowhere to run only after the update has ended.
	s.sicken(hypershift.Behavior{Degraded: true})
	s.change(toNodes(nil))
	s.waitSettled()
}

func TestAnInvalidPlacementOrVIPChangesNothing(t *testing.T) {
	s := runningSite(t)
	other := labtest.New(t, theLab).Up()
	taken := labtest.NewVIP()
	s.Create(foreignPool(s.Fixture, taken+"/32"))
	began := time.Now()
	for _, c := range []struct {
		edit         specEdit
		reason, says string
	}{
		{toConfirmedVIP(multicastVIP), v1alpha1.ReasonVIPInvalid, multicastVIP},
		{toConfirmedVIP(taken), v1alpha1.ReasonVIPConflict, "ingress-of-"},
		{toConfirmedVIP(other.Bridge.Spec.MetalLBVirtualIP), v1alpha1.ReasonVIPConflict, other.Key().String()},
		{toConfirmedVIP("172.31.0.9"), v1alpha1.ReasonNetworksInvalid, "172.31.0.9"},
		{toNodes(map[string]string{"rack": "not a value"}), v1alpha1.ReasonPlacementInvalid, "rack"},
		{toNodes(map[string]string{"example.com/rack": "no-such"}), v1alpha1.ReasonNotEnoughNodes, "0 match"},
		{toTolerate("not a key"), v1alpha1.ReasonPlacementInvalid, "tolerations[0]"},
	} {
		s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec = s.Bridge.Spec }, c.edit)
		s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, c.reason, c.says)
	}
	s.JoinDPU()
	s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec = s.Bridge.Spec })
	s.waitSettled()
	s.requireNoEffect(began)
	site{other}.requireNoEffect(began)
}

func (s site) waitDisconnected(endpoint string) {
	s.T.Helper()
	s.Eventually(func() error {
		if open := s.Lab.Proxy.Stats(endpoint).Open; open > 0 {
			return fmt.Errorf("%d connections to %s are still open", open, endpoint)
		}
		return nil
	})
}

func TestAVIPMoveAsksFirstOnlyWhenItStrandsDPUs(t *testing.T) {
	s := site{newFixture(t).ReserveHosted().Up()}
	second, third, fourth := labtest.NewVIP(), labtest.NewVIP(), labtest.NewVIP()
	s.change(toVIP(second))
	s.waitSettled()
	s.waitDisconnected(s.Endpoint())

	dpu, node := s.JoinDPU()
	began := time.Now()
	s.change(toVIP(third))
	s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonVIPMoveUnconfirmed, node.Name, v1alpha1.AnnotationConfirmVIP+"="+third)
	s.Annotate(v1alpha1.AnnotationConfirmVIP, "true")
	s.lookAgain()
	s.requireNoEffect(began)
	s.Annotate(v1alpha1.AnnotationConfirmVIP, third)
	s.waitSettled()
	s.JoinDPU()

	// A confirmation is for one address. A cluster that cannot be asked is judged by its DPUs.
	theLab.Proxy.SetFault(net.JoinHostPort(third, "6443"), proxy.Refuse)
	t.Cleanup(func() { theLab.Proxy.SetFault(net.JoinHostPort(third, "6443"), proxy.None) })
	s.change(toVIP(fourth))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed, "the DPUs", dpu.GetNamespace()+"/"+dpu.GetName())
	theLab.Proxy.SetFault(net.JoinHostPort(third, "6443"), proxy.None)

	// Without Nodes there is nothing left to confirm.
	s.AddDPU(s.Namespace+"-unjoined", dpf.PhaseClusterConfig)
	assert.NoError(t, s.Hosted().Clear(s.Ctx))
	s.waitSettled()
}

func TestAVIPMoveEndsOnlyWhenEverythingHasFollowed(t *testing.T) {
	s := runningSite(t)
	first, second := s.Bridge.Spec.MetalLBVirtualIP, labtest.NewVIP()
	endpoint := net.JoinHostPort(second, "6443")
	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), true)
	theLab.Proxy.SetFault(endpoint, proxy.Refuse)
	t.Cleanup(func() { theLab.Proxy.SetFault(endpoint, proxy.None) })
	s.change(toConfirmedVIP(second))

	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonProgressing, "from "+first+" to "+second)
	assert.Equal(t, []string{second + "/32"}, s.Pool().Spec.Addresses)
	requireInjected(s.Fixture, "https://"+s.Endpoint())
	rival := labtest.New(t, theLab)
	rival.Bridge.Spec.MetalLBVirtualIP = first
	rival.Apply().WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict, s.Key().String())

	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), false)
	s.waitStep(v1alpha1.OperationUpdate, "ReachHostedAPI", v1alpha1.StepWaiting)
	requireInjected(s.Fixture, "https://"+endpoint)

	theLab.Proxy.SetFault(endpoint, proxy.None)
	s.waitSettled()
	s.JoinDPU()
	rival.WaitReady()
}

func TestAReturnToTheLastGoodVIPIsNeverHeld(t *testing.T) {
	s := runningSite(t)
	s.JoinDPU()
	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), true)
	s.change(toConfirmedVIP(labtest.NewVIP()))
	s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting)
	s.sicken(hypershift.Behavior{Unavailable: true})

	s.change(toVIP(s.Bridge.Spec.MetalLBVirtualIP))
	s.WaitFor("the pool to return", func(*v1alpha1.DPFHCPBridge) bool {
		return s.Pool().Spec.Addresses[0] == s.Bridge.Spec.MetalLBVirtualIP+"/32"
	})
	theLab.MetalLB.Hold(s.ControlPlaneNamespace(), false)
	s.recover()
	s.waitSettled()
}

func TestEditsBeforeTheClusterWasFirstAvailableAreNeverHeld(t *testing.T) {
	s := newSite(t)
	s.behave(hypershift.Behavior{Unavailable: true})
	s.Apply()
	s.waitStep(v1alpha1.OperationCreate, "WaitForControlPlane", v1alpha1.StepWaiting)
	vip := labtest.NewVIP()
	s.change(toRelease("4.19.2"), toPolicy(v1alpha1.HighlyAvailable), toVIP(vip))
	s.waitRelease("4.19.2")
	assert.Equal(t, []string{vip + "/32"}, s.Pool().Spec.Addresses)
	s.recover()
	s.waitSettled()
}

func TestANodePortClusterIsUpdatedAndUpgradedAtItsAddress(t *testing.T) {
	s := site{newFixture(t).UseNodePort().Up()}
	endpoint, before := s.Get().Status.Endpoint, s.HostedCluster()
	s.rotatePullSecret()
	s.change(toRelease("4.19.1"), toPolicy(v1alpha1.HighlyAvailable))
	assert.Equal(t, endpoint, s.WaitReady().Status.Endpoint)

	after := s.HostedCluster()
	assert.Equal(t, before.Spec.Services, after.Spec.Services)
	assert.NotEqual(t, before.Spec.PullSecret, after.Spec.PullSecret)
	assert.EqualValues(t, v1alpha1.HighlyAvailable, after.Spec.InfrastructureAvailabilityPolicy)
	assert.Equal(t, s.Get().Spec.OCPReleaseImage, s.NodePool().Spec.Release.Image)
	s.JoinDPU()
}
