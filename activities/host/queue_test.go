package host

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Each attempt shares nothing with another but the API server, as if each ran in a replica of its own after a crash.
func TestNoMoreHostsGetAPlaceThanTheLimitAllows(t *testing.T) {
	api := fake.NewClientBuilder().WithScheme(resource.Scheme).WithRESTMapper(resource.Mapper).Build()
	var hosts []*v1alpha1.DPUHost
	for i := range 12 {
		one := resource.Ref[v1alpha1.DPUHost](resource.Key{Namespace: "site", Name: fmt.Sprint("host-", i)})
		one.Spec.ProfileRef.Name = "bare"
		require.NoError(t, api.Create(t.Context(), one))
		hosts = append(hosts, one)
	}
	attempt := func(one *v1alpha1.DPUHost, limit int32) *scope {
		snapshot, err := host.Load(t.Context(), api, resource.DefaultNamespaces, one)
		require.NoError(t, err)
		snapshot.Profile = &v1alpha1.DPUProfile{Spec: v1alpha1.DPUProfileSpec{Rollout: v1alpha1.RolloutPolicy{MaxInstalling: limit}}}
		return &scope{Snapshot: snapshot, Run: &step.Run[*v1alpha1.DPUHost]{Env: &step.Env{Client: api, Cache: api, Namespaces: resource.DefaultNamespaces}}}
	}
	admitted := func(limit int32) (winners []*v1alpha1.DPUHost) {
		won := make([]atomic.Bool, len(hosts))
		var all sync.WaitGroup
		for i, one := range hosts {
			s := attempt(one, limit)
			all.Go(func() {
				err := s.takePlace(t.Context())
				if won[i].Store(err == nil); err != nil {
					assert.Equal(t, v1alpha1.ReasonQueued, reasonOf(err), err)
				}
			})
		}
		all.Wait()
		for i, one := range hosts {
			if won[i].Load() {
				winners = append(winners, one)
			}
		}
		return winners
	}
	leave := func(one *v1alpha1.DPUHost) {
		hosts = slices.DeleteFunc(hosts, func(other *v1alpha1.DPUHost) bool { return other == one })
	}

	first := admitted(3)
	require.Len(t, first, 3)
	require.Equal(t, first, admitted(3), "a repeat keeps its place")

	require.NoError(t, attempt(first[0], 3).releasePlace(t.Context()))
	leave(first[0])
	require.Equal(t, first[1:], admitted(2), "a limit that was lowered")

	require.NoError(t, api.Delete(t.Context(), first[1]))
	leave(first[1])
	now := admitted(2)
	require.Len(t, now, 2, "the place of a host that was removed by force")
	require.Contains(t, now, first[2])
}
