package provisioning

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// resource is what the fixtures of profiles and hosts share.
type resource[T client.Object] struct {
	site
	// object is as it is to be created; get reads the current one.
	object   T
	progress func(T) v1alpha1.Progress
	// workflow is the ID that the status last showed.
	workflow string
}

func (r *resource[T]) key() client.ObjectKey { return client.ObjectKeyFromObject(r.object) }

func (r *resource[T]) get() T {
	r.T.Helper()
	return labtest.Read(r.Fixture, r.key(), reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T))
}

func (r *resource[T]) edit(change func(T)) {
	r.T.Helper()
	before := r.get()
	after := before.DeepCopyObject().(T)
	change(after)
	require.NoError(r.T, theLab.Client.Patch(r.Ctx, after, client.MergeFrom(before)))
}

func (r *resource[T]) annotate(key, value string) {
	r.T.Helper()
	r.Patch(r.get(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// request gives an annotation a new value, and returns it.
func (r *resource[T]) request(annotation string) string {
	r.T.Helper()
	value := uniqueName("request")
	r.annotate(annotation, value)
	return value
}

// retry and abort return once the request has been echoed.
func (r *resource[T]) retry() {
	r.T.Helper()
	value := r.request(v1alpha1.AnnotationRetry)
	r.waitFor("the retry's echo", func(o T) bool { return r.progress(o).LastHandledRetry == value })
}

func (r *resource[T]) abort() {
	r.T.Helper()
	value := r.request(v1alpha1.AnnotationAbort)
	r.waitFor("the abort's echo", func(o T) bool { return r.progress(o).LastHandledAbort == value })
}

// waitFor checks the conventions, and looks for secrets, in every status that it sees.
func (r *resource[T]) waitFor(what string, satisfied func(T) bool) (current T) {
	r.T.Helper()
	r.Eventually(func() error {
		r.T.Helper()
		current = r.get()
		progress := r.progress(current)
		text := describe(current)
		require.NoError(r.T, labtest.CheckConventions(current.GetGeneration(), progress), text)
		requireNoSecret(r.T, r.key().String(), text)
		if progress.Workflow != nil {
			r.workflow = progress.Workflow.ID
		}
		if !satisfied(current) {
			return fmt.Errorf("%s is still waiting for %s:\n%s", r.key(), what, text)
		}
		return nil
	})
	return current
}

func (r *resource[T]) waitCondition(kind string, status metav1.ConditionStatus, reason string, fragments ...string) T {
	r.T.Helper()
	return r.waitFor(fmt.Sprintf("%s=%s %s %q", kind, status, reason, fragments), func(o T) bool {
		c := meta.FindStatusCondition(r.progress(o).Conditions, kind)
		return c != nil && c.Status == status && c.ObservedGeneration == o.GetGeneration() && (reason == "" || c.Reason == reason) &&
			!slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(c.Message, fragment) })
	})
}

func (r *resource[T]) waitReady() T {
	r.T.Helper()
	return r.waitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
}

// waitBlocked waits until Ready is False for a reason (any, if empty), with a message that has each fragment.
func (r *resource[T]) waitBlocked(reason string, fragments ...string) T {
	r.T.Helper()
	return r.waitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, fragments...)
}

// waitStalled is waitBlocked for what only a person can fix.
func (r *resource[T]) waitStalled(reason string, fragments ...string) T {
	r.T.Helper()
	return r.waitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason, fragments...)
}

func (r *resource[T]) waitGone() {
	r.T.Helper()
	r.Eventually(func() error {
		current := r.object.DeepCopyObject().(T)
		if err := theLab.Client.Get(r.Ctx, r.key(), current); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s is still there:\n%s", r.key(), describe(current))
	})
}

