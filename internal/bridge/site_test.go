package bridge

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	firstVIP, otherVIP = "192.0.2.10", "192.0.2.20"
	publicKey          = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g admin@example.com"
)

func image(tag string) string { return "registry.example.com/ocp-release:" + tag }

func pullSecretData(password string) map[string][]byte {
	auth := base64.StdEncoding.EncodeToString([]byte("user:" + password))
	return map[string][]byte{corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths":{"registry.example.com":{"auth":%q}}}`, auth)}
}

// site is a bridge's surroundings in memory. A case changes them, and then asks for the plan.
type site struct {
	t       *testing.T
	bridge  *v1alpha1.DPFHCPBridge
	objects []client.Object
	// state is written to the bridge when the plan is made.
	state *State
	// through, if set, stands between the loader and the objects.
	through    func(client.Reader) client.Reader
	registries *registry.Client
}

// newSite has all that a new bridge needs.
func newSite(t *testing.T) *site {
	s := &site{t: t, bridge: named("site", "dpus", "dpus", "uid")}
	s.bridge.Generation, s.bridge.CreationTimestamp = 1, metav1.Now()
	s.bridge.Spec = v1alpha1.DPFHCPBridgeSpec{
		DPUClusterRef: s.bridge.Spec.DPUClusterRef, ClusterName: "dpus", ClusterType: "static", BaseDomain: "example.com", OCPReleaseImage: image("4.22.0-multi"),
		PullSecretRef: v1alpha1.LocalObjectReference{Name: "pull"}, SSHKeySecretRef: v1alpha1.LocalObjectReference{Name: "ssh"}, EtcdStorageClass: "fast",
		ControlPlaneAvailabilityPolicy: v1alpha1.HighlyAvailable, InfrastructureAvailabilityPolicy: v1alpha1.SingleReplica,
		ExposeThroughLoadBalancer: true, MetalLBVirtualIP: firstVIP, Networking: v1alpha1.Networking{ClusterNetwork: "10.132.0.0/14", ServiceNetwork: "172.31.0.0/16"},
	}
	images := map[string]string{}
	for _, version := range []string{"4.19.0", "4.21.0", "4.22.0", "4.22.1", "4.23.0", "4.24.0"} {
		images[version] = "registry.example.com/rhcos:" + version
	}
	s.add(
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "pull"}, Data: pullSecretData("first")},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "ssh"}, Data: map[string][]byte{"id_rsa.pub": []byte(publicKey)}},
		&corev1.ConfigMap{ObjectMeta: resource.Meta(resource.DefaultNamespaces.ImageMap(), nil), Data: images},
		&dpf.DPUCluster{ObjectMeta: resource.Meta(DPUClusterKey(s.bridge), nil), Spec: dpf.DPUClusterSpec{Type: "static"}},
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "fast"}}, namespaceRef("site"), namespaceRef(resource.DefaultNamespaces.MetalLB),
	)
	for i := range 3 {
		s.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node", i), Labels: map[string]string{}}})
	}
	return s
}

// runningSite has a cluster that is available, with everything as Create leaves it short of the kubeconfig.
func runningSite(t *testing.T) *site {
	s := newSite(t)
	state := s.plan().Intent
	state.Opening, state.Applying, state.HostedClusterUID, state.WasAvailable, state.Revision = "", "", "cluster", true, 5
	s.state = state
	build, me := Builder{Bridge: s.bridge, State: state, Namespaces: resource.DefaultNamespaces}, OwnerOf(s.bridge, state)
	wanted := append(build.MetalLB(), build.Override(state.Release), build.EtcdKey([]byte("key")), build.HostedCluster(ClusterOptions{}), build.NodePool(state.Release), build.APIService())
	for _, credential := range Credentials {
		wanted = append(wanted, build.Copy(credential, build.Content(credential, find[corev1.Secret](s, credential.Source(s.bridge)))))
	}
	for _, claim := range ClaimsOf(s.bridge, firstVIP) {
		wanted = append(wanted, me.Claims(resource.DefaultNamespaces.Own).Lease(claim))
	}
	for _, want := range wanted {
		me.Stamp(want.Object)
		s.add(want.Object)
	}
	cluster := s.cluster()
	cluster.UID, cluster.Status.ControlPlaneEndpoint = "cluster", hyperv1.APIEndpoint{Host: firstVIP, Port: 6443}
	cluster.Status.Version = hypershift.Rollout{Desired: hypershift.Update{Version: "4.22.0"}, History: []hypershift.Update{{Version: "4.22.0", State: "Partial"}}}
	s.condition("Available", metav1.ConditionTrue, "")
	return s
}

