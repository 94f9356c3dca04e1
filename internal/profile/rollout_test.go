package profile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// hostThat builds a host from words: old, ready, down, turn, begun, paused, retried, or the reason why it is Stalled.
func hostThat(name, words string) *v1alpha1.DPUHost {
	host := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}}}
	host.Status.DPUs = []v1alpha1.HostDPUStatus{{Revision: "new"}}
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "old":
			host.Status.DPUs[0].Revision = "old"
		case "ready":
			status.Set(&host.Status.Progress, 1, v1alpha1.ConditionReady, true, v1alpha1.ReasonAsExpected, "")
		case "down":
			host.Status.DisruptedSince = &metav1.Time{}
		case "begun":
			host.Status.LastHandledRollout = "turn"
			fallthrough
		case "turn":
			host.Annotations[v1alpha1.AnnotationRolloutTurn] = "turn"
		case "paused":
			host.Spec.Paused = true
		case "retried":
			host.Annotations[v1alpha1.AnnotationRetry] = "now"
		default:
			status.Set(&host.Status.Progress, 1, v1alpha1.ConditionStalled, true, word, "")
		}
	}
	return host
}

func TestWhoseTurnItIs(t *testing.T) {
	for _, test := range []struct {
		name  string
		limit int
		hosts []string
		want  string
	}{
		{"as many as the limit", 2, []string{"old ready", "ready", "old ready", "old ready"}, "start ac, failed , over false"},
		{"a turn counts before the host shows it", 1, []string{"old ready turn", "old ready"}, "start , failed , over false"},
		{"and until the host is Ready", 1, []string{"begun down", "old ready"}, "start , failed , over false"},
		{"then the next goes", 1, []string{"begun ready", "old ready"}, "start b, failed , over false"},
		{"a failure stops all", 3, []string{"begun down DPUFailed", "old ready"}, "start , failed a, over false"},
		{"so does a host that cannot begin", 3, []string{"old turn BMCLoginRejected", "old ready"}, "start , failed a, over false"},
		{"a failure from before its turn does not", 1, []string{"old turn DPUFailed"}, "start , failed , over false"},
		{"nor one from before a retry", 1, []string{"begun retried DPUFailed"}, "start , failed , over false"},
		{"nor a wait for approval", 2, []string{"old turn MaintenanceApprovalNeeded", "old ready"}, "start b, failed , over false"},
		{"a host that is down anyway takes up room", 1, []string{"down", "old ready"}, "start , failed , over false"},
		{"and goes first if it is outdated", 1, []string{"old ready", "old down", "old down"}, "start b, failed , over false"},
		{"a paused host is left out", 1, []string{"old ready paused", "begun ready"}, "start , failed , over true"},
		{"one paused in its turn is not", 1, []string{"begun down paused Paused", "old ready"}, "start , failed , over false"},
		{"one that never registered is no obstacle", 1, []string{"SerialNumberInUse"}, "start , failed , over true"},
	} {
		var hosts []*v1alpha1.DPUHost
		for i, words := range test.hosts {
			hosts = append(hosts, hostThat(string(rune('a'+i)), words))
		}
		round := Rollout{Turn: "turn", RolloutStatus: v1alpha1.RolloutStatus{Revision: "new"}}.Choose(hosts, test.limit)
		letters := func(hosts []*v1alpha1.DPUHost) (text string) {
			for _, host := range hosts {
				text += host.Name
			}
			return text
		}
		require.Equal(t, test.want, fmt.Sprintf("start %s, failed %s, over %t", letters(round.Start), letters(round.Failed), round.Over()), test.name)
	}
}
