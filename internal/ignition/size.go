package ignition

import (
	"errors"
	"fmt"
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

func fits(template, advice string) (string, error) {
	if len(template) > MaxSize {
		return "", fmt.Errorf("%w: with the ignition it has %d bytes, and a ConfigMap holds %d; %s", ErrTooLarge, len(template), MaxSize, advice)
	}
	return template, nil
}

// OverDPFLimit says whether a finished template may pass DPFLimit once DPF has filled it in. The flavor is a DPUFlavor's spec, as JSON.
func OverDPFLimit(template string, flavor []byte) bool {
	return len(template)+16<<10+3*len(flavor) > DPFLimit
}
