package host

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// readySnapshot is a host whose DPUs a and b are Ready on revision 1.
func readySnapshot() *Snapshot {
	host := &v1alpha1.DPUHost{
		ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "worker", UID: "host", Annotations: map[string]string{}},
		Spec: v1alpha1.DPUHostSpec{
			ProfileRef: v1alpha1.LocalObjectReference{Name: "bare"}, Timing: timing,
			BMC:  &v1alpha1.HostBMC{Address: "https://192.0.2.21", CredentialsSecretRef: v1alpha1.LocalObjectReference{Name: "login"}},
			DPUs: []v1alpha1.HostDPU{{SerialNumber: "A", BMCAddress: "192.0.2.1"}, {SerialNumber: "B", BMCAddress: "192.0.2.2"}},
		},
	}
	s := &Snapshot{
		Host: host, Owner: OwnerOf(host), Now: start, Profile: resource.Ref[v1alpha1.DPUProfile](ProfileKey(host)),
		State:   State{Registered: Hardware(host), Provisioned: []types.UID{"a", "b"}},
		Devices: make([]*dpf.DPUDevice, 2), namespaces: resource.Namespaces{Own: "own", DPF: "dpf"},
	}
	s.Profile.Status.Published = &v1alpha1.PublishedProfile{Revision: "1", Flavor: flavor("1"), Set: profile.SetName(ProfileKey(host))}
	for _, part := range profile.Rules.Parts {
		resource.SetCondition(&s.Profile.Status.Progress, 0, part, true, v1alpha1.ReasonAsExpected, "")
	}
	s.Node = s.NodeItem().Want.Object.(*dpf.DPUNode)
	s.Node.Labels[v1alpha1.LabelDPUSet] = s.Profile.Status.Published.Set
	for i, uid := range s.State.Provisioned {
		s.Devices[i] = s.Items()[i].Want.Object.(*dpf.DPUDevice)
		dpu := resource.Ref[dpf.DPU](s.dpuKey(i))
		dpu.UID, dpu.Spec = uid, dpf.DPUSpec{DPUNodeName: s.Node.Name, DPUFlavor: flavor("1")}
		dpu.Status = dpf.DPUStatus{Phase: dpf.PhaseReady, Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}}
		s.DPUs = append(s.DPUs, dpu)
	}
	return s
}

func flavor(revision string) string {
	return strings.TrimSuffix(profile.SetName(resource.Key{Namespace: "site", Name: "bare"}), "bare") + revision
}

type change func(*Snapshot)

func changed(changes ...change) *Snapshot {
	s := readySnapshot()
	for _, change := range changes {
		change(s)
	}
	return s
}

// noon is when DPF has marked the DPUs that fresh leaves rebooting.
const noon = "2026-01-01T12:00:00Z"

// fresh puts new DPUs, in these phases, in the place of the first ones.
func fresh(phases ...string) change {
	return func(s *Snapshot) {
		s.State.Provisioned = s.State.Provisioned[len(phases):]
		for i, phase := range phases {
			s.DPUs[i].UID += "2"
			if s.DPUs[i].Status = (dpf.DPUStatus{Phase: phase}); phase == dpf.PhaseRebooting {
				s.DPUs[i].Status.Conditions = []metav1.Condition{{
					Type: "Rebooted", Status: metav1.ConditionFalse, Reason: "WaitingForManualPowerCycleOrReboot", LastTransitionTime: metav1.NewTime(start.Add(12 * time.Hour)),
				}}
			}
		}
	}
}

func annotated(key, value string) change {
	return func(s *Snapshot) { s.Host.Annotations[key] = value }
}

func reprovision(value string) change { return annotated(v1alpha1.AnnotationReprovision, value) }

func served(values ...string) change {
	return func(s *Snapshot) {
		for _, value := range values {
			s.State.ServeReprovision(value)
		}
	}
}

func reached(stage v1alpha1.RebootStage, marks ...string) change {
	return func(s *Snapshot) { s.State.Reboot = Reboot{Request: Request{Marks: marks}, Stage: stage} }
}

func restored(ago time.Duration) change {
	return func(s *Snapshot) {
		s.Host.Labels, s.Host.CreationTimestamp = map[string]string{"velero.io/restore-name": "monday"}, metav1.NewTime(start.Add(-ago))
	}
}

