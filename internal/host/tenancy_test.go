package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestWhichBMCsAHostMayUse(t *testing.T) {
	unregistered := func(s *Snapshot) { s.Node = nil }
	at := func(address string) change { return func(s *Snapshot) { s.Host.Spec.BMC.Address = address } }
	for name, tc := range map[string]struct {
		networks string
		strict   bool
		changes  []change
		// want is a part of the refusal, or "".
		want string
	}{
		"no bounds":               {changes: []change{unregistered}},
		"no bounds, strict":       {strict: true, changes: []change{unregistered}, want: "has no annotation dpfhcp.io/allowed-bmc-networks"},
		"all within":              {networks: "192.0.2.0/24", strict: true, changes: []change{unregistered}},
		"its own outside":         {networks: "192.0.2.0/28", changes: []change{unregistered}, want: "The BMC 192.0.2.21 is not allowed"},
		"a DPU's outside":         {networks: "192.0.2.1,192.0.2.21", changes: []change{unregistered}, want: "The DPU BMC 192.0.2.2 is not allowed"},
		"IPv6 with a port":        {networks: "192.0.2.0/28,2001:db8::/64", changes: []change{unregistered, at("https://[2001:DB8::21]:8443/")}},
		"a name":                  {networks: "192.0.2.0/24", changes: []change{unregistered, at("https://bmc.example.com")}, want: "Give its IP address"},
		"registered before":       {networks: "198.51.100.0/24"},
		"and edited to elsewhere": {networks: "198.51.100.0/24", changes: []change{at("https://192.0.2.22")}, want: "The BMC 192.0.2.22 is not allowed"},
	} {
		t.Run(name, func(t *testing.T) {
			s, namespace := readySnapshot(), resource.Ref[corev1.Namespace](resource.Key{Name: "site"})
			if tc.networks != "" {
				namespace.Annotations = map[string]string{v1alpha1.AnnotationAllowedBMCNetworks: tc.networks}
			}
			cluster := fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(namespace)
			for _, claim := range s.WantedClaims() {
				cluster.WithObjects(s.Claims().Lease(claim).Object)
			}
			for _, change := range tc.changes {
				change(s)
			}
			reader := cluster.Build()
			require.NoError(t, s.LoadBounds(t.Context(), reader, tc.strict))
			inputs, err := s.LoadInputs(t.Context(), reader)
			require.NoError(t, err)
			inputs.Secret = &corev1.Secret{Data: map[string][]byte{usernameKey: []byte("admin"), passwordKey: []byte("password")}}

			problem := s.Validate(inputs)
			if tc.want == "" {
				assert.Nil(t, problem)
				return
			}
			require.NotNil(t, problem)
			assert.Equal(t, v1alpha1.ReasonNotAllowed, problem.Reason)
			assert.Contains(t, problem.Message, tc.want)
		})
	}
}
