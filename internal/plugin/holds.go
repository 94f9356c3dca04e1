package plugin

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// windowLines tells of a resource's maintenance windows, if it has any that can be read.
func (t *tree) windowLines(windows []v1alpha1.MaintenanceWindow, next *metav1.Time) []view.Line {
	switch {
	case next != nil:
		return []view.Line{view.Say(view.Pending, "Window", "The next opens at %s, in %s", next.UTC().Format(time.RFC3339), view.Span(next.Sub(t.now())))}
	case len(windows) > 0 && t.ready():
		return []view.Line{view.Say(view.OK, "Window", "One is open")}
	}
	return nil
}

// bridgeHolds adds a bridge's window and wave, and the move that a hold calls for.
func (t *tree) bridgeHolds() {
	b := t.bridge()
	t.root.Add(t.windowLines(b.Spec.MaintenanceWindows, b.Status.NextWindow)...)
	if pending := b.Status.PendingRelease; pending != nil {
		t.root.Add(view.Say(view.Pending, "Wave", "%s of policy/%s, for %s", pending.Wave, pending.Policy, pending.Version))
	}
	switch pending := b.Status.PendingRelease; {
	case t.unattended() || !t.current():
	case t.reason() == v1alpha1.ReasonPaused:
		t.moves = []view.Move{t.suggest("To go on:", t.Key.Namespace, "resume", "bridge/"+t.Key.Name)}
	case t.reason() == v1alpha1.ReasonWaitingForWave && pending != nil:
		t.moves = []view.Move{t.suggest("See how far the waves have come:", "", "status", "policy/"+pending.Policy)}
	}
}
