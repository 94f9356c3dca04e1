package bridge

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

// then makes one case's change of several.
func then(changes ...func(*site)) func(*site) {
	return func(s *site) {
		for _, change := range changes {
			change(s)
		}
	}
}

func (s *site) askUpgrade()   { s.bridge.Spec.OCPReleaseImage = image("4.22.1-multi") }
func (s *site) askNext()      { s.bridge.Spec.OCPReleaseImage = image("4.23.0-multi") }
func (s *site) askReturn()    { s.bridge.Spec.OCPReleaseImage = image("4.22.0-multi") }
func (s *site) askPlacement() { s.bridge.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated"}} }
func (s *site) askRotation()  { find[corev1.Secret](s, "pull").Data = pullSecretData("second") }
func (s *site) losePool()     { s.remove(s.pool()) }
func (s *site) fallIll()      { s.condition("Degraded", metav1.ConditionTrue, "") }

func (s *site) askImage() {
	find[corev1.ConfigMap](s, "bluefield-images").Data["4.22.0"] = "registry.example.com/rhcos:rebuilt"
}

// beginChange records the intent of the change that is asked for, and gives the HostedCluster its release.
func (s *site) beginChange() {
	s.state = s.plan().Intent
	require.NotNil(s.t, s.state)
	s.cluster().Spec.Release.Image, s.state.Replaces = s.state.Release.Image, ""
}

func (s *site) finishChange() {
	state := s.state
	state.Upgrading, state.Updating, state.Applying, state.LastGoodImage, state.NodePoolRelease = false, false, "", "", Release{}
	state.EndMove()
	build := Builder{Bridge: s.bridge, State: state}
	s.add(build.Override(state.Release).Object)
	s.remove(s.nodePool())
	s.add(build.NodePool(state.Release).Object)
	s.cluster().Status.Version.Desired.Version = state.Release.Version
}

func (s *site) setWindow(schedule string) {
	s.bridge.Spec.MaintenanceWindows = []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: time.Hour}}}
}

func (s *site) openWindow()  { s.setWindow("* * * * *") }
func (s *site) breakWindow() { s.setWindow("0 25 * * *") }
func (s *site) closeWindow() { s.setWindow(fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24)) }

func (s *site) addPolicy() {
	s.add(&v1alpha1.UpgradePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet", UID: "policy"}, Spec: v1alpha1.UpgradePolicySpec{Waves: []v1alpha1.Wave{
		{Name: "canary", Selector: metav1.LabelSelector{MatchLabels: map[string]string{"wave": "canary"}}}, {Name: "rest"},
	}}})
}

func (s *site) policy() *v1alpha1.UpgradePolicy { return find[v1alpha1.UpgradePolicy](s, "fleet") }

func (s *site) setPolicyState(state waves.State) {
	s.policy().Status.Applied = asJSON(map[string]any{"format": 1, "uid": "policy", "of": "/fleet", "record": state})
}

// turnGiven gives the turn that the bridge asks for, with a flaw.
func turnGiven(flaw func(*waves.Turn)) func(*site) {
	return func(s *site) {
		pending := s.plan().status.PendingRelease
		turn := waves.Turn{ID: "turn", UID: s.bridge.UID, Target: Release{Image: pending.Image, Version: pending.Version, BlueFieldImage: pending.BlueFieldImage}.ID()}
		flaw(&turn)
		s.setPolicyState(waves.State{Rollout: "rollout", Turns: map[string]waves.Turn{"site/dpus": turn}})
	}
}

func (s *site) giveTurn() { turnGiven(func(*waves.Turn) {})(s) }

