package network

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

const (
	// AgentAccount is the chart's ServiceAccount for the agent.
	AgentAccount = "dpf-hcp-bridge-prefix-agent"
	// apiAddress is where a node finds the API server, on its own loopback.
	apiAddress = "127.0.0.1:6443"
)

// WithPrefixes turns prefixes on, in the product and in its chart.
func WithPrefixes(options lab.ProductOptions) lab.ProductOptions {
	options.Args, options.ChartValues = append(options.Args, "--prefixes"), append(options.ChartValues, "prefixes.enabled=true")
	return options
}

// Node is a machine on the link, with a Node object and an agent that has not been launched.
type Node struct {
	Name  string
	Agent *lab.Process

	namespace *namespace
	number    int

	mu      sync.Mutex
	cut     bool
	relayed []net.Conn
}

// Selector selects the link's Nodes, and no others.
func (k *Link) Selector() map[string]string { return map[string]string{"example.com/link": k.name} }

// AddNode plugs a node in. The product must have been prepared with WithPrefixes.
func (k *Link) AddNode(ctx context.Context) (_ *Node, err error) {
	k.nodes++
	short := fmt.Sprintf("node%d", k.nodes)
	n := &Node{Name: k.name + "-" + short, number: k.nodes}
	if n.namespace, err = k.newNamespace(ctx, short, k.router.enter(k.tool("unshare"), "--net")...); err != nil {
		return nil, err
	}
	if err := n.Plug(ctx); err != nil {
		return nil, err
	}
	listener, err := listen(n.namespace, "tcp", apiAddress, net.FileListener)
	if err != nil {
		return nil, err
	}
	k.closers = append(k.closers, listener)
	go n.relay(listener, k.lab.Management.Address)

	kubeconfig := filepath.Join(k.dir, short+".kubeconfig")
	if err := k.lab.WriteKubeconfig(ctx, AgentAccount, kubeconfig, "https://"+apiAddress); err != nil {
		return nil, err
	}
	binary, err := k.lab.ProductBinary(ctx)
	if err != nil {
		return nil, err
	}
	// It has the capabilities that the chart gives it, and no others.
	n.Agent = k.process(short+"-agent", nil, n.namespace.enter(k.tool("setpriv"), "--bounding-set=-all,+net_raw,+net_bind_service", "--inh-caps=-all", "--no-new-privs",
		binary, "prefix-agent", "--kubeconfig", kubeconfig, "--namespace", lab.Namespace, "--node-name", n.Name,
		"--metrics-bind-address=0", "--health-probe-bind-address=127.0.0.1:9546")...)
	return n, k.lab.Client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: k.Selector()}})
}

// Plug gives the node its interface, always with the same MAC, since the router remembers that.
func (n *Node) Plug(ctx context.Context) error {
	port := fmt.Sprintf("port%d", n.number)
	err := n.namespace.link.router.ip(ctx,
		fmt.Sprintf("link add name %s index %d type veth peer name %s index %d address 00:00:5e:00:53:%02x netns %d",
			port, InterfaceIndex+n.number, Interface, InterfaceIndex, n.number, n.namespace.helper.PID()),
		fmt.Sprintf("link set dev %s master %s addrgenmode none", port, bridge), "link set dev "+port+" up")
	if err != nil {
		return err
	}
	return n.namespace.ip(ctx, raise(Interface, fmt.Sprintf("fe80::a:%d", n.number))...)
}

// Unplug takes the node's interface away.
func (n *Node) Unplug(ctx context.Context) error {
	return n.namespace.ip(ctx, "link delete dev "+Interface)
}

// ListenPacket binds a socket on the node, as another program there would.
func (n *Node) ListenPacket(network, address string) (net.PacketConn, error) {
	return listen(n.namespace, network, address, net.FilePacketConn)
}

// CutOff keeps the node from the API server, or lets it through again.
func (n *Node) CutOff(cut bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.relayed {
		_ = conn.Close()
	}
	n.cut, n.relayed = cut, nil
}

func (n *Node) relay(listener net.Listener, to string) {
	for {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		n.mu.Lock()
		cut := n.cut
		n.relayed = append(n.relayed, inner)
		n.mu.Unlock()
		go func() {
			defer inner.Close()
			if cut {
				return
			}
			outer, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(outer, inner)
				_ = outer.Close()
			}()
			_, _ = io.Copy(inner, outer)
		}()
	}
}
