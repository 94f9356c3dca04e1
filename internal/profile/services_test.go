package profile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// served gives a site with one service, for whose DPUDeployment DPF has made a set.
func served(t *testing.T) (*site, *Builder) {
	s := newSite(t)
	s.profile.Spec.Services = sample(t, "profiles/telemetry.yaml").Spec.Services
	b := s.plan().Build
	s.publish(b)
	set := &dpf.DPUSet{ObjectMeta: named("dpf", "made-by-dpf")}
	set.Spec.Selectors = nodesOf(b.Set().Key().Name)
	set.Spec.DPUTemplate.Spec.BFB.Name, set.Spec.DPUTemplate.Spec.DPUFlavor = b.bfbName(), b.flavorName()
	s.add(set, b.Services()[0].Object, b.Services()[1].Object)
	return s, b
}

// report sets conditions, each given as TYPE:REASON. One that ends in :old is of an earlier generation.
func (s *site) report(name, conditions string) {
	var status dpf.ServiceStatus
	for _, text := range strings.Fields(conditions) {
		parts := strings.Split(text, ":")
		one := metav1.Condition{Type: parts[0], Status: metav1.ConditionFalse, Reason: parts[1], Message: "DPF's\nwords", ObservedGeneration: int64(4 - len(parts))}
		if one.Reason == "Success" {
			one.Status = metav1.ConditionTrue
		}
		status.Conditions = append(status.Conditions, one)
	}
	s.patch(name, `{"metadata":{"generation":2},"status":`+s.encode(status)+`}`)
}

func TestServicesArePublishedOnceDPFAcceptsThem(t *testing.T) {
	const accepted = "PrerequisitesReady:Success DPUSetsReconciled:Success "
	for name, test := range map[string]struct {
		template, deployment string
		published            bool
		reason, warning      string
	}{
		"not looked at yet":      {},
		"an earlier spec was":    {deployment: "DPUSetsReconciled:Success:old Ready:Success:old"},
		"accepted":               {deployment: accepted + "DPUSetsReady:Pending Ready:Pending", published: true},
		"past an earlier fault":  {deployment: accepted + "VersionMatchingReady:Error:old", published: true},
		"a service does not run": {deployment: accepted + "DPUServicesReady:Pending", published: true, warning: v1alpha1.ReasonServicesNotReady},
		"a chart is on its way":  {deployment: "PrerequisitesReady:Pending", reason: v1alpha1.ReasonProgressing},
		"a bad chart":            {template: "DPUServiceTemplateReconciled:Error", deployment: "PrerequisitesReady:Pending", reason: v1alpha1.ReasonChartUnavailable},
		"a chart that has gone":  {template: "DPUServiceTemplateReconciled:Error", deployment: accepted, reason: v1alpha1.ReasonChartUnavailable},
		"another DOCA":           {deployment: "VersionMatchingReady:Error DPUSetsReconciled:Success:old", reason: v1alpha1.ReasonDPUDeploymentRejected},
		"too large":              {deployment: accepted + "ResourceFittingReady:Failure", reason: v1alpha1.ReasonDPUDeploymentRejected},
		"a bad chain":            {deployment: "DPUServiceChainsReconciled:Error", reason: v1alpha1.ReasonDPUDeploymentRejected},
	} {
		t.Run(name, func(t *testing.T) {
			s, b := served(t)
			s.add(hostThat("a", "ready"), &dpf.DPUServiceTemplate{ObjectMeta: b.meta(b.name(digest(fields{"of": "an earlier spec"})))})
			s.report(b.Services()[0].String(), test.template)
			s.report(b.Set().String(), test.deployment)
			plan := s.plan()
			plan.Report(s.profile)
			assert.Equal(t, test.published, Usable(s.profile))
			assert.Equal(t, test.published, len(plan.Unused) > 0, "what DPF may still hold is not pruned")
			if problem := plan.Rejection(); test.reason == "" {
				assert.Nil(t, problem)
			} else if assert.NotNil(t, problem) {
				assert.Equal(t, test.reason, problem.Reason)
				assert.Contains(t, problem.Message, "DPF's words")
			}
			assert.Equal(t, test.warning, s.warnings())
		})
	}
}

func (s *site) warnings() string {
	var reasons []string
	for _, warning := range s.profile.Status.Warnings {
		reasons = append(reasons, warning.Reason)
	}
	return strings.Join(reasons, " ")
}

func TestAServiceThatIsBeingDeletedGoesByASecondNameForGood(t *testing.T) {
	const terminating = `{"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z","finalizers":["example.com/keep"]}}`
	for i := range 2 {
		s, b := served(t)
		usual := b.Services()[i]
		s.patch(usual.String(), terminating)
		next := s.plan().Build
		spare := next.Services()[i]
		require.NotEqual(t, usual.Key(), spare.Key())
		assert.True(t, b.owner.Owns(spare.Object))
		assert.Equal(t, b.Services()[1-i].Key(), next.Services()[1-i].Key())

		s.add(spare.Object, next.Set().Object)
		s.remove(usual.String())
		assert.Equal(t, spare.Key(), s.plan().Build.Services()[i].Key())
		s.patch(spare.String(), terminating)
		assert.Equal(t, usual.Key(), s.plan().Build.Services()[i].Key())
	}
}
