package e2e

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// site adds what a person does to a running bridge, and the checks that follow.
type site struct{ *labtest.Fixture }

func newSite(t *testing.T) site {
	t.Helper()
	return site{newFixture(t)}
}

func runningSite(t *testing.T) site {
	t.Helper()
	return site{newFixture(t).Up()}
}

type specEdit = func(*v1alpha1.DPFHCPBridge)

func toRelease(version string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage(version) }
}

func toPolicy(policy v1alpha1.AvailabilityPolicy) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.InfrastructureAvailabilityPolicy = policy }
}

func toNodes(selector map[string]string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.NodeSelector = selector }
}

func toVIP(vip string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.MetalLBVirtualIP = vip }
}

// toConfirmedVIP is for a site on the shared hosted API server, which has other tests' Nodes.
func toConfirmedVIP(vip string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) {
		toVIP(vip)(b)
		if b.Annotations == nil {
			b.Annotations = map[string]string{}
		}
		b.Annotations[v1alpha1.AnnotationConfirmVIP] = vip
	}
}

func toOrphan(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan }

// change makes its edits in one patch.
func (s site) change(edits ...specEdit) {
	s.T.Helper()
	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		for _, edit := range edits {
			edit(b)
		}
	})
}

// behave replaces the HyperShift stand-in's faults.
func (s site) behave(faults hypershift.Behavior) {
	s.HyperShift(func(b *hypershift.Behavior) {
		faults.Hosted, faults.Workers = b.Hosted, b.Workers
		*b = faults
	})
}

func (s site) recover() { s.behave(hypershift.Behavior{}) }

// addWorkers lets the cluster finish its rollouts, without which HyperShift blocks a minor upgrade.
func (s site) addWorkers() { s.HyperShift(func(b *hypershift.Behavior) { b.Workers = true }) }

// useHyperShift installs a release's CRDs for the length of a test, which must run alone.
func useHyperShift(t *testing.T, release lab.HyperShiftRelease) {
	t.Helper()
	t.Cleanup(func() { require.NoError(t, theLab.UseHyperShift(context.Background(), theLab.UsualHyperShift())) })
	require.NoError(t, theLab.UseHyperShift(t.Context(), release))
}

func warns(bridge *v1alpha1.DPFHCPBridge, reason string, fragments ...string) bool {
	return slices.ContainsFunc(bridge.Status.Warnings, func(w v1alpha1.Warning) bool {
		return w.Reason == reason && !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(w.Message, fragment) })
	})
}

// readyWithWarning waits for a warning in status, for its event, and for Ready in spite of it.
func (s site) readyWithWarning(reason string, fragments ...string) {
	s.T.Helper()
	s.WaitFor(fmt.Sprintf("the warning %s %q", reason, fragments), func(b *v1alpha1.DPFHCPBridge) bool { return warns(b, reason, fragments...) })
	s.WaitEvent(corev1.EventTypeWarning, reason)
	s.WaitReady()
}

func (s site) readyWithoutWarning(reason string) {
	s.T.Helper()
	s.WaitReady()
	s.WaitFor("no warning "+reason, func(b *v1alpha1.DPFHCPBridge) bool { return !warns(b, reason) })
}

// sicken returns once the HostedCluster shows the fault, so that a later edit cannot overtake it.
func (s site) sicken(faults hypershift.Behavior) {
	s.T.Helper()
	before := s.HostedCluster().Status.Conditions
	s.behave(faults)
	s.Eventually(func() error {
		if reflect.DeepEqual(before, s.HostedCluster().Status.Conditions) {
			return errors.New("the HostedCluster does not show the fault yet")
		}
		return nil
	})
}

func (s site) writeSecret(secret *corev1.Secret) {
	s.T.Helper()
	before := s.Secret(secret.Name)
	after := before.DeepCopy()
	after.Data = secret.Data
	require.NoError(s.T, s.Lab.Client.Patch(s.Ctx, after, client.MergeFrom(before)))
}

func (s site) rotatePullSecret() { s.writeSecret(lab.NewPullSecret(s.Namespace, rand.String(12))) }

func (s site) rotateSSHKey() { s.writeSecret(lab.NewSSHKey(s.Namespace)) }

const brokenContent = "pasted into the wrong window"

func (s site) breakSecret(secret *corev1.Secret) {
	broken := secret.DeepCopy()
	for key := range broken.Data {
		broken.Data[key] = []byte(brokenContent)
	}
	s.writeSecret(broken)
}

// lookAgain returns once the product has taken a new look at everything. It lifts an abort.
func (s site) lookAgain() *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	request := rand.String(8)
	s.Annotate(v1alpha1.AnnotationRetry, request)
	return s.WaitFor("the retry to be echoed", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.LastHandledRetry == request })
}

func (s site) waitStep(operation v1alpha1.OperationType, name string, state v1alpha1.StepState) *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	return s.WaitFor(fmt.Sprintf("%s/%s to be %s", operation, name, state), func(b *v1alpha1.DPFHCPBridge) bool {
		o := b.Status.Operation
		return o != nil && o.Type == operation && o.CurrentStep == name && b.Status.ObservedGeneration == b.Generation &&
			slices.ContainsFunc(o.Steps, func(step v1alpha1.Step) bool { return step.Name == name && step.State == state })
	})
}

