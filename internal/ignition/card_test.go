package ignition

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

const (
	bootctl = "/sys/devices/platform/MLNXBF04:00"
	// stillWaiting and powerCut are how testdata/card.sh ends a script.
	stillWaiting, powerCut = 99, -1
)

func tool(t *testing.T, name string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("LAB_TOOLS"), ".tools/bin")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join("../..", dir)
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	require.NoError(t, err)
	require.FileExists(t, path, "run `make tools`")
	return path
}

// card is a stage's files in a scratch folder.
type card struct {
	*testing.T
	root string
	// calls are those of the last run, and output is what it wrote.
	calls  []string
	output string
}

func newCard(t *testing.T, system bfcfg.System) *card {
	c := &card{T: t, root: t.TempDir()}
	for path, text := range system.Files {
		c.write(path, text)
		require.NoError(t, os.Chmod(c.root+path, os.FileMode(cmp.Or(system.Modes[path], 0o644))))
	}
	c.write(bootctl+"/driver/rsh_log", "")
	c.write(bootctl+"/os_up", "")
	return c
}

func (c *card) write(path, text string) {
	c.Helper()
	require.NoError(c, os.MkdirAll(filepath.Dir(c.root+path), 0o755))
	require.NoError(c, os.WriteFile(c.root+path, []byte(text), 0o755))
}

func (c *card) read(path string) string {
	c.Helper()
	text, err := os.ReadFile(c.root + path)
	require.NoError(c, err)
	return string(text)
}

// run runs a script with the tools of testdata/card.sh. Of the machine's own, it finds only those that work on text and files.
func (c *card) run(script string, environment ...string) (code int) {
	c.Helper()
	bin := c.TempDir()
	require.NoError(c, os.Symlink(tool(c.T, "jq"), bin+"/jq"))
	for _, name := range strings.Fields("awk base64 cat chmod cp grep head mkdir mv rm sed tr") {
		path, err := exec.LookPath(name)
		require.NoError(c, err)
		require.NoError(c, os.Symlink(path, bin+"/"+name))
	}
	stubs, err := filepath.Abs("testdata/card.sh")
	require.NoError(c, err)
	c.write("/state/calls", "")
	c.write("/state/failures", "")

	command := exec.CommandContext(c.Context(), c.root+"/usr/local/bin/dpfhcp-"+script+".sh")
	command.Dir, command.Env = c.root, append(environment, "PATH="+bin, "DPFHCP_ROOT="+c.root, "BASH_ENV="+stubs)
	output, err := command.CombinedOutput()
	if _, ended := errors.AsType[*exec.ExitError](err); !ended {
		require.NoError(c, err)
	}
	c.output, c.calls = string(output), strings.FieldsFunc(timestamp.ReplaceAllString(c.read("/state/calls"), "TIME"), func(r rune) bool { return r == '\n' })
	require.NotRegexp(c, `command not found|unbound variable|syntax error`, c.output)
	return command.ProcessState.ExitCode()
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// called gives the calls that match a pattern.
func (c *card) called(pattern string) (calls []string) {
	matches := regexp.MustCompile(pattern).MatchString
	for _, call := range c.calls {
		if matches(call) {
			calls = append(calls, call)
		}
	}
	return calls
}

const identity = `{"dpuName":"dpu-1","dpuNamespace":"dpf","dpuUID":"uid-1"`

func reported(kind, status, reason, message string) string {
	return `host-agent /update-status ` + identity + `,"agentStatus":{"conditions":[{"type":"` + kind + `","status":"` + status +
		`","reason":"` + reason + `","message":"` + message + `","lastTransitionTime":"TIME"}]}}`
}
