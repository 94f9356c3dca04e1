package profile

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const cleanTemplate = "hostname={{ .DPUHostName }}\nignition=@IGNITION_GZIP_BASE64@\n"

// site is a profile with a Ready bridge and valid inputs. Its objects are by resource.Describe.
type site struct {
	t       *testing.T
	profile *v1alpha1.DPUProfile
	objects map[string]client.Object
	dryRun  func(client.Object) error
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func newSite(t *testing.T) *site {
	s := &site{t: t, profile: sample(t, "profile.yaml"), objects: map[string]client.Object{}, dryRun: func(client.Object) error { return nil }}
	s.profile.Namespace, s.profile.UID, s.profile.Generation, s.profile.CreationTimestamp = "site", "uid", 1, metav1.Now().Rfc3339Copy()

	parent := &v1alpha1.DPFHCPBridge{ObjectMeta: named("site", "sample")}
	parent.Spec.ClusterName, parent.Spec.DPUClusterRef.Namespace, parent.Spec.DPUClusterRef.Name = "hosted", clusterKey.Namespace, clusterKey.Name
	parent.Status.Applied = s.encode(bridge.State{
		Format: 1, Lineage: bridge.Lineage(parent), NodePool: "pool", Kubeconfig: "kubeconfig", PullSecret: bridge.Secret{Name: "pull"},
		Release: bridge.Release{Image: "release", BlueFieldImage: "image"},
	})
	resource.SetCondition(&parent.Status.Progress, 0, v1alpha1.ConditionReady, true, v1alpha1.ReasonAsExpected, "")
	pool := &hypershift.NodePool{ObjectMeta: named("site", "pool")}
	pool.Annotations = map[string]string{boottemplate.AnnotationConfigVersion: "hash"}
	s.add(parent, pool,
		&hypershift.HostedCluster{ObjectMeta: named("site", "hosted"), Status: hypershift.Status{IgnitionEndpoint: "ignition.example.com"}},
		&dpf.DPUCluster{ObjectMeta: resource.Meta(clusterKey, nil)},
		&corev1.Secret{ObjectMeta: named("site-hosted", "token-pool-hash"), Data: map[string][]byte{"token": []byte("token")}},
		&corev1.Secret{ObjectMeta: named("site-hosted", boottemplate.CASecret), Data: map[string][]byte{corev1.TLSCertKey: []byte("ca")}},
		&corev1.Secret{ObjectMeta: named("site", "dpu-bmc"), Data: map[string][]byte{"password": []byte("marker")}},
	)
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", Guard)}
	binding.Spec.PolicyName, binding.Spec.ValidationActions = Guard, []admissionv1.ValidationAction{admissionv1.Deny}
	s.add(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named("", Guard)}, binding)
	s.saveTemplate(cleanTemplate)
	return s
}

func (s *site) encode(value any) string {
	text, err := json.Marshal(value)
	require.NoError(s.t, err)
	return string(text)
}

func (s *site) add(objects ...client.Object) {
	for _, object := range objects {
		s.objects[resource.Describe(object)] = object
	}
}

func (s *site) remove(name string) {
	require.Contains(s.t, s.objects, name)
	delete(s.objects, name)
}

func (s *site) patch(name, patch string) {
	require.Contains(s.t, s.objects, name)
	s.objects[name] = patched(s.t, s.objects[name], patch)
}

// copyOf adds a copy of an object, with all its labels and annotations.
func (s *site) copyOf(want resource.Desired, name string) {
	s.add(patched(s.t, s.objects[want.String()], `{"metadata":{"name":"`+name+`"}}`))
}

func (s *site) saveTemplate(text string) {
	s.add(&corev1.ConfigMap{ObjectMeta: named("site", "boot-template"), Data: map[string]string{"bf.cfg": text}})
}

func (s *site) saveBinaryTemplate(saved []byte) {
	s.add(&corev1.ConfigMap{ObjectMeta: named("site", "boot-template"), BinaryData: map[string][]byte{"bf.cfg": saved}})
}

// configure gives DPF sound settings, changed by a merge patch of their spec.
func (s *site) configure(spec string) {
	s.add(&dpf.DPFOperatorConfig{ObjectMeta: named("dpf", "config")})
	s.patch("DPFOperatorConfig dpf/config", `{"spec":{"overrides":{"kubernetesAPIServerVIP":"192.0.2.1","kubernetesAPIServerPort":6443},
		"provisioningController":{"enableDynamicBFCFGTemplates":true,"installInterface":{"installViaRedfish":{}}}}}`)
	s.patch("DPFOperatorConfig dpf/config", `{"spec":`+spec+`}`)
}

func (s *site) annotate(key, value string) {
	metav1.SetMetaDataAnnotation(&s.profile.ObjectMeta, key, value)
}

func (s *site) plan() *Plan {
	builder := fake.NewClientBuilder().WithScheme(resource.Scheme).WithRESTMapper(resource.Mapper).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(_ context.Context, _ client.WithWatch, object client.Object, options ...client.CreateOption) error {
			require.NotEmpty(s.t, (&client.CreateOptions{}).ApplyOptions(options).DryRun)
			return s.dryRun(object)
		},
	})
	cluster := builder.WithObjects(slices.Collect(maps.Values(s.objects))...).Build()
	snapshot, err := Load(s.t.Context(), Sources{Reader: cluster, Hosts: cluster, DryRun: cluster, DPFNamespace: "dpf"}, s.profile.DeepCopy())
	require.NoError(s.t, err)
	return snapshot.Plan()
}

// publish makes a builder's objects, as the steps and DPF would, and writes the status.
func (s *site) publish(b *Builder) {
	image := b.BFB().Object.(*dpf.BFB)
	image.Status.Phase = dpf.PhaseReady
	set := b.Set().Object
	set.SetCreationTimestamp(s.profile.CreationTimestamp)
	s.add(image, b.clusterMark().Object, b.password("marker").Object, b.BootTemplate("content", []byte("token")).Object, b.Flavor().Object, set)
	s.profile.Status.Published = &v1alpha1.PublishedProfile{Revision: b.Revision}
}

// published gives a site whose profile has nothing left to do.
func published(t *testing.T) (*site, *Builder) {
	s := newSite(t)
	b := s.plan().Build
	s.publish(b)
	return s, b
}
