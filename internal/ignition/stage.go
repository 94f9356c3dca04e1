package ignition

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-semver/semver"
	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_6"
	"github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/coreos/ignition/v2/config/validate"
	"github.com/coreos/vcontext/report"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// oldestSpec is what a stage declares, unless the hosted cluster's ignition is newer.
const oldestSpec = "3.4.0"

// files holds a root file system for each stage, and for each mode where that matters: STAGE or STAGE.MODE.
//
//go:embed files
var files embed.FS

// encoding turns a file's text into a data URL.
type encoding func(text string) types.Resource

// escaped compresses better than base64 does.
func escaped(text string) types.Resource {
	return types.Resource{Source: new("data:," + url.PathEscape(text))}
}

func packed(text string) types.Resource {
	return types.Resource{Source: new("data:;base64," + gzipBase64([]byte(text))), Compression: new("gzip")}
}

func gzipBase64(content []byte) string {
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestCompression) // The level is valid, and a buffer takes every write.
	_, _ = writer.Write(content)
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(buffer.Bytes())
}

// stage is one of the two ignition configs. Ignition refuses a second entry for a path or a unit, so a later one replaces the first.
type stage struct {
	types.Config
	name   v1alpha1.BootStage
	encode encoding
}

func parseHosted(hosted []byte) (types.Config, error) {
	config, findings, err := v3_6.ParseCompatibleVersion(hosted)
	version, _, _ := util.GetConfigVersion(hosted)
	switch {
	case errors.Is(err, ignitionerrors.ErrUnknownVersion):
		return config, fmt.Errorf("the hosted cluster's ignition has spec %d.%d, and only 3.0 to %s are known", version.Major, version.Minor, types.MaxVersion)
	case err != nil:
		var unchecked types.Config
		if json.Unmarshal(hosted, &unchecked) != nil || !findings.IsFatal() {
			return config, errors.New("the hosted cluster's ignition is not an ignition config")
		}
		return config, fmt.Errorf("the hosted cluster's ignition is invalid: %s", describe(unchecked, findings))
	}
	config.Ignition.Version = oldestSpec
	if semver.New(oldestSpec).LessThan(version) {
		config.Ignition.Version = version.String()
	}
	return config, nil
}

func (s *stage) putEmbedded(zeroTrust bool, controlPlaneMTU int) {
	name, mode := strings.ToLower(string(s.name)), ".trusted-host"
	if zeroTrust {
		mode = ".zero-trust"
	}
	for _, root := range []string{"files/both", "files/both" + mode, "files/" + name, "files/" + name + mode} {
		_ = fs.WalkDir(files, root, func(file string, _ fs.DirEntry, _ error) error {
			content, err := files.ReadFile(file)
			if err != nil {
				return nil // A folder, or a mode that needs nothing of its own.
			}
			file = strings.TrimPrefix(file, root)
			text := strings.ReplaceAll(string(content), "@CONTROL_PLANE_MTU@", strconv.Itoa(controlPlaneMTU))
			switch path.Dir(file) {
			case "/etc/systemd/system":
				s.putUnit(v1alpha1.BootUnit{Name: path.Base(file), Contents: text})
			case "/usr/local/bin":
				s.put(file, 0o755, text)
			case "/etc/NetworkManager/system-connections":
				s.put(file, 0o600, text) // NetworkManager ignores a profile that others can read.
			default:
				s.put(file, 0o644, text)
			}
			return nil
		})
	}
}

func (s *stage) put(path string, mode int, text string) { s.putFile(path, &mode, s.encode(text)) }

// putFile replaces what is at a path. Without a mode, it keeps that of the file which it replaces.
func (s *stage) putFile(path string, mode *int, contents types.Resource) {
	s.Storage.Links = slices.DeleteFunc(s.Storage.Links, func(link types.Link) bool { return link.Path == path })
	file := s.file(path)
	file.Overwrite = new(true)
	file.FileEmbedded1 = types.FileEmbedded1{Contents: contents, Mode: cmp.Or(mode, file.Mode, new(0o644))}
}

func (s *stage) appendTo(path string, mode *int, text string) {
	file := s.file(path)
	file.Append, file.Mode = append(file.Append, s.encode(text)), cmp.Or(mode, file.Mode)
}

func (s *stage) file(path string) *types.File {
	return entry(&s.Storage.Files, types.File{Node: types.Node{Path: path}})
}

// putUnit changes only what is given, so that a drop-in leaves its unit as it is.
func (s *stage) putUnit(given v1alpha1.BootUnit) {
	unit := entry(&s.Systemd.Units, types.Unit{Name: given.Name})
	if given.Contents != "" {
		unit.Contents, unit.Enabled, unit.Mask = &given.Contents, new(true), nil
	}
	unit.Enabled = cmp.Or(given.Enabled, unit.Enabled)
	if given.Mask {
		unit.Mask, unit.Enabled = new(true), nil
	}
	for _, dropIn := range given.DropIns {
		entry(&unit.Dropins, types.Dropin{Name: dropIn.Name}).Contents = &dropIn.Contents
	}
}

// entry finds the one with the key of blank, or else adds that.
func entry[T util.Keyed](list *[]T, blank T) *T {
	at := slices.IndexFunc(*list, func(one T) bool { return one.Key() == blank.Key() })
	if at < 0 {
		at, *list = len(*list), append(*list, blank)
	}
	return &(*list)[at]
}

func (s *stage) json() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s.Config) // It has only strings, numbers and flags.
	return text.String()
}

func (s *stage) validate() error {
	config := s.Config
	config.Ignition.Version = types.MaxVersion.String() // These types know only their own, and we add nothing that an older one lacks.
	if findings := validate.ValidateWithContext(config, nil); findings.IsFatal() {
		return fmt.Errorf("Ignition would refuse the %s stage: %s", strings.ToLower(string(s.name)), describe(config, findings))
	}
	return nil
}

// describe names the first file or unit that Ignition refuses. What follows a colon in its message may quote a secret.
func describe(config types.Config, findings report.Report) string {
	for _, finding := range findings.Entries {
		if !finding.Kind.IsFatal() {
			continue
		}
		where := finding.Context.String()
		if steps := finding.Context.Path; len(steps) > 2 {
			switch at, _ := steps[2].(int); steps[1] {
			case "files":
				where = "the file " + config.Storage.Files[at].Path
			case "units":
				where = "the unit " + config.Systemd.Units[at].Name
			}
		}
		what, _, _ := strings.Cut(finding.Message, ":")
		return where + ": " + what
	}
	return ""
}
