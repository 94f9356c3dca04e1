package host

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

func TestALookListsNothingAndTellsOurDPUsFromAnotherSets(t *testing.T) {
	ready := readyWorld()
	host, key := ready.Host, ready.Owner.Key
	profile := &v1alpha1.DPUProfile{}
	profile.Namespace, profile.Name = ready.ProfileKey().Namespace, ready.ProfileKey().Name
	built, err := objects.ForProfile("dpf", profile, kube.Key{})
	require.NoError(t, err)

	server := fake.NewSimpleDynamicClient(runtime.NewScheme())
	client := kube.Wrap(server)
	for serial, flavor := range map[string]string{"A": built.Flavor().Key().Name, "B": "theirs"} {
		dpu := desired.New(kube.DPU, kube.Key{Namespace: "dpf", Name: objects.DPUName(key, serial)}, nil,
			map[string]any{"spec": map[string]any{"dpuNodeName": objects.NodeName(key), "dpuFlavor": flavor}})
		_, err := client.Create(t.Context(), kube.DPU, dpu.Body)
		require.NoError(t, err)
	}
	server.ClearActions()

	w, err := Look(t.Context(), client, "dpf", host)
	require.NoError(t, err)
	require.Len(t, w.LiveDPUs, 1)
	require.NotNil(t, w.DPUs[0])
	require.Equal(t, []string{"DPU dpf/" + objects.DPUName(key, "B")}, w.Strangers)
	for _, action := range server.Actions() {
		require.IsType(t, clienttesting.GetActionImpl{}, action)
	}
}

func TestARejectedLoginIsNewOnlyIfItsContentIs(t *testing.T) {
	version := func(resourceVersion, password string) string {
		secret := &kube.Object{Object: map[string]any{"data": map[string]any{UsernameKey: "cm9vdA==", PasswordKey: password}}}
		secret.SetResourceVersion(resourceVersion)
		login, fault := ReadLogin(v1alpha1.HostBMC{Address: "https://192.0.2.21"}, kube.Key{}, secret)
		require.Nil(t, fault)
		return login.Version
	}
	require.Equal(t, version("1", "b25l"), version("2", "b25l"))
	require.NotEqual(t, version("1", "b25l"), version("2", "dHdv"))
}
