package resource

import (
	"cmp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var rules = Rules{Parts: []string{"One", "Two"}, Transient: []string{"Starting"}, ReadyMessage: "All is well."}

// progressWith takes each part's reason, which is empty if it holds.
func progressWith(reasons ...string) *v1alpha1.Progress {
	progress := &v1alpha1.Progress{ObservedGeneration: 1}
	for i, reason := range reasons {
		SetCondition(progress, 1, rules.Parts[i], reason == "", cmp.Or(reason, "AsExpected"), "about "+rules.Parts[i])
	}
	rules.Summarize(progress, &metav1.ObjectMeta{Generation: 1})
	return progress
}

func TestEachProblemOrWarningIsOneEventHoweverLongItLasts(t *testing.T) {
	healthy, broken := progressWith("", ""), progressWith("NotFound", "Invalid")
	broken.Warnings = []v1alpha1.Warning{{Reason: "Risky", Message: "take care"}}

	assert.Equal(t, []event{{"Warning", "NotFound", "about One"}, {"Warning", "Invalid", "about Two"}, {"Warning", "Risky", "take care"}}, rules.events(healthy, broken))
	assert.Empty(t, rules.events(broken, broken))
	assert.Equal(t, []event{{"Normal", "Ready", rules.ReadyMessage}}, rules.events(broken, healthy))
}

func TestWhichChangesAreNotBelievedOfACache(t *testing.T) {
	for _, tc := range []struct {
		before, after string
		worse         bool
	}{{"", "", false}, {"Invalid", "", false}, {"Invalid", "Invalid", false}, {"Pending", "Starting", false}, {"", "Starting", true}, {"Pending", "Invalid", true}} {
		assert.Equal(t, tc.worse, rules.Worsens(progressWith("", tc.before), progressWith("", tc.after)), "%+v", tc)
	}
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	trimmed := Trim("x" + strings.Repeat("é", maxMessage))
	assert.True(t, utf8.ValidString(trimmed))
	assert.LessOrEqual(t, len(trimmed), maxMessage+len("..."))
}
