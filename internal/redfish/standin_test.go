package redfish_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	standin "github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// start gives a BMC as it leaves the factory, with a certificate that nobody vouches for and that has another name.
func start(t *testing.T, behavior standin.Behavior) (*standin.BMC, redfish.Access) {
	ca, err := lab.NewAuthority("factory")
	require.NoError(t, err)
	certificate, err := ca.Issue("bmc.example.com")
	require.NoError(t, err)
	behavior.Password = "host-password"
	bmc, err := standin.Start(certificate, behavior)
	require.NoError(t, err)
	t.Cleanup(bmc.Close)
	return bmc, redfish.Access{Address: "https://" + bmc.Address, Username: standin.User, Password: behavior.Password, Fingerprint: bmc.Fingerprint}
}

func TestAPinIsTheOnlyThingTrusted(t *testing.T) {
	bmc, access := start(t, standin.Behavior{})
	other, _ := start(t, standin.Behavior{})
	for _, pin := range []string{"", other.Fingerprint} {
		access.Fingerprint = pin
		_, problem := redfish.Read(t.Context(), access)
		require.Equal(t, v1alpha1.ReasonBMCUntrusted, problem.Reason)
		assert.Contains(t, problem.Message, bmc.Fingerprint)
	}
	assert.Zero(t, bmc.Stats().Requests)

	// This is how openssl prints it.
	access.Fingerprint = strings.ToUpper(strings.Join(regexp.MustCompile("..").FindAllString(bmc.Fingerprint, -1), ":"))
	_, problem := redfish.Read(t.Context(), access)
	assert.Nil(t, problem)
}

func TestNoSessionIsLeftOpen(t *testing.T) {
	refuse := func(refused string, times int32) func(*standin.Behavior, func()) {
		var count atomic.Int32
		return func(b *standin.Behavior, _ func()) {
			b.Refuse = func(call string) int {
				if call == refused && count.Add(1) <= times {
					return http.StatusUnauthorized
				}
				return 0
			}
		}
	}
	for name, test := range map[string]struct {
		spoil func(_ *standin.Behavior, cancel func())
		fails bool
	}{
		"redirects":        {func(b *standin.Behavior, _ func()) { b.Slashes = true }, false},
		"a refused read":   {refuse(standin.Read, 1), true},
		"a refused logout": {refuse(standin.LogOut, 1), false},
		"a step that is cut off": {func(b *standin.Behavior, cancel func()) {
			b.Before = func(context.Context, string) bool { cancel(); return true }
		}, true},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		behavior := standin.Behavior{SessionsOnly: true}
		test.spoil(&behavior, cancel)
		bmc, access := start(t, behavior)
		access.Session = true
		_, problem := redfish.Read(ctx, access)
		cancel()
		assert.Equal(t, test.fails, problem != nil, "%s: %v", name, problem)
		assert.Zero(t, bmc.Stats().OpenSessions, name)
	}
}

func TestAWrongPasswordCostsOneLoginWithSessionsToo(t *testing.T) {
	bmc, access := start(t, standin.Behavior{})
	access.Session, access.Password = true, "marker"
	_, problem := redfish.Read(t.Context(), access)
	assert.Equal(t, v1alpha1.ReasonBMCLoginRejected, problem.Reason)
	assert.Equal(t, 1, bmc.Stats().FailedLogins)
}

func TestEachVendorsFullCycleIsFoundUnlessItWouldHitANeighbour(t *testing.T) {
	for _, vendor := range []standin.Vendor{"", standin.Standard, standin.Dell, standin.HPE, standin.Lenovo, standin.Supermicro, standin.NVIDIA} {
		for _, behavior := range []standin.Behavior{{Vendor: vendor}, {Vendor: vendor, SharedChassis: true}, {Vendor: vendor, NoChassisLinks: true}} {
			shared := behavior.SharedChassis || behavior.NoChassisLinks
			bmc, access := start(t, behavior)
			bmc.Switch(false)
			client := redfish.NewClient(access, redfish.Controls{})
			system, fault := client.Read(t.Context())
			require.Nil(t, fault)
			require.Nil(t, client.FindFullCycle(t.Context(), system))

			offered := vendor != "" && (!shared || vendor != standin.Dell && vendor != standin.NVIDIA)
			assert.Equal(t, offered, client.Send(t.Context(), redfish.FullCycle) == nil, "%q, shared: %t", vendor, shared)
			assert.Equal(t, offered, bmc.Stats().FullCycles == 1, "%q, shared: %t", vendor, shared)
		}
	}
}
