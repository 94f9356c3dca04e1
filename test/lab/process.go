package lab

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	pollInterval   = 100 * time.Millisecond
	attemptTimeout = 10 * time.Second
)

// Process is a program that the lab can start, stop and start again. It dies
// with the lab's own process, and all its runs append to one log file.
type Process struct {
	name    string
	path    string
	args    []string
	env     []string
	logPath string

	mu      sync.Mutex
	current *run
}

type run struct {
	process *os.Process
	done    chan struct{}
	err     error
}

// NewProcess prepares a program without starting it. Of the caller's environment it sees only PATH.
func (l *Lab) NewProcess(name, path string, args, env []string) *Process {
	p := &Process{
		name: name, path: path, args: args, logPath: l.path(name + ".log"),
		env: append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir}, env...),
	}
	l.onStop(p.Kill)
	return p
}

// newServer prepares one of the tools. They trade memory for less garbage collection.
func (l *Lab) newServer(name, tool string, args []string, env ...string) (*Process, error) {
	path, err := l.Tool(tool)
	if err != nil {
		return nil, err
	}
	env = append(env, "GOGC=400")
	if !l.options.WithoutMemoryLimit {
		env = append(env, "GOMEMLIMIT=3GiB")
	}
	return l.NewProcess(name, path, args, env), nil
}

// Launch starts the program, unless it is running, and does not wait for it to be ready.
func (p *Process) Launch() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current.alive() {
		return nil
	}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(p.path, p.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.env, log, log, childAttributes()
	r := &run{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so keep that thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			r.err = cmd.Wait()
			close(r.done)
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	r.process, p.current = cmd.Process, r
	return nil
}

func (r *run) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

func (p *Process) lastRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// Running reports whether the program has been started and has not exited.
func (p *Process) Running() bool { return p.lastRun().alive() }

// PID is the process ID of the latest run, or 0 before the first.
func (p *Process) PID() int {
	if r := p.lastRun(); r != nil {
		return r.process.Pid
	}
	return 0
}

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	if r := p.lastRun(); r.alive() {
		_ = r.process.Kill()
		<-r.done
	}
}

// Signal sends a signal to the program, which must be running.
func (p *Process) Signal(signal os.Signal) error { return p.lastRun().process.Signal(signal) }

// Terminate sends SIGTERM. It fails unless the program exits with status 0 before the context ends.
func (p *Process) Terminate(ctx context.Context) error {
	r := p.lastRun()
	if !r.alive() {
		return nil
	}
	_ = r.process.Signal(syscall.SIGTERM)
	select {
	case <-r.done:
		if r.err != nil {
			return fmt.Errorf("%s after SIGTERM: %w\n%s", p.name, r.err, p.LogTail(20))
		}
		return nil
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("%s ignored SIGTERM: %w\n%s", p.name, ctx.Err(), p.LogTail(20))
	}
}

// Log is everything that the program has printed, over all its runs.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.logPath)
	return string(data)
}

// LogTail is the last n lines of the log.
func (p *Process) LogTail(n int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Await polls until check passes. It gives up, quoting the log, when the program exits.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := check(attempt)
		cancel()
		switch {
		case err == nil:
			return nil
		case !p.Running():
			return fmt.Errorf("%s exited:\n%s", p.name, p.LogTail(20))
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s did not become ready: %w\n%s", p.name, errors.Join(ctx.Err(), err), p.LogTail(20))
		case <-time.After(pollInterval):
		}
	}
}

func answersOK(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", url, response.Status)
		}
		return nil
	}
}

// ReservePorts picks n free TCP ports on 127.0.0.1 that no other lab will pick
// while this one runs, even while their servers are down. The ports lie below
// the kernel's ephemeral range, and the UDP port of the same number is the lock.
func (l *Lab) ReservePorts(n int) ([]string, error) {
	var ports []string
	for range 1000 {
		port := strconv.Itoa(12000 + rand.IntN(18000))
		lock, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		l.onStop(func() { _ = lock.Close() })
		if !canListen(port) {
			continue
		}
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("no free port on 127.0.0.1 between 12000 and 30000")
}

func canListen(port string) bool {
	listener, err := net.Listen("tcp", loopback(port))
	return err == nil && listener.Close() == nil
}

func loopback(port string) string { return net.JoinHostPort("127.0.0.1", port) }
