package dpf

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServiceStatus is the status of a DPUDeployment or a DPUServiceTemplate.
type ServiceStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// of gives the conditions that speak of one generation. DPF stops at the first fault, and leaves the later ones as they were.
func (s ServiceStatus) of(generation int64, keep func(metav1.Condition) bool) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(s.Conditions), func(one metav1.Condition) bool { return one.ObservedGeneration != generation || !keep(one) })
}

// Problem is why DPF cannot pull the chart, or "".
func (t *DPUServiceTemplate) Problem() string {
	return NewestProblem(t.Status.of(t.Generation, func(one metav1.Condition) bool { return one.Type == "DPUServiceTemplateReconciled" }))
}

// Accepted says that DPF has made the sets, services and chains of the present spec. They are Ready only once DPUs run them.
func (d *DPUDeployment) Accepted() bool {
	current := d.Status.of(d.Generation, func(metav1.Condition) bool { return true })
	obstacle, _ := d.Obstacle()
	return obstacle == "" && (meta.IsStatusConditionTrue(current, "DPUSetsReconciled") || meta.IsStatusConditionTrue(current, "Ready"))
}

// Obstacle is what keeps DPF from accepting the present spec, or "". pending says that DPF merely waits for something.
func (d *DPUDeployment) Obstacle() (obstacle string, pending bool) {
	faults := d.Status.of(d.Generation, func(one metav1.Condition) bool {
		needsDPUs := one.Type == "Ready" || strings.HasPrefix(one.Type, "DPU") && strings.HasSuffix(one.Type, "Ready")
		return one.Status == metav1.ConditionFalse && !needsDPUs
	})
	return NewestProblem(faults), !slices.ContainsFunc(faults, func(one metav1.Condition) bool { return one.Reason != "Pending" })
}

// Unready is what DPF says of the services, interfaces and chains that do not run, or "".
func (d *DPUDeployment) Unready() string {
	return NewestProblem(d.Status.of(d.Generation, func(one metav1.Condition) bool {
		return strings.HasPrefix(one.Type, "DPUService") && strings.HasSuffix(one.Type, "Ready")
	}))
}