func asked(s *Snapshot) {
	metav1.SetMetaDataAnnotation(&s.Node.ObjectMeta, dpf.AnnotationReboot, "true")
}
func held(s *Snapshot)      { s.Hold = &dpf.DPUNodeMaintenance{} }
func paused(s *Snapshot)    { s.Host.Spec.Paused = true }
func deleted(s *Snapshot)   { s.Host.DeletionTimestamp = &metav1.Time{Time: start} }
func noNode(s *Snapshot)    { s.Node, s.DPUs = nil, make([]*dpf.DPU, 2) }
func noProfile(s *Snapshot) { s.Profile = nil }
func newer(s *Snapshot) {
	s.Profile.Status.Published.Revision, s.Profile.Status.Published.Flavor = "2", flavor("2")
}
func services(s *Snapshot) {
	s.Profile.Status.Published.Set = profile.DeploymentName(ProfileKey(s.Host))
}

func turn(revision string) change {
	return func(s *Snapshot) {
		s.Host.Annotations[v1alpha1.AnnotationRolloutTurn] = "turn"
		s.Profile.Annotations = map[string]string{v1alpha1.AnnotationApplied: fmt.Sprintf(
			`{"format":1,"of":"site/bare","record":{"rollout":{"turn":"turn","revision":%q,"state":"Running"}}}`, revision)}
	}
}

func failedUntil(second, retries int) change {
	return func(s *Snapshot) {
		_, id := s.Failed()
		s.State.Disruption = Disruption{Since: start, Failed: id, RetryAt: at(second), ErrorRetries: retries}
	}
}

func TestWhatIsDueForAHost(t *testing.T) {
	const rebooting, failed, atHold = dpf.PhaseRebooting, dpf.PhaseError, "Node Effect"
	for _, test := range []struct {
		name, want string
		changes    []change
	}{
		{"a Ready host is left alone", "", nil},
		{"so is an outdated one", "", []change{newer, services}},
		{"and a paused one", "", []change{paused}},
		{"a deleted DPU's stale Ready means wait", "Provision", []change{fresh(dpf.PhaseReady), func(s *Snapshot) { s.DPUs[0].DeletionTimestamp = &metav1.Time{Time: start} }}},
		{"so does a Ready phase with a silent Node", "Provision", []change{func(s *Snapshot) { s.DPUs[0].Status.Conditions = nil }}},
		{"a changed address is registered", "Register", []change{func(s *Snapshot) { s.Host.Spec.DPUs[0].BMCAddress = "192.0.2.9" }}},
		{"an outside edit is drift", "Repair", []change{func(s *Snapshot) { s.Node.SetLabels(s.Owner.Labels()) }}},
		{"so is another set's DPU, whose hold stays", "Repair", []change{held, func(s *Snapshot) { s.Foreign = []string{"DPU"} }}},
		{"and so is a DPU that someone else deleted", "Repair", []change{fresh(atHold), held, func(s *Snapshot) { s.State.Provisioned = []types.UID{"a", "b"} }}},
		{"but not one that a backup has brought back", "Provision", []change{func(s *Snapshot) { s.DPUs[0].UID = "restored" }}},
		{"a restored host is not registered anew", "Repair", []change{restored(0), noNode, noProfile}},
		{"nor reflashed before its DPUs are back", "Repair", []change{restored(0), reprovision("1"), func(s *Snapshot) { s.DPUs[0] = nil }}},
		{"a hold is released", "Maintenance", []change{fresh(atHold), held}},
		{"but not while paused", "Pause", []change{fresh(atHold), held, paused}},

		{"the phase Rebooting alone is no request", "Provision", []change{fresh(rebooting)}},
		{"nor is the annotation alone", "", []change{asked}},
		{"a Ready sibling is not waited for", "PowerCycle", []change{fresh(rebooting), asked}},
		{"an installing one is", "Provision", []change{fresh(rebooting, "OS Installing"), asked}},
		{"even while it is deleted", "Provision", []change{fresh(rebooting, "OS Installing"), asked, func(s *Snapshot) { s.DPUs[1].DeletionTimestamp = &metav1.Time{Time: start} }}},
		{"and so is an unmarked one", "Provision", []change{fresh(rebooting, rebooting), asked, func(s *Snapshot) { s.DPUs[1].Status.Conditions = nil }}},
		{"the same request is only acknowledged", "PowerCycle recorded", []change{fresh(rebooting), asked, reached(v1alpha1.RebootDone, "a2@"+noon, "b2@"+noon)}},
		{"a second request gets a second cycle", "PowerCycle", []change{fresh(rebooting), asked, reached(v1alpha1.RebootDone, "a2@dawn")}},
		{"so does a DPU that came late", "PowerCycle", []change{fresh(rebooting, rebooting), asked, reached(v1alpha1.RebootDone, "a2@"+noon)}},
		{"a cycle in flight beats all else", "PowerCycle recorded", []change{reached(v1alpha1.RebootOff), paused, deleted}},
		{"a person may serve a request", "ManualReboot", []change{fresh(rebooting), asked, annotated(v1alpha1.AnnotationRebooted, Request{[]string{"a2@" + noon}}.ID())}},
		{"but not by an old confirmation", "PowerCycle", []change{fresh(rebooting), asked, annotated(v1alpha1.AnnotationRebooted, Request{[]string{"a2@dawn"}}.ID())}},
		{"a paused host can be deleted", "Delete", []change{paused, deleted}},

		{"a request takes every DPU", "Reprovision [a b]", []change{reprovision("1")}},
		{"or one", "Reprovision [b]", []change{reprovision("b/1")}},
		{"or none that is unknown", "Provision", []change{reprovision("c/1")}},
		{"nor one whose set still has the old revision", "Provision", []change{newer, services, reprovision("b/1")}},
		{"and only once", "", []change{reprovision("1"), func(s *Snapshot) { s.State.Reprovision = "1" }}},
		{"even if it comes back after another", "", []change{served("1", "2"), reprovision("1")}},
		{"which swallows no new one", "Reprovision [a b]", []change{served("1", "2"), reprovision("3")}},
		{"and not while the profile changes", "Provision", []change{reprovision("1"), func(s *Snapshot) { s.Profile.Generation++ }}},
		{"a turn takes the outdated DPUs", "Reprovision [b]", []change{newer, turn("2"), func(s *Snapshot) { s.DPUs[0].Spec.DPUFlavor = flavor("2") }}},
		{"and moves the node to its new set", "Reprovision [a b] move", []change{newer, services, turn("2")}},
		{"a turn for another revision is void", "", []change{newer, turn("1")}},

		{"a failed install is left for a while", "Provision", []change{fresh(failed), failedUntil(1, 0)}},
		{"then tried again", "Reprovision [a2]", []change{fresh(failed), failedUntil(0, 0)}},
		{"but not for ever", "Provision", []change{fresh(failed), failedUntil(0, MaxErrorRetries)}},
		{"and never on a DPU that has been Ready", "Provision", []change{func(s *Snapshot) { s.DPUs[0].Status.Phase = failed }, failedUntil(0, 0)}},
		{"an unflashed DPU gets the new revision", "Reprovision [a2]", []change{fresh(atHold), held, newer}},
		{"one that is held for a service does not", "Maintenance", []change{func(s *Snapshot) { s.DPUs[0].Status.Phase = atHold }, held, newer}},
		{"nor does a Ready sibling through a move", "Maintenance", []change{fresh(atHold), held, newer, services}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := changed(test.changes...)
			operation, recorded := s.Plan()
			got := string(operation)
			if recorded {
				got += " recorded"
			} else if reflash, _ := s.Reflash(); operation == v1alpha1.OperationReprovision {
				if got += fmt.Sprint(" ", reflash.DPUs); reflash.MoveTo != "" {
					got += " move"
				}
			}
			require.Equal(t, test.want, got)
		})
	}
}

