package host

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Items are the objects that are made for the host, in the order in which they are made.
func (s *Snapshot) Items() []resource.Item {
	return append(s.deviceItems(s.resetPolicy, s.nodeLabels), s.NodeItem())
}

// NodeItem is the host's DPUNode.
func (s *Snapshot) NodeItem() resource.Item {
	node := &dpf.DPUNode{ObjectMeta: resource.Meta(s.inDPF(NodeName(s.Owner.Key)), s.Owner.Labels())}
	node.Labels[v1alpha1.LabelDPUSet] = s.set()
	return resource.Item{Live: s.Node, Want: resource.Want(node, func(node *dpf.DPUNode) {
		node.Spec = dpf.DPUNodeSpec{NodeRebootMethod: dpf.NodeRebootMethod{External: &dpf.RebootMethod{}}}
		for _, dpu := range s.Host.Spec.DPUs {
			node.Spec.DPUs = append(node.Spec.DPUs, corev1.LocalObjectReference{Name: deviceName(dpu.SerialNumber)})
		}
		for _, card := range s.Former {
			node.Spec.DPUs = append(node.Spec.DPUs, corev1.LocalObjectReference{Name: card.Name})
		}
	})}
}

// set names what should select the DPUNode. A node stays with the one it has, because moving it reflashes its DPUs.
func (s *Snapshot) set() string {
	key := ProfileKey(s.Host)
	if s.Node != nil {
		if has := s.Node.Labels[v1alpha1.LabelDPUSet]; has == profile.SetName(key) || has == profile.DeploymentName(key) || has == noSetYet {
			return has
		}
	} else if (s.MaxInstalling() > 0 || len(s.Host.Spec.DPUs) > 1) && len(s.LiveDPUs()) == 0 {
		return noSetYet
	}
	if s.Profile != nil && s.Profile.Status.Published != nil {
		return s.Profile.Status.Published.Set
	}
	return profile.SetName(key)
}

// SpareLoginKey names the Secret of SpareLogin.
func (s *Snapshot) SpareLoginKey() resource.Key {
	return resource.Key{Namespace: s.namespaces.Own, Name: spareLoginName(s.Owner.Key)}
}

// SpareLogin is a copy of the login for the length of a cycle. Deleting a manifest takes the host
// and its Secret at the same moment, and the host must still be switched on again.
func (s *Snapshot) SpareLogin(login Login) resource.Desired {
	return resource.Want(&corev1.Secret{ObjectMeta: resource.Meta(s.SpareLoginKey(), s.Owner.Labels())}, func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{usernameKey: []byte(login.Username), passwordKey: []byte(login.Password)}
		if len(login.CABundle) > 0 {
			secret.Data[caKey] = login.CABundle
		}
	})
}
