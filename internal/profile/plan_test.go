package profile

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestPublishingGoesOnAtTheFirstPartThatIsMissing(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*site, *Builder)
		stage  Stage
		usable bool
	}{
		"nothing":           {func(*site, *Builder) {}, StagePublished, true},
		"the label":         {func(s *site, _ *Builder) { s.patch("DPUCluster site/dpus", `{"metadata":{"labels":null}}`) }, StageAccess, false},
		"the password":      {func(s *site, _ *Builder) { s.remove("Secret dpf/bmc-shared-password") }, StageAccess, false},
		"a new image":       {func(s *site, _ *Builder) { s.profile.Spec.BFB.URL += "2" }, StageBFB, false},
		"a failed download": {func(s *site, b *Builder) { s.patch(b.BFB().String(), `{"status":{"phase":"Error"}}`) }, StageBFB, false},
		"a deleted image that the set holds": {func(s *site, b *Builder) {
			s.patch(b.BFB().String(), `{"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z","finalizers":["example.com/keep"]}}`)
		}, StagePublished, true},
		"a new token":        {func(s *site, _ *Builder) { s.patch("Secret site-hosted/token-pool-hash", `{"data":{"token":"bmV3"}}`) }, StageBootTemplate, true},
		"no token":           {func(s *site, _ *Builder) { s.remove("Secret site-hosted/token-pool-hash") }, StageBootTemplate, false},
		"a bridge not Ready": {func(s *site, _ *Builder) { s.patch("DPFHCPBridge site/sample", `{"status":{"conditions":null}}`) }, StageBootTemplate, false},
		"the flavor":         {func(s *site, b *Builder) { s.remove(b.Flavor().String()) }, StageSet, false},
		"an edited set":      {func(s *site, b *Builder) { s.patch(b.Set().String(), `{"spec":{"dpuNodeSelector":null}}`) }, StageSet, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, b := published(t)
			test.change(s, b)
			plan := s.plan()
			assert.Equal(t, test.stage, plan.Stage)
			assert.Equal(t, test.stage != StagePublished, plan.Operation == v1alpha1.OperationPublish)
			plan.Report(s.profile)
			assert.Equal(t, test.usable, Usable(s.profile))
			assert.Equal(t, b.Revision, s.profile.Status.Published.Revision)
		})
	}
}

func TestWhatIsPruned(t *testing.T) {
	for name, test := range map[string]struct {
		add  func(s *site, old *Builder)
		want string
	}{
		"all of an old revision": {func(*site, *Builder) {}, "ConfigMap DPUFlavor BFB"},
		"but no copy": {func(s *site, old *Builder) {
			for _, want := range []resource.Desired{old.BFB(), old.Flavor(), old.BootTemplate("", nil)} {
				s.copyOf(want, want.Key().Name+"-backup")
				s.remove(want.String())
			}
		}, ""},
		"nor a copy of the set, nor what that names": {func(s *site, old *Builder) {
			s.add(patched(t, old.Set().Object, `{"metadata":{"name":"copy"}}`))
		}, ""},
		"nor what a DPU has": {func(s *site, old *Builder) {
			s.add(&dpf.DPU{ObjectMeta: named("dpf", "dpu"), Spec: dpf.DPUSpec{BFB: old.bfbName(), DPUFlavor: old.flavorName()}})
		}, ""},
		"nor the revision that a host shows": {func(s *site, old *Builder) {
			host := hostThat("a", "")
			host.Status.DPUs[0].Revision = old.Revision
			s.add(host)
		}, "BFB"},
		"nor anything during a restore": {func(s *site, _ *Builder) { s.profile.Labels = map[string]string{"velero.io/restore-name": "r"} }, ""},
		"a deployment that is left over": {func(s *site, old *Builder) {
			s.add(&dpf.DPUDeployment{ObjectMeta: old.meta(DeploymentName(old.owner.Key))})
		}, "DPUDeployment ConfigMap DPUFlavor BFB"},
		"but not while it has a DPUNode": {func(s *site, old *Builder) {
			name := DeploymentName(old.owner.Key)
			s.add(&dpf.DPUDeployment{ObjectMeta: old.meta(name)},
				&dpf.DPUNode{ObjectMeta: resource.Meta(resource.Key{Namespace: "dpf", Name: "node"}, map[string]string{v1alpha1.LabelDPUSet: name})})
		}, "ConfigMap DPUFlavor BFB"},
	} {
		t.Run(name, func(t *testing.T) {
			s, old := published(t)
			s.profile.Spec.BFB.URL += "2"
			s.publish(s.plan().Build)
			test.add(s, old)
			plan := s.plan()
			var kinds []string
			for _, object := range plan.Unused {
				kinds = append(kinds, resource.KindOf(object).Kind)
			}
			assert.Equal(t, StagePublished, plan.Stage)
			assert.Equal(t, test.want, strings.Join(kinds, " "))
			assert.Equal(t, test.want != "", plan.Operation == v1alpha1.OperationPrune)
		})
	}
}

