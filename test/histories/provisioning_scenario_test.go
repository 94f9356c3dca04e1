package histories

import (
	"fmt"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func provision(s scene) {
	profile := datacenter.NewProfile(s.Bridge, "rollout")
	automatic, err := s.dc.AddServer(1)
	require.NoError(s.T, err)
	manual, err := s.dc.AddServer(1)
	require.NoError(s.T, err)
	host, byHand := automatic.NewHost(profile, "redfish"), manual.NewHost(profile, "manual")
	host.Spec.Paused, byHand.Spec.Reboot, byHand.Spec.BMC = true, v1alpha1.RebootManual, nil
	s.Apply().Create(append(s.dc.NewInputs(s.Namespace), profile, host, byHand)...)

	s.until(host, "the pause", func() bool { return runs(host.Status.Progress, v1alpha1.OperationPause) })
	s.Patch(host, `{"spec":{"paused":false}}`)
	s.until(byHand, "the request to reboot", func() bool {
		return runs(byHand.Status.Progress, v1alpha1.OperationManualReboot) && byHand.Status.Reboot != nil
	})
	manual.Switch(false)
	manual.Switch(true)
	s.request(byHand, v1alpha1.AnnotationRebooted, byHand.Status.Reboot.Request)
	s.until(byHand, "Ready", func() bool { return isReady(byHand.Status.Progress) })
	s.terminate(byHand.Status.Workflow.ID)
	s.Remove(byHand)

	s.until(host, "Ready", func() bool { return isReady(host.Status.Progress) })
	s.Patch(s.dc.DPF.Objects(automatic.Serials[0]).Device.DeepCopy(), `{"spec":{"bmcIp":"203.0.113.99"}}`)
	s.until(host, "the drift", func() bool { return runs(host.Status.Progress, v1alpha1.OperationRepair) })
	s.request(host, v1alpha1.AnnotationRetry, "1")
	s.until(host, "the repair", func() bool { return isReady(host.Status.Progress) })
	s.WaitDeleted(byHand)

	s.Patch(host, `{"spec":{"nodeLabels":{"example.com/rack":"7"}}}`)
	s.until(host, "the update", func() bool {
		return runs(host.Status.Progress, v1alpha1.OperationUpdate) && isReady(host.Status.Progress)
	})

	s.Patch(profile, `{"spec":{"bfb":{"url":"https://images.example.com/second.bfb"}}}`)
	s.until(profile, "the new revision", func() bool { return profile.Status.Hosts != nil && profile.Status.Hosts.Outdated == 1 })
	s.request(profile, v1alpha1.AnnotationRollout, "1")
	s.until(profile, "the rollout and the pruning", func() bool {
		return profile.Status.Rollout != nil && profile.Status.Rollout.State == v1alpha1.RolloutCompleted && isReady(profile.Status.Progress)
	})

	s.Remove(host)
	s.WaitDeleted(host)
	s.terminate(profile.Status.Workflow.ID)
	s.Remove(profile)
}

// until reads a profile or host again and again, for a condition on it.
func (s scene) until(object client.Object, what string, condition func() bool) {
	s.T.Helper()
	s.Eventually(func() error {
		if labtest.Read(s.Fixture, client.ObjectKeyFromObject(object), object); !condition() {
			return fmt.Errorf("still waiting for %s: %+v", what, object)
		}
		return nil
	})
}

func (s scene) request(object client.Object, annotation, value string) {
	s.T.Helper()
	s.Patch(object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, annotation, value))
}

func runs(progress v1alpha1.Progress, operation v1alpha1.OperationType) bool {
	return progress.Operation != nil && progress.Operation.Type == operation
}

func isReady(progress v1alpha1.Progress) bool {
	return meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionReady)
}