// finish deletes the resource, and checks that nothing with its labels is left and that it leaked no secret.
func (r *resource[T]) finish(labels client.MatchingLabels) {
	r.T.Helper()
	r.ConfirmDeletion(r.object)
	r.Remove(r.object)
	// After a failure the deletion may be stuck as well, and would only add a timeout.
	if r.T.Failed() {
		return
	}
	r.waitGone()
	r.Eventually(func() error {
		var left []string
		for _, kind := range madeKinds {
			for _, object := range r.list(kind, labels) {
				left = append(left, kind.Kind+" "+object.GetName())
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("%s left behind: %v", r.key(), left)
		}
		return nil
	})
	if r.workflow != "" && !r.forgotten() {
		requireNoSecret(r.T, "the history of "+r.workflow, fmt.Sprint(r.History(r.workflow)))
	}
	requireNoSecret(r.T, "the events of "+r.key().String(), fmt.Sprint(r.events()))
	requireNoSecret(r.T, "the log", product.Log())
}

func (r *resource[T]) events() []corev1.Event {
	r.T.Helper()
	var list corev1.EventList
	require.NoError(r.T, theLab.Client.List(r.Ctx, &list, client.InNamespace(r.Namespace), client.MatchingFields{"involvedObject.name": r.object.GetName()}))
	return list.Items
}

// The kinds that the product makes for profiles and hosts.
var (
	bfbKind                  = dpf.GroupVersion.WithKind("BFB")
	flavorKind               = dpf.GroupVersion.WithKind("DPUFlavor")
	setKind                  = dpf.GroupVersion.WithKind("DPUSet")
	deploymentKind           = provisioner.ServiceGroupVersion.WithKind("DPUDeployment")
	serviceTemplateKind      = provisioner.ServiceGroupVersion.WithKind("DPUServiceTemplate")
	serviceConfigurationKind = provisioner.ServiceGroupVersion.WithKind("DPUServiceConfiguration")
	configMapKind            = corev1.SchemeGroupVersion.WithKind("ConfigMap")

	madeKinds = []schema.GroupVersionKind{
		bfbKind, flavorKind, setKind, deploymentKind, serviceTemplateKind, serviceConfigurationKind, configMapKind,
		dpf.GroupVersion.WithKind("DPUNode"), dpf.GroupVersion.WithKind("DPUDevice"),
		corev1.SchemeGroupVersion.WithKind("Secret"), coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	}
)

func (s site) list(kind schema.GroupVersionKind, labels client.MatchingLabels) []unstructured.Unstructured {
	s.T.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	require.NoError(s.T, theLab.Client.List(s.Ctx, list, labels))
	return list.Items
}

func describe(object client.Object) string {
	var parts struct{ Status map[string]json.RawMessage }
	data, _ := json.Marshal(object)
	_ = json.Unmarshal(data, &parts)
	var status v1alpha1.Progress
	data, _ = json.Marshal(parts.Status)
	_ = json.Unmarshal(data, &status)

	var text strings.Builder
	for _, c := range status.Conditions {
		fmt.Fprintf(&text, "  %s=%s %s (generation %d) %s\n", c.Type, c.Status, c.Reason, c.ObservedGeneration, c.Message)
	}
	for _, step := range cmp.Or(status.Operation, &v1alpha1.Operation{}).Steps {
		fmt.Fprintf(&text, "  %s/%s: %s %s %s\n", status.Operation.Type, step.Name, step.State, step.Message, step.LastError)
	}
	for _, name := range []string{"conditions", "operation", "workflow"} {
		delete(parts.Status, name)
	}
	data, _ = json.Marshal(parts.Status)
	return fmt.Sprintf("%s  %s\n  annotations: %v\n", &text, data, object.GetAnnotations())
}

const wrongPassword = "mistyped-password"

// secrets holds every password and token, plain and as the start of its base64.
var secrets = func() (forms []string) {
	for _, secret := range []string{datacenter.HostPassword, redfish.User + ":" + datacenter.HostPassword, wrongPassword, provisioner.DPUPassword, ignition.Credential} {
		forms = append(forms, secret, base64.StdEncoding.EncodeToString([]byte(secret[:len(secret)/3*3])))
	}
	// So starts a compressed ignition.
	return append(forms, "H4sIAAAA")
}()

func requireNoSecret(t testing.TB, where, text string) {
	t.Helper()
	for _, secret := range secrets {
		require.False(t, strings.Contains(text, secret), "%s holds %q", where, secret)
	}
}

// forgotten reports whether the workflow had ended when a test wiped Temporal's database, and so has no history.
func (r *resource[T]) forgotten() bool {
	if !wipingTemporal.Load() {
		return false
	}
	_, err := theLab.Temporal.Client.DescribeWorkflow(r.Ctx, r.workflow, "")
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
