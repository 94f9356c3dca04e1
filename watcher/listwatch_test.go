package watcher

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// server answers lists and watches with the errors that it is given.
type server struct{ list, watch error }

func (s *server) ListWithContext(context.Context, metav1.ListOptions) (runtime.Object, error) {
	return &corev1.SecretList{}, s.list
}

func (s *server) WatchWithContext(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return watch.NewEmptyWatch(), s.watch
}

func TestAGapIsToldOnceAWatchRunsAgain(t *testing.T) {
	refused, absent := apierrors.NewForbidden(schema.GroupResource{}, "", nil), apierrors.NewNotFound(schema.GroupResource{}, "")
	for name, tc := range map[string]struct {
		stateless bool
		rounds    []server
		gaps      int
		watching  bool
	}{
		"the first list":               {true, []server{{}}, 0, true},
		"a new list of a cached kind":  {false, []server{{}, {}}, 0, true},
		"a new list of a streamed one": {true, []server{{}, {}}, 1, true},
		"a watch that stays refused":   {true, []server{{}, {watch: refused}, {watch: refused}, {watch: refused}}, 0, false},
		"and is allowed again":         {true, []server{{watch: refused}, {watch: refused}, {}}, 1, true},
		"a list that failed":           {false, []server{{list: refused}, {}}, 1, true},
		"a CRD that comes":             {false, []server{{list: absent}, {}}, 1, true},
		"a CRD that goes":              {false, []server{{}, {list: absent}}, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			gaps := 0
			l := &listWatch{like: &corev1.Secret{}, stateless: tc.stateless, tried: make(chan struct{}), onGap: func() { gaps++ }}
			for _, round := range tc.rounds {
				ctx, cancel := context.WithCancel(t.Context())
				// That ends the wait for an absent CRD.
				cancel()
				l.inner = &round
				if _, err := l.ListWithContext(ctx, metav1.ListOptions{}); err == nil {
					_, _ = l.WatchWithContext(ctx, metav1.ListOptions{})
				}
			}
			assert.Equal(t, tc.gaps, gaps)
			assert.Equal(t, tc.watching, l.watching.Load())
		})
	}
}

func TestAnAnswerIsKeptOnlyWhileItsObjectStaysTheSame(t *testing.T) {
	key, reads := resource.Key{Namespace: "site", Name: "pull"}, 0
	s := &stream{kind: resource.KindOf(&corev1.Secret{}), changed: func(_, _ client.Object) {}}
	require.NoError(t, s.Replace(nil, ""))
	change := func() {
		require.NoError(t, s.Update(&metav1.PartialObjectMetadata{ObjectMeta: resource.Meta(key, nil)}))
	}
	during := func() {}
	live := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			reads++
			during()
			return nil
		},
	}).Build()
	readsAfterOneMore := func() int {
		require.NoError(t, s.get(t.Context(), live, key, &corev1.Secret{}))
		return reads
	}

	assert.Equal(t, []int{1, 1}, []int{readsAfterOneMore(), readsAfterOneMore()})
	change()
	during = change
	assert.Equal(t, []int{2, 3}, []int{readsAfterOneMore(), readsAfterOneMore()}, "an answer that a change has overtaken is not kept")
}
