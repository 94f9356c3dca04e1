package resource

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestAWriterTouchesOnlyWhatIsItsOwn(t *testing.T) {
	key := Key{Namespace: "site", Name: "settings"}
	me := Owner{Noun: "host", Key: Key{Namespace: "site", Name: "one"}, Named: func(object client.Object) bool { return object.GetName() == key.Name }}
	want := Want(&corev1.ConfigMap{ObjectMeta: Meta(key, me.Labels())}, func(object *corev1.ConfigMap) {
		object.Data = labels.Merge(object.Data, labels.Set{"ours": "right"})
	})
	live := func(labels, data map[string]string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: Meta(key, labels), Data: data}
	}
	wrong, right := map[string]string{"ours": "wrong", "theirs": "kept"}, map[string]string{"ours": "right", "theirs": "kept"}

	for name, tc := range map[string]struct {
		live         *corev1.ConfigMap
		server       func(*corev1.ConfigMap)
		did, problem string
		after        map[string]string
	}{
		"missing":    {did: "Created ConfigMap site/settings.", after: map[string]string{"ours": "right"}},
		"in place":   {live: live(me.Labels(), right), after: right},
		"drifted":    {live: live(me.Labels(), wrong), did: "Set data.ours in ConfigMap site/settings.", after: right},
		"a stranger": {live: live(nil, wrong), problem: "is left alone", after: wrong},
		"undone":     {live: live(me.Labels(), wrong), server: func(object *corev1.ConfigMap) { object.Data["ours"] = "wrong" }, problem: "mutating webhook", after: right},
		"pruned":     {live: live(me.Labels(), wrong), server: func(object *corev1.ConfigMap) { delete(object.Data, "ours") }, did: "Pruned data.ours", after: right},
	} {
		t.Run(name, func(t *testing.T) {
			builder := fake.NewClientBuilder().WithScheme(Scheme).WithInterceptorFuncs(interceptor.Funcs{
				Patch: func(ctx context.Context, inner client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
					err := inner.Patch(ctx, object, patch, options...)
					if tc.server != nil {
						tc.server(object.(*corev1.ConfigMap))
					}
					return err
				},
			})
			if tc.live != nil {
				builder.WithObjects(tc.live)
			}
			var did string
			writer := Writer{
				Client: builder.Build(), Owns: me.Owns, NameTaken: func(object client.Object) *Problem { return NameTaken(object, "this host") },
				Wrote: func(_ client.Object, _, message string) { did += message },
				Pruned: func(_ context.Context, _ Desired, paths []string) error {
					if len(paths) > 0 {
						did += "Pruned " + Few(paths)
					}
					return nil
				},
			}
			_, err := writer.Ensure(t.Context(), want)
			assert.Equal(t, tc.problem != "", err != nil)
			assert.Contains(t, fmt.Sprint(err), tc.problem)
			assert.Equal(t, tc.did, did)
			stored, err := Get[corev1.ConfigMap](t.Context(), writer.Client, key)
			require.NoError(t, err)
			assert.Equal(t, tc.after, stored.Data)

			copied := &corev1.ConfigMap{ObjectMeta: Meta(Key{Namespace: "site", Name: "backup"}, me.Labels())}
			require.NoError(t, writer.Client.Create(t.Context(), copied))
			_, err = writer.Delete(t.Context(), stored, copied)
			require.NoError(t, err)
			left, err := List[corev1.ConfigMap](t.Context(), writer.Client)
			require.NoError(t, err)
			assert.Equal(t, "backup", left[0].Name)
			assert.Equal(t, name == "a stranger", len(left) == 2)
		})
	}
}

func TestAnObjectThatWasNeverReadDoesNotPassForAbsent(t *testing.T) {
	var objects Objects
	objects.Load(t.Context(), fake.NewClientBuilder().WithScheme(Scheme).Build(), Ref[corev1.Secret](Key{Name: "read"}))
	assert.Nil(t, Lookup[corev1.Secret](&objects, Key{Name: "read"}))
	require.NoError(t, objects.Err())
	Lookup[corev1.Secret](&objects, Key{Name: "unread"})
	assert.ErrorContains(t, objects.Err(), "Secret unread is needed")
}
