package ignition

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// inImage matches the folders that RHCOS keeps read-only, but for /usr/local.
var inImage = regexp.MustCompile(`^/(usr|bin|sbin|lib|lib64)(/|$)`)

// clean drops a byte-order mark and CRLF, with which no script or unit works.
func clean(saved string) string { return text.Lines([]byte(saved)) }

// tidy gives a copy that is the same however its text was saved.
func tidy(given *v1alpha1.BootAdditions) *v1alpha1.BootAdditions {
	additions := cmp.Or(given, &v1alpha1.BootAdditions{}).DeepCopy()
	for i := range additions.Files {
		file := &additions.Files[i]
		file.Contents, file.Stage = clean(file.Contents), cmp.Or(file.Stage, v1alpha1.BootStageTarget)
	}
	for i := range additions.Units {
		unit := &additions.Units[i]
		unit.Contents, unit.Stage = clean(unit.Contents), cmp.Or(unit.Stage, v1alpha1.BootStageTarget)
		for j := range unit.DropIns {
			unit.DropIns[j].Contents = clean(unit.DropIns[j].Contents)
		}
	}
	return additions
}

// add lays the additions for one stage over it.
func (b BuiltIn) add(s *stage) error {
	var mistakes []error
	for i, file := range b.Additions.Files {
		if file.Stage != s.name {
			continue
		}
		if err := b.addFile(s, file); err != nil {
			mistakes = append(mistakes, fmt.Errorf("bootAdditions.files[%d] %w", i, err))
		}
	}
	for i, unit := range b.Additions.Units {
		if unit.Stage != s.name {
			continue
		}
		if err := checkUnit(unit); err != nil {
			mistakes = append(mistakes, fmt.Errorf("bootAdditions.units[%d] (%s) %w", i, unit.Name, err))
		}
		s.putUnit(unit)
	}
	return errors.Join(mistakes...)
}

// addFile refuses what would make Ignition fail on the DPU, where only a console shows why.
func (b BuiltIn) addFile(s *stage, file v1alpha1.BootFile) error {
	name, reserved := path.Clean(file.Path), []string{targetPath, settingsPath}
	for _, ours := range b.perDPUFiles() {
		reserved = append(reserved, ours.Path)
	}
	switch {
	case !path.IsAbs(name) || strings.HasSuffix(file.Path, "/") || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("has the path %.200q, which is not the absolute path of a file", file.Path)
	case inImage.MatchString(name) && !strings.HasPrefix(name, "/usr/local/"):
		return fmt.Errorf("has the path %s, which is read-only on RHCOS; use /etc, /var or /usr/local", name)
	case slices.Contains(reserved, name):
		return fmt.Errorf("has the path %s, which the installer needs for itself", name)
	}
	others := reserved
	for _, other := range s.Storage.Files {
		others = append(others, other.Path)
	}
	for _, other := range others {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return fmt.Errorf("has the path %s, which cannot be a file while %s is one", name, other)
		}
	}
	var mode *int
	if file.Permissions != "" {
		bits, err := strconv.ParseUint(file.Permissions, 8, 9)
		if err != nil {
			return fmt.Errorf("has the permissions %.20q; give octal digits up to 0777, such as 0644", file.Permissions)
		}
		mode = new(int(bits))
	}
	if file.Append {
		s.appendTo(name, mode, file.Contents)
	} else {
		s.putFile(name, mode, s.encode(file.Contents))
	}
	return nil
}

func checkUnit(unit v1alpha1.BootUnit) error {
	enabled := unit.Enabled != nil && *unit.Enabled
	switch {
	case unit.Mask && (enabled || unit.Contents != ""):
		return errors.New("is masked, so it can be neither enabled nor given contents")
	case !unit.Mask && unit.Enabled == nil && unit.Contents == "" && len(unit.DropIns) == 0:
		return errors.New("changes nothing; give it contents, dropIns, enabled or mask")
	}
	return nil
}
