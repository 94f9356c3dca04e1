package datacenter

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// The names of the inputs that NewProfile and NewHost refer to.
const (
	BootTemplateName = "boot-template"
	DPUSecretName    = "dpu-bmc"
	HostSecretName   = "host-bmc"
)

// BootTemplate is about the smallest bf.cfg template with which a stand-in DPU joins: it has an installer,
// the DPU agent and the hosted cluster's ignition. It would boot no real card.
const BootTemplate = `{{ $agent := dict "name" "dpu-agent.service" "enabled" true "contents" (print "[Service]\nExecStart=/usr/local/bin/dpu-agent --dpu-name=" .DPUName) -}}
{{ $target := dict "ignition" (dict "version" "3.4.0") "systemd" (dict "units" (list $agent)) -}}
{"ignition": {"version": "3.4.0"},
 "storage": {"files": [
  {"path": "/etc/hostname", "contents": {"source": "data:,{{ .DPUHostName }}"}},
  {"path": "/var/agent.ign", "contents": {"source": "data:;base64,{{ toJson $target | b64enc }}"}},
  {"path": "/var/hosted.ign", "contents": {"compression": "gzip", "source": "data:;base64,@IGNITION_GZIP_BASE64@"}}]},
 "systemd": {"units": [
  {"name": "install.service", "enabled": true, "contents": "[Service]\nExecStart=/usr/bin/coreos-installer install /dev/nvme0n1"}]}}
`

// NewInputs are the boot template and the two Secrets that a namespace's profiles and hosts share.
func (d *Datacenter) NewInputs(namespace string) []client.Object {
	return []client.Object{
		NewBootTemplate(namespace, BootTemplateName, BootTemplate),
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: DPUSecretName},
			Data:       map[string][]byte{"password": []byte(provisioner.DPUPassword)},
		},
		d.NewHostSecret(namespace, HostSecretName, HostPassword),
	}
}

// NewBootTemplate is a ConfigMap with a user's bf.cfg template.
func NewBootTemplate(namespace, name, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{"bf.cfg": text}}
}

// NewHostSecret is a login for the servers' BMCs, with their CA.
func (d *Datacenter) NewHostSecret(namespace, name, password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string][]byte{"username": []byte(redfish.User), "password": []byte(password), "ca.crt": d.CA.PEM()},
	}
}

// NewProfile is a valid profile without services, with a BFB URL that no other has.
func NewProfile(bridge *v1alpha1.DPFHCPBridge, name string) *v1alpha1.DPUProfile {
	return &v1alpha1.DPUProfile{
		ObjectMeta: metav1.ObjectMeta{Namespace: bridge.Namespace, Name: name},
		Spec: v1alpha1.DPUProfileSpec{
			BridgeRef:       v1alpha1.LocalObjectReference{Name: bridge.Name},
			BFB:             v1alpha1.BFBSource{URL: fmt.Sprintf("https://images.example.com/%s/%s.bfb", bridge.Namespace, name), RetrySeconds: 1},
			BootTemplateRef: v1alpha1.LocalObjectReference{Name: BootTemplateName},
			DPUBMCSecretRef: v1alpha1.LocalObjectReference{Name: DPUSecretName},
		},
	}
}

// NewHost is a valid host for a server from AddServer, with short pauses.
func (s *Server) NewHost(profile *v1alpha1.DPUProfile, name string) *v1alpha1.DPUHost {
	host := &v1alpha1.DPUHost{
		ObjectMeta: metav1.ObjectMeta{Namespace: profile.Namespace, Name: name},
		Spec: v1alpha1.DPUHostSpec{
			ProfileRef: v1alpha1.LocalObjectReference{Name: profile.Name},
			BMC:        &v1alpha1.HostBMC{Address: "https://" + s.Address, CredentialsSecretRef: v1alpha1.LocalObjectReference{Name: HostSecretName}},
			Timing:     v1alpha1.HostTiming{PowerOffSeconds: 1, PowerRetrySeconds: 3},
		},
	}
	for _, serial := range s.Serials {
		host.Spec.DPUs = append(host.Spec.DPUs, v1alpha1.HostDPU{SerialNumber: serial, BMCAddress: DPUAddress(serial)})
	}
	return host
}
