package histories

import (
	"fmt"

	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/network"
)

// renumbering takes a DynamicPrefix through each operation. It has no bridge.
func renumbering(s scene) {
	link, err := network.New(s.Ctx, s.Lab, false)
	require.NoError(s.T, err)
	defer link.Close()
	node, err := link.AddNode(s.Ctx)
	require.NoError(s.T, err)
	object := &prefixv1.DynamicPrefix{ObjectMeta: metav1.ObjectMeta{Name: s.Bridge.Name}, Spec: prefixv1.DynamicPrefixSpec{
		Acquisition: prefixv1.AcquisitionSpec{DHCPv6PD: &prefixv1.DHCPv6PDSpec{Interface: network.Interface}},
	}}
	at := func(operation v1alpha1.OperationType, reason string) {
		s.Eventually(func() error {
			err := s.Lab.Client.Get(s.Ctx, client.ObjectKeyFromObject(object), object)
			if status := object.Status; err == nil && (status.Operation == nil || status.Operation.Type != operation || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Reason != reason) {
				return fmt.Errorf("the DynamicPrefix is not %s in its %s", reason, operation)
			}
			return err
		})
	}
	delegate := func(pool string) {
		require.NoError(s.T, link.Delegate(s.Ctx, network.Delegation{Pool: pool, T1: 2, T2: 4, Preferred: 600, Valid: 600}))
	}

	s.Create(object)
	at(prefixv1.OperationAcquire, prefixv1.ReasonNoAgent)
	delegate("2001:db8:101::/48")
	require.NoError(s.T, node.Agent.Launch())
	at(v1alpha1.OperationCreate, v1alpha1.ReasonAsExpected)
	s.Create(&metallbv1.IPAddressPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.MetalLBNamespace, Name: object.Name, Annotations: map[string]string{prefixv1.AnnotationName: object.Name}},
		Spec:       metallbv1.IPAddressPoolSpec{Addresses: []string{"203.0.113.1/32"}, AutoAssign: new(false)},
	})
	at(v1alpha1.OperationRepair, v1alpha1.ReasonAsExpected)
	delegate("2001:db8:102::/48")
	at(prefixv1.OperationRenumber, v1alpha1.ReasonAsExpected)

	// The next run deletes it, in doubt of late writes.
	s.terminate(fmt.Sprintf("prefix/%s/%s", object.Name, object.UID))
	s.Remove(object)
	s.WaitDeleted(object)
}
