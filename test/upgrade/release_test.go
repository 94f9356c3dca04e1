package upgrade

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firstRelease is the oldest from which an upgrade is supported.
const firstRelease = "238ef125d2570d292b2fb4707080422f7db55759"

var oldCommit = cmp.Or(os.Getenv("LAB_OLD_COMMIT"), firstRelease)

// release is what an installation consists of.
type release struct{ binary, chart, crds string }

// oldRelease takes oldCommit from the git history, once, and keeps it under bin.
func oldRelease(t *testing.T, root string) release {
	dir := filepath.Join(root, "bin", oldCommit[:7])
	chart := filepath.Join(dir, "chart")
	old := release{binary: filepath.Join(dir, "dpf-hcp-bridge"), chart: chart, crds: filepath.Join(chart, "files", "crds")}
	require.NoError(t, os.MkdirAll(dir, 0o750))

	if missing(t, chart) {
		// Renamed into place, so that an interrupted run leaves no half of a chart.
		staging, err := os.MkdirTemp(dir, "staging")
		require.NoError(t, err)
		defer func() { assert.NoError(t, os.RemoveAll(staging)) }()
		unpack(t, root, staging)
		require.NoError(t, os.Rename(filepath.Join(staging, "charts", "dpf-hcp-bridge"), chart))
	}
	if ready := os.Getenv("LAB_OLD_BINARY"); filepath.IsAbs(ready) {
		old.binary = ready
	} else if ready != "" {
		old.binary = filepath.Join(root, ready)
	} else if missing(t, old.binary) {
		source := t.TempDir()
		unpack(t, root, source)
		_, err := run(t, source, nil, "go", "build", "-o", old.binary+".part", "./cmd/dpf-hcp-bridge")
		require.NoError(t, err, "build commit %.7s", oldCommit)
		require.NoError(t, os.Rename(old.binary+".part", old.binary))
	}
	return old
}

func unpack(t *testing.T, root, into string) {
	archive, err := run(t, root, nil, "git", "archive", oldCommit)
	require.NoError(t, err, "This test needs git, and commit %[1]s in the history: use a full clone, or run `git fetch --unshallow`. "+
		"Without a history, copy that commit's charts/dpf-hcp-bridge to bin/%[1]s/chart, and name its binary in LAB_OLD_BINARY.", oldCommit[:7])
	_, err = run(t, into, archive, "tar", "-xf", "-")
	require.NoError(t, err)
}

func missing(t *testing.T, path string) bool {
	_, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return true
	}
	require.NoError(t, err)
	return false
}

func run(t *testing.T, dir string, stdin []byte, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(stderr.String()))
	}
	return stdout, nil
}
