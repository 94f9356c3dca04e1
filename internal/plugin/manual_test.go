package plugin

import (
	"os"
	"path/filepath"
	"regexp"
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
	reasons := regexp.MustCompile(`\bReason\w+\s*=\s*"(\w+)"`).FindAllStringSubmatch(read(t, sources...), -1)
	require.Greater(t, len(reasons), 50)
	manual := read(t, "../../docs/troubleshooting.md", "../../docs/provisioning.md", "../../docs/security.md")
	for _, reason := range reasons {
		assert.True(t, strings.Contains(manual, "`"+reason[1]+"`"), "docs/troubleshooting.md should say what to do about %s", reason[1])
	}
}
