package bridge

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// TrustBundleKey names the user's ConfigMap of certificates. Its name is empty if the spec has none.
func TrustBundleKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	key := resource.Key{Namespace: bridge.Namespace}
	if ref := bridge.Spec.AdditionalTrustBundleRef; ref != nil {
		key.Name = ref.Name
	}
	return key
}

// trustBundle gives the cleaned certificates that the spec names, or nothing if it names none.
func (s *Snapshot) trustBundle() ([]byte, *resource.Problem) {
	key := TrustBundleKey(s.bridge)
	if key.Name == "" {
		return nil, nil
	}
	name, source := resource.Name[corev1.ConfigMap](key), s.configMap(key.Name)
	if source == nil {
		return nil, blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonTrustBundleNotFound, "%s does not exist. Create it, with the key %s.", name, credentials.TrustBundleKey)
	}
	content, err := certificatesIn(source)
	if err != nil {
		return nil, blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonTrustBundleInvalid, "%s: %s", name, err)
	}
	return content, nil
}

// certificatesIn also reads binaryData, where kubectl puts a file that is not UTF-8. The ConfigMap may be nil.
func certificatesIn(configMap *corev1.ConfigMap) ([]byte, error) {
	data := map[string][]byte{}
	if configMap != nil {
		for key, value := range configMap.Data {
			data[key] = []byte(value)
		}
		maps.Copy(data, configMap.BinaryData)
	}
	return credentials.TrustBundle(data)
}

func (s *Snapshot) configMap(name string) *corev1.ConfigMap {
	return resource.Lookup[corev1.ConfigMap](&s.objects, s.local(name))
}
