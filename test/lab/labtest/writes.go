package labtest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Writes lists, in order, the product's writes that took effect on:
//   - anything in the namespace of the bridge or of its control plane, and the DPUCluster;
//   - objects elsewhere that it has labelled for this bridge;
//   - objects elsewhere that are named after the fixture's namespace, as a test's own should be;
//   - MetalLB's objects that it has labelled for no bridge, which it may never touch.
//
// It leaves out events and the status of our own kinds.
func (f *Fixture) Writes() []lab.Request {
	f.T.Helper()
	writes, err := f.Lab.Management.Audit.Writes()
	require.NoError(f.T, err)
	if len(writes) == 0 {
		requests, err := f.Lab.Management.Audit.Requests()
		require.NoError(f.T, err)
		require.NotEmpty(f.T, requests, "the audit log holds no request of %s, so it cannot show that none was a write", lab.ProductUser)
	}
	return f.concerning(writes)
}

func (f *Fixture) concerning(writes []lab.Request) []lab.Request {
	dpuCluster := [3]string{"dpuclusters", f.DPUClusterKey().Namespace, f.DPUClusterKey().Name}
	namespaces := []string{f.Bridge.Namespace, f.ControlPlaneNamespace()}
	labelledFor := map[[3]string]string{}
	return slices.DeleteFunc(writes, func(w lab.Request) bool {
		ownStatus := w.Subresource == "status" && strings.HasPrefix(w.URI, "/apis/"+v1alpha1.GroupVersion.Group+"/")
		if !w.TookEffect() || w.Resource == "events" || ownStatus {
			return true
		}
		object := [3]string{w.Resource, w.Namespace, w.Name}
		before := labelledFor[object]
		if w.Verb == "create" {
			before = ""
		}
		after := cmp.Or(bridgeNamespaceIn(w.Body), before)
		labelledFor[object] = after
		concerns := slices.Contains(namespaces, w.Namespace) || object == dpuCluster ||
			before == f.Bridge.Namespace || after == f.Bridge.Namespace ||
			strings.Contains("-"+w.Name+"-", "-"+f.Namespace+"-") ||
			w.Namespace == lab.MetalLBNamespace && after == ""
		return !concerns
	})
}

// bridgeNamespaceIn is the label by which an object or a merge patch names its bridge.
func bridgeNamespaceIn(body string) string {
	if !strings.Contains(body, v1alpha1.LabelBridgeNamespace) {
		return ""
	}
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal([]byte(body), &object) // A JSON patch is a list.
	return object.Labels[v1alpha1.LabelBridgeNamespace]
}
