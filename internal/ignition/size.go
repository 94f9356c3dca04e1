package ignition

import (
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxSize is what a ConfigMap holds.
	MaxSize = 1 << 20
	// DPFLimit is the largest bf.cfg that DPF makes for a flavor without AnnotationSkipSizeCheck.
	DPFLimit = 128 << 10
	// AnnotationSkipSizeCheck, on a DPUFlavor and with any value, lifts DPFLimit.
	AnnotationSkipSizeCheck = "provisioning.dpu.nvidia.com/skip-bfcfg-size-check"
)

// ErrTooLarge marks a template that no ConfigMap can hold.
var ErrTooLarge = errors.New("it is too large")

func checkSize(size int, advice string) error {
	if size > MaxSize {
		return fmt.Errorf("%w: with the ignition it has %d bytes, and a ConfigMap holds %d; %s", ErrTooLarge, size, MaxSize, advice)
	}
	return nil
}

// OverDPFLimit says whether a finished template may pass DPFLimit once DPF has filled it in. The flavor is a DPUFlavor's spec, as JSON.
func OverDPFLimit(template string, flavor []byte) bool {
	return len(template)+allowance(template, flavor) > DPFLimit
}

// allowance is what DPF may add to a template. It errs on the large side: an annotation too many does no harm.
func allowance(template string, flavor []byte) int {
	sizes := map[string]int{
		// OpenShift's CA bundle has about six certificates, of 1.2 KB each, and a kubeconfig has them in base64.
		"Kubeconfig":    12 << 10,
		"CATrustBundle": 4 << 10,
		// DPF gives the whole object: kubectl's copy of the spec and the field managers too.
		"DPUFlavorYAML": 2<<10 + 3*len(flavor),
		"OVSRawScript":  len(flavor), "ConfigFiles": len(flavor), "BFGCFGParams": len(flavor),
	}
	total := 1 << 10 // Names and addresses.
	for variable, size := range sizes {
		total += size * strings.Count(template, variable)
	}
	return total * 4 / 3 // They pass through b64enc.
}
