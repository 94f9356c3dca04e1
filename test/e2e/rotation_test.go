package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

func (s site) requireNoWarning() {
	s.T.Helper()
	for _, event := range s.Events() {
		// These come with the lab: its bridges share a cluster name, and their release is older than 4.22.
		if !slices.Contains([]string{v1alpha1.ReasonClusterNameShared, v1alpha1.ReasonNodeCIDRsNotAllocated, "FieldPruned"}, event.Reason) {
			assert.Equal(s.T, corev1.EventTypeNormal, event.Type, "%s: %s", event.Reason, event.Message)
		}
	}
}

func TestEditingASecretRotatesIt(t *testing.T) {
	s := runningSite(t)
	for _, rotate := range []func(){s.rotatePullSecret, s.rotateSSHKey} {
		before := s.HostedCluster().Spec
		copies := []*corev1.Secret{s.Secret(before.PullSecret.Name), s.Secret(before.SSHKey.Name)}
		s.behave(hypershift.Behavior{Frozen: true})
		rotate()
		s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting)
		// HyperShift does not follow an edit in place, and may read the old copy until it has seen the new name.
		requireUntouched(s.Fixture, copies[0], copies[1])
		s.recover()
		assert.Equal(t, s.Bridge.Generation, s.waitSettled().Generation)
		assert.Equal(t, before.SecretEncryption, s.HostedCluster().Spec.SecretEncryption)
	}
	s.requireNoWarning()

	// An edit that leaves the cleaned content as it was is no rotation.
	began := time.Now()
	key := s.Secret(s.SSHKey.Name)
	key.Data["id_rsa.pub"] = onWindows(key.Data["id_rsa.pub"])
	s.writeSecret(key)
	s.lookAgain()
	s.requireNoEffect(began)
}

func TestABrokenSecretChangesNothingUntilItIsFixed(t *testing.T) {
	s := runningSite(t)
	began := time.Now()
	for _, secret := range []*corev1.Secret{s.PullSecret, s.SSHKey} {
		s.breakSecret(secret)
		s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonSecretInvalid, s.Namespace+"/"+secret.Name)
		s.JoinDPU()
		s.Remove(secret)
		s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound, s.Namespace+"/"+secret.Name)
		s.Create(asStranger(secret))
		s.waitSettled()
	}
	s.requireNoEffect(began)
}

func TestAPasswordThatEndsInANewlineReachesNoNode(t *testing.T) {
	s := runningSite(t)
	began := time.Now()
	s.writeSecret(lab.NewPullSecret(s.Namespace, "made-by-echo\n"))
	s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretInvalid, s.Namespace+"/"+s.PullSecret.Name, "registry.example.com", "line break")
	s.writeSecret(lab.NewPullSecret(s.Namespace, "password-of-"+s.Namespace))
	s.waitSettled()
	s.requireNoEffect(began)
}

func TestARenewedKubeconfigReachesTheDPUClusterAndCSRApproval(t *testing.T) {
	s := runningSite(t)
	before, connections := s.Kubeconfig(), theLab.Proxy.Stats(s.Endpoint()).Connections
	theLab.HyperShift.RenewKubeconfig(s.ClusterKey())
	s.WaitEvent(corev1.EventTypeNormal, "KubeconfigRenewed")
	s.waitSettled()
	assert.NotEqual(t, before.Data, s.Kubeconfig().Data)
	assert.Equal(t, before.UID, s.Kubeconfig().UID)
	s.Eventually(func() error {
		if theLab.Proxy.Stats(s.Endpoint()).Connections == connections {
			return errors.New("the new certificate has opened no connection")
		}
		return nil
	})
	s.JoinDPU()
	s.requireNoWarning()

	// One that is unusable does not replace one that works.
	before = s.Kubeconfig()
	s.HyperShift(func(b *hypershift.Behavior) { b.EmptyKubeconfig = true })
	s.WaitFalse(v1alpha1.ConditionCSRApprovalActive, v1alpha1.ReasonHostedAPIUnreachable)
	s.lookAgain()
	requireUntouched(s.Fixture, before)
	s.recover()
	s.waitSettled()
	s.JoinDPU()
}

func TestAChangedEntryInTheImageMapReachesTheOverride(t *testing.T) {
	s := newSite(t)
	const version = "4.19.73"
	mapImage(s.Fixture, version, lab.BlueFieldImage(version))
	toRelease(version)(s.Bridge)
	s.Up()
	began := time.Now()
	mapImage(s.Fixture, version, lab.BlueFieldImage(version)+"-respin")
	s.waitSettled()
	requireWriteOrder(s.Fixture, began, "create configmaps", "patch nodepools", "delete configmaps")

	began = time.Now()
	mapImage(s.Fixture, version, "not an image")
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonImageMapMalformed, version)
	s.requireNoEffect(began)

	// The entry of the release that is left behind is not needed to leave it.
	s.change(toRelease("4.19.1"))
	s.waitSettled()
}
