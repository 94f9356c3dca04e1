package lab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	productName = "dpf-hcp-bridge"
	// ProductUser is the identity under which the product talks to the management cluster.
	ProductUser = "system:serviceaccount:" + Namespace + ":" + productName
)

// ProductOptions vary one replica of the product.
type ProductOptions struct {
	// Args and Env come after the lab's own, and so override them.
	Args, Env []string
	// ChartValues are given to `helm template --set` when the RBAC is rendered.
	ChartValues []string
	// APIServerURL replaces the management server's, to put a proxy in between.
	// The product sends a bearer token, and trusts APIServer.ServingCertificate.
	APIServerURL string
	// Binary replaces the one that the lab builds.
	Binary string
	// Chart is the folder of another release's chart, whose RBAC then replaces that of the checkout's.
	Chart string
}

// Product is one replica of the real binary.
type Product struct {
	*Process
	// HealthURL is the base of /healthz and /readyz.
	HealthURL  string
	MetricsURL string
}

// replicas is what the replicas of one lab share.
type replicas struct {
	mu sync.Mutex
	// chart is where rbac came from.
	chart string
	rbac  []*unstructured.Unstructured
	all   []*Product
}

// StartProduct starts a replica and waits until it is alive. Call it again, with
// --leader-elect, for a second replica.
func (l *Lab) StartProduct(ctx context.Context, options ProductOptions) (*Product, error) {
	p, err := l.NewProduct(ctx, options)
	if err != nil {
		return nil, err
	}
	return p, p.Start(ctx)
}

// NewProduct builds the binary and installs the chart's RBAC, but starts nothing.
func (l *Lab) NewProduct(ctx context.Context, options ProductOptions) (*Product, error) {
	binary := options.Binary
	if binary == "" {
		var err error
		if binary, err = l.ProductBinary(ctx); err != nil {
			return nil, err
		}
	}
	l.replicas.mu.Lock()
	defer l.replicas.mu.Unlock()
	if chart := cmp.Or(options.Chart, "charts/"+productName); chart != l.replicas.chart || len(options.ChartValues) > 0 {
		if err := l.installRBAC(ctx, chart, options.ChartValues); err != nil {
			return nil, err
		}
	}
	name := fmt.Sprintf("%s-%d", productName, len(l.replicas.all)+1)

	kubeconfig := l.path(name + ".kubeconfig")
	if err := l.WriteProductKubeconfig(ctx, kubeconfig, options.APIServerURL); err != nil {
		return nil, err
	}
	ports, err := l.ReservePorts(2)
	if err != nil {
		return nil, err
	}
	args := append([]string{
		"run", "--kubeconfig", kubeconfig, "--namespace", Namespace,
		"--health-probe-bind-address", loopback(ports[0]), "--metrics-bind-address", loopback(ports[1]),
		"--temporal-ui-url", l.Temporal.UIURL, "--hosted-api", "kubeconfig",
	}, options.Args...)
	env := append([]string{"TEMPORAL_ADDRESS=" + l.Temporal.Address, "HTTPS_PROXY=" + l.Proxy.URL}, options.Env...)
	p := &Product{
		Process:   l.NewProcess(name, binary, args, env),
		HealthURL: "http://" + loopback(ports[0]), MetricsURL: "http://" + loopback(ports[1]) + "/metrics",
	}
	l.replicas.all = append(l.replicas.all, p)
	return p, nil
}

// Products lists every replica that the lab has prepared, running or not.
func (l *Lab) Products() []*Product {
	l.replicas.mu.Lock()
	defer l.replicas.mu.Unlock()
	return slices.Clone(l.replicas.all)
}

// Start runs the replica, unless it is running, and waits until it answers its liveness probe.
func (p *Product) Start(ctx context.Context) error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.Await(ctx, answersOK(http.DefaultClient, p.HealthURL+"/healthz"))
}

// Restart kills the replica, as a crash would, and starts it again.
func (p *Product) Restart(ctx context.Context) error {
	p.Kill()
	return p.Start(ctx)
}

// ProductBinary is the path in LAB_BINARY, or else that of a new build.
func (l *Lab) ProductBinary(ctx context.Context) (string, error) {
	if path := os.Getenv("LAB_BINARY"); path != "" {
		return l.fromRoot(path), nil
	}
	return l.Build(ctx, productName)
}

// Build compiles a command under cmd/ and returns its path. The binaries stay
// in bin/lab, so that the next run links only what has changed.
func (l *Lab) Build(ctx context.Context, command string) (string, error) {
	buildLock.Lock()
	defer buildLock.Unlock()
	path := l.fromRoot("bin/lab/" + command)
	if built[path] {
		return path, nil
	}
	if _, err := l.output(exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/"+command)); err != nil {
		return "", err
	}
	built[path] = true
	return path, nil
}

var (
	buildLock sync.Mutex
	built     = map[string]bool{}
)

// installRBAC gives the product exactly the rights that its chart does.
func (l *Lab) installRBAC(ctx context.Context, chart string, values []string) error {
	args := []string{"template", productName, chart, "--namespace", Namespace}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	manifest, err := l.Run(ctx, nil, "helm", args...)
	if err != nil {
		return err
	}
	objects, err := Decode([]byte(manifest))
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return !slices.Contains([]string{
			"ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		}, object.GetKind())
	})
	for _, object := range objects {
		// The client drops the namespace from kinds that have none.
		object.SetNamespace(cmp.Or(object.GetNamespace(), Namespace))
		if err := l.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply the chart's %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	// As in helm upgrade, what only the earlier chart had is removed.
	for _, earlier := range l.replicas.rbac {
		kept := slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
			return object.GetKind() == earlier.GetKind() && client.ObjectKeyFromObject(object) == client.ObjectKeyFromObject(earlier)
		})
		if chart != l.replicas.chart && !kept {
			if err := l.Client.Delete(ctx, earlier); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete the earlier chart's %s %s: %w", earlier.GetKind(), earlier.GetName(), err)
			}
		}
	}
	l.replicas.chart, l.replicas.rbac = chart, objects
	return nil
}

// WriteProductKubeconfig writes a kubeconfig with a token of the product's
// ServiceAccount. An empty URL means the management server's own.
func (l *Lab) WriteProductKubeconfig(ctx context.Context, path, url string) error {
	return l.WriteKubeconfig(ctx, productName, path, url)
}

// WriteKubeconfig is WriteProductKubeconfig for any ServiceAccount of the chart's.
func (l *Lab) WriteKubeconfig(ctx context.Context, account, path, url string) error {
	token, err := l.Management.Clientset.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, account,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}},
		metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("get a token for %s: %w", account, err)
	}
	config := l.Management.kubeconfig(cmp.Or(url, l.Management.Config.Host), &clientcmdapi.AuthInfo{Token: token.Status.Token})
	return clientcmd.WriteToFile(*config, path)
}
