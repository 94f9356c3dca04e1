package labtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Output is what a run of the plugin printed.
type Output struct {
	f              *Fixture
	Stdout, Stderr string
}

// PluginCommand prepares the real plugin, as the lab's administrator, with the fixture's namespace as -n.
func (f *Fixture) PluginCommand(args ...string) *exec.Cmd {
	f.T.Helper()
	binary, err := f.Lab.Build(f.Ctx, "kubectl-dpfhcp")
	require.NoError(f.T, err)
	command := exec.CommandContext(f.T.Context(), binary, append([]string{args[0], "-n", f.Namespace}, args[1:]...)...)
	command.Dir = f.T.TempDir()
	command.Env = []string{"HOME=" + command.Dir, "KUBECONFIG=" + f.Lab.Management.Kubeconfig, "HTTPS_PROXY=" + f.Lab.Proxy.URL}
	return command
}

// Plugin runs the real plugin, and requires an exit code.
func (f *Fixture) Plugin(exitCode int, args ...string) Output {
	f.T.Helper()
	return f.Run(exitCode, f.PluginCommand(args...))
}

// Run runs a command, and requires an exit code.
func (f *Fixture) Run(exitCode int, command *exec.Cmd) Output {
	f.T.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(f.T, err)
	}
	require.Equal(f.T, exitCode, command.ProcessState.ExitCode(), "exit code of %s\n%s%s", command, &stderr, &stdout)
	return Output{f: f, Stdout: stdout.String(), Stderr: stderr.String()}
}

// Says asserts that each fragment is in the output, however wide its gaps are there.
func (o Output) Says(fragments ...string) Output {
	o.f.T.Helper()
	for _, fragment := range fragments {
		assert.True(o.f.T, strings.Contains(o.words(), fragment), "%q is missing from:\n%s%s", fragment, o.Stderr, o.Stdout)
	}
	return o
}

// Omits is the opposite of Says.
func (o Output) Omits(fragments ...string) Output {
	o.f.T.Helper()
	for _, fragment := range fragments {
		assert.False(o.f.T, strings.Contains(o.words(), fragment), "%q is in:\n%s%s", fragment, o.Stderr, o.Stdout)
	}
	return o
}

func (o Output) words() string { return strings.Join(strings.Fields(o.Stderr+" "+o.Stdout), " ") }

// Unpack gives the names and the content of all files in a support bundle, as one text.
func (f *Fixture) Unpack(path string) string {
	f.T.Helper()
	packed, err := os.ReadFile(path)
	require.NoError(f.T, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(f.T, err)
	var text strings.Builder
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		require.NoError(f.T, err)
		text.WriteString(header.Name + "\n")
		_, err = io.Copy(&text, archive)
		require.NoError(f.T, err)
	}
}
