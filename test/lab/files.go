package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// ModuleRoot is the nearest folder at or above the working directory that holds go.mod.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the lab needs the source tree: run it from inside the checkout")
		}
		dir = parent
	}
}

// ToolDir is .tools/bin, or LAB_TOOLS if that is set.
func (l *Lab) ToolDir() string { return l.fromRoot(cmp.Or(os.Getenv("LAB_TOOLS"), ".tools/bin")) }

// Tool is the path of a program in ToolDir.
func (l *Lab) Tool(name string) (string, error) {
	dir := l.ToolDir()
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not in %s: run `make tools`", name, dir)
	}
	return path, nil
}

// fromRoot resolves a path from the environment, as `go test` runs each package in its own folder.
func (l *Lab) fromRoot(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Root, path)
}

// newDir makes the lab's folder, and removes those of labs that were killed before they could.
func newDir() (string, error) {
	const prefix = "dpf-hcp-lab-"
	if os.Getenv("LAB_KEEP") != "" {
		return os.MkdirTemp("", prefix+"kept-")
	}
	others, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*"))
	for _, other := range others {
		var pid int
		if _, err := fmt.Sscanf(filepath.Base(other), prefix+"%d-", &pid); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(other)
		}
	}
	return os.MkdirTemp("", fmt.Sprintf("%s%d-", prefix, os.Getpid()))
}

var captureLogsOnce sync.Once

// captureLogs sends what client-go and the stand-ins log to a file. Their logger
// is global, so the first lab of a process gets the file.
func (l *Lab) captureLogs() (err error) {
	captureLogsOnce.Do(func() {
		var file *os.File
		if file, err = os.Create(l.path("stand-ins.log")); err != nil {
			return
		}
		logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
		klog.SetLogger(logger)
		ctrllog.SetLogger(logger)
	})
	return err
}
