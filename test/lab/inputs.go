package lab

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// NewBridge is a valid bridge. Its cluster and DPUCluster share its name and
// namespace, and it uses NewPullSecret and NewSSHKey. An empty VIP means NodePort mode.
func NewBridge(namespace, name, vip string) *v1alpha1.DPFHCPBridge {
	return &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1alpha1.DPFHCPBridgeSpec{
			DPUClusterRef:                    v1alpha1.ObjectReference{Namespace: namespace, Name: name},
			ClusterType:                      "static",
			ClusterName:                      name,
			BaseDomain:                       "example.com",
			OCPReleaseImage:                  ReleaseImage(Version),
			PullSecretRef:                    v1alpha1.LocalObjectReference{Name: "pull-secret"},
			SSHKeySecretRef:                  v1alpha1.LocalObjectReference{Name: "ssh-key"},
			EtcdStorageClass:                 StorageClass,
			ControlPlaneAvailabilityPolicy:   v1alpha1.HighlyAvailable,
			InfrastructureAvailabilityPolicy: v1alpha1.SingleReplica,
			ExposeThroughLoadBalancer:        vip != "",
			MetalLBVirtualIP:                 vip,
		},
	}
}

// NewPullSecret is an Opaque Secret with a login for registry.example.com.
func NewPullSecret(namespace, password string) *corev1.Secret {
	auth := base64.StdEncoding.EncodeToString([]byte("user:" + password))
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pull-secret"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths":{"registry.example.com":{"auth":%q}}}`, auth)},
	}
}

// NewSSHKey is a Secret with a new public key.
func NewSSHKey(namespace string) *corev1.Secret {
	// Neither call can fail for Ed25519.
	public, _, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewPublicKey(public)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "ssh-key"},
		Data:       map[string][]byte{"id_rsa.pub": []byte(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " admin@example.com\n")},
	}
}
