package release

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	repo  = "registry.example.com:5000/ocp-release"
	image = "registry.example.com/bluefield-rhcos:4.19.0"
)

var hex = strings.Repeat("0a", 32)

func TestVersionComesFromTheTag(t *testing.T) {
	for suffix, want := range map[string]string{
		":4.19.0":                     "4.19.0",
		":v4.19.0":                    "4.19.0",
		":4.19.0-multi":               "4.19.0",
		":4.19.0-aarch64":             "4.19.0",
		":4.19.0-x86_64":              "4.19.0",
		":4.19.0-multi-aarch64":       "4.19.0",
		":4.19.0-ec.5-multi":          "4.19.0-ec.5",
		":4.19.0-multi\r\n":           "4.19.0",
		":4.19.0-multi@sha256:" + hex: "4.19.0",
		":4.20.0-0.nightly-multi-2025-06-01-012345": "4.20.0-0.nightly-multi-2025-06-01-012345",

		"":               "",
		":latest":        "",
		":4.19":          "",
		":4.19-multi":    "",
		"@sha256:" + hex: "",
		":4.19.0 x":      "",
	} {
		got, ok := Version(repo + suffix)
		assert.Equal(t, want, got, suffix)
		assert.Equal(t, want != "", ok, suffix)
	}
}

func TestResolveFindsTheImage(t *testing.T) {
	for name, c := range map[string]struct{ release, entry string }{
		"tag":                     {":4.19.0-multi", image},
		"digest":                  {"@sha256:" + hex, image},
		"digest beside other tag": {":stable@sha256:" + hex, image},
		"saved on Windows":        {":4.19.0", "\ufeff" + image + "\r\n"},
		"pasted from a page":      {":4.19.0", "\u00a0" + image + "\u200b \n\n"},
	} {
		got, err := Resolve(repo+c.release, map[string]string{"4.19.0": c.entry, "sha256-" + hex: "4.19.0\r\n", "4.18.0": "broken entry"})
		require.NoError(t, err, name)
		assert.Equal(t, Target{"4.19.0", image}, got, name)
	}
}

func TestResolveNamesTheFault(t *testing.T) {
	many := map[string]string{"README": "text"}
	for patch := range 12 {
		many[fmt.Sprintf("4.18.%d", patch)] = image
	}
	entry := func(value string) map[string]string { return map[string]string{"4.19.0": value} }
	for name, c := range map[string]struct {
		release  string
		imageMap map[string]string
		kind     error
		says     string
	}{
		"no tag":          {repo, many, ErrNoVersion, "no version in its tag"},
		"floating tag":    {repo + ":latest", many, ErrNoVersion, "no version in its tag"},
		"URL":             {"https://user:hunter2@example.com/r:4.19.0", many, ErrNoVersion, "not an image reference"},
		"huge release":    {strings.Repeat("a", 1<<20), many, ErrNoVersion, "at most 1024 bytes"},
		"unmapped digest": {repo + "@sha256:" + hex, many, ErrNoVersion, "add the key sha256-" + hex},
		"digest to image": {repo + "@sha256:" + hex, map[string]string{"sha256-" + hex: image}, ErrMalformed, "is not a version"},
		"unknown":         {repo + ":4.19.0", many, ErrUnknown, "4.18.11, 4.18.10, 4.18.9, 4.18.8, 4.18.7 and 7 older"},
		"pre-release":     {repo + ":4.19.0-ec.5", entry(image), ErrUnknown, "add the key 4.19.0-ec.5"},
		"key is a tag":    {repo + ":4.19.0", map[string]string{"4.19.0-multi": image}, ErrUnknown, "rename its key 4.19.0-multi"},
		"one nested file": {repo + ":4.19.0", map[string]string{"images.yaml": "4.19.0: " + image}, ErrUnknown, "no key in it is a version"},
		"empty map":       {repo + ":4.19.0", nil, ErrMalformed, "is empty; add the key 4.19.0"},
		"empty entry":     {repo + ":4.19.0", entry(" \n"), ErrMalformed, "entry for 4.19.0 is empty"},
		"untagged entry":  {repo + ":4.19.0", entry("registry.example.com:5000/rhcos"), ErrMalformed, "neither a tag nor a digest"},
		"two lines":       {repo + ":4.19.0", entry(image + "\nkind: Other"), ErrMalformed, "not one image reference"},
		"entry is a URL":  {repo + ":4.19.0", entry("https://user:hunter2@example.com/r:1"), ErrMalformed, "not one image reference"},
		"huge entry":      {repo + ":4.19.0", entry(image + strings.Repeat(" ", 1<<20)), ErrMalformed, "at most 1024 bytes"},
	} {
		_, err := Resolve(c.release, c.imageMap)
		require.ErrorIs(t, err, c.kind, name)
		assert.ErrorContains(t, err, c.says, name)
		assert.NotContains(t, err.Error(), "hunter2", name)
	}
}

