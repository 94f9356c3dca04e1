package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listeners lists the TCP addresses, in the kernel's notation, that a process listens on.
func listeners(t *testing.T, pid int) (addresses []string) {
	t.Helper()
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for i, file := range files {
		files[i], _ = os.Readlink(file) // It may have been closed since.
	}
	tables, err := filepath.Glob(fmt.Sprintf("/proc/%d/net/tcp*", pid))
	require.NoError(t, err)
	for _, table := range tables {
		rows, err := os.ReadFile(table)
		require.NoError(t, err)
		for row := range strings.Lines(string(rows)) {
			const address, state, inode, listening = 1, 3, 9, "0A"
			if socket := strings.Fields(row); socket[state] == listening && slices.Contains(files, "socket:["+socket[inode]+"]") {
				addresses = append(addresses, socket[address])
			}
		}
	}
	return addresses
}

// As released, the controller has a health port on every interface.
func TestMetalLBListensOnNoPort(t *testing.T) {
	require.NotEmpty(t, listeners(t, theLab.Management.Server.PID()))
	assert.Empty(t, listeners(t, theLab.MetalLBController.PID()))
}
