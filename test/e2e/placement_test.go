package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// Every bridge without a selector would see this Node, so the test runs alone.
func TestAControlPlaneThatMayRunOnDPUHostsIsAWarning(t *testing.T) {
	s := site{labtest.New(t, theLab)}
	s.Apply()
	s.readyWithoutWarning(v1alpha1.ReasonMayRunOnDPUHosts)

	host := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dpu-host", Labels: map[string]string{"feature.node.kubernetes.io/dpu-enabled": "true"}}}
	s.Create(host)
	t.Cleanup(func() { s.Remove(host) })
	s.lookAgain()
	s.readyWithWarning(v1alpha1.ReasonMayRunOnDPUHosts, host.Name, "nodeSelector")

	s.change(toNodes(controlPlaneNodes))
	s.waitSettled()
	s.readyWithoutWarning(v1alpha1.ReasonMayRunOnDPUHosts)
}

// ownNodes adds three management Nodes that only this bridge selects.
func (s site) ownNodes(shape func(i int, node *corev1.Node)) []*corev1.Node {
	s.T.Helper()
	s.Bridge.Spec.NodeSelector = map[string]string{"example.com/rack": s.Namespace}
	nodes := make([]*corev1.Node, 3)
	for i := range nodes {
		nodes[i] = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-node%d", s.Namespace, i), Labels: map[string]string{"example.com/rack": s.Namespace}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		shape(i, nodes[i])
		s.Create(nodes[i])
		s.T.Cleanup(func() { s.Remove(nodes[i]) })
	}
	return nodes
}

func TestThreeNodesAreCountedAsTheSchedulerWill(t *testing.T) {
	tainted := func(key string, effect corev1.TaintEffect) func(int, *corev1.Node) {
		return func(i int, node *corev1.Node) {
			if i == 0 {
				node.Spec.Taints = []corev1.Taint{{Key: key, Value: "true", Effect: effect}}
			}
		}
	}
	zones := func(names ...string) func(int, *corev1.Node) {
		return func(i int, node *corev1.Node) {
			if i < len(names) {
				node.Labels[corev1.LabelTopologyZone] = names[i]
			}
		}
	}
	patch := func(text string) func(site, *corev1.Node) {
		return func(s site, node *corev1.Node) { s.Patch(node, text) }
	}
	for name, c := range map[string]struct {
		shape func(int, *corev1.Node)
		// fix gets the first Node. It is nil if the Nodes are enough as they are.
		fix func(site, *corev1.Node)
	}{
		"a taint, until it is tolerated": {
			tainted("example.com/infra", corev1.TaintEffectNoSchedule), func(s site, _ *corev1.Node) { s.change(toTolerate("example.com/infra")) },
		},
		"a taint, until it is removed": {tainted("example.com/infra", corev1.TaintEffectNoExecute), patch(`{"spec":{"taints":null}}`)},
		"a cordon":                     {func(i int, node *corev1.Node) { node.Spec.Unschedulable = i == 0 }, patch(`{"spec":{"unschedulable":false}}`)},
		"two in one zone":              {zones("a", "a", "b"), patch(`{"metadata":{"labels":{"topology.kubernetes.io/zone":"c"}}}`)},

		"a taint that only discourages":     {shape: tainted("example.com/infra", corev1.TaintEffectPreferNoSchedule)},
		"a taint that HyperShift tolerates": {shape: tainted("hypershift.openshift.io/control-plane", corev1.TaintEffectNoSchedule)},
		"two in no zone":                    {shape: zones("a")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			nodes := s.ownNodes(c.shape)
			s.Apply()
			if c.fix != nil {
				s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonNotEnoughNodes)
				assert.Empty(t, s.Owned())
				c.fix(s, nodes[0])
			}
			s.WaitReady()
		})
	}
}
