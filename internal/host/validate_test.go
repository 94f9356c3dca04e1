package host

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func loginSecret(username, password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "login", UID: "secret"},
		Data:       map[string][]byte{usernameKey: []byte(username), passwordKey: []byte(password)},
	}
}

func TestWhatKeepsAHostFromBeingRegistered(t *testing.T) {
	login := loginSecret("root", "password")
	unlabelled := func(name, serial string) Inputs {
		device := resource.Ref[dpf.DPUDevice](resource.Key{Namespace: "dpf", Name: name})
		device.Spec.SerialNumber = serial
		return Inputs{Secret: login, Unlabelled: []*dpf.DPUDevice{device}}
	}
	changing := func(s *Snapshot) { s.Profile.Generation++ }
	for _, test := range []struct {
		name          string
		inputs        Inputs
		changes       []change
		reason, names string
	}{
		{"nothing", Inputs{Secret: login}, nil, "", ""},
		{"no Secret", Inputs{}, nil, v1alpha1.ReasonSecretNotFound, "Secret site/login"},
		{"no Secret for a manual reboot", Inputs{}, []change{func(s *Snapshot) { s.Host.Spec.Reboot = v1alpha1.RebootManual }}, "", ""},
		{"no password", Inputs{Secret: loginSecret("root", "\n")}, nil, v1alpha1.ReasonSecretInvalid, "key password"},
		{"another's DPUNode", Inputs{Secret: login}, []change{func(s *Snapshot) { s.Node.Labels = nil }}, v1alpha1.ReasonNameTaken, "DPUNode dpf/worker-"},
		{"another host's device", Inputs{Secret: login}, []change{func(s *Snapshot) { s.Devices[1].Labels[v1alpha1.LabelHostName] = "other" }},
			v1alpha1.ReasonSerialNumberInUse, "DPUHost site/other, through DPUDevice dpf/b"},
		{"a discovered device, in any case", unlabelled("found", "a"), nil, v1alpha1.ReasonSerialNumberInUse, "DPUDevice dpf/found"},
		{"another card under our name", unlabelled("a", "C"), nil, v1alpha1.ReasonNameTaken, "DPUDevice dpf/a"},
		{"an unrelated device", unlabelled("c", "C"), nil, "", ""},
		{"no profile", Inputs{Secret: login}, []change{noProfile}, v1alpha1.ReasonProfileNotFound, "DPUProfile site/bare"},
		{"a changing profile, for a new host", Inputs{Secret: login}, []change{changing, noNode}, v1alpha1.ReasonProfileNotReady, "DPUProfile site/bare"},
		{"a changing profile, for a registered one", Inputs{Secret: login}, []change{changing}, "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			problem := changed(test.changes...).Validate(test.inputs)
			if test.reason == "" {
				require.Nil(t, problem)
				return
			}
			require.NotNil(t, problem)
			require.Equal(t, test.reason, problem.Reason)
			require.Contains(t, problem.Message, test.names)
		})
	}
}

func TestARejectedLoginIsNewOnlyIfItsTextIs(t *testing.T) {
	version := func(password string) string {
		login, problem := ReadLogin(v1alpha1.HostBMC{Address: "https://192.0.2.21"}, resource.Key{}, loginSecret("root", password))
		require.Nil(t, problem)
		return login.Version
	}
	for _, saved := range []string{"one", "one\r\n", "\ufeffone", "\xff\xfeo\x00n\x00e\x00\r\x00\n\x00", "\xfe\xff\x00o\x00n\x00e"} {
		require.Equal(t, resource.Digest("secret", "root", "one", "192.0.2.21:443"), version(saved), "%q", saved)
	}
	require.NotEqual(t, version("one"), version("two"))
}

func TestASerialNumberReachesDPFInUpperCase(t *testing.T) {
	s := changed(func(s *Snapshot) { s.Host.Spec.DPUs[0].SerialNumber = "a" })
	require.Equal(t, "A", s.Items()[0].Want.Object.(*dpf.DPUDevice).Spec.SerialNumber)
	s.Devices[0].Spec.SerialNumber = "a"
	require.Nil(t, s.Drift(), "the field is immutable")
}
