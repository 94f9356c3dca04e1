package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// refuseWatch takes one verb for one resource out of the product's role, until the test ends.
func (s site) refuseWatch(group, resource string) {
	s.T.Helper()
	key := client.ObjectKey{Name: "dpf-hcp-bridge"}
	setRules := func(rules []rbacv1.PolicyRule, allowed bool) {
		s.WhileStopped(product, func() {
			role := labtest.Read(s.Fixture, key, &rbacv1.ClusterRole{})
			role.Rules = rules
			require.NoError(s.T, theLab.Client.Update(s.Ctx, role, client.FieldOwner("lab")))
			s.Eventually(func() error {
				review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
					User: lab.ProductUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "watch", Group: group, Resource: resource},
				}}
				if s.Create(review); review.Status.Allowed != allowed {
					return fmt.Errorf("the new rule for %s is not in force yet", resource)
				}
				return nil
			})
		})
	}
	without := func(all []string, one string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(each string) bool { return each == one })
	}
	granted := labtest.Read(s.Fixture, key, &rbacv1.ClusterRole{}).Rules
	var fewer []rbacv1.PolicyRule
	for _, rule := range granted {
		if slices.Contains(rule.Resources, resource) {
			fewer = append(fewer, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: []string{resource}, Verbs: without(rule.Verbs, "watch")})
		}
		if rule.Resources = without(rule.Resources, resource); len(rule.Resources) > 0 {
			fewer = append(fewer, rule)
		}
	}
	s.T.Cleanup(func() { setRules(granted, true) })
	setRules(fewer, false)
}

// This test changes the product's rights, so it runs alone.
func TestARefusedWatchIsLoggedBacksOffAndWakesNobody(t *testing.T) {
	for resource, group := range map[string]string{"storageclasses": "storage.k8s.io", "secrets": ""} {
		t.Run(resource, func(t *testing.T) {
			s := site{labtest.New(t, theLab).Up()}
			s.refuseWatch(group, resource)
			s.lookAgain()

			// The sample ends with a list, so a slow machine only makes the product look calmer.
			const least = 2 * time.Second
			began, lists := time.Now(), []lab.Request(nil)
			s.Eventually(func() error {
				requests, err := theLab.Management.Audit.Requests()
				require.NoError(t, err)
				lists = slices.DeleteFunc(requests, func(r lab.Request) bool {
					return r.Verb != "list" || r.Resource != resource || r.Namespace != "" || r.Time.Before(began)
				})
				last := slices.IndexFunc(lists, func(r lab.Request) bool { return r.Time.Sub(began) >= least })
				if last < 0 || len(lists) < 2 {
					return fmt.Errorf("the product has listed %s only %d times", resource, len(lists))
				}
				lists = lists[:max(2, last+1)]
				return nil
			})
			signals := 0
			for _, event := range s.History(s.WorkflowID()) {
				if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED && event.GetEventTime().AsTime().After(lists[0].Time) {
					signals++
				}
			}
			assert.LessOrEqual(t, len(lists), 4, "lists in %s", least)
			assert.LessOrEqual(t, signals, 1, "signals to a bridge at rest")
			logged := regexp.MustCompile(resource + `\S* is forbidden.*cannot watch`).MatchString(product.Log())
			assert.True(t, logged, "the refusal is in the log")
		})
	}
}

// serveTolerations installs a HostedCluster CRD with or without spec.tolerations. It needs a cluster to try that on.
func (s site) serveTolerations(crd *apiextensionsv1.CustomResourceDefinition, known bool) {
	s.T.Helper()
	live := labtest.Read(s.Fixture, client.ObjectKeyFromObject(crd), &apiextensionsv1.CustomResourceDefinition{})
	live.Spec.Versions = crd.DeepCopy().Spec.Versions
	if !known {
		for _, version := range live.Spec.Versions {
			delete(version.Schema.OpenAPIV3Schema.Properties["spec"].Properties, "tolerations")
		}
	}
	require.NoError(s.T, theLab.Client.Update(s.Ctx, live))
	s.Eventually(func() error {
		probe := s.HostedCluster()
		probe.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		err := theLab.Client.Update(s.Ctx, probe, client.DryRunAll, client.FieldValidation("Strict"))
		if known && err != nil || !known && !strings.Contains(fmt.Sprint(err), "unknown field") {
			return fmt.Errorf("the earlier CRD is still served: %w", err)
		}
		return nil
	})
}

// This test changes a CRD, so it runs alone.
func TestAPrunedFieldIsRepairedOnceTheCRDHasIt(t *testing.T) {
	for name, wake := range map[string]func(site){
		"after a retry": func(s site) { s.lookAgain() },
		"after an edit": func(s site) { applyUnrelatedEdit(s.Plain(s.Get())) },
	} {
		t.Run(name, func(t *testing.T) {
			s := site{labtest.New(t, theLab).Up()}
			crd := labtest.Read(s.Fixture, client.ObjectKey{Name: "hostedclusters.hypershift.openshift.io"}, &apiextensionsv1.CustomResourceDefinition{})
			t.Cleanup(func() { s.serveTolerations(crd, true) })
			s.serveTolerations(crd, false)
			s.change(toTolerate("example.com/infra"))
			s.WaitEvent(corev1.EventTypeWarning, "FieldPruned", "spec.tolerations")
			s.WaitReady()

			s.serveTolerations(crd, true)
			wake(s)
			s.waitSettled()

			s.Patch(s.HostedCluster(), `{"spec":{"tolerations":null}}`)
			s.waitSettled()
		})
	}
}

func TestAStateThatLacksANameKeepsTheObjectThatIsThere(t *testing.T) {
	for _, field := range []string{"pool", "advertisement"} {
		t.Run(field, func(t *testing.T) {
			s := runningSite(t)
			parts, began := s.parts(), time.Now()
			var state map[string]any
			require.NoError(t, json.Unmarshal([]byte(s.Get().Annotations[v1alpha1.AnnotationApplied]), &state))
			require.Contains(t, state, field)
			delete(state, field)
			// It must be newer than the copy in status.
			revision, _ := state["revision"].(float64)
			state["revision"] = revision + 10
			text, err := json.Marshal(state)
			require.NoError(t, err)

			s.Annotate(v1alpha1.AnnotationApplied, string(text))
			s.lookAgain()
			s.waitSettled()
			s.requireAlive(parts...)
			s.requireNoEffect(began)
		})
	}
}
