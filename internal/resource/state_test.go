package resource

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func hostWith(annotated, copied string) *v1alpha1.DPUHost {
	host := &v1alpha1.DPUHost{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "one", UID: "uid", Annotations: map[string]string{Applied.Annotation: annotated}}}
	host.Status.Applied = copied
	return host
}

func storeOf(host *v1alpha1.DPUHost) Store {
	return Store{Client: fake.NewClientBuilder().WithScheme(Scheme).WithObjects(host).WithStatusSubresource(host).Build(), Events: &record.FakeRecorder{}}
}

func TestTheNewerCopyCounts(t *testing.T) {
	const copied = `{"format":1,"revision":5,"uid":"uid"}`
	for name, tc := range map[string]struct {
		annotated, copied string
		annotationWins    bool
	}{
		"just saved":                      {`{"format":1,"revision":6,"uid":"uid"}`, copied, true},
		"status was dropped":              {`{"format":1}`, "", true},
		"saved by a later release":        {`{"format":2}`, copied, true},
		"an old export":                   {`{"format":1,"revision":4,"uid":"uid"}`, copied, false},
		"an export from 0.1.0":            {`{"format":1,"vip":"old"}`, `{"format":1,"vip":"new"}`, false},
		"an export of a long-lived other": {`{"format":1,"revision":50,"uid":"other"}`, copied, false},
		"edited by hand":                  {`{"format":1,"revision":5,"uid":"uid","vip":"x"}`, copied, false},
		"replaced":                        {"", copied, false},
		"damaged":                         {"{", copied, false},
	} {
		t.Run(name, func(t *testing.T) {
			want := tc.copied
			if tc.annotationWins {
				want = tc.annotated
			}
			host := hostWith(tc.annotated, tc.copied)
			assert.Equal(t, want, Applied.Text(host))
			require.NoError(t, storeOf(host).RestoreAnnotations(t.Context(), host))
			assert.Equal(t, want, host.Annotations[Applied.Annotation])
		})
	}
}

type counts struct {
	Known   int `json:"known,omitempty"`
	Dropped int `json:"dropped,omitempty"`
}

func TestSavingKeepsTheFieldsOfALaterRelease(t *testing.T) {
	host := hostWith(`{"format":1,"of":"site/one","revision":7,"later":true,"record":{"known":1,"dropped":1,"later":{"a":1}}}`, "")
	store := storeOf(host)
	require.NoError(t, SaveState(t.Context(), store, host, counts{Known: 2}))
	require.NoError(t, WriteStatus(t.Context(), store, host, func(*v1alpha1.DPUHost) {}))

	const want = `{"format":1,"of":"site/one","revision":8,"uid":"uid","later":true,"record":{"known":2,"later":{"a":1}}}`
	assert.JSONEq(t, want, host.Annotations[Applied.Annotation])
	assert.JSONEq(t, want, host.Status.Applied)

	version := host.ResourceVersion
	require.NoError(t, SaveState(t.Context(), store, host, counts{Known: 2}))
	assert.Equal(t, version, host.ResourceVersion, "the same state is not written again")
}

func TestOfTwoThatSaveOnlyOneGoesOn(t *testing.T) {
	host := hostWith("", "")
	store := storeOf(host)
	first, second := host.DeepCopy(), host.DeepCopy()
	require.NoError(t, WriteStatus(t.Context(), store, host, func(host *v1alpha1.DPUHost) { host.Status.PowerCycles++ }))

	assert.NoError(t, SaveState(t.Context(), store, first, counts{Known: 1}), "a status write is in nobody's way")
	assert.True(t, IsRace(SaveState(t.Context(), store, second, counts{Known: 1})))
}

func TestASaveOutlastsAReplaceThatComesBeforeItsStatusWrite(t *testing.T) {
	host := hostWith("", "")
	store := storeOf(host)
	require.NoError(t, SaveState(t.Context(), store, host, counts{Known: 1}))
	replaced := host.DeepCopy()
	replaced.Annotations = nil
	require.NoError(t, store.Client.Update(t.Context(), replaced))

	require.NoError(t, WriteStatus(t.Context(), store, host, func(*v1alpha1.DPUHost) {}))
	state, err := ReadState[counts](host)
	require.NoError(t, err)
	assert.Equal(t, 1, state.Known)
}

func TestOnlyAHostsDamagedStateSpeaksOfPower(t *testing.T) {
	host := hostWith("{", "")
	_, err := ReadState[struct{}](host)
	require.ErrorContains(t, err, "check that the host is not left off, then remove it")
	_, err = ReadState[struct{}](&v1alpha1.ClusterDNS{ObjectMeta: host.ObjectMeta})
	require.ErrorContains(t, err, "of ClusterDNS site/one is damaged; remove it,")
}
