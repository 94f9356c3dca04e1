package credentials

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestAValueLosesOnlyItsMarkAndLineBreak(t *testing.T) {
	key := resource.Key{Namespace: "site", Name: "bmc"}
	holding := func(saved string) *corev1.Secret {
		return &corev1.Secret{Data: map[string][]byte{"password": []byte(saved)}}
	}
	for _, saved := range []string{" é ", " é \n", "\ufeff é \r\n", "\xff\xfe \x00\xe9\x00 \x00\r\x00\n\x00", "\xfe\xff\x00 \x00\xe9\x00 "} {
		value, problem := Value(key, holding(saved), "password")
		require.Nil(t, problem, "%q", saved)
		assert.Equal(t, " é ", value)
	}

	_, problem := Value(key, holding("x"), "username")
	assert.Equal(t, resource.Blocked(v1alpha1.ReasonSecretInvalid, "Secret site/bmc has nothing under the key username (its keys: password); put the value there."), problem)
	_, problem = Value(key, holding("caf\xe9"), "password")
	assert.Equal(t, resource.Blocked(v1alpha1.ReasonSecretInvalid, "Secret site/bmc has no readable text under the key password; save the file as UTF-8."), problem)
	_, problem = Value(key, nil, "username")
	assert.Equal(t, v1alpha1.ReasonSecretNotFound, problem.Reason)
}
