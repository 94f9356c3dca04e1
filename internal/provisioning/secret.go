package provisioning

import (
	"maps"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// SecretValue reads one entry of a Secret, which is nil if it does not exist.
// It drops the line break that an editor or echo leaves, which would cost a failed login.
func SecretValue(key kube.Key, secret *kube.Object, entry string) (string, *Fault) {
	if secret == nil {
		return "", Blocked(v1alpha1.ReasonSecretNotFound, "%s does not exist; create it.", kube.Secret.Describe(key))
	}
	data := kube.SecretData(secret)
	value := strings.TrimRight(strings.TrimPrefix(string(data[entry]), "\ufeff"), "\r\n")
	if value == "" {
		return "", Blocked(v1alpha1.ReasonSecretInvalid, "%s has nothing under the key %s (its keys: %s); put the value there.",
			kube.Secret.Describe(key), entry, kube.Few(slices.Sorted(maps.Keys(data))))
	}
	return value, nil
}
