package bridge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestAStateThatIsNotTheBridgesOwn(t *testing.T) {
	const whole = `{"format":1,"bridgeUID":"uid","lineage":"18344e1fd416","release":{"image":"i"},"nodePool":"n","pullSecret":{"name":"p"},"kubeconfig":"k","vip":"v","pool":"p","advertisement":"a"}`
	for name, tc := range map[string]struct {
		from, to, problem string
		own, inherited    bool
	}{
		"its own":          {own: true},
		"a predecessor's":  {from: `"uid"`, to: `"old"`, inherited: true},
		"without its pool": {from: `"pool":"p",`, inherited: true},
		"another bridge's": {from: "18344e1fd416", to: "000000000000"},
		"a newer format":   {from: `"format":1`, to: `"format":2`, problem: "go back to the newer release"},
		"cut short":        {from: `"a"}`, problem: "damaged; remove it"},
	} {
		t.Run(name, func(t *testing.T) {
			bridge := named("site", "dpus", "dpus", "uid")
			bridge.Spec.ExposeThroughLoadBalancer = true
			bridge.Annotations = map[string]string{v1alpha1.AnnotationApplied: strings.Replace(whole, tc.from, tc.to, 1)}
			own, inherited, err := readStates(bridge)
			assert.Equal(t, []bool{tc.own, tc.inherited, tc.problem != ""}, []bool{own != nil, inherited != nil, err != nil})
			assert.Contains(t, fmt.Sprint(err), tc.problem)
		})
	}
}

func TestADamagedStateDoesNotStopCSRApproval(t *testing.T) {
	bridge := named("site", "dpus", "dpus", "uid")
	bridge.Annotations = map[string]string{v1alpha1.AnnotationApplied: "damaged"}
	assert.False(t, Injected(bridge), "approval had not begun")
	bridge.Status.DPUs = &v1alpha1.DPUsStatus{}
	assert.True(t, Injected(bridge))
}
