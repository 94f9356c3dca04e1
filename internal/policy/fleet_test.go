package policy

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

const (
	first, second, third = "4.20.0", "4.20.1", "4.20.10"
	soak                 = time.Hour
)

// fleet is a policy and its bridges in memory, with a clock. The waves a, b and c take two, two and one at a time, and a soaks.
type fleet struct {
	client.Reader
	t      *testing.T
	now    time.Time
	policy *v1alpha1.UpgradePolicy
	others []v1alpha1.UpgradePolicy
	racks  map[string]*rack
}

// rack plays a bridge. The first letter of its name is its wave.
type rack struct {
	fleet  *fleet
	object *v1alpha1.DPFHCPBridge
	state  bridge.State
	// wants is empty unless it waits for a turn, and from is where its last change began.
	wants, from bridge.Release
}

func waveOf(name string, atOnce int32) v1alpha1.Wave {
	return v1alpha1.Wave{Name: name, MaxConcurrent: atOnce, Selector: metav1.LabelSelector{MatchLabels: map[string]string{"wave": name}}}
}

func releaseOf(version string) bridge.Release {
	return bridge.Release{Image: "registry.example.com/ocp:" + version, Version: version, BlueFieldImage: "registry.example.com/os:" + version}
}

func newFleet(t *testing.T, names string) *fleet {
	f := &fleet{t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), racks: map[string]*rack{}}
	f.policy = &v1alpha1.UpgradePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet", UID: "policy", Generation: 1}}
	f.policy.Spec.Waves = []v1alpha1.Wave{waveOf("a", 2), waveOf("b", 2), waveOf("c", 1)}
	f.policy.Spec.Waves[0].Soak.Duration = soak
	for name := range strings.FieldsSeq(names) {
		object := &v1alpha1.DPFHCPBridge{ObjectMeta: resource.Meta(resource.Key{Namespace: "site", Name: name}, map[string]string{"wave": name[:1]})}
		object.UID, object.Generation, object.Status.ObservedGeneration = types.UID(name), 1, 1
		object.Spec.OCPReleaseImage, object.Status.DPUs = releaseOf(first).Image, &v1alpha1.DPUsStatus{Expected: 3, Joined: 2}
		for _, part := range bridge.Rules.Parts {
			object.Status.Conditions = append(object.Status.Conditions, metav1.Condition{Type: part, Status: metav1.ConditionTrue})
		}
		f.racks[name] = &rack{fleet: f, object: object, state: bridge.State{
			Format: 1, BridgeUID: object.UID, Lineage: bridge.Lineage(object), NodePool: "x", Kubeconfig: "x", PullSecret: bridge.Secret{Name: "x"},
			WasAvailable: true, Release: releaseOf(first),
		}}
		f.racks[name].finish()
	}
	return f
}

func (f *fleet) encode(value any) string {
	text, err := json.Marshal(value)
	require.NoError(f.t, err)
	return string(text)
}

func (f *fleet) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *v1alpha1.UpgradePolicyList:
		list.Items = append(slices.Clone(f.others), *f.policy)
	case *v1alpha1.DPFHCPBridgeList:
		for _, r := range f.racks {
			r.object.Status.Applied = f.encode(r.state)
			list.Items = append(list.Items, *r.object.DeepCopy())
		}
	}
	return nil
}

func (f *fleet) stored() waves.State {
	state, err := waves.ReadState(f.policy)
	require.NoError(f.t, err)
	return state
}

func (f *fleet) store(state waves.State) {
	f.policy.Status.Applied = f.encode(map[string]any{"format": 1, "uid": f.policy.UID, "of": "/fleet", "record": state})
}

func (f *fleet) plan() *Plan {
	snapshot, err := Load(f.t.Context(), f, f.policy, 10*time.Second)
	require.NoError(f.t, err)
	snapshot.now = f.now
	return snapshot.Plan()
}

