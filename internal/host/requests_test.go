package host

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestAValueThatGitPutsBackOutlastsAnyNumberOfLaterRequests(t *testing.T) {
	s := changed(served("CHG-1"), reprovision("CHG-1"))
	for i := range 1500 {
		s.State.ServeReprovision(strconv.Itoa(i))
		s.State.Serve(v1alpha1.AnnotationRetry, strconv.Itoa(i))
		if i%250 != 249 {
			continue
		}
		reflash, _ := s.Reflash()
		require.Nil(t, reflash, i)
		operation, _ := s.Plan()
		require.Equal(t, v1alpha1.OperationProvision, operation)
		s.State = s.Reminded()
		operation, _ = s.Plan()
		require.Empty(t, operation)
	}
}

func TestATurnThatWasTakenIsNotTakenAgain(t *testing.T) {
	s := changed(newer, turn("2"))
	reflash, _ := s.Reflash()
	reflash.Note(&s.State)
	s.State.serveTurn("later")
	reflash, _ = s.Reflash()
	require.Nil(t, reflash)
}

func TestALostStateComesBackFromTheHostsOwnCheckpoint(t *testing.T) {
	s := changed(reprovision("CHG-1"))
	s.Node.Annotations = map[string]string{AnnotationCheckpoint: `{"host":"host","state":{"sequence":9,"disruptions":3,"reprovision":"CHG-1"}}`}
	s.Host.Status.Operation = &v1alpha1.Operation{}
	loaded := reload(t, s)
	require.True(t, loaded.Recovered)
	require.Equal(t, 3, loaded.State.Disruptions)

	s.Host.Status.LastHandledReprovision, s.Host.Status.Reboot = "later", &v1alpha1.RebootStatus{Request: "cycle", Stage: v1alpha1.RebootOff}
	s.Host.Annotations[v1alpha1.AnnotationRebooted] = Request{}.ID()
	loaded = reload(t, s)
	require.True(t, loaded.staleRequest(), "status is ahead of the checkpoint, and both count")
	require.True(t, loaded.State.Reboot.InFlight())
	require.False(t, loaded.RebootedByHand(loaded.State.Reboot.Request), "a confirmation from an earlier loss")
}

func TestAQueuedHostWaitsWhateverTheProfileDoes(t *testing.T) {
	limited := func(s *Snapshot) { s.Profile.Spec.Rollout.MaxInstalling = 1 }
	s := changed(limited, noNode, reprovision("1"), services)
	require.Equal(t, noSetYet, s.set())
	s.Node, s.State.Provisioned = readySnapshot().Node, nil
	s.Node.Labels[v1alpha1.LabelDPUSet] = noSetYet
	operation, _ := s.Plan()
	require.Equal(t, v1alpha1.OperationMaintenance, operation)
	require.True(t, s.NeedsPlace())

	require.True(t, changed(limited, fresh("Node Effect")).NeedsPlace(), "a host that reached the hold before there was a limit")
	require.False(t, changed(limited).NeedsPlace(), "one that is provisioned")
	require.NotEqual(t, noSetYet, changed(limited, func(s *Snapshot) { s.Node = nil }).set(), "DPF would drop the DPUs")
}
