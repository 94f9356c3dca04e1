package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	cliresource "k8s.io/cli-runtime/pkg/resource"
)

func TestAFileInAnotherEncodingIsToBeSavedAsUTF8(t *testing.T) {
	const text = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": "marker"}}`
	each := func(text, format string) (saved string) {
		for _, char := range text {
			saved += fmt.Sprintf(format, char)
		}
		return saved
	}
	for encoding, saved := range map[string]string{
		"JSON in UTF-16LE": each(text, "%c\x00"),
		"YAML in UTF-16LE": each("# YAML\n"+text, "%c\x00"),
		"UTF-16BE":         each(text, "\x00%c"),
		"UTF-32LE":         "\xff\xfe\x00\x00" + each(text, "%c\x00\x00\x00"),
	} {
		path := filepath.Join(t.TempDir(), "secret.yaml")
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		_, err := Read(cliresource.FilenameOptions{Filenames: []string{path}}, "")
		require.ErrorContains(t, err, "save it as UTF-8", encoding)
		assert.ErrorContains(t, err, path, encoding)
	}
}