func TestAPauseHoldsAllButDeletionAndTheKubeconfig(t *testing.T) {
	const held = "Pause held:Paused warning:Paused"
	pause := func(s *site) { s.bridge.Spec.Paused = true }
	cases{
		"nothing to do":        {pause, "idle warning:Paused"},
		"an upgrade":           {then((*site).askUpgrade, pause), held},
		"a pull secret":        {then((*site).askRotation, pause), held},
		"drift":                {then((*site).losePool, pause), held},
		"an upgrade under way": {then((*site).askUpgrade, (*site).beginChange, pause), held},
		"the way back":         {then((*site).askUpgrade, (*site).beginChange, (*site).askReturn, pause), held},
		"a restore":            {then(func(s *site) { s.bridge.UID = "restored" }, pause), held},
		"a deletion":           {then(func(s *site) { s.bridge.DeletionTimestamp = new(metav1.Now()) }, pause), "Delete"},
	}.run(t, runningSite)
	cases{"a new bridge": {pause, held}}.run(t, newSite)
}

func TestAWindowHoldsWhatDisruptsAndNoRepair(t *testing.T) {
	const outside = " held:OutsideMaintenanceWindow"
	closed := (*site).closeWindow
	cases{
		"nothing to do":          {closed, "idle"},
		"an upgrade":             {then(closed, (*site).askUpgrade), "Upgrade" + outside},
		"an upgrade, inside":     {then((*site).openWindow, (*site).askUpgrade), "Upgrade"},
		"an image":               {then(closed, (*site).askImage), "Update" + outside},
		"a placement":            {then(closed, (*site).askPlacement), "Update" + outside},
		"a pull secret":          {then(closed, (*site).askRotation), "Update"},
		"drift":                  {then(closed, (*site).askUpgrade, (*site).losePool), "Repair resumed" + outside + " drift:pool"},
		"an upgrade under way":   {then((*site).askUpgrade, (*site).beginChange, closed), "Upgrade resumed"},
		"the way back":           {then((*site).askUpgrade, (*site).beginChange, closed, (*site).askReturn), "Upgrade"},
		"the way on from a hang": {then((*site).askUpgrade, (*site).beginChange, closed, (*site).fallIll, (*site).askNext), "Upgrade"},
		"a second upgrade":       {then((*site).askUpgrade, (*site).beginChange, closed, (*site).askNext), "Upgrade resumed" + outside},
		"a long-past image, in an update": {then((*site).openWindow, (*site).askImage, (*site).beginChange, (*site).finishChange, closed, func(s *site) {
			s.state.Updating, s.imageMap().Data["4.22.0"] = true, "registry.example.com/rhcos:4.22.0"
		}), "Update resumed" + outside},
		"an unhealthy cluster": {then(closed, (*site).askUpgrade, (*site).fallIll), "Upgrade held:UpdateHeld"},

		"a bad window":                   {(*site).breakWindow, "Update held:MaintenanceWindowInvalid"},
		"a bad window and an upgrade":    {then((*site).breakWindow, (*site).askUpgrade), "Upgrade held:MaintenanceWindowInvalid"},
		"a bad window and drift":         {then((*site).breakWindow, (*site).losePool), "Repair resumed drift:pool"},
		"a bad window and a pull secret": {then((*site).breakWindow, (*site).askRotation), "Update"},
	}.run(t, runningSite)
	cases{"a new bridge": {closed, "Create"}, "with a bad window": {(*site).breakWindow, "Create held:MaintenanceWindowInvalid"}}.run(t, newSite)

	s := runningSite(t)
	then(closed, (*site).askUpgrade, (*site).askPlacement, (*site).askRotation)(s)
	plan := s.plan()
	require.NotNil(t, plan.Intent)
	assert.NotEqual(t, s.state.PullSecret, plan.Intent.PullSecret)
	assert.Equal(t, []any{s.state.Release, s.state.Placement()}, []any{plan.Intent.Release, plan.Intent.Placement()}, "the rest of the edit waits")
	assert.InDelta(t, 11.5, plan.HoldEnds.Hours(), 0.6, "the workflow wakes when the window opens")
	assert.Contains(t, plan.Hold.Message, plan.status.NextWindow.Format(time.RFC3339))
}