func TestWhatStartsOrContinuesARollout(t *testing.T) {
	// stored gives an applied state. Release 0.1.0 wrote no UID.
	stored := func(uid string, revision int, request string, state v1alpha1.RolloutState) string {
		return fmt.Sprintf(`{"format":1,"uid":%q,"revision":%d,"of":"site/sample","record":{"served":[%q],"rollout":{"request":%q,"state":%q}}}`,
			uid, revision, resource.Digest("first"), request, state)
	}
	const running, stopped, completed, superseded = v1alpha1.RolloutRunning, v1alpha1.RolloutStopped, v1alpha1.RolloutCompleted, v1alpha1.RolloutSuperseded
	done := stored("uid", 5, "last", completed)
	for name, test := range map[string]struct {
		asked, annotated, copied, exported string
		// shown is the state of the request "last" in status.
		shown    v1alpha1.RolloutState
		noStatus bool
		also     func(*site)
		plan     string
		state    v1alpha1.RolloutState
	}{
		"a first request":                 {asked: "new", plan: "begin"},
		"a new request":                   {asked: "new", annotated: done, plan: "begin", state: completed},
		"the last one":                    {asked: "last", annotated: done, state: completed},
		"an earlier one":                  {asked: "first", annotated: done, plan: "warn", state: completed},
		"an earlier one during a rollout": {asked: "first", annotated: stored("uid", 5, "last", running), plan: "continue warn", state: running},
		"one that only an export knows": {
			asked: "ancient", copied: done, exported: stored("", 0, "ancient", completed), plan: "warn", state: completed,
		},
		"an export from within the rollout":  {asked: "last", annotated: stored("uid", 4, "last", running), copied: done, state: completed},
		"the same over a status from 0.1.0":  {asked: "last", annotated: stored("", 0, "last", running), shown: completed, state: completed},
		"a replace":                          {asked: "last", copied: stored("uid", 5, "last", stopped), shown: stopped, plan: "continue", state: stopped},
		"a replace over a status from 0.1.0": {asked: "last", shown: running, state: superseded},
		"an upgrade from 0.1.0":              {asked: "last", annotated: stored("", 0, "last", running), shown: running, plan: "continue", state: running},
		"a restore":                          {asked: "last", annotated: stored("earlier", 5, "last", running), state: superseded},
		"a restore from 0.1.0":               {asked: "last", annotated: stored("", 0, "last", running), noStatus: true, state: superseded},

		"an earlier one after the state is lost": {asked: "first", shown: completed, plan: "warn", state: completed, also: func(s *site) {
			s.profile.Status.Handled = s.encode(resource.Requests{Earlier: resource.Served{}.With(v1alpha1.AnnotationRollout, "first")})
		}},
		"the last one after the state is set back": {asked: "last", annotated: stored("", 0, "older", completed), shown: completed, state: completed},
		"one that comes with a new profile":        {asked: "new", noStatus: true, plan: "begin"},
		"one that is newer than the backup":        {asked: "new", annotated: stored("earlier", 5, "last", completed), noStatus: true, state: superseded},
		"one that is made again over its hosts":    {asked: "new", noStatus: true, state: superseded, also: func(s *site) { s.add(hostThat("a", "")) }},
		"one that is made again over its set": {asked: "new", noStatus: true, state: superseded, also: func(s *site) {
			s.patch(s.plan().Set().String(), `{"metadata":{"creationTimestamp":"2026-01-01T00:00:00Z"}}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := published(t)
			s.annotate(v1alpha1.AnnotationApplied, test.exported)
			s.annotate(corev1.LastAppliedConfigAnnotation, s.encode(s.profile))
			s.annotate(v1alpha1.AnnotationRollout, test.asked)
			s.annotate(v1alpha1.AnnotationApplied, test.annotated)
			if s.profile.Status.Applied = test.copied; test.shown != "" {
				s.profile.Status.Rollout = &v1alpha1.RolloutStatus{Request: "last", State: test.shown}
			}
			if test.noStatus {
				s.profile.Status = v1alpha1.DPUProfileStatus{}
			}
			if test.also != nil {
				test.also(s)
			}
			// The second pass reads the status that the first wrote.
			for range 2 {
				plan := s.plan()
				plan.Report(s.profile)
				var got []string
				if plan.Operation == v1alpha1.OperationRollout {
					got = append(got, map[bool]string{false: "begin", true: "continue"}[plan.Recorded])
				}
				if len(s.profile.Status.Warnings) > 0 {
					got = append(got, "warn")
				}
				assert.Equal(t, test.plan, strings.Join(got, " "))
				assert.Equal(t, test.state, plan.State.Rollout.State)
			}
		})
	}
}

func TestARestoreIsGivenTime(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*site, *Builder)
		// waitsFor is empty if the profile goes on, at stage.
		waitsFor string
		stage    Stage
	}{
		"the set is yet to come": {change: func(*site, *Builder) {}, waitsFor: "DPUSet dpf/"},
		"all is back":            {change: func(s *site, b *Builder) { s.add(b.Set().Object) }, stage: StagePublished},
		"the revision is not the backup's": {change: func(s *site, b *Builder) {
			s.add(b.Set().Object)
			s.patch("DPFHCPBridge site/sample", `{"status":{"endpoint":"https://192.0.2.1:6443"}}`)
		}, waitsFor: "DPUFlavor dpf/"},
		"the bridge is not back": {change: func(s *site, b *Builder) {
			s.add(b.Set().Object)
			s.patch("DPFHCPBridge site/sample", `{"status":null}`)
		}, stage: StageBootTemplate},
		"the time is up": {change: func(s *site, _ *Builder) { s.profile.CreationTimestamp = metav1.NewTime(time.Now().Add(-time.Hour)) }, stage: StageSet},
		"a retry":        {change: func(s *site, _ *Builder) { s.annotate(v1alpha1.AnnotationHandled, `{"retriedUID":"uid"}`) }, stage: StageSet},
		"an edit":        {change: func(s *site, _ *Builder) { s.profile.Generation++ }, stage: StageSet},
		"no restore":     {change: func(s *site, _ *Builder) { s.profile.Labels = nil }, stage: StageSet},
	} {
		t.Run(name, func(t *testing.T) {
			s, b := published(t)
			s.profile.Labels, s.profile.Status = map[string]string{"velero.io/restore-name": "r"}, v1alpha1.DPUProfileStatus{}
			s.remove(b.Set().String())
			test.change(s, b)
			plan := s.plan()
			require.Equal(t, test.stage, plan.Stage)
			plan.Report(s.profile)
			assert.Equal(t, test.stage == StagePublished, s.profile.Status.Published != nil)
			if test.waitsFor != "" {
				assert.Equal(t, v1alpha1.ReasonRestoring, plan.Inputs.Reason)
				assert.Contains(t, plan.Inputs.Message, test.waitsFor)
				assert.Positive(t, plan.RecheckAfter)
			}
		})
	}
}

var windowsTemplate = "\ufeff" + strings.ReplaceAll(cleanTemplate, "\n", "\r\n")

func TestATemplateSavedOnWindowsIsTheCleanOne(t *testing.T) {
	s, clean := published(t)
	same := func() {
		plan := s.plan()
		assert.Equal(t, []string{clean.Revision, cleanTemplate}, []string{plan.Build.Revision, plan.Build.Template})
		assert.Empty(t, plan.Operation)
	}
	s.saveTemplate(windowsTemplate)
	same()
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		saved, err := binary.Append(nil, order, utf16.Encode([]rune(windowsTemplate)))
		require.NoError(t, err)
		s.saveBinaryTemplate(saved)
		same()
	}
}

func TestARevisionThatWasPublishedFromTheSavedBytesStays(t *testing.T) {
	for name, test := range map[string]struct {
		change func(s *site, literal, clean *Builder)
		stays  bool
	}{
		"after the upgrade":         {func(*site, *Builder, *Builder) {}, true},
		"after a restore":           {func(s *site, _, _ *Builder) { s.profile.Status.Published = nil }, true},
		"without its template":      {func(s *site, literal, _ *Builder) { s.remove(literal.BootTemplate("", nil).String()) }, true},
		"beside an older clean one": {func(s *site, literal, clean *Builder) { s.publish(clean); s.publish(literal) }, true},
		"after an edit is undone":   {func(s *site, _, _ *Builder) { s.profile.Status.Published.Revision = "between" }, true},
		"until the file changes":    {func(s *site, _, _ *Builder) { s.saveTemplate(cleanTemplate) }, false},
		"and then no more":          {func(s *site, _, clean *Builder) { s.publish(clean) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			clean, literal := s.plan().Build, NewBuilder("dpf", s.profile, clusterKey, windowsTemplate, resource.Digest("hash", "image", ""))
			s.saveTemplate(windowsTemplate)
			s.publish(literal)
			test.change(s, literal, clean)
			assert.Equal(t, map[bool]string{true: literal.Revision, false: clean.Revision}[test.stays], s.plan().Build.Revision)
		})
	}
}
