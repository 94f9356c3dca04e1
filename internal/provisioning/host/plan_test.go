package host

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// readyWorld is a host whose DPUs a and b are Ready on revision 1.
func readyWorld() *World {
	host := &v1alpha1.DPUHost{
		ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "worker", UID: "host", Annotations: map[string]string{}},
		Spec: v1alpha1.DPUHostSpec{
			ProfileRef: v1alpha1.LocalObjectReference{Name: "bare"}, BMC: &v1alpha1.HostBMC{Address: "https://192.0.2.21"}, Timing: timing,
			DPUs: []v1alpha1.HostDPU{{SerialNumber: "A", BMCAddress: "192.0.2.1"}, {SerialNumber: "B", BMCAddress: "192.0.2.2"}},
		},
	}
	w := &World{Host: host, Owner: objects.OfHost(kube.KeyOf(host)), Now: start, Profile: &v1alpha1.DPUProfile{}}
	w.Record = Record{Registered: Hardware(host), Provisioned: []types.UID{"a", "b"}}
	w.Profile.Status.Published = &v1alpha1.PublishedProfile{Revision: "1", Flavor: "bare-1", Set: objects.SetName(w.ProfileKey())}
	for _, part := range profile.Rules.Parts {
		status.Set(&w.Profile.Status.Progress, 0, part, true, v1alpha1.ReasonAsExpected, "")
	}
	live := func(want desired.Object) objects.Item { return objects.Item{Want: want, Live: want.Body.DeepCopy()} }
	w.Node = live(objects.HostNode("dpf", host, w.set()))
	for i, uid := range w.Record.Provisioned {
		w.Devices = append(w.Devices, live(objects.HostDevice("dpf", host, host.Spec.DPUs[i])))
		w.DPUs = append(w.DPUs, &objects.DPU{DPU: dpf.DPU{UID: uid, Phase: dpf.PhaseReady}, Flavor: "bare-1", NodeReady: true})
		w.LiveDPUs = append(w.LiveDPUs, &kube.Object{})
	}
	return w
}

type change func(*World)

// fresh puts new DPUs, in these phases, in the place of the first ones.
func fresh(phases ...string) change {
	return func(w *World) {
		w.Record.Provisioned = w.Record.Provisioned[len(phases):]
		for i, phase := range phases {
			w.DPUs[i] = &objects.DPU{DPU: dpf.DPU{UID: w.DPUs[i].UID + "2", Phase: phase}, Flavor: "bare-1"}
			if phase == objects.PhaseRebooting {
				w.DPUs[i].RebootMark = "noon"
			}
		}
	}
}

func annotated(key, value string) change { return func(w *World) { w.Host.Annotations[key] = value } }

func reached(stage v1alpha1.RebootStage, marks ...string) change {
	return func(w *World) { w.Record.Reboot = Reboot{Request: Request{Marks: marks}, Stage: stage} }
}

func asked(w *World)   { w.Node.Live.SetAnnotations(map[string]string{objects.AnnotationReboot: "true"}) }
func held(w *World)    { w.Hold = &kube.Object{} }
func paused(w *World)  { w.Host.Spec.Paused = true }
func deleted(w *World) { w.Host.DeletionTimestamp = &metav1.Time{Time: start} }
func newer(w *World) {
	w.Profile.Status.Published.Revision, w.Profile.Status.Published.Flavor = "2", "bare-2"
}
func services(w *World) { w.Profile.Status.Published.Set = objects.DeploymentName(w.ProfileKey()) }

func turn(revision string) change {
	return func(w *World) {
		w.Host.Annotations[v1alpha1.AnnotationRolloutTurn] = "turn"
		rollout := profile.Rollout{Turn: "turn", RolloutStatus: v1alpha1.RolloutStatus{Revision: revision, State: v1alpha1.RolloutRunning}}
		w.Profile.Annotations = map[string]string{v1alpha1.AnnotationApplied: provisioning.FormatRecord(w.Profile, profile.Record{Rollout: rollout})}
	}
}

func failedUntil(second, retries int) change {
	return func(w *World) {
		_, id := w.Failed()
		w.Record.Disruption = Disruption{Since: start, Failed: id, RetryAt: at(second), ErrorRetries: retries}
	}
}