// withoutPolicies cannot list them.
type withoutPolicies struct{ client.Reader }

func (r withoutPolicies) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if _, policies := list.(*v1alpha1.UpgradePolicyList); policies {
		return errors.New("forbidden")
	}
	return r.Reader.List(ctx, list, options...)
}

func TestAPolicyHoldsAChangeUntilItsTurn(t *testing.T) {
	const waits = " held:WaitingForWave"
	upgrade, turn := (*site).askUpgrade, (*site).giveTurn
	begun := then(upgrade, turn, (*site).beginChange)
	finished := then(begun, (*site).finishChange)
	unreadable := func(s *site) { s.through = func(reader client.Reader) client.Reader { return withoutPolicies{reader} } }
	cases{
		"an upgrade":           {upgrade, "Upgrade" + waits},
		"with its turn":        {then(upgrade, turn), "Upgrade"},
		"an image":             {(*site).askImage, "Update" + waits},
		"an image, with its":   {then((*site).askImage, turn), "Update"},
		"another update":       {(*site).askPlacement, "Update"},
		"a turn, and a window": {then(upgrade, turn, (*site).closeWindow), "Upgrade held:OutsideMaintenanceWindow"},

		"a turn for another release":  {then(upgrade, turn, (*site).askNext), "Upgrade" + waits},
		"a predecessor's turn":        {then(upgrade, turnGiven(func(turn *waves.Turn) { turn.UID = "other" })), "Upgrade" + waits},
		"a withdrawn turn":            {then(upgrade, turnGiven(func(turn *waves.Turn) { turn.Withdrawn = 1 })), "Upgrade" + waits},
		"a used turn":                 {then(upgrade, turn, func(s *site) { s.state.Move.Turn = "turn" }), "Upgrade" + waits},
		"a turn from a backup":        {then(upgrade, turn, func(s *site) { s.policy().UID = "restored" }), "Upgrade" + waits},
		"a turn of an aborted policy": {then(upgrade, turn, func(s *site) { s.policy().Status.Handled = `{"abortedUID":"policy"}` }), "Upgrade" + waits},

		"no wave selects it": {then(upgrade, func(s *site) { s.policy().Spec.Waves = s.policy().Spec.Waves[:1] }), "Upgrade"},
		"a bad selector": {then(upgrade, func(s *site) {
			s.policy().Spec.Waves = []v1alpha1.Wave{{Name: "bad", Selector: metav1.LabelSelector{MatchLabels: map[string]string{"a b": "c"}}}}
		}), "Upgrade" + waits},
		"a deleted policy": {then(upgrade, func(s *site) {
			s.policy().DeletionTimestamp, s.policy().Finalizers = new(metav1.Now()), []string{v1alpha1.Finalizer}
		}), "Upgrade"},
		"a policy that comes first": {then(upgrade, turn, func(s *site) {
			s.add(&v1alpha1.UpgradePolicy{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: s.policy().Spec})
		}), "Upgrade" + waits},
		"policies cannot be read":   {then(upgrade, unreadable), "Upgrade" + waits},
		"which holds no other work": {then((*site).askRotation, unreadable), "Update"},

		"the way back":                   {then(begun, (*site).fallIll, (*site).askReturn), "Upgrade"},
		"the way back, in its rollout":   {then(finished, (*site).fallIll, (*site).closeWindow, (*site).askReturn), "Upgrade"},
		"the way back, after that":       {then(finished, func(s *site) { s.setPolicyState(waves.State{}) }, (*site).askReturn), "Upgrade" + waits},
		"there again after the way back": {then(finished, (*site).askReturn, (*site).beginChange, func(s *site) { s.remove(find[corev1.ConfigMap](s, OverrideName(s.bridge, s.state.Release))) }, (*site).finishChange, upgrade), "Upgrade" + waits},
		"a newer release in an upgrade":  {then(begun, (*site).askNext), "Upgrade resumed" + waits},
		"the release that it has":        {then(upgrade, func(s *site) { s.cluster().Spec.Release.Image = s.bridge.Spec.OCPReleaseImage }), "Upgrade"},
		"the way back to an image": {then((*site).askImage, turn, (*site).beginChange, (*site).finishChange, func(s *site) {
			find[corev1.ConfigMap](s, "bluefield-images").Data["4.22.0"] = "registry.example.com/rhcos:4.22.0"
		}), "Update"},
	}.run(t, func(t *testing.T) *site {
		s := runningSite(t)
		s.addPolicy()
		return s
	})
}

