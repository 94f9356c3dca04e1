package credentials

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// Value reads one entry of a Secret, which is nil if it does not exist.
// It drops the byte-order mark and the line break that an editor or echo leaves, which would cost a failed login.
func Value(key resource.Key, secret *corev1.Secret, entry string) (string, *resource.Problem) {
	name := resource.Name[corev1.Secret](key)
	if secret == nil {
		return "", resource.Blocked(v1alpha1.ReasonSecretNotFound, "%s does not exist; create it.", name)
	}
	switch value := strings.TrimRight(text.Decode(secret.Data[entry]), "\r\n"); {
	case value == "":
		return "", resource.Blocked(v1alpha1.ReasonSecretInvalid, "%s has nothing under the key %s (its keys: %s); put the value there.",
			name, entry, resource.Few(slices.Sorted(maps.Keys(secret.Data))))
	case garbled(value, secret.Data[entry]):
		return "", resource.Blocked(v1alpha1.ReasonSecretInvalid, "%s has no readable text under the key %s; %s.", name, entry, saveAsUTF8)
	default:
		return value, nil
	}
}