func TestAnApprovalAllowsOneDisruption(t *testing.T) {
	s := readySnapshot()
	s.Host.Spec.Maintenance = v1alpha1.MaintenanceManual
	held(s)
	s.Report(s.Host)
	require.False(t, s.Permitted())
	require.NotEmpty(t, s.Host.Status.MaintenanceRequest)

	s.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] = s.Host.Status.MaintenanceRequest
	require.True(t, s.Permitted())
	s.State.Disruptions++
	require.False(t, s.Permitted())
}

func TestEverySpellingOfABMCIsOneClaim(t *testing.T) {
	require.Equal(t, SystemClaim("https://BMC.example.com/", "1"), SystemClaim("https://bmc.example.com:443", "1"))
	require.Equal(t, SystemClaim("https://[2001:DB8:0::1]", ""), SystemClaim("https://[2001:db8::1]:443/", ""))
	require.NotEqual(t, SystemClaim("https://192.0.2.21", "1"), SystemClaim("https://192.0.2.21", "2"))
}

func TestAMoveLapsesOnceThereIsADPUThatItWasNotMeantFor(t *testing.T) {
	recorded := func(s *Snapshot) { s.State.Replace, s.State.MoveTo = []types.UID{"a", "b"}, "other" }
	require.True(t, changed(recorded).MoveDue())
	require.False(t, changed(recorded, fresh(dpf.PhaseReady)).MoveDue())
}

func TestARetryConfirmsARepairButNotDuringARestore(t *testing.T) {
	require.Empty(t, changed(noNode).Retried().Registered)
	require.Empty(t, changed(noNode, restored(time.Hour)).Retried().Registered)
	s := changed(noNode, restored(time.Minute))
	require.Equal(t, s.State.Registered, s.Retried().Registered)
	require.Equal(t, s.State.Provisioned, s.Retried().Provisioned)
}
