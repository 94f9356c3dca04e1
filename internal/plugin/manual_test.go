package plugin

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, paths ...string) string {
	var text strings.Builder
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		text.Write(content)
	}
	return text.String()
}

func TestTheManualExplainsEveryReason(t *testing.T) {
	sources, err := filepath.Glob("../../api/v1alpha1/*.go")
	require.NoError(t, err)
	sources = append(sources, "../../api/dynamicprefix/v1alpha1/names.go")
	reasons := regexp.MustCompile(`\bReason\w+\s*=\s*"(\w+)"`).FindAllStringSubmatch(read(t, sources...), -1)
	require.Greater(t, len(reasons), 50)
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	ofKinds, err := filepath.Glob("../../docs/kinds/*.md")
	require.NoError(t, err)
	pages = append(pages, ofKinds...)
	// The generated reference names reasons, but says nothing of what to do.
	manual := read(t, slices.DeleteFunc(pages, func(page string) bool { return filepath.Base(page) == "api.md" })...)
	for _, reason := range reasons {
		assert.True(t, strings.Contains(manual, "`"+reason[1]+"`"), "the manual should say what to do about %s", reason[1])
	}
}
