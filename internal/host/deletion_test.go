package host

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

func manual(s *Snapshot) { s.Host.Spec.Maintenance = v1alpha1.MaintenanceManual }

var forced = annotated(v1alpha1.AnnotationForceDelete, "host")

func TestWhenADeletionAsksFirst(t *testing.T) {
	approved := func(s *Snapshot) {
		s.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] = s.State.MaintenanceRequest(s.Host)
	}
	for name, test := range map[string]struct {
		changes []change
		want    bool
	}{
		"Automatic":                      {[]change{deleted}, false},
		"Manual":                         {[]change{manual, deleted}, true},
		"approved":                       {[]change{manual, deleted, approved}, false},
		"approved for something else":    {[]change{manual, approved, deleted}, true},
		"never flashed":                  {[]change{manual, deleted, fresh(dpf.PhaseNodeEffect, "Pending")}, false},
		"one of two flashed":             {[]change{manual, deleted, fresh(dpf.PhaseNodeEffect)}, true},
		"disrupted already":              {[]change{manual, deleted, func(s *Snapshot) { s.State.Disruption.Since = start }}, false},
		"begun under an earlier release": {[]change{manual, deleted, func(s *Snapshot) { delete(s.Node.Labels, v1alpha1.LabelDPUSet) }}, false},
		"forced":                         {[]change{manual, deleted, forced}, false},
	} {
		require.Equal(t, test.want, changed(test.changes...).DeletionAsks(), name)
		require.Equal(t, test.want, reported(test.changes...).MaintenanceRequest != "", name)
	}
}

func TestWhichFinalizersAForcedDeletionLifts(t *testing.T) {
	const ofDPF = dpf.FinalizerPrefix + "dpu-protection"
	going := func(since time.Duration, conditions ...metav1.Condition) change {
		return func(s *Snapshot) {
			s.DPUs[0].DeletionTimestamp, s.DPUs[0].Status.Conditions = &metav1.Time{Time: start.Add(-since)}, conditions
		}
	}
	for name, test := range map[string]struct {
		changes []change
		want    []string
	}{
		"DPF is slow":              {[]change{deleted, forced, going(ForceGrace)}, []string{ofDPF}},
		"DPF still has time":       {[]change{deleted, forced, going(ForceGrace - time.Second)}, nil},
		"only the Node is left":    {[]change{deleted, forced, going(0, fails("Deleting", "DeleteNodeError", ""))}, []string{ofDPF}},
		"the DPU is not deleted":   {[]change{deleted, forced}, nil},
		"the host is not deleted":  {[]change{forced, going(time.Hour)}, nil},
		"an earlier host's forced": {[]change{deleted, annotated(v1alpha1.AnnotationForceDelete, "earlier"), going(time.Hour)}, nil},
	} {
		s := changed(test.changes...)
		s.DPUs[0].Finalizers = []string{"example.com/audit", ofDPF}
		require.Equal(t, test.want, s.Overdue(s.DPUs[0]), name)
	}
}
