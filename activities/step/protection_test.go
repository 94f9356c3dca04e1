package step

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestWhatProtectionHolds(t *testing.T) {
	const protect, remove = "ProtectDPUHost", "Remove"
	for name, tc := range map[string]struct {
		on, deleted  bool
		confirmation string
		held, warned bool
	}{
		"not protected":                 {deleted: true},
		"confirmed for nothing":         {confirmation: "uid"},
		"protected":                     {on: true, deleted: true, held: true},
		"confirmed":                     {on: true, deleted: true, confirmation: "uid"},
		"confirmed for its predecessor": {on: true, deleted: true, confirmation: "earlier", held: true},
		"confirmed with true":           {on: true, deleted: true, confirmation: "true", held: true},
		"confirmed and left":            {on: true, confirmation: "uid", warned: true},
	} {
		t.Run(name, func(t *testing.T) {
			host := &v1alpha1.DPUHost{
				ObjectMeta: metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{v1alpha1.AnnotationConfirmDelete: tc.confirmation}},
				Spec:       v1alpha1.DPUHostSpec{DeletionProtection: tc.on},
			}
			if tc.deleted {
				host.DeletionTimestamp = new(metav1.Now())
			}
			runner := &Runner[*v1alpha1.DPUHost]{Env: &Env{}, Operations: Operations{v1alpha1.OperationDelete: {{Name: remove}}}}
			run := &Run[*v1alpha1.DPUHost]{Resource: host, Call: Call{Operation: v1alpha1.OperationDelete, Step: remove}, runner: runner}

			assert.Equal(t, map[bool]string{true: protect, false: remove}[tc.held], runner.complete(host, Plan{Operation: v1alpha1.OperationDelete}).Steps[0].Name)
			assert.Equal(t, tc.held, run.bypassesProtection(), "a step that was planned earlier")
			result, err := holdDeletion(t.Context(), run)
			assert.NoError(t, err)
			assert.Equal(t, map[bool]Outcome{true: OutcomeBlocked, false: OutcomeSuperseded}[tc.held], result.Outcome)
			assert.Equal(t, tc.warned, len(protectionWarnings(host)) > 0)
			assert.Empty(t, runner.complete(host, Plan{Operation: v1alpha1.OperationPowerCycle}).Steps, "no other operation is held")
		})
	}
}