func TestABridgeAsksForATurnOnlyWhenItCouldBegin(t *testing.T) {
	for name, change := range map[string]func(*site){
		"": func(*site) {}, "paused": func(s *site) { s.bridge.Spec.Paused = true },
		"outside its window": (*site).closeWindow, "unhealthy": (*site).fallIll, "with an update first": (*site).askPlacement,
	} {
		s := runningSite(t)
		then((*site).addPolicy, (*site).askUpgrade, change)(s)
		assert.Equal(t, &v1alpha1.PendingRelease{
			Image: image("4.22.1-multi"), Version: "4.22.1", BlueFieldImage: "registry.example.com/rhcos:4.22.1", Policy: "fleet", Wave: "rest", Eligible: name == "",
		}, s.plan().status.PendingRelease, name)
	}
}

func TestAMoveIsRememberedOnlyUnderAGateAndOutlivesARestore(t *testing.T) {
	s := runningSite(t)
	s.askUpgrade()
	assert.Zero(t, s.plan().Intent.GateState)

	s.bridge.Status.DPUs = &v1alpha1.DPUsStatus{Expected: 4, Joined: 3}
	want := Move{Rollout: "rollout", Turn: "turn", From: s.state.Release.ID(), DPUs: 3}
	then((*site).addPolicy, (*site).giveTurn, (*site).beginChange)(s)
	assert.Equal(t, want, s.state.Move)

	s.bridge.UID = "restored"
	assert.Equal(t, want, s.plan().Intent.Move)
}

func TestASecondTryInOneRolloutKeepsTheLastGoodRelease(t *testing.T) {
	s := runningSite(t)
	good := s.state.Release.ID()
	then((*site).addPolicy, (*site).askUpgrade, (*site).giveTurn, (*site).beginChange, (*site).finishChange, (*site).askNext)(s)
	turnGiven(func(turn *waves.Turn) { turn.ID = "second" })(s)
	s.beginChange()
	assert.Equal(t, good, s.state.Move.From)
}

func TestABridgeThatWaitsAtAGateHoldsUpNoProfile(t *testing.T) {
	for name, tc := range map[string]struct {
		operation          v1alpha1.OperationType
		reason             string
		upgrading, settled bool
	}{
		"a wave":                {v1alpha1.OperationUpgrade, v1alpha1.ReasonWaitingForWave, false, true},
		"a window":              {v1alpha1.OperationUpdate, v1alpha1.ReasonOutsideMaintenanceWindow, false, true},
		"a pause":               {v1alpha1.OperationPause, v1alpha1.ReasonPaused, false, true},
		"a pause in an upgrade": {v1alpha1.OperationPause, v1alpha1.ReasonPaused, true, false},
		"an unhealthy cluster":  {v1alpha1.OperationUpgrade, v1alpha1.ReasonUpdateHeld, false, false},
	} {
		s := runningSite(t)
		s.state.Upgrading = tc.upgrading
		s.annotate(v1alpha1.AnnotationApplied, asJSON(s.state))
		s.bridge.Status.Progress = *progressWith(at(tc.operation, "Wait", v1alpha1.StepWaiting, tc.reason), nil)
		assert.False(t, resource.Ready(s.bridge), name)
		assert.Equal(t, tc.settled, Settled(s.bridge), name)
	}
}
