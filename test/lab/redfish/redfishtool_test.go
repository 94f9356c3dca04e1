package redfish_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

const password = "host-password"

// session drives a BMC with DMTF's own client, so that the stand-in is not merely what the product expects.
type session struct {
	*redfish.BMC
	t    *testing.T
	tool string
	auth string
}

func start(t *testing.T, auth string) session {
	t.Helper()
	t.Parallel()
	root, err := lab.ModuleRoot()
	require.NoError(t, err)
	tool, err := (&lab.Lab{Root: root}).Tool("redfishtool")
	require.NoError(t, err)
	ca, err := lab.NewAuthority("bmc")
	require.NoError(t, err)
	certificate, err := ca.Issue("127.0.0.1")
	require.NoError(t, err)
	bmc, err := redfish.Start(certificate, redfish.Behavior{Password: password})
	require.NoError(t, err)
	t.Cleanup(bmc.Close)
	return session{bmc, t, tool, auth}
}

func (s session) run(password string, args ...string) ([]byte, error) {
	common := []string{"-r", s.Address, "-S", "Always", "-T", "120", "-A", s.auth, "-u", redfish.User, "-p", password, "Systems", "-1"}
	command := exec.CommandContext(s.t.Context(), s.tool, append(common, args...)...)
	command.Env = append(command.Environ(), "no_proxy=*")
	return command.Output()
}

func (s session) reset(kind string) {
	s.t.Helper()
	output, err := s.run(password, "reset", kind)
	require.NoError(s.t, err, "%s", output)
}

func (s session) power() string {
	s.t.Helper()
	output, err := s.run(password, "get")
	require.NoError(s.t, err, "%s", output)
	var system struct{ PowerState string }
	require.NoError(s.t, json.Unmarshal(output, &system))
	return system.PowerState
}

func TestPowerCycleWithEitherLogin(t *testing.T) {
	for _, auth := range []string{"Basic", "Session"} {
		t.Run(auth, func(t *testing.T) {
			s := start(t, auth)
			s.reset(redfish.ForceOff)
			assert.Equal(t, redfish.Off, s.power())
			s.reset(redfish.On)
			stats := s.Stats()
			stats.Requests = 0
			assert.Equal(t, redfish.Stats{Power: redfish.On, Powered: true, Cuts: 1, Boots: 1}, stats)
		})
	}
}

func TestStateLagsAndAnEarlyOnIsIgnored(t *testing.T) {
	s := start(t, "Basic")
	s.Set(func(b *redfish.Behavior) { b.Lag = time.Hour })
	s.reset(redfish.ForceOff)
	assert.Equal(t, redfish.On, s.power())
	s.reset(redfish.On)

	s.Set(func(b *redfish.Behavior) { b.Lag = 0 })
	assert.Equal(t, redfish.Off, s.Stats().Power)
	assert.Equal(t, 1, s.Stats().EarlyOns)
}

func TestLostReplyStillCutsThePower(t *testing.T) {
	s := start(t, "Basic")
	s.Set(func(b *redfish.Behavior) {
		b.After = func(_ context.Context, call string) bool { return call == redfish.ForceOff }
	})
	_, err := s.run(password, "reset", redfish.ForceOff)
	require.Error(t, err)
	assert.Equal(t, 1, s.Stats().Cuts)
}

func TestWrongPasswordsLockTheAccount(t *testing.T) {
	s := start(t, "Basic")
	for range redfish.LockAfter {
		assert.False(t, s.Stats().Locked)
		_, err := s.run("wrong", "get")
		require.Error(t, err)
	}
	_, err := s.run(password, "get")
	require.Error(t, err)
	assert.True(t, s.Stats().Locked)
}

func TestGracefulShutdownWithEachShapeOfSystem(t *testing.T) {
	for _, vendor := range []redfish.Vendor{redfish.Standard, redfish.HPE, redfish.Lenovo} {
		t.Run(string(vendor), func(t *testing.T) {
			s := start(t, "Session")
			s.Set(func(b *redfish.Behavior) { b.Vendor, b.Recent, b.SessionsOnly = vendor, true, true })
			s.reset(redfish.GracefulShutdown)
			stats := s.Stats()
			stats.Requests = 0
			assert.Equal(t, redfish.Stats{Power: redfish.Off, Cuts: 1, Shutdowns: 1}, stats)
		})
	}
}
