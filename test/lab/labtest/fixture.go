// Package labtest gives tests a bridge of their own on a shared lab, with waits
// that explain a timeout and assertions that hold for every bridge.
package labtest

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

var fixtures, vips, nodes atomic.Int64

// NewVIP is an address of 198.51.100.0/24 that no other fixture has. 203.0.113.0/24 is left for tests' own pools.
func NewVIP() string { return fmt.Sprintf("198.51.100.%d", 1+vips.Add(1)%254) }

// NewVIP6 is NewVIP for IPv6.
func NewVIP6() string { return fmt.Sprintf("2001:db8:a::%x", vips.Add(1)) }

// Fixture is one bridge and its inputs, in a namespace of their own. The objects
// can be changed until they are created. When the test ends the bridge is
// deleted, and the test fails if anything of it is left.
type Fixture struct {
	T   testing.TB
	Lab *lab.Lab
	// Ctx outlives the test, so that cleanups can use it.
	Ctx       context.Context
	Namespace string
	// Timeout, if set, replaces the package's.
	Timeout time.Duration

	// Bridge is as it was created; Get reads the current one.
	Bridge             *v1alpha1.DPFHCPBridge
	PullSecret, SSHKey *corev1.Secret
	DPUCluster         *unstructured.Unstructured

	hosted  *lab.Hosted
	release func()
}

// New creates the namespace and nothing else.
func New(t testing.TB, l *lab.Lab) *Fixture {
	t.Helper()
	namespace := fmt.Sprintf("site%d", fixtures.Add(1))
	f := &Fixture{
		T: t, Lab: l, Ctx: context.Background(), Namespace: namespace,
		Bridge:     lab.NewBridge(namespace, "dpus", NewVIP()),
		PullSecret: lab.NewPullSecret(namespace, "password-of-"+namespace),
		SSHKey:     lab.NewSSHKey(namespace),
		DPUCluster: dpf.NewCluster(namespace, "dpus"),
	}
	f.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	t.Cleanup(f.cleanUp)
	return f
}

func (f *Fixture) cleanUp() {
	if f.release != nil {
		defer f.release()
	}
	if f.Bridge.UID == "" {
		return
	}
	f.HyperShift(func(b *hypershift.Behavior) { *b = hypershift.Behavior{Hosted: b.Hosted} })
	f.Lab.MetalLB.Hold(f.ControlPlaneNamespace(), false)
	f.Delete()
	// After a failure the deletion may be stuck as well, and would only add a timeout.
	if !f.T.Failed() {
		f.WaitGone()
		f.WaitNothingLeft()
	}
}

// Key names the bridge.
func (f *Fixture) Key() client.ObjectKey { return client.ObjectKeyFromObject(f.Bridge) }

// ClusterKey names the HostedCluster.
func (f *Fixture) ClusterKey() client.ObjectKey {
	return client.ObjectKey{Namespace: f.Bridge.Namespace, Name: f.Bridge.Spec.ClusterName}
}

// DPUClusterKey names the DPUCluster that the bridge refers to.
func (f *Fixture) DPUClusterKey() client.ObjectKey {
	return client.ObjectKey{Namespace: f.Bridge.Spec.DPUClusterRef.Namespace, Name: f.Bridge.Spec.DPUClusterRef.Name}
}

// ControlPlaneNamespace is where HyperShift runs the cluster.
func (f *Fixture) ControlPlaneNamespace() string {
	return hypershift.ControlPlaneNamespace(f.ClusterKey())
}

// Endpoint is the hosted API's host and port at the first VIP, as Lab.Proxy knows it.
func (f *Fixture) Endpoint() string { return net.JoinHostPort(f.Bridge.Spec.MetalLBVirtualIP, "6443") }

// UseNodePort changes the bridge, before it is created, to NodePort mode.
func (f *Fixture) UseNodePort() *Fixture {
	f.Bridge.Spec.ExposeThroughLoadBalancer, f.Bridge.Spec.MetalLBVirtualIP = false, ""
	return f
}

// Create creates objects in the management cluster.
func (f *Fixture) Create(objects ...client.Object) {
	f.T.Helper()
	for _, object := range objects {
		require.NoError(f.T, f.Lab.Client.Create(f.Ctx, object))
	}
}

// Remove deletes objects from the management cluster, if they exist.
func (f *Fixture) Remove(objects ...client.Object) {
	f.T.Helper()
	for _, object := range objects {
		require.NoError(f.T, client.IgnoreNotFound(f.Lab.Client.Delete(f.Ctx, object)))
	}
}

