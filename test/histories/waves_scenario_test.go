package histories

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// waves pauses an upgrade, and then has a policy take it through a wave that soaks.
func waves(s scene) {
	policy := s.NewPolicy(v1alpha1.Wave{Name: "canary", Soak: metav1.Duration{Duration: 2 * time.Second}})
	policy.Object.Name = s.Bridge.Name
	s.Bridge.Labels = policy.Object.Spec.Waves[0].Selector.MatchLabels
	s.Create(policy.Object)
	s.Up().Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.Paused, b.Spec.OCPReleaseImage = true, lab.ReleaseImage("4.19.1")
	})
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.Paused = false })
	s.WaitReady()
	policy.WaitReason(v1alpha1.ReasonAsExpected)
}
