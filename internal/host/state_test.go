package host

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestWhichServerAHostTakesForItsOwn(t *testing.T) {
	here := v1alpha1.HostBMC{Address: "https://192.0.2.1"}
	for name, test := range map[string]struct {
		first, second string
		then          v1alpha1.HostBMC
		same          bool
		kept          string
	}{
		"the same":                        {"a", "a", here, true, "a"},
		"another in its place":            {"a", "b", here, false, "a"},
		"a read that lacks the UUID":      {"a", "", here, true, "a"},
		"firmware that learns to give it": {"", "a", here, true, "a"},
		"another address in the spec":     {"a", "b", v1alpha1.HostBMC{Address: "https://192.0.2.2"}, true, "b"},
		"another system in the spec":      {"a", "", v1alpha1.HostBMC{Address: here.Address, SystemID: "2"}, true, NoUUID},
	} {
		var state State
		assert.True(t, state.Identify(here, "1", test.first), name)
		assert.Equal(t, test.same, state.Identify(test.then, "1", test.second), name)
		assert.Equal(t, test.kept, state.UUID, name)
	}
}