// Patch applies a JSON merge patch to an object in the management cluster.
func (f *Fixture) Patch(object client.Object, patch string) {
	f.T.Helper()
	require.NoError(f.T, f.Lab.Client.Patch(f.Ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// Apply creates the Secrets, the DPUCluster and the bridge.
func (f *Fixture) Apply() *Fixture {
	f.T.Helper()
	f.Create(f.PullSecret, f.SSHKey, f.DPUCluster, f.Bridge)
	return f
}

// Up is Apply and WaitReady.
func (f *Fixture) Up() *Fixture {
	f.T.Helper()
	f.Apply().WaitReady()
	return f
}

// Edit changes the live bridge, and returns it as saved.
func (f *Fixture) Edit(change func(*v1alpha1.DPFHCPBridge)) *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	before := f.Get()
	bridge := before.DeepCopy()
	change(bridge)
	require.NoError(f.T, f.Lab.Client.Patch(f.Ctx, bridge, client.MergeFrom(before)))
	return bridge
}

// Annotate sets an annotation on the live bridge.
func (f *Fixture) Annotate(key, value string) {
	f.T.Helper()
	f.Edit(func(b *v1alpha1.DPFHCPBridge) { metav1.SetMetaDataAnnotation(&b.ObjectMeta, key, value) })
}

// Delete deletes the bridge without waiting, and confirms that if it is protected. Remove(f.Bridge) confirms nothing.
func (f *Fixture) Delete() {
	f.T.Helper()
	f.ConfirmDeletion(f.Bridge)
	f.Remove(f.Bridge)
}

// ConfirmDeletion lifts the protection of a bridge, profile or host, if it exists and has any.
func (f *Fixture) ConfirmDeletion(object client.Object) {
	f.T.Helper()
	live := f.Unstructured(object)
	err := f.Lab.Client.Get(f.Ctx, client.ObjectKeyFromObject(object), live)
	if protected, _, _ := unstructured.NestedBool(live.Object, "spec", "deletionProtection"); err == nil && protected {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationConfirmDelete, live.GetUID())
		err = f.Lab.Client.Patch(f.Ctx, live, client.RawPatch(types.MergePatchType, patch))
	}
	require.NoError(f.T, client.IgnoreNotFound(err))
}

// HyperShift changes how the stand-in treats this bridge's cluster, before or after it exists.
func (f *Fixture) HyperShift(change func(*hypershift.Behavior)) {
	f.Lab.HyperShift.Set(f.ClusterKey(), change)
}

// ReserveHosted gives the bridge, before it is created, a hosted API server with no
// other bridge's CSRs or Nodes. There are two, so a test should hold only one.
func (f *Fixture) ReserveHosted() *Fixture {
	f.T.Helper()
	var err error
	f.hosted, f.release, err = f.Lab.ReserveHosted(f.Ctx)
	require.NoError(f.T, err)
	f.HyperShift(func(b *hypershift.Behavior) { b.Hosted = f.hosted.Index })
	return f
}

// Hosted is the API server behind the bridge's cluster.
func (f *Fixture) Hosted() *lab.Hosted {
	f.T.Helper()
	if f.hosted == nil {
		var err error
		f.hosted, err = f.Lab.SharedHosted(f.Ctx)
		require.NoError(f.T, err)
	}
	return f.hosted
}

// NewKubelet is a kubelet for this bridge's cluster, with a name and an IPv4 address that no other has.
func (f *Fixture) NewKubelet() *kubelet.Kubelet {
	f.T.Helper()
	n := nodes.Add(1)
	return kubelet.New(f.Hosted().Config, fmt.Sprintf("%s-dpu%d", f.Namespace, n), fmt.Sprintf("192.0.2.%d", 32+n%220))
}

// AddDPU creates a DPU of the bridge's DPUCluster, in that cluster's namespace.
func (f *Fixture) AddDPU(name, phase string) *unstructured.Unstructured {
	f.T.Helper()
	dpu := dpf.NewDPU(f.DPUClusterKey().Namespace, name, f.DPUClusterKey())
	require.NoError(f.T, dpf.CreateDPU(f.Ctx, f.Lab.Client, dpu, phase))
	return dpu
}

// JoinDPU adds a DPU and has its kubelet join, which takes both of its CSRs being approved.
func (f *Fixture) JoinDPU() (*unstructured.Unstructured, *kubelet.Kubelet) {
	f.T.Helper()
	node := f.NewKubelet()
	dpu := f.AddDPU(node.Name, dpf.PhaseClusterConfig)
	ctx, cancel := context.WithTimeout(f.Ctx, Timeout)
	defer cancel()
	if err := node.Join(ctx); err != nil {
		f.fail("DPU %s did not join: %v", node.Name, err)
	}
	require.NoError(f.T, dpf.SetPhase(f.Ctx, f.Lab.Client, dpu, dpf.PhaseReady))
	return dpu, node
}
