package labtest

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Read fills an object from the management cluster, and fails the test if it is not there.
func Read[T client.Object](f *Fixture, key client.ObjectKey, object T) T {
	f.T.Helper()
	require.NoError(f.T, f.Lab.Client.Get(f.Ctx, key, object))
	return object
}

// Get reads the bridge.
func (f *Fixture) Get() *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	return Read(f, f.Key(), &v1alpha1.DPFHCPBridge{})
}

// HostedCluster reads the bridge's HostedCluster.
func (f *Fixture) HostedCluster() *hyperv1.HostedCluster {
	f.T.Helper()
	return Read(f, f.ClusterKey(), &hyperv1.HostedCluster{})
}

// Secret reads a Secret in the bridge's namespace.
func (f *Fixture) Secret(name string) *corev1.Secret {
	f.T.Helper()
	return Read(f, client.ObjectKey{Namespace: f.Bridge.Namespace, Name: name}, &corev1.Secret{})
}

// NodePool reads the bridge's only NodePool.
func (f *Fixture) NodePool() *hyperv1.NodePool {
	f.T.Helper()
	var list hyperv1.NodePoolList
	f.listOwned(&list)
	return only(f, list.Items)
}

// Override reads the ConfigMap that the NodePool's config names.
func (f *Fixture) Override() *corev1.ConfigMap {
	f.T.Helper()
	return Read(f, client.ObjectKey{Namespace: f.Bridge.Namespace, Name: only(f, f.NodePool().Spec.Config).Name}, &corev1.ConfigMap{})
}

// Pool reads the bridge's only IPAddressPool.
func (f *Fixture) Pool() *metallbv1.IPAddressPool {
	f.T.Helper()
	var list metallbv1.IPAddressPoolList
	f.listOwned(&list)
	return only(f, list.Items)
}

// Advertisement reads the bridge's only L2Advertisement.
func (f *Fixture) Advertisement() *metallbv1.L2Advertisement {
	f.T.Helper()
	var list metallbv1.L2AdvertisementList
	f.listOwned(&list)
	return only(f, list.Items)
}

// GetDPUCluster reads the DPUCluster.
func (f *Fixture) GetDPUCluster() *unstructured.Unstructured {
	f.T.Helper()
	return Read(f, f.DPUClusterKey(), dpf.Object("DPUCluster", "", ""))
}

// KubeconfigName is the DPUCluster's spec.kubeconfig.
func (f *Fixture) KubeconfigName() string {
	f.T.Helper()
	return standin.Text(f.GetDPUCluster(), "spec", "kubeconfig")
}

// Kubeconfig reads the Secret that the DPUCluster names.
func (f *Fixture) Kubeconfig() *corev1.Secret {
	f.T.Helper()
	return Read(f, client.ObjectKey{Namespace: f.DPUClusterKey().Namespace, Name: f.KubeconfigName()}, &corev1.Secret{})
}

// Owned lists, as "Kind namespace/name", all that carries the bridge's labels.
func (f *Fixture) Owned() []string {
	f.T.Helper()
	names, err := f.Lab.Owned(f.Ctx, f.Key())
	require.NoError(f.T, err)
	return names
}

func (f *Fixture) listOwned(list client.ObjectList) {
	f.T.Helper()
	require.NoError(f.T, f.Lab.Client.List(f.Ctx, list, lab.OwnedBy(f.Key())))
}

func only[T any](f *Fixture, items []T) *T {
	f.T.Helper()
	if len(items) != 1 {
		f.fail("want one %T, found %d", *new(T), len(items))
	}
	return &items[0]
}

// Events lists the Kubernetes events about the bridge.
func (f *Fixture) Events() []corev1.Event {
	f.T.Helper()
	var list corev1.EventList
	require.NoError(f.T, f.Lab.Client.List(f.Ctx, &list, client.InNamespace(f.Bridge.Namespace),
		client.MatchingFields{"involvedObject.name": f.Bridge.Name, "involvedObject.kind": "DPFHCPBridge"}))
	return list.Items
}

// WaitEvent waits for an event of a type and a reason (any, if empty) whose message contains each fragment.
func (f *Fixture) WaitEvent(eventType, reason string, fragments ...string) {
	f.T.Helper()
	f.Eventually(func() error {
		var seen []string
		for _, event := range f.Events() {
			if event.Type == eventType && (reason == "" || event.Reason == reason) && containsAll(event.Message, fragments) {
				return nil
			}
			seen = append(seen, event.Type+" "+event.Reason+": "+event.Message)
		}
		return fmt.Errorf("no %s event %s %q among:\n  %s", eventType, reason, fragments, strings.Join(seen, "\n  "))
	})
}

// WorkflowID is the ID of the bridge's workflow. Its CSR child's adds "/csr".
func (f *Fixture) WorkflowID() string { return fmt.Sprintf("bridge/%s/%s", f.Key(), f.Bridge.UID) }

// History reads the latest run of a workflow.
func (f *Fixture) History(workflowID string) []*historypb.HistoryEvent {
	f.T.Helper()
	var events []*historypb.HistoryEvent
	for pages := f.Lab.Temporal.Client.GetWorkflowHistory(f.Ctx, workflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		require.NoError(f.T, err)
		events = append(events, event)
	}
	return events
}

// Activities names the activities in the latest run of a workflow, in order.
func (f *Fixture) Activities(workflowID string) []string {
	f.T.Helper()
	var names []string
	for _, event := range f.History(workflowID) {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			names = append(names, scheduled.GetActivityType().GetName())
		}
	}
	return names
}

// WaitWorkflow waits until the latest run of a workflow has a status.
func (f *Fixture) WaitWorkflow(workflowID string, want enums.WorkflowExecutionStatus) {
	f.T.Helper()
	f.Eventually(func() error {
		description, err := f.Lab.Temporal.Client.DescribeWorkflow(f.Ctx, workflowID, "")
		if err == nil && description.Status != want {
			return fmt.Errorf("workflow %s is %s, not %s", workflowID, description.Status, want)
		}
		return err
	})
}

// Metrics scrapes a replica.
func (f *Fixture) Metrics(replica *lab.Product) string {
	f.T.Helper()
	request, err := http.NewRequestWithContext(f.Ctx, http.MethodGet, replica.MetricsURL, nil)
	require.NoError(f.T, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(f.T, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(f.T, err)
	return string(body)
}
