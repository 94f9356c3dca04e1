package histories

import (
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// lookUp asks a registry in each operation that can. It replaces the product, so it runs alone, and last.
func lookUp(s scene) {
	registry, err := s.Lab.StartRegistry(s.Ctx)
	require.NoError(s.T, err)
	for _, product := range s.Lab.Products() {
		require.NoError(s.T, product.Terminate(s.Ctx))
	}
	product, err := s.Lab.StartProduct(s.Ctx, lab.ProductOptions{Args: []string{"--request-timeout=5s", "--bluefield-repository=" + registry.Address + "/bluefield"}})
	require.NoError(s.T, err)
	release := func(version string) string {
		_, err := registry.Push(s.Ctx, "bluefield:"+version, "", "arm64")
		require.NoError(s.T, err)
		return registry.Address + "/release:" + version + "-multi"
	}
	edit := func(change func(*v1alpha1.DPFHCPBridgeSpec)) {
		s.Edit(func(b *v1alpha1.DPFHCPBridge) { change(&b.Spec) })
		s.WaitReady()
	}

	s.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "ca"}, Data: map[string]string{"ca-bundle.crt": string(registry.CA)}})
	s.PullSecret.Data = registry.Logins(registry.Password)
	s.Bridge.Spec.AdditionalTrustBundleRef = &v1alpha1.LocalObjectReference{Name: "ca"}
	s.Bridge.Spec.OCPReleaseImage = release("4.19.50")
	s.Up()
	edit(func(spec *v1alpha1.DPFHCPBridgeSpec) { spec.OCPReleaseImage = release("4.19.51") })
	edit(func(spec *v1alpha1.DPFHCPBridgeSpec) {
		spec.OCPReleaseImage, spec.BlueFieldImage = release("4.19.52"), v1alpha1.PullSpec(registry.Address+"/bluefield:canary")
	})
	edit(func(spec *v1alpha1.DPFHCPBridgeSpec) {
		spec.BlueFieldImage, spec.DeletionPolicy = "", v1alpha1.DeletionPolicyOrphan
	})

	spec := s.Get().Spec
	spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete
	s.Delete()
	s.WaitGone()
	s.Bridge = &v1alpha1.DPFHCPBridge{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Bridge.Name, Annotations: map[string]string{v1alpha1.AnnotationAdopt: "true"}},
		Spec:       spec,
	}
	s.Create(s.Bridge)
	s.WaitReady()

	// A restore asks only if nothing is left of the pin.
	require.NoError(s.T, product.Terminate(s.Ctx))
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { delete(b.Annotations, v1alpha1.AnnotationAdopt) })
	s.Remove(s.Override())
	s.OverwriteState(s.Get(), "")
	require.NoError(s.T, s.Lab.Client.Status().Patch(s.Ctx, s.Get(), client.RawPatch(types.MergePatchType, []byte(`{"status":{"imageLookups":null}}`))))
	require.NoError(s.T, product.Start(s.Ctx))
	s.WaitFor("the restore", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Operation.Type == v1alpha1.OperationRestore })
	s.WaitReady()
}
