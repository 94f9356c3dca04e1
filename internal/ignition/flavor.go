package ignition

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// flavor is the part of a DPUFlavor's spec that on RHCOS falls to the ignition. The DPU agent applies the rest.
type flavor struct {
	Grub struct {
		KernelParameters []string `json:"kernelParameters"`
	} `json:"grub"`
	NVConfig []struct {
		Parameters []string `json:"parameters"`
	} `json:"nvconfig"`
	OVS struct {
		RawConfigScript string `json:"rawConfigScript"`
	} `json:"ovs"`
	ConfigFiles []struct {
		Path        string `json:"path"`
		Operation   string `json:"operation"`
		Raw         string `json:"raw"`
		Permissions string `json:"permissions"`
		// Type is agent-applied for a file that the DPU agent writes.
		Type string `json:"type"`
	} `json:"configFiles"`
}

func readFlavor(spec []byte) (f flavor, err error) {
	if len(spec) == 0 {
		return f, nil
	}
	err = json.Unmarshal(spec, &f)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return f, fmt.Errorf("the flavor's %s must not be of type %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return f, errors.New("the flavor is not a DPUFlavor's spec")
	}
	return f, nil
}

// kernelArguments are those for a BlueField's consoles, and then the flavor's. Those may repeat, as hugepages= does for each size.
func (f flavor) kernelArguments() []string {
	consoles := []string{"console=hvc0", "console=ttyAMA0", "earlycon=pl011,0x13010000", "ignore_loglevel"}
	arguments := slices.Clone(consoles)
	for _, parameter := range f.Grub.KernelParameters {
		// A command line is one line.
		if parameter = strings.Join(strings.Fields(parameter), " "); parameter != "" && !slices.Contains(consoles, parameter) {
			arguments = append(arguments, parameter)
		}
	}
	return arguments
}

// number gives the first value of an NVConfig parameter.
func (f flavor) number(name string, otherwise uint64) (uint64, error) {
	for _, device := range f.NVConfig {
		for _, parameter := range device.Parameters {
			value, found := strings.CutPrefix(parameter, name+"=")
			if !found {
				continue
			}
			base := 10
			if digits, hex := strings.CutPrefix(value, "0x"); hex {
				value, base = digits, 16
			}
			number, err := strconv.ParseUint(value, base, 16)
			if err != nil {
				return 0, fmt.Errorf("%s in the flavor's nvconfig must be a number from 0 to 65535", name)
			}
			return number, nil
		}
	}
	return otherwise, nil
}

func (b BuiltIn) addFlavorFiles(target *stage, f flavor) error {
	var mistakes []error
	for i, file := range f.ConfigFiles {
		if file.Type == "agent-applied" || file.Path == "" {
			continue
		}
		err := b.addFile(target, v1alpha1.BootFile{Path: file.Path, Contents: clean(file.Raw), Permissions: file.Permissions, Append: file.Operation == "append"})
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("the flavor's configFiles[%d] %w", i, err))
		}
	}
	return errors.Join(mistakes...)
}
