package dns

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// race waits until so many domains are ready, and the one that is left is held for a reason.
func race(all []*domain, places int, reason string) (winners []*domain, loser *domain) {
	all[0].T.Helper()
	all[0].Eventually(func() error {
		winners, loser = nil, nil
		for _, d := range all {
			switch ready := meta.FindStatusCondition(d.get().Status.Conditions, v1alpha1.ConditionReady); {
			case ready == nil:
			case ready.Status == metav1.ConditionTrue:
				winners = append(winners, d)
			case ready.Reason == reason:
				loser = d
			}
		}
		if len(winners) != places || loser == nil {
			return fmt.Errorf("%d are ready, and one is held as %s: %t", len(winners), reason, loser != nil)
		}
		return nil
	})
	return winners, loser
}

func hasEvent(d *domain, eventType, reason string) error {
	var events corev1.EventList
	err := theLab.Client.List(d.Ctx, &events, client.InNamespace(d.Namespace), client.MatchingFields{"type": eventType, "reason": reason})
	if err == nil && len(events.Items) == 0 {
		return fmt.Errorf("there is no event %s", reason)
	}
	return err
}
