package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func TestOfTenBridgesAppliedAtOnceExactlyOneProceeds(t *testing.T) {
	for name, c := range map[string]struct {
		share  func(bridge, first *v1alpha1.DPFHCPBridgeSpec)
		reason string
	}{
		"for one DPUCluster": {func(b, first *v1alpha1.DPFHCPBridgeSpec) { b.DPUClusterRef = first.DPUClusterRef }, v1alpha1.ReasonDPUClusterInUse},
		"for one VIP":        {func(b, first *v1alpha1.DPFHCPBridgeSpec) { b.MetalLBVirtualIP = first.MetalLBVirtualIP }, v1alpha1.ReasonVIPConflict},
	} {
		t.Run(name, func(t *testing.T) {
			rivals := []*labtest.Fixture{newFixture(t)}
			for range 9 {
				f := labtest.New(t, theLab)
				c.share(&f.Bridge.Spec, &rivals[0].Bridge.Spec)
				rivals = append(rivals, f)
			}
			requireOneWinner(t, rivals, c.reason)
		})
	}
}

// The clusters a-b/c and a/b-c would both run in the namespace a-b-c.
func TestOfTwoBridgesForOneControlPlaneNamespaceExactlyOneProceeds(t *testing.T) {
	first, second := newFixture(t), labtest.New(t, theLab)
	first.Bridge.Spec.ClusterName = "east-dpus"
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: first.Namespace + "-east"}}
	second.Create(namespace)
	for _, object := range []client.Object{second.Bridge, second.PullSecret, second.SSHKey} {
		object.SetNamespace(namespace.Name)
	}
	require.Equal(t, first.ControlPlaneNamespace(), second.ControlPlaneNamespace())
	requireOneWinner(t, []*labtest.Fixture{first, second}, v1alpha1.ReasonNamespaceTaken)
}

func requireOneWinner(t *testing.T, rivals []*labtest.Fixture, reason string) {
	t.Helper()
	for _, f := range rivals {
		f.Create(f.PullSecret, f.SSHKey, f.DPUCluster)
	}
	var group errgroup.Group
	for _, f := range rivals {
		group.Go(func() error { return theLab.Client.Create(f.Ctx, f.Bridge) })
	}
	require.NoError(t, group.Wait())

	var winner *labtest.Fixture
	rivals[0].Eventually(func() error {
		for _, f := range rivals {
			if f.Get().Status.Phase == v1alpha1.PhaseReady {
				winner = f
				return nil
			}
		}
		return errors.New("none of the rivals is Ready")
	})
	losers := slices.DeleteFunc(slices.Clone(rivals), func(f *labtest.Fixture) bool { return f == winner })
	for _, f := range losers {
		f.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, winner.Key().String())
		f.WaitNothingLeft()
		for _, write := range f.Writes() {
			if write.Verb == "create" && strings.Contains(write.Body, string(f.Bridge.UID)) {
				assert.Equal(t, "leases", write.Resource, "a loser takes a claim at most")
			}
		}
	}

	owned := winner.Owned()
	for _, f := range losers {
		f.Delete()
	}
	for _, f := range losers {
		f.WaitGone()
	}
	assert.Equal(t, owned, winner.Owned(), "deleting the losers leaves the winner whole")
	requireInjected(winner, "https://"+winner.Endpoint())
}

// requireUntouched checks that objects are as they were when last read or written.
func requireUntouched(f *labtest.Fixture, objects ...client.Object) {
	f.T.Helper()
	for _, object := range objects {
		now := labtest.Read(f, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
		require.Equal(f.T, revisionOf(object), revisionOf(now), "%T %s changed", object, object.GetName())
	}
}

// revisionOf changes with every write to an object but those to its status, where MetalLB counts a pool's addresses.
func revisionOf(o client.Object) any {
	if o.GetGeneration() == 0 {
		return o.GetResourceVersion()
	}
	return []any{o.GetUID(), o.GetGeneration(), o.GetLabels(), o.GetAnnotations(), o.GetFinalizers(), o.GetOwnerReferences()}
}

// asStranger turns an object that the product made into one of the same name that it did not.
func asStranger[T client.Object](object T) T {
	object.SetLabels(nil)
	object.SetAnnotations(nil)
	object.SetFinalizers(nil)
	object.SetOwnerReferences(nil)
	object.SetResourceVersion("")
	object.SetUID("")
	return object
}

func TestObjectsThatMerelyHaveOurNamesAreLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.Create(f.PullSecret, f.SSHKey, f.DPUCluster)
	again := f.Bridge.DeepCopy()
	f.Create(f.Bridge)
	f.WaitReady()
	hc := f.HostedCluster()
	strangers := []client.Object{
		asStranger(f.Override()), asStranger(f.Advertisement()), asStranger(f.Secret(hc.Spec.PullSecret.Name)),
		asStranger(f.Secret(hc.Spec.SecretEncryption.AESCBC.ActiveKey.Name)), asStranger(f.Kubeconfig()),
	}
	f.Delete()
	f.WaitGone()
	f.WaitNothingLeft()

	f.Create(strangers...)
	f.Bridge = again
	f.Create(f.Bridge)
	f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonNameTaken)
	f.Delete()
	f.WaitGone()
	requireUntouched(f, strangers...)
}

func TestAHostedClusterThatIsNotOursIsLeftAlone(t *testing.T) {
	model := newFixture(t).Up()
	f := labtest.New(t, theLab)
	f.HyperShift(func(b *hypershift.Behavior) { b.Frozen = true })
	stranger := asStranger(model.HostedCluster())
	stranger.Namespace = f.Namespace
	f.Create(stranger)
	t.Cleanup(func() { f.Remove(stranger) })

	f.Apply().WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonNameTaken, f.ClusterKey().String(), v1alpha1.AnnotationAdopt)
	assert.Empty(t, f.Owned())
	f.Delete()
	f.WaitGone()
	requireUntouched(f, stranger)
}

// HyperShift would take the namespace over, and delete it with the cluster.
func TestAnExistingControlPlaneNamespaceIsRefused(t *testing.T) {
	f := newFixture(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.ControlPlaneNamespace()}}
	f.Create(namespace)
	f.Apply().WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonNamespaceTaken, namespace.Name)
	assert.Empty(t, f.Owned())
	requireUntouched(f, namespace)

	f.Remove(namespace)
	f.WaitReady()
}

func TestAKubeconfigNameThatTheUserSetIsUsedAndKept(t *testing.T) {
	f := newFixture(t)
	f.DPUCluster.SetNamespace(lab.DPFNamespace)
	f.DPUCluster.SetName(f.Namespace)
	f.Bridge.Spec.DPUClusterRef = v1alpha1.ObjectReference{Namespace: lab.DPFNamespace, Name: f.Namespace}
	theirs := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.DPFNamespace, Name: f.Namespace + "-admin"},
		StringData: map[string]string{"super-admin.conf": "of another cluster"},
	}
	f.DPUCluster.Object["spec"] = standin.Fields{"type": "static", "kubeconfig": theirs.Name}
	f.Create(theirs)
	f.Apply().WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse, client.ObjectKeyFromObject(theirs).String())
	requireUntouched(f, theirs)

	f.Remove(theirs)
	f.WaitReady()
	assert.Equal(t, theirs.Name, f.KubeconfigName())
	requireInjected(f, "https://"+f.Endpoint())

	f.Delete()
	f.WaitGone()
	f.WaitDeleted(theirs)
	assert.Equal(t, theirs.Name, f.KubeconfigName())
}
