package hypershift_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
)

func TestWhenTheControlPlaneHasRolledOut(t *testing.T) {
	const (
		seen    = `{"type":"Available","status":"True","observedGeneration":2}`
		partial = `"version":{"desired":{"version":"4.20.0"},"history":[{"version":"4.20.0","state":"Partial"},{"version":"4.19.0","state":"Partial"}]}`
	)
	tracked := func(state string) string {
		return partial + `,"controlPlaneVersion":{"history":[{"version":"4.20.0","state":"` + state + `"},{"version":"4.19.0","state":"Completed"}]}`
	}
	for name, tc := range map[string]struct {
		conditions, versions, running string
		rolledOut                     bool
	}{
		"completed, though no worker ever is": {seen, tracked("Completed"), "4.20.0", true},
		"still rolling":                       {seen, tracked("Partial"), "4.19.0", false},
		"the spec not seen yet":               {`{"type":"Available","status":"True","observedGeneration":1}`, tracked("Completed"), "4.20.0", false},
		"an older HyperShift, settled":        {seen, partial, "4.20.0", true},
		"an older HyperShift, degraded":       {seen + `,{"type":"Degraded","status":"True"}`, partial, "4.20.0", false},
		"an older HyperShift, progressing":    {seen + `,{"type":"Progressing","status":"True"}`, partial, "4.20.0", false},
		"another version":                     {seen, `"version":{"desired":{"version":"4.19.0"}}`, "4.19.0", false},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &hypershift.HostedCluster{}
			require.NoError(t, json.Unmarshal([]byte(
				`{"kind":"HostedCluster","metadata":{"generation":2},"status":{"conditions":[`+tc.conditions+`],`+tc.versions+`}}`), cluster))

			assert.Equal(t, tc.rolledOut, cluster.RolledOut("4.20.0"))
			assert.Equal(t, tc.running, cluster.Running())
			assert.Empty(t, cluster.DataPlane())
		})
	}
}