// pass plans and saves, as a step does. A second plan must find nothing to save, or the workflow would spin.
func (f *fleet) pass() *Plan {
	plan := f.plan()
	f.store(plan.Next)
	again := f.plan()
	require.False(f.t, again.Changes(), "%+v\n%+v", again.State, again.Next)
	return plan
}

func (f *fleet) retry() {
	state := f.stored()
	state.Failures = nil
	f.store(state)
}

func (f *fleet) names() []string { return slices.Sorted(maps.Keys(f.racks)) }

// offered makes a pass, and names the bridges that may then begin.
func (f *fleet) offered() string {
	f.pass()
	return strings.Join(slices.DeleteFunc(f.names(), func(name string) bool { return f.racks[name].offer() == "" }), " ")
}

// ask edits some bridges, or all for "".
func (f *fleet) ask(target bridge.Release, names string) {
	for _, name := range f.names() {
		if names == "" || strings.Contains(names, name) {
			f.racks[name].ask(target)
		}
	}
}

// upgrade takes bridges through their turns.
func (f *fleet) upgrade(names string) {
	for name := range strings.FieldsSeq(names) {
		f.pass()
		f.racks[name].begin()
		f.pass()
		f.racks[name].finish()
	}
	f.pass()
}

func (r *rack) offer() string { return r.fleet.stored().Offer(r.object, r.wants.ID()) }

func (r *rack) standAt(state v1alpha1.StepState, reason string) {
	r.object.Status.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationUpgrade, Steps: []v1alpha1.Step{{State: state, Reason: reason}}}
	bridge.Rules.Summarize(r.object.GetProgress(), r.object)
}

func (r *rack) ask(target bridge.Release) {
	r.object.Spec.OCPReleaseImage = target.Image
	if target == r.state.Release {
		r.wants, r.object.Status.PendingRelease = bridge.Release{}, nil
		r.finish()
		return
	}
	r.wants = target
	r.object.Status.PendingRelease = &v1alpha1.PendingRelease{Image: target.Image, Version: target.Version, BlueFieldImage: target.BlueFieldImage, Eligible: true}
	if !r.state.Upgrading {
		r.standAt(v1alpha1.StepWaiting, v1alpha1.ReasonWaitingForWave)
	}
}

func (r *rack) begin() {
	require.NotEmpty(r.fleet.t, r.offer(), "%s has no turn", r.object.Name)
	r.beginWith(r.offer())
}

// beginWith leaves the request in status, as the step that records the intent does.
func (r *rack) beginWith(turn string) {
	r.state.Move = bridge.Move{Rollout: r.fleet.stored().Rollout, Turn: turn, DPUs: r.object.Status.DPUs.Joined}
	r.from, r.state.Release, r.wants, r.state.Upgrading = r.state.Release, r.wants, bridge.Release{}, true
	r.standAt(v1alpha1.StepWaiting, v1alpha1.ReasonProgressing)
}

func (r *rack) stall() { r.standAt(v1alpha1.StepBlocked, v1alpha1.ReasonHostedClusterBlocked) }

func (r *rack) takeBack() {
	r.object.Spec.OCPReleaseImage, r.object.Status.PendingRelease = r.from.Image, nil
	r.state.Release, r.state.Upgrading, r.state.Move.Returned = r.from, true, true
	r.standAt(v1alpha1.StepWaiting, v1alpha1.ReasonProgressing)
}

func (r *rack) finish() {
	r.state.Upgrading, r.object.Status.Operation, r.object.Status.Version.ControlPlane = false, nil, r.state.Release.Version
	bridge.Rules.Summarize(r.object.GetProgress(), r.object)
}

func (r *rack) setAvailable(status metav1.ConditionStatus) {
	meta.SetStatusCondition(&r.object.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionHostedClusterAvailable, Status: status, Reason: v1alpha1.ReasonHostedClusterUnavailable, LastTransitionTime: metav1.NewTime(r.fleet.now),
	})
	bridge.Rules.Summarize(r.object.GetProgress(), r.object)
}