func (s *site) add(objects ...client.Object) { s.objects = append(s.objects, objects...) }

func (s *site) remove(object client.Object) {
	s.objects = slices.DeleteFunc(s.objects, func(other client.Object) bool { return other == object })
}

// find gives the first object of a kind whose name holds a text.
func find[T any, P resource.Pointer[T]](s *site, part string) P {
	for _, object := range s.objects {
		if typed, ok := object.(P); ok && strings.Contains(object.GetName(), part) {
			return typed
		}
	}
	s.t.Fatalf("no %T called %s", P(nil), part)
	return nil
}

func (s *site) cluster() *hypershift.HostedCluster { return find[hypershift.HostedCluster](s, "") }
func (s *site) pool() *metallb.IPAddressPool       { return find[metallb.IPAddressPool](s, "") }
func (s *site) nodePool() *hypershift.NodePool     { return find[hypershift.NodePool](s, "") }
func (s *site) node(i int) *corev1.Node            { return find[corev1.Node](s, fmt.Sprint(i)) }

func (s *site) condition(name string, status metav1.ConditionStatus, message string) {
	meta.SetStatusCondition(&s.cluster().Status.Conditions, metav1.Condition{Type: name, Status: status, Reason: "Given", Message: message})
}

func (s *site) addDPU() {
	s.add(&dpf.DPU{ObjectMeta: metav1.ObjectMeta{Namespace: "dpf", Name: "card"}, Spec: dpf.DPUSpec{Cluster: dpf.ClusterRef(DPUClusterKey(s.bridge))}})
}

func (s *site) addPool(name, address string) {
	s.add(&metallb.IPAddressPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: resource.DefaultNamespaces.MetalLB, Name: name}, Spec: metallbv1.IPAddressPoolSpec{Addresses: []string{address}},
	})
}

func (s *site) annotate(key, value string) {
	metav1.SetMetaDataAnnotation(&s.bridge.ObjectMeta, key, value)
}

func (s *site) plan() *Plan {
	plan, err := s.loader().Plan(s.t.Context(), s.bridge)
	require.NoError(s.t, err)
	return plan
}

func (s *site) loader() Loader {
	if s.state != nil {
		s.annotate(v1alpha1.AnnotationApplied, asJSON(s.state))
	}
	builder := fake.NewClientBuilder().WithScheme(resource.Scheme).
		WithIndex(&hypershift.HostedCluster{}, NameField, func(cluster client.Object) []string { return []string{cluster.GetName()} })
	for _, object := range s.objects {
		builder.WithObjects(object.DeepCopyObject().(client.Object))
	}
	var reader client.Reader = builder.Build()
	if s.through != nil {
		reader = s.through(reader)
	}
	return Loader{Reader: reader, Lists: reader, Registries: s.registries, Namespaces: resource.DefaultNamespaces}
}

// outline sums a plan up in one line: its operation and how that stands, then what is drifted, reported or warned of.
func outline(plan *Plan) string {
	words := []string{cmp.Or(string(plan.Operation), "idle")}
	if plan.Recorded {
		words = append(words, "resumed")
	}
	if plan.Orphan {
		words = append(words, "orphan")
	}
	if plan.Hold != nil {
		words = append(words, "held:"+plan.Hold.Reason)
	}
	for _, drift := range plan.Drift {
		words = append(words, "drift:"+string(drift.Component))
	}
	for _, problem := range plan.Reported {
		words = append(words, "reported:"+problem.Reason)
	}
	for _, warning := range plan.Warnings {
		words = append(words, "warning:"+warning.Reason)
	}
	return strings.Join(words, " ")
}

type cases map[string]struct {
	change func(*site)
	want   string
}

func (c cases) run(t *testing.T, start func(*testing.T) *site) {
	for name, tc := range c {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			tc.change(s)
			assert.Equal(t, tc.want, outline(s.plan()))
		})
	}
}
