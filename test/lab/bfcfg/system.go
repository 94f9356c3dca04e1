package bfcfg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_6"
	"github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/vincent-petithory/dataurl"
)

// System is what Ignition makes of a config.
type System struct {
	Config types.Config
	// Files holds each file's text by its path, and Modes the modes that are given.
	Files map[string]string
	Modes map[string]int
	Units map[string]types.Unit
}

// Read validates a config with Ignition's own code, and unpacks it.
func Read(raw []byte) (System, error) {
	config, findings, err := v3_6.ParseCompatibleVersion(raw)
	if err != nil {
		return System{}, fmt.Errorf("%w: %s", err, findings)
	}
	return unpack(config)
}

func unpack(config types.Config) (System, error) {
	s := System{Config: config, Files: map[string]string{}, Modes: map[string]int{}, Units: map[string]types.Unit{}}
	for _, file := range config.Storage.Files {
		for _, part := range append([]types.Resource{file.Contents}, file.Append...) {
			text, err := contents(part)
			if err != nil {
				return s, fmt.Errorf("%s: %w", file.Path, err)
			}
			s.Files[file.Path] += string(text)
		}
		if file.Mode != nil {
			s.Modes[file.Path] = *file.Mode
		}
	}
	for _, unit := range config.Systemd.Units {
		s.Units[unit.Name] = unit
	}
	return s, nil
}

func contents(part types.Resource) ([]byte, error) {
	if part.Source == nil {
		return nil, nil
	}
	url, err := dataurl.DecodeString(*part.Source)
	if err != nil {
		return nil, err
	}
	if util.NilOrEmpty(part.Compression) {
		return url.Data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

var (
	installer = regexp.MustCompile(`coreos-installer"? install `)
	agent     = regexp.MustCompile(`/dpu-?agent"? `)
	execStart = regexp.MustCompile(`(?m)^ExecStart=(.*)$`)
)

// starts says whether an enabled unit runs a command, itself or through a script.
func (s System) starts(command *regexp.Regexp) bool {
	for _, unit := range s.Units {
		if !util.IsTrue(unit.Enabled) || util.IsTrue(unit.Mask) || unit.Contents == nil {
			continue
		}
		for _, line := range execStart.FindAllStringSubmatch(*unit.Contents, -1) {
			for _, word := range strings.Fields(line[1]) {
				if command.MatchString(line[1]) || command.MatchString(s.Files[word]) {
					return true
				}
			}
		}
	}
	return false
}

// Boots says why DPF would never hear from the DPU agent of a card that is given this bf.cfg. It runs nothing:
// it looks for an installer in the live system, and for the agent in any ignition that this carries.
func Boots(config []byte) error {
	live, err := Read(config)
	if err != nil {
		return fmt.Errorf("Ignition refuses the bf.cfg: %w", err)
	}
	if !live.starts(installer) {
		return errors.New("the live system runs no installer")
	}
	for _, text := range live.Files {
		var carried types.Config
		if json.Unmarshal([]byte(text), &carried) != nil || carried.Ignition.Version == "" {
			continue
		}
		if target, err := unpack(carried); err == nil && target.starts(agent) {
			return nil
		}
	}
	return errors.New("the installed system runs no DPU agent")
}
