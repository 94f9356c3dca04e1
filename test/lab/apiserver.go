package lab

import (
	"context"
	"crypto"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Scheme knows Kubernetes, HyperShift, MetalLB and the product's own kinds. DPF's are unstructured.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		hyperv1.AddToScheme, metallbv1.AddToScheme, v1alpha1.AddToScheme, prefixv1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(Scheme))
}

// APIServer is a kube-apiserver with its own CA and its kube-controller-manager.
type APIServer struct {
	// Address is the server's host and port on loopback.
	Address string
	// Config, Kubeconfig (a file), Client and Clientset belong to an administrator with no rate limit.
	Config     *rest.Config
	Kubeconfig string
	Client     client.WithWatch
	Clientset  kubernetes.Interface
	// Audit records the product's requests.
	Audit *Audit
	// TokenKey verifies the tokens of its service accounts.
	TokenKey crypto.PublicKey
	// Server is the kube-apiserver's process.
	Server *Process

	ca          *keyPair
	controllers *Process
}

// role is what differs between the management cluster and a hosted one.
type role struct {
	productUser string
	controllers string
	flags       []string
}

var (
	managementRole = role{
		productUser: ProductUser,
		controllers: "garbage-collector-controller,namespace-controller",
		flags: []string{
			"--authorization-mode=RBAC",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			// These wait for controllers that the lab does not run.
			"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition",
			"--runtime-config=resource.k8s.io/v1=false,autoscaling/v1=false,autoscaling/v2=false",
		},
	}
	hostedRole = role{
		productUser: hostedAdmin,
		controllers: "certificatesigningrequest-signing-controller",
		flags: []string{
			// NodeRestriction stays off: it would refuse some of the CSRs that the product must hold.
			"--authorization-mode=Node,RBAC",
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
			"--runtime-config=apps/v1=false,batch/v1=false,policy/v1=false,autoscaling/v1=false,autoscaling/v2=false",
		},
	}
)

func (l *Lab) startEtcd(ctx context.Context) error {
	ports, err := l.ReservePorts(2)
	if err != nil {
		return err
	}
	l.etcdURL = "http://" + loopback(ports[0])
	peer := "http://" + loopback(ports[1])
	etcd, err := l.newServer("etcd", "etcd", []string{
		"--data-dir=" + l.path("etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls=" + l.etcdURL, "--advertise-client-urls=" + l.etcdURL,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	})
	if err != nil {
		return err
	}
	if err := etcd.Launch(); err != nil {
		return err
	}
	return etcd.Await(ctx, answersOK(http.DefaultClient, l.etcdURL+"/health"))
}

func (l *Lab) newAPIServer(name string, role role) (*APIServer, error) {
	ports, err := l.ReservePorts(1)
	if err != nil {
		return nil, err
	}
	dir := l.path(name)
	file := func(name string) string { return filepath.Join(dir, name) }
	s := &APIServer{Address: loopback(ports[0]), Kubeconfig: file("kubeconfig"), Audit: &Audit{path: file("audit.log")}}
	if s.ca, err = newCA(name); err != nil {
		return nil, err
	}
	if err := s.writeFiles(dir, role); err != nil {
		return nil, err
	}
	if err := s.connect(); err != nil {
		return nil, err
	}

	flags := append([]string{
		"--bind-address=127.0.0.1", "--secure-port=" + ports[0],
		"--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none",
		"--etcd-servers=" + l.etcdURL, "--etcd-prefix=/" + name, "--etcd-count-metric-poll-period=0",
		"--tls-cert-file=" + file("serving.crt"), "--tls-private-key-file=" + file("serving.key"),
		"--client-ca-file=" + file("ca.crt"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + file("serving.key"), "--service-account-signing-key-file=" + file("serving.key"),
		// MetalLB gives a Service an address only of a family that it has.
		"--service-cluster-ip-range=172.30.0.0/16,2001:db8:5e::/112",
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	}, role.flags...)
	if !l.options.WithoutAudit {
		flags = append(flags, "--audit-policy-file="+file("audit.yaml"), "--audit-log-path="+s.Audit.path, "--audit-log-maxsize=10000")
	}
	if s.Server, err = l.newServer(name+"-apiserver", "kube-apiserver", flags); err != nil {
		return nil, err
	}
	s.controllers, err = l.newServer(name+"-controller-manager", "kube-controller-manager", []string{
		"--kubeconfig=" + s.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=2000", "--kube-api-burst=4000", "--controllers=" + role.controllers,
		"--cluster-signing-cert-file=" + file("ca.crt"), "--cluster-signing-key-file=" + file("ca.key"),
	})
	return s, err
}

func (s *APIServer) writeFiles(dir string, role role) error {
	serving, err := s.ca.issueServing()
	if err != nil {
		return err
	}
	s.TokenKey = serving.key.Public()
	admin, err := s.adminKubeconfig("lab-admin", s.Address)
	if err != nil {
		return err
	}
	if err := clientcmd.WriteToFile(*admin, s.Kubeconfig); err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		"ca.crt": s.ca.certPEM, "ca.key": s.ca.keyPEM,
		"serving.crt": serving.certPEM, "serving.key": serving.keyPEM,
		"audit.yaml": fmt.Appendf(nil, auditPolicy, role.productUser),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *APIServer) connect() (err error) {
	if s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig); err != nil {
		return err
	}
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}
	if s.Clientset, err = kubernetes.NewForConfig(s.Config); err != nil {
		return err
	}
	s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: Scheme})
	return err
}

func (s *APIServer) adminKubeconfig(user, address string) (*clientcmdapi.Config, error) {
	admin, err := s.ca.issueAdmin(user)
	if err != nil {
		return nil, err
	}
	return s.kubeconfig("https://"+address, &clientcmdapi.AuthInfo{ClientCertificateData: admin.certPEM, ClientKeyData: admin.keyPEM}), nil
}

func (s *APIServer) kubeconfig(url string, user *clientcmdapi.AuthInfo) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"cluster": {Server: url, TLSServerName: serverName, CertificateAuthorityData: s.ca.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": user},
		Contexts:       map[string]*clientcmdapi.Context{"admin": {Cluster: "cluster", AuthInfo: "admin", Namespace: "default"}},
		CurrentContext: "admin",
	}
}

// ServingCertificate issues a certificate and key, in PEM, that this server's clients
// trust, for something that stands between them and the server.
func (s *APIServer) ServingCertificate() (cert, key []byte, err error) {
	pair, err := s.ca.issueServing()
	if err != nil {
		return nil, nil, err
	}
	return pair.certPEM, pair.keyPEM, nil
}

// Start runs the server and its controllers. For the management cluster use Lab.StartManagement.
func (s *APIServer) Start(ctx context.Context) error {
	if err := s.startServer(ctx); err != nil {
		return err
	}
	return s.controllers.Launch()
}

func (s *APIServer) startServer(ctx context.Context) error {
	if err := s.Server.Launch(); err != nil {
		return err
	}
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	return s.Server.Await(ctx, answersOK(httpClient, s.Config.Host+"/readyz"))
}

// Stop kills the server and its controllers. For the management cluster use Lab.StopManagement.
func (s *APIServer) Stop() {
	s.controllers.Kill()
	s.Server.Kill()
}