func TestWhatIsDueForAHost(t *testing.T) {
	const rebooting, failed, atHold = objects.PhaseRebooting, objects.PhaseError, "Node Effect"
	reprovision := func(value string) change { return annotated(v1alpha1.AnnotationReprovision, value) }
	for _, test := range []struct {
		name, want string
		changes    []change
	}{
		{"a Ready host is left alone", "", nil},
		{"so is an outdated one", "", []change{newer, services}},
		{"and a paused one", "", []change{paused}},
		{"a deleted DPU's stale Ready means wait", "Provision", []change{fresh(dpf.PhaseReady), func(w *World) { w.DPUs[0].Deleting = true }}},
		{"so does a Ready phase with a silent Node", "Provision", []change{func(w *World) { w.DPUs[0].NodeReady = false }}},
		{"a changed address is registered", "Register", []change{func(w *World) { w.Host.Spec.DPUs[0].BMCAddress = "192.0.2.9" }}},
		{"an outside edit is drift", "Repair", []change{func(w *World) { w.Node.Live.SetLabels(w.Owner.Labels()) }}},
		{"so is another set's DPU, whose hold stays", "Repair", []change{held, func(w *World) { w.Strangers = []string{"DPU"} }}},
		{"and so is a DPU that someone else deleted", "Repair", []change{fresh(atHold), held, func(w *World) { w.Record.Provisioned = []types.UID{"a", "b"} }}},
		{"but not one that a backup has brought back", "Provision", []change{func(w *World) { w.DPUs[0].UID = "restored" }}},
		{"a hold is released", "Maintenance", []change{fresh(atHold), held}},
		{"but not while paused", "Pause", []change{fresh(atHold), held, paused}},

		{"the phase Rebooting alone is no request", "Provision", []change{fresh(rebooting)}},
		{"nor is the annotation alone", "", []change{asked}},
		{"a Ready sibling is not waited for", "PowerCycle", []change{fresh(rebooting), asked}},
		{"an installing one is", "Provision", []change{fresh(rebooting, "OS Installing"), asked}},
		{"even while it is deleted", "Provision", []change{fresh(rebooting, "OS Installing"), asked, func(w *World) { w.DPUs[1].Deleting = true }}},
		{"and so is an unmarked one", "Provision", []change{fresh(rebooting, rebooting), asked, func(w *World) { w.DPUs[1].RebootMark = "" }}},
		{"the same request is only acknowledged", "PowerCycle recorded", []change{fresh(rebooting), asked, reached(v1alpha1.RebootDone, "a2@noon", "b2@noon")}},
		{"a second request gets a second cycle", "PowerCycle", []change{fresh(rebooting), asked, reached(v1alpha1.RebootDone, "a2@dawn")}},
		{"so does a DPU that came late", "PowerCycle", []change{fresh(rebooting, rebooting), asked, reached(v1alpha1.RebootDone, "a2@noon")}},
		{"a cycle in flight beats all else", "PowerCycle recorded", []change{reached(v1alpha1.RebootOff), paused, deleted}},
		{"a person may serve a request", "ManualReboot", []change{fresh(rebooting), asked, annotated(v1alpha1.AnnotationRebooted, Request{[]string{"a2@noon"}}.ID())}},
		{"but not by an old confirmation", "PowerCycle", []change{fresh(rebooting), asked, annotated(v1alpha1.AnnotationRebooted, Request{[]string{"a2@dawn"}}.ID())}},
		{"a paused host can be deleted", "Delete", []change{paused, deleted}},

		{"a request takes every DPU", "Reprovision [a b]", []change{reprovision("1")}},
		{"or one", "Reprovision [b]", []change{reprovision("b/1")}},
		{"or none that is unknown", "Provision", []change{reprovision("c/1")}},
		{"nor one whose set still has the old revision", "Provision", []change{newer, services, reprovision("b/1")}},
		{"and only once", "", []change{reprovision("1"), func(w *World) { w.Record.Reprovision = "1" }}},
		{"and not while the profile changes", "Provision", []change{reprovision("1"), func(w *World) { w.Profile.Generation++ }}},
		{"a turn takes the outdated DPUs", "Reprovision [b]", []change{newer, turn("2"), func(w *World) { w.DPUs[0].Flavor = "bare-2" }}},
		{"and moves the node to its new set", "Reprovision [a b] move", []change{newer, services, turn("2")}},
		{"a turn for another revision is void", "", []change{newer, turn("1")}},

		{"a failed install is left for a while", "Provision", []change{fresh(failed), failedUntil(1, 0)}},
		{"then tried again", "Reprovision [a2]", []change{fresh(failed), failedUntil(0, 0)}},
		{"but not for ever", "Provision", []change{fresh(failed), failedUntil(0, MaxErrorRetries)}},
		{"and never on a DPU that has been Ready", "Provision", []change{func(w *World) { w.DPUs[0].Phase = failed }, failedUntil(0, 0)}},
		{"an unflashed DPU gets the new revision", "Reprovision [a2]", []change{fresh(atHold), held, newer}},
		{"one that is held for a service does not", "Maintenance", []change{func(w *World) { w.DPUs[0].Phase = atHold }, held, newer}},
		{"nor does a Ready sibling through a move", "Maintenance", []change{fresh(atHold), held, newer, services}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := readyWorld()
			for _, change := range test.changes {
				change(w)
			}
			operation, recorded := w.Next()
			got := string(operation)
			if recorded {
				got += " recorded"
			} else if wish, _ := w.Wish(); operation == v1alpha1.OperationReprovision {
				if got += fmt.Sprint(" ", wish.DPUs); wish.MoveTo != "" {
					got += " move"
				}
			}
			require.Equal(t, test.want, got)
		})
	}
}

func TestAnApprovalAllowsOneDisruption(t *testing.T) {
	w := readyWorld()
	w.Host.Spec.Maintenance = v1alpha1.MaintenanceManual
	held(w)
	w.Report(w.Host)
	require.False(t, w.Permitted())
	require.NotEmpty(t, w.Host.Status.MaintenanceRequest)

	w.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] = w.Host.Status.MaintenanceRequest
	require.True(t, w.Permitted())
	w.Record.Disruptions++
	require.False(t, w.Permitted())
}

func TestEverySpellingOfABMCIsOneClaim(t *testing.T) {
	require.Equal(t, SystemClaim("https://BMC.example.com/", "1"), SystemClaim("https://bmc.example.com:443", "1"))
	require.Equal(t, SystemClaim("https://[2001:DB8:0::1]", ""), SystemClaim("https://[2001:db8::1]:443/", ""))
	require.NotEqual(t, SystemClaim("https://192.0.2.21", "1"), SystemClaim("https://192.0.2.21", "2"))
}
