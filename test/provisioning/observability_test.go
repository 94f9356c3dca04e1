package provisioning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

func (s site) waitMetric(line string) {
	s.T.Helper()
	s.Eventually(func() error {
		if !strings.Contains(s.Metrics(product), line) {
			return fmt.Errorf("no metric %s", line)
		}
		return nil
	})
}

func TestDisruptionShowsInMetricsAndEvents(t *testing.T) {
	p := newProfile(t).apply()
	h := p.newHost(1).stopAt(provisioner.Installing).apply()
	disrupted := fmt.Sprintf("dpfhcp_profile_hosts_disrupted{profile=%q,profile_namespace=%q} ", p.object.Name, p.Namespace)
	p.waitMetric(disrupted + "1\n")
	h.stopAt("").waitFlashed(1)
	p.waitMetric(disrupted + "0\n")

	want := []string{"Registered", "DisruptionStarted", "PoweringOff", "PoweringOn", "PowerCycled", "DisruptionEnded"}
	h.waitFor(fmt.Sprint("the events ", want), func(*v1alpha1.DPUHost) bool {
		missing := slices.Clone(want)
		for _, event := range h.events() {
			require.Equal(t, corev1.EventTypeNormal, event.Type, "nothing went wrong, yet: %s", event.Message)
			missing = slices.DeleteFunc(missing, func(reason string) bool { return reason == event.Reason })
		}
		return len(missing) == 0
	})
}
