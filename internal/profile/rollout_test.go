package profile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// hostThat builds a host from words: old, ready, down, turn, begun, paused, retried, deleted, broken, replaced, or the reason why it is Stalled.
func hostThat(name, words string) *v1alpha1.DPUHost {
	host := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: name, Annotations: map[string]string{}}}
	host.Spec.ProfileRef.Name = "sample"
	host.Status.DPUs = []v1alpha1.HostDPUStatus{{Revision: "new"}}
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "old":
			host.Status.DPUs[0].Revision = "old"
		case "ready":
			resource.SetCondition(&host.Status.Progress, 1, v1alpha1.ConditionReady, true, v1alpha1.ReasonAsExpected, "")
		case "down":
			host.Status.DisruptedSince = &metav1.Time{}
		case "begun":
			host.Status.LastHandledRollout = "turn"
			fallthrough
		case "turn":
			host.Annotations[v1alpha1.AnnotationRolloutTurn] = "turn"
		case "deleted":
			host.DeletionTimestamp = &metav1.Time{}
		case "broken":
			host.Status.DPUs[0].Phase = "Error"
		case "replaced":
			clear(host.Annotations)
		case "paused":
			host.Spec.Paused = true
		case "retried":
			host.Annotations[v1alpha1.AnnotationRetry] = "now"
		default:
			resource.SetCondition(&host.Status.Progress, 1, v1alpha1.ConditionStalled, true, word, "")
		}
	}
	return host
}

func TestAdvance(t *testing.T) {
	const running, stopped, completed = v1alpha1.RolloutRunning, v1alpha1.RolloutStopped, v1alpha1.RolloutCompleted
	for _, test := range []struct {
		name            string
		was             v1alpha1.RolloutState
		published       string
		hosts           []string
		want            v1alpha1.RolloutState
		start, fragment string
	}{
		{"outdated hosts go", running, "new", []string{"old ready", "ready", "old ready", "old ready"}, running, "ac", ""},
		{"and DPUs in Error", running, "new", []string{"broken DPUFailed"}, running, "a", ""},
		{"a failure stops it", running, "new", []string{"begun down DPUFailed", "old ready"}, stopped, "", "DPUHost site/a (DPUFailed"},
		{"even of a host that was replaced", running, "new", []string{"begun replaced down DPUFailed", "old ready"}, stopped, "", "site/a"},
		{"so does a host that cannot begin", running, "new", []string{"old turn BMCLoginRejected", "old ready"}, stopped, "", "BMCLoginRejected"},
		{"a failure from before its turn does not", running, "new", []string{"old turn DPUFailed"}, running, "", ""},
		{"nor one from before a retry", running, "new", []string{"begun retried DPUFailed"}, running, "", ""},
		{"nor a wait for approval", running, "new", []string{"old turn MaintenanceApprovalNeeded", "old ready"}, running, "b", ""},
		{"nor a pause in its turn", running, "new", []string{"begun down paused Paused"}, running, "", ""},
		{"it stays stopped though the host recovers", stopped, "new", []string{"begun ready", "old ready"}, stopped, "", ""},
		{"a deleted host keeps its place", running, "new", []string{"begun deleted", "old ready", "old ready"}, running, "b", ""},
		{"a paused host is named at the end", running, "new", []string{"old ready paused", "begun ready"}, completed, "", "paused DPUHost site/a"},
		{"one that never registered is no obstacle", running, "new", []string{"SerialNumberInUse"}, completed, "", "new is rolled out."},
		{"a newer revision ends it", stopped, "newer", []string{"old ready"}, v1alpha1.RolloutSuperseded, "", "newer was published"},
	} {
		var hosts []*v1alpha1.DPUHost
		for i, words := range test.hosts {
			hosts = append(hosts, hostThat(string(rune('a'+i)), words))
		}
		next, round := Rollout{ID: "turn", RolloutStatus: v1alpha1.RolloutStatus{Revision: "new", State: test.was}}.Advance(test.published, hosts, 2)
		start := ""
		for _, host := range round.Start {
			start += host.Name
		}
		assert.Equal(t, test.want, next.State, test.name)
		assert.Equal(t, test.start, start, test.name)
		assert.Contains(t, next.Message, test.fragment, test.name)
	}
}

func TestOnlyTheLatestRequestsAreRemembered(t *testing.T) {
	var state State
	profile, ids := &v1alpha1.DPUProfile{}, map[string]bool{}
	ask := func(number int) *v1alpha1.DPUProfile {
		profile.Annotations = map[string]string{v1alpha1.AnnotationRollout: fmt.Sprint(number)}
		return profile
	}
	for i := range maxServed + 2 {
		state.Begin(ask(i), "revision")
		ids[state.Rollout.ID] = true
	}
	assert.Len(t, ids, maxServed+2)
	for number, want := range map[int]bool{0: false, 1: true, maxServed: true} {
		_, served := state.request(ask(number))
		assert.Equal(t, want, served, number)
	}
}