func TestMoves(t *testing.T) {
	for _, c := range []struct {
		from, to  string
		want      error
		says      string
		sameMinor bool
	}{
		{from: "4.19.0", to: "4.19.3", sameMinor: true},
		{from: "4.19.3", to: "4.19.0-ec.5", sameMinor: true},
		{from: "4.9.0", to: "4.10.0"},
		{from: "4.22.4", to: "5.0.0"},
		{from: "4.23.0", to: "5.0.0", sameMinor: true},
		{from: "4.23.0", to: "5.1.0"},
		{from: "", to: "4.19.0"},
		{from: "4.20.0", to: "4.19.9", want: ErrDowngrade, says: "4.20 or 4.21"},
		{from: "5.0.0", to: "4.22.0", want: ErrDowngrade},
		{from: "4.19.0", to: "4.21.0", want: ErrSkippedMinor, says: "4.20 first"},
		{from: "4.21.0", to: "5.0.0", want: ErrSkippedMinor, says: "4.22 first"},
		{from: "4.22.0", to: "5.1.0", want: ErrSkippedMinor, says: "5.0 first"},
		{from: "4.19.0", to: "latest", want: ErrNoVersion},
		{from: "", to: "", want: ErrNoVersion},
	} {
		err := CheckMove(c.from, c.to)
		assert.ErrorIs(t, err, c.want, "%s to %s", c.from, c.to)
		if c.says != "" {
			assert.ErrorContains(t, err, c.says)
		}
		assert.Equal(t, c.sameMinor, SameMinor(c.from, c.to), "%s and %s", c.from, c.to)
	}
}

func TestAnyVersionSurvivesAnySpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 500 {
		version := fmt.Sprintf("%d.%d.%d%s", 4+random.IntN(2), random.IntN(30), random.IntN(60), pick("", "-ec.5", "-rc.0", "-okd-scos.3"))
		release := pick("ocp", repo, "[2001:db8::1]:5000/a/b") + ":" + version + pick("", "-multi") + pick(append([]string{""}, architectures[:6]...)...) + pick("", "@sha256:"+hex)
		got, err := Resolve(release, map[string]string{version: image})
		require.NoError(t, err, release)
		require.Equal(t, version, got.Version, release)
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(repo+":4.19.0-multi", "4.19.0", image)
	f.Add(repo+"@sha256:"+hex, "sha256-"+hex, "4.19.0")
	f.Fuzz(func(t *testing.T, release, key, value string) {
		got, err := Resolve(release, map[string]string{key: value})
		if err != nil {
			require.True(t, errors.Is(err, ErrNoVersion) || errors.Is(err, ErrUnknown) || errors.Is(err, ErrMalformed), err)
			return
		}
		require.Equal(t, key, got.Version)
		require.Contains(t, value, got.BlueFieldImage)
		require.False(t, strings.ContainsAny(got.BlueFieldImage, " \r\n\"'#"))
		require.NoError(t, CheckMove(got.Version, got.Version))
	})
}

func TestArchitectureComesFromTheTag(t *testing.T) {
	for suffix, want := range map[string]string{
		":4.19.0-multi":                "multi",
		":4.19.0-x86_64":               "amd64",
		":4.19.0-amd64":                "amd64",
		":4.19.0-ec.5-aarch64":         "arm64",
		":4.19.0-arm64":                "arm64",
		":4.19.0-ppc64le":              "ppc64le",
		":4.19.0-s390x\r\n":            "s390x",
		":4.19.0-multi-x86_64":         "amd64",
		":stable-x86_64@sha256:" + hex: "amd64",

		":4.19.0":        "",
		"-x86_64:4.19.0": "",
		"-x86_64":        "",
		"@sha256:" + hex: "",
		":4.19.0 -amd64": "",
	} {
		assert.Equal(t, want, Architecture(repo+suffix), suffix)
	}
}

func TestOnlyArmRunsOnDPUs(t *testing.T) {
	for architecture, want := range map[string]bool{
		"": true, "multi": true, "Multi": true, "arm64": true, "ARM64": true,
		"amd64": false, "AMD64": false, "ppc64le": false, "S390X": false,
	} {
		assert.Equal(t, want, RunsOnDPUs(architecture), architecture)
	}
}

func TestBeforeComparesMinors(t *testing.T) {
	for _, c := range []struct {
		version, other string
		want           bool
	}{
		{"4.19.30", "4.20", true},
		{"4.9.0", "4.20", true},
		{"4.20.0-ec.5", "4.20", false},
		{"4.20.0", "4.20.9", false},
		{"4.19.9", "4.20.0-rc.1", true},
		{"4.21.0", "4.20", false},
		{"5.0.0", "4.22", false},
		{"4.23.0", "5.0", false},
		{"4.23.0", "5.1", true},
		{"", "4.20", false},
		{"4.19.0", "latest", false},
	} {
		assert.Equal(t, c.want, Before(c.version, c.other), "%s before %s", c.version, c.other)
	}
}
