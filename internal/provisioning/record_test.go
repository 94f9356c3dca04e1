package provisioning

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

func TestARecordBelongsToOneName(t *testing.T) {
	type record struct{ Stage string }
	read := func(name, text string) (record, error) {
		return ReadRecord[record](kube.Bridge, &metav1.ObjectMeta{
			Namespace: "site", Name: name, UID: "new", Annotations: map[string]string{v1alpha1.AnnotationApplied: text},
		})
	}
	stored := FormatRecord(&metav1.ObjectMeta{Namespace: "site", Name: "one", UID: "old"}, record{"Off"})

	restored, err := read("one", stored)
	require.NoError(t, err)
	require.Equal(t, record{"Off"}, restored, "a restore from backup changes only the UID")

	copied, err := read("two", stored)
	require.NoError(t, err)
	require.Zero(t, copied)

	_, err = read("one", stored[:len(stored)-1])
	require.ErrorContains(t, err, "damaged")
	_, err = read("one", `{"format":2,"of":"site/one","record":{"Stage":{}}}`)
	require.ErrorContains(t, err, "newer release")
}

func TestJoinedFaultsTakeTheReasonThatNeedsAPerson(t *testing.T) {
	require.Nil(t, Join(nil, nil))
	require.Equal(t, &Fault{Reason: "B", Message: "One. Two. Three."},
		Join(Passing("A", "One."), nil, Blocked("B", "Two."), Blocked("B", "Two."), Blocked("C", "Three.")))
}

func TestASecretValueLosesOnlyItsLineBreak(t *testing.T) {
	key := kube.Key{Namespace: "site", Name: "bmc"}
	secret := &kube.Object{Object: map[string]any{"data": map[string]any{"password": "IGEgYiANCg=="}}}
	value, fault := SecretValue(key, secret, "password")
	require.Nil(t, fault)
	require.Equal(t, " a b ", value)

	_, fault = SecretValue(key, secret, "username")
	require.Equal(t, Blocked(v1alpha1.ReasonSecretInvalid, "Secret site/bmc has nothing under the key username (its keys: password); put the value there."), fault)
	_, fault = SecretValue(key, nil, "username")
	require.Equal(t, v1alpha1.ReasonSecretNotFound, fault.Reason)
}
