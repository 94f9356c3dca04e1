package plugin

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestAnOverlayListsPlannedObjectsInPlaceOfLiveOnes(t *testing.T) {
	entry := func(namespace, name, label string) *document {
		return parse(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, labels: {from: %s}}}", namespace, name, label))
	}
	planned := newOverlay((&frozen{objects: []*document{entry("a", "edited", "live"), entry("a", "kept", "live")}}).session(t).client)
	for _, object := range []*document{entry("a", "edited", "file"), entry("a", "new", "file"), entry("b", "elsewhere", "file")} {
		planned.put(object)
	}
	for want, option := range map[string]client.ListOption{
		"ConfigMap a/edited, ConfigMap a/kept, ConfigMap a/new": client.InNamespace("a"),
		"ConfigMap a/kept": client.MatchingLabels{"from": "live"},
		"ConfigMap a/edited, ConfigMap a/new, ConfigMap b/elsewhere": client.MatchingLabels{"from": "file"},
	} {
		whole, err := resource.List[corev1.ConfigMap](t.Context(), planned, option)
		require.NoError(t, err)
		assert.Equal(t, want, resource.DescribeAll(whole))
		partial, err := resource.ListMetadata(t.Context(), planned, &corev1.ConfigMap{}, option)
		require.NoError(t, err)
		assert.Equal(t, want, resource.DescribeAll(partial))
	}
}
