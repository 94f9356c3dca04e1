package labtest

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// CheckConventions reports how a status of any of our kinds breaks kstatus's rules or our own for messages.
func CheckConventions(generation int64, status v1alpha1.Progress) error {
	var faults []error
	fault := func(broken bool, format string, args ...any) {
		if broken {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	// Until the workflow has had its first look, no generation has been observed.
	observed := max(status.ObservedGeneration, 0)
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	reconciling := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling)
	stalled := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled)

	fault(status.ObservedGeneration > generation, "observedGeneration %d is ahead of generation %d", status.ObservedGeneration, generation)
	fault(reconciling && stalled, "Reconciling and Stalled are both True")
	if ready != nil {
		isReady := ready.Status == metav1.ConditionTrue
		fault(isReady && (reconciling || stalled), "Ready is True beside Reconciling or Stalled")
		// kstatus would call such an object Current.
		fault(!isReady && !reconciling && !stalled, "Ready is %s, but neither Reconciling nor Stalled is True", ready.Status)
		fault(!isReady && ready.Message == "", "Ready is %s without a message", ready.Status)
		fault(ready.ObservedGeneration != observed,
			"Ready is for generation %d, and the status for %d", ready.ObservedGeneration, status.ObservedGeneration)
	}
	for _, c := range status.Conditions {
		fault(c.ObservedGeneration < min(observed, 1) || c.ObservedGeneration > generation, "%s has observedGeneration %d", c.Type, c.ObservedGeneration)
		fault(strings.Contains(strings.ToLower(c.Message), "see the log"), "%s sends the reader to the logs", c.Type)
	}
	return errors.Join(faults...)
}
