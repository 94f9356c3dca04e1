package histories

import (
	"fmt"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// names takes a bridge with DNS, and its ClusterDNS, through each operation.
func names(s scene) {
	parent, tsig := s.dns.NewBINDParent(s.Namespace)
	settings, key := s.dns.NewSettings(s.Namespace, parent.Name)
	s.Create(parent, tsig, key)
	s.Bridge.Spec.BaseDomain, s.Bridge.Spec.DNS = nameservers.BINDZone, &settings
	takeOver(s)

	object := &v1alpha1.ClusterDNS{}
	after := func(operation v1alpha1.OperationType) {
		s.Eventually(func() error {
			err := s.Lab.Client.Get(s.Ctx, bridge.DNSKey(s.Bridge), object)
			if status := object.Status; err == nil && (status.Operation == nil || status.Operation.Type != operation || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)) {
				return fmt.Errorf("the ClusterDNS has not finished its %s", operation)
			}
			return err
		})
	}
	after(v1alpha1.OperationCreate)
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DNS.TTL = 2 })
	after(v1alpha1.OperationUpdate)
	require.NoError(s.T, s.dns.Public.DeleteZone(s.Ctx, "in."+object.Status.Domain))
	s.SetAnnotation(object, v1alpha1.AnnotationRetry, "1")
	after(v1alpha1.OperationRepair)

	// The next run deletes it, in doubt of late writes, and the bridge makes another.
	s.terminate(fmt.Sprintf("dns/%s/%s", bridge.DNSKey(s.Bridge), object.UID))
	s.Remove(object)
	after(v1alpha1.OperationCreate)
	s.WaitReady()
}
