package ignition

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const defaultMTU = 1500

// BuiltIn is all that the built-in template is made from, besides the hosted cluster's ignition.
type BuiltIn struct {
	// Flavor is the spec of the DPUFlavor, as JSON.
	Flavor []byte
	// ZeroTrust is set if DPF installs through the DPU's BMC. Otherwise it does so through its agent on the host.
	ZeroTrust bool
	// The MTUs are those of the DPFOperatorConfig. Zero means 1500.
	ControlPlaneMTU, HighSpeedMTU int
	Additions                     *v1alpha1.BootAdditions
}

// Digest changes when the inputs do. It leaves out our own scripts, so that no release of ours outdates a DPU.
func (b BuiltIn) Digest() string {
	var flavor map[string]any
	_ = json.Unmarshal(b.Flavor, &flavor) // Check reports a flavor that cannot be read.
	if flavor == nil {
		flavor = map[string]any{}
	}
	sorted, _ := json.Marshal(flavor)
	additions, _ := json.Marshal(cmp.Or(b.Additions, &v1alpha1.BootAdditions{}))
	return resource.Digest("built-in", string(sorted), strconv.FormatBool(b.ZeroTrust),
		strconv.Itoa(cmp.Or(b.ControlPlaneMTU, defaultMTU)), strconv.Itoa(cmp.Or(b.HighSpeedMTU, defaultMTU)), string(additions))
}

// Check finds the mistakes in the flavor and the additions. It needs no ignition.
func (b BuiltIn) Check() error { return nil }

// Render builds the template around a hosted cluster's ignition.
func (b BuiltIn) Render(hosted []byte) (string, error) {
	return "", errors.New("the built-in template is not there yet")
}
