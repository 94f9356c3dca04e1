// Package network makes a link of its own for a test: a router with the real Kea and radvd, and nodes with the real prefix agent,
// each in a network namespace. Nothing of the machine's own network is touched, and a namespace ends with its last process.
package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// The names and addresses that every link has.
const (
	// Interface is a node's.
	Interface = "uplink"
	// InterfaceIndex is the same on every node, for a socket that is used from outside its namespace.
	InterfaceIndex = 100
	// RouterAddress is that of Kea and radvd.
	RouterAddress = "fe80::1"

	bridge = "lan"
)

var links atomic.Int64

// Link is a bridge in the router's namespace, with a veth pair to each node.
type Link struct {
	lab    *lab.Lab
	name   string
	dir    string
	router *namespace
	// user says that the namespaces belong to a user namespace, which needs no privilege.
	user      bool
	nodes     int
	processes []*lab.Process
	closers   []io.Closer

	Kea, Radvd *lab.Process
}

// namespace is held open by a helper process.
type namespace struct {
	link   *Link
	helper *lab.Process
	socket string
}

// New makes a link on which nothing runs yet. It takes a user namespace if the kernel gives one, unless plain asks for root's own rights.
func New(ctx context.Context, l *lab.Lab, plain bool) (_ *Link, err error) {
	k := &Link{lab: l, name: fmt.Sprintf("link%d", links.Add(1))}
	k.dir = filepath.Join(l.Dir, k.name)
	if err := os.Mkdir(k.dir, 0o700); err != nil {
		return nil, err
	}
	for _, tool := range []string{"unshare", "nsenter", "setpriv", "ip", "kea-dhcp6", "radvd"} {
		if _, err := l.Tool(tool); err != nil {
			return nil, err
		}
	}
	if !plain {
		k.user = true
		k.router, err = k.newNamespace(ctx, "router", k.tool("unshare"), "--user", "--map-root-user", "--net")
	}
	if plain || err != nil {
		var refusal error
		k.user = false
		if k.router, refusal = k.newNamespace(ctx, "router", k.tool("unshare"), "--net"); refusal != nil {
			return nil, fmt.Errorf("this needs network namespaces: run it as root with CAP_SYS_ADMIN and CAP_NET_ADMIN, or allow user namespaces "+
				"(user.max_user_namespaces above 0, and on Ubuntu kernel.apparmor_restrict_unprivileged_userns=0): %w", errors.Join(err, refusal))
		}
	}
	return k, k.router.ip(ctx, append([]string{"link add name " + bridge + " type bridge mcast_snooping 0"}, raise(bridge, RouterAddress)...)...)
}

// CanBePlain says whether this process may make a network namespace with its own rights.
func CanBePlain(ctx context.Context, l *lab.Lab) bool {
	return exec.CommandContext(ctx, filepath.Join(l.ToolDir(), "unshare"), "--net", "true").Run() == nil
}

// Close ends every process of the link, and with them its namespaces.
func (k *Link) Close() {
	for _, process := range slices.Backward(k.processes) {
		process.Kill()
	}
	for _, socket := range k.closers {
		_ = socket.Close()
	}
}

// raise gives an interface a link-local address that is usable at once.
func raise(name, address string) []string {
	return []string{"link set dev " + name + " addrgenmode none", "address add " + address + "/64 dev " + name + " nodad", "link set dev " + name + " up"}
}

func (k *Link) tool(name string) string { return filepath.Join(k.lab.ToolDir(), name) }

func (k *Link) process(name string, env []string, command ...string) *lab.Process {
	process := k.lab.NewProcess(k.name+"-"+name, command[0], command[1:], env)
	k.processes = append(k.processes, process)
	return process
}

// newNamespace runs the helper through a command that makes a namespace.
func (k *Link) newNamespace(ctx context.Context, name string, unshare ...string) (*namespace, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	n := &namespace{link: k, socket: filepath.Join(k.dir, name+".sock")}
	n.helper = k.process(name, []string{helperVariable + "=" + n.socket}, append(unshare, self)...)
	if err := n.helper.Launch(); err != nil {
		return nil, err
	}
	if err := n.helper.Await(ctx, func(context.Context) error { _, err := os.Stat(n.socket); return err }); err != nil {
		return nil, err
	}
	return n, n.ip(ctx, "link set dev lo up")
}

// enter gives the command line that runs a command in the namespace.
func (n *namespace) enter(command ...string) []string {
	line := []string{n.link.tool("nsenter"), "--target", strconv.Itoa(n.helper.PID()), "--net"}
	if n.link.user {
		line = append(line, "--user", "--preserve-credentials")
	}
	return append(line, command...)
}

func (n *namespace) ip(ctx context.Context, commands ...string) error {
	line := n.enter(n.link.tool("ip"), "-batch", "-")
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, out)
	}
	return nil
}
