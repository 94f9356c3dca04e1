// Package release reads OpenShift versions from pull specs, finds the BlueField
// image of a version, and judges moves between versions. It asks no registry.
package release

import (
	// A digest only parses if its algorithm is linked in.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/blang/semver/v4"
	"github.com/distribution/reference"
)

const (
	// maxLength bounds a pull spec and an entry of the image map, in bytes.
	maxLength = 1024
	// maxListed is how many known versions an error names.
	maxListed = 5
)

// The kinds of failure, for errors.Is.
var (
	ErrNoVersion    = errors.New("the release has no version")
	ErrUnknown      = errors.New("the release is not in the image map")
	ErrMalformed    = errors.New("the image map is malformed")
	ErrDowngrade    = errors.New("the move lowers the minor version")
	ErrSkippedMinor = errors.New("the move skips a minor version")
)

// fault is a whole sentence that errors.Is can still sort by kind.
type fault struct {
	kind     error
	sentence string
}

func (f fault) Error() string { return f.sentence }
func (f fault) Unwrap() error { return f.kind }

func faultf(kind error, format string, args ...any) error {
	return fault{kind, fmt.Sprintf(format, args...)}
}

// Target is a release as the control plane and the DPUs need it.
type Target struct {
	Version        string
	BlueFieldImage string
}

// Resolve finds a release's version and its BlueField image. The map's keys are
// bare versions; the key sha256-<hex> gives the version of a release whose tag
// has none.
func Resolve(pullSpec string, imageMap map[string]string) (Target, error) {
	version, err := VersionOf(pullSpec, imageMap)
	if err != nil {
		return Target{}, err
	}
	image, err := BlueFieldImage(version, imageMap)
	if err != nil {
		return Target{}, err
	}
	return Target{Version: version, BlueFieldImage: image}, nil
}

// BlueFieldImage gives the map's entry for a version.
func BlueFieldImage(version string, imageMap map[string]string) (string, error) {
	if len(imageMap) == 0 {
		return "", faultf(ErrMalformed, "the image map is empty; add the key %s with that version's BlueField image as its value", version)
	}
	entry, found := imageMap[version]
	if !found {
		return "", unknownVersion(version, imageMap)
	}
	image := trim(entry)
	if image == "" {
		return "", faultf(ErrMalformed, "the image map's entry for %s is empty; set it to that version's BlueField image", version)
	}
	// The value is not quoted: a URL pasted by mistake may hold a password.
	ref, ok := parseImage(entry)
	if !ok {
		return "", faultf(ErrMalformed, "the image map's entry for %s is not one image reference of at most %d bytes; write it like registry.example.com/bluefield-rhcos:%s", version, maxLength, version)
	}
	if reference.IsNameOnly(ref) {
		return "", faultf(ErrMalformed, "the image map's entry for %s has neither a tag nor a digest; add one", version)
	}
	return image, nil
}

// Version reads the version from a pull spec's tag, if it holds one.
func Version(pullSpec string) (string, bool) {
	ref, _ := parseImage(pullSpec)
	tagged, ok := ref.(reference.Tagged)
	if !ok {
		return "", false
	}
	return BareVersion(tagged.Tag())
}

// VersionOf is Version, or else the map's entry for the digest.
func VersionOf(pullSpec string, imageMap map[string]string) (string, error) {
	if version, ok := Version(pullSpec); ok {
		return version, nil
	}
	const example = "quay.io/openshift-release-dev/ocp-release:4.19.0-multi"
	ref, ok := parseImage(pullSpec)
	if !ok {
		return "", faultf(ErrNoVersion, "the release is not an image reference of at most %d bytes; write it like %s", maxLength, example)
	}
	key := DigestKey(pullSpec)
	if key == "" {
		return "", faultf(ErrNoVersion, "release %s has no version in its tag; use a tag with the full version, like %s, or a digest", ref, example)
	}
	entry, found := imageMap[key]
	if !found {
		return "", faultf(ErrNoVersion, "the release is given by digest, which shows no version; add the key %s to the image map with the version as its value, or put the version's tag before the digest", key)
	}
	version, ok := BareVersion(trim(entry))
	if !ok {
		return "", faultf(ErrMalformed, "the image map's entry for %s is not a version; set it to the release's version, like 4.19.0, and map that version to the BlueField image", key)
	}
	return version, nil
}

// DigestKey gives the map's key for a release's digest, or "" if it has no digest.
func DigestKey(pullSpec string) string {
	ref, _ := parseImage(pullSpec)
	if digested, ok := ref.(reference.Digested); ok {
		return strings.Replace(digested.Digest().String(), ":", "-", 1)
	}
	return ""
}

func unknownVersion(version string, imageMap map[string]string) error {
	var known []semver.Version
	for _, key := range slices.Sorted(maps.Keys(imageMap)) {
		bare, ok := BareVersion(key)
		switch {
		case ok && bare == version:
			return faultf(ErrUnknown, "the image map has no key %s; rename its key %s to that, as keys are bare versions", version, key)
		case ok && bare == key:
			known = append(known, semver.MustParse(key))
		}
	}
	has := "no key in it is a version"
	if len(known) > 0 {
		slices.SortStableFunc(known, func(a, b semver.Version) int { return b.Compare(a) })
		var newest []string
		for _, v := range known[:min(len(known), maxListed)] {
			newest = append(newest, v.String())
		}
		has = "it has " + strings.Join(newest, ", ")
		if rest := len(known) - len(newest); rest > 0 {
			has += fmt.Sprintf(" and %d older", rest)
		}
	}
	return faultf(ErrUnknown, "the image map has no BlueField image for version %s (%s); add the key %s, or choose a release that it has", version, has, version)
}

func parseImage(text string) (reference.Named, bool) {
	if len(text) > maxLength {
		return nil, false
	}
	ref, err := reference.Parse(trim(text))
	if err != nil {
		return nil, false
	}
	named, ok := ref.(reference.Named)
	return named, ok
}

// architectures end a tag in this order, last first: one architecture of a
// multi-architecture release is tagged like 4.19.0-multi-aarch64.
var architectures = []string{"-x86_64", "-amd64", "-aarch64", "-arm64", "-ppc64le", "-s390x", "-multi"}

// BareVersion drops a leading v and the architecture from a version. It is false for any other text.
func BareVersion(tag string) (string, bool) {
	if len(tag) > maxLength {
		return "", false
	}
	for _, suffix := range architectures {
		tag = strings.TrimSuffix(tag, suffix)
	}
	tag = strings.TrimPrefix(tag, "v")
	if _, err := semver.Parse(tag); err != nil {
		return "", false
	}
	return tag, true
}

// trim drops what editors and web pages leave around a value: space, line ends,
// and invisible marks such as the byte-order mark.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