// effects lists the product's writes since a time, but for those to the bridge itself.
func (s site) effects(since time.Time) []lab.Request {
	s.T.Helper()
	return slices.DeleteFunc(s.Writes(), func(w lab.Request) bool { return w.Time.Before(since) || w.Resource == "dpfhcpbridges" })
}

func (s site) requireNoEffect(since time.Time) {
	s.T.Helper()
	require.Empty(s.T, s.effects(since))
}

// waitSettled waits until the bridge is Ready, every object is as its spec and Secrets now ask, and no other is left.
func (s site) waitSettled() *v1alpha1.DPFHCPBridge {
	s.T.Helper()
	var bridge *v1alpha1.DPFHCPBridge
	s.Eventually(func() error {
		s.T.Helper()
		bridge = s.WaitReady()
		return s.compare(bridge)
	})
	return bridge
}

// compare must not fail the test: a repair may be under way.
func (s site) compare(bridge *v1alpha1.DPFHCPBridge) error {
	spec, version := bridge.Spec, versionOf(bridge.Spec.OCPReleaseImage)
	var faults []error
	same := func(what string, want, got any) {
		if fmt.Sprint(want) != fmt.Sprint(got) {
			faults = append(faults, fmt.Errorf("%s is %.200q, not %.200q", what, fmt.Sprint(got), fmt.Sprint(want)))
		}
	}
	data := func(name string) map[string]string {
		secret, text := &corev1.Secret{}, map[string]string{}
		faults = append(faults, s.Lab.Client.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, secret))
		for key, value := range secret.Data {
			text[key] = string(value)
		}
		return text
	}

	hc := s.HostedCluster()
	same("the release", spec.OCPReleaseImage, hc.Spec.Release.Image)
	same("the policy", spec.InfrastructureAvailabilityPolicy, hc.Spec.InfrastructureAvailabilityPolicy)
	same("the node selector", spec.NodeSelector, hc.Spec.NodeSelector)
	same("the tolerations", spec.Tolerations, hc.Spec.Tolerations)
	same("the endpoint", spec.MetalLBVirtualIP, hc.Status.ControlPlaneEndpoint.Host)
	same("the pull secret", data(s.PullSecret.Name), data(hc.Spec.PullSecret.Name))
	same("the SSH key", data(s.SSHKey.Name), data(hc.Spec.SSHKey.Name))
	same("the version in status", version, bridge.Status.Version.ControlPlane)
	same("the endpoint in status", "https://"+spec.MetalLBVirtualIP+":6443", bridge.Status.Endpoint)

	admin := data(hypershift.KubeconfigSecret(spec.ClusterName))["kubeconfig"]
	same("the kubeconfig", map[string]string{"admin.conf": admin, "super-admin.conf": admin}, data(s.KubeconfigName()))
	same("that the kubeconfig leads to the VIP", true, strings.Contains(admin, bridge.Status.Endpoint))

	// An adopted cluster has Secrets that are not the bridge's. One Secret is HyperShift's, with a copy of the labels.
	want := map[string]int{"HostedCluster": 1, "NodePool": 1, "IPAddressPool": 1, "L2Advertisement": 1, "ConfigMap": 1, "Lease": 3}
	used := []string{
		hc.Spec.PullSecret.Name, hc.Spec.SSHKey.Name, hc.Spec.SecretEncryption.AESCBC.ActiveKey.Name,
		s.KubeconfigName(), hypershift.KubeconfigSecret(spec.ClusterName),
	}
	got := map[string]int{}
	for _, object := range s.Owned() {
		if name, secret := strings.CutPrefix(object, "Secret "+s.Namespace+"/"); !secret || !slices.Contains(used, name) {
			got[strings.Fields(object)[0]]++
		}
	}
	if same("the count of objects", want, got); errors.Join(faults...) != nil {
		return errors.Join(faults...)
	}

	pool, nodePool := s.Pool(), s.NodePool()
	same("the pool", []string{spec.MetalLBVirtualIP + "/32"}, pool.Spec.Addresses)
	same("that the pool is pinned", true, pool.Spec.AllocateTo != nil && slices.Equal(pool.Spec.AllocateTo.Namespaces, []string{s.ControlPlaneNamespace()}))
	same("the advertisement", []string{pool.Name}, s.Advertisement().Spec.IPAddressPools)
	same("the NodePool's release", spec.OCPReleaseImage, nodePool.Spec.Release.Image)
	same("that the NodePool is empty", true, nodePool.Spec.Replicas != nil && *nodePool.Spec.Replicas == 0)
	var images []string
	for _, entry := range nodePool.Spec.Config {
		config := &corev1.ConfigMap{}
		faults = append(faults, s.Lab.Client.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace, Name: entry.Name}, config))
		if _, image, found := strings.Cut(config.Data["config"], "osImageURL:"); found {
			images = append(images, strings.Trim(image, " \"\n"))
		}
	}
	mapped := labtest.Read(s.Fixture, client.ObjectKeyFromObject(lab.NewImageMap()), &corev1.ConfigMap{}).Data[version]
	same("the BlueField image", []string{mapped}, images)
	same("the BlueField image in status", mapped, bridge.Status.BlueFieldImage)
	return errors.Join(faults...)
}

func versionOf(releaseImage string) string {
	return strings.NewReplacer("-multi", "", "-x86_64", "").Replace(releaseImage[strings.LastIndex(releaseImage, ":")+1:])
}
