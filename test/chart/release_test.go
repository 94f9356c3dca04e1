package chart

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

const bridgeCRD = "dpfhcpbridges.dpfhcp.io"

func TestDefaultInstall(t *testing.T) {
	assert.Contains(t, install(t), "can reach into other namespaces")
	controller := read(t, release, &appsv1.Deployment{}).Spec
	temporal := read(t, release+"-temporal", &appsv1.Deployment{}).Spec

	t.Run("pods are admitted under Pod Security restricted", func(t *testing.T) {
		for _, template := range []corev1.PodTemplateSpec{controller.Template, temporal.Template} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "trial"}, Spec: template.Spec}
			assert.NoError(t, theLab.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))

			pod = pod.DeepCopy()
			pod.Spec.Containers[0].SecurityContext = nil
			assert.ErrorContains(t, theLab.Client.Create(t.Context(), pod, client.DryRunAll), "violates PodSecurity", "the namespace must really enforce it")
		}
	})

	t.Run("two replicas share a disruption budget that leaves Temporal out", func(t *testing.T) {
		assert.EqualValues(t, 2, *controller.Replicas)
		assert.Equal(t, controller.Selector, read(t, release, &policyv1.PodDisruptionBudget{}).Spec.Selector)
		assert.NotSubset(t, temporal.Template.Labels, controller.Selector.MatchLabels)
	})

	t.Run("only the controller may reach Temporal", func(t *testing.T) {
		policy := read(t, release+"-temporal", &networkingv1.NetworkPolicy{}).Spec
		assert.Equal(t, *temporal.Selector, policy.PodSelector)
		require.Len(t, policy.Ingress, 1)
		assert.Equal(t, []networkingv1.NetworkPolicyPeer{{PodSelector: controller.Selector}}, policy.Ingress[0].From)
	})

	t.Run("only the viewer role is aggregated", func(t *testing.T) {
		assert.Contains(t, read(t, release+"-viewer", &rbacv1.ClusterRole{}).Labels, "rbac.authorization.k8s.io/aggregate-to-view")
		for label := range read(t, release+"-editor", &rbacv1.ClusterRole{}).Labels {
			assert.NotContains(t, label, "aggregate")
		}
	})

	t.Run("the controller has no right that it does not need", func(t *testing.T) {
		for _, request := range []authorizationv1.ResourceAttributes{
			{Verb: "create", Group: "dpfhcp.io", Resource: "dpfhcpbridges"},
			{Verb: "delete", Group: "dpfhcp.io", Resource: "dpfhcpbridges"},
			{Verb: "delete", Group: "provisioning.dpu.nvidia.com", Resource: "dpuclusters"},
			{Verb: "delete", Group: "provisioning.dpu.nvidia.com", Resource: "dpus"},
			{Verb: "delete", Resource: "namespaces"},
			{Verb: "create", Resource: "pods"},
			{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: "kube-system"},
		} {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: lab.ProductUser, ResourceAttributes: &request}}
			require.NoError(t, theLab.Client.Create(t.Context(), review))
			assert.False(t, review.Status.Allowed, "%s %s", request.Verb, request.Resource)
		}
	})

	t.Run("a second release is refused", func(t *testing.T) {
		_, err := theLab.Run(t.Context(), nil, "helm", "install", "second", packaged, "--namespace", "default")
		assert.ErrorContains(t, err, "cannot be imported into the current release")
	})
}

func TestCRDsBridgesAndTheImageMapOutliveUpgradeRollbackAndUninstall(t *testing.T) {
	install(t, `--set=imageMap.entries.4\.19\.0=from-install,imageMap.entries.4\.19\.1=old`)
	run(t, "kubectl", "patch", "configmap", lab.ImageMap, "--namespace", lab.Namespace, "--patch", `{"data":{"4.20.0":"by-hand"}}`)
	installed := maps.Clone(read(t, lab.ImageMap, &corev1.ConfigMap{}).Data)
	bridge := lab.NewBridge(lab.Namespace, "kept", "")
	require.NoError(t, theLab.Client.Create(t.Context(), bridge))
	t.Cleanup(func() { run(t, "kubectl", "delete", "dpfbridge", bridge.Name, "--namespace", lab.Namespace) })

	whole := func(after string, images map[string]string) {
		t.Helper()
		assert.Equal(t, images, read(t, lab.ImageMap, &corev1.ConfigMap{}).Data, after)
		assert.Nil(t, read(t, bridgeCRD, &apiextensionsv1.CustomResourceDefinition{}).DeletionTimestamp, after)
		assert.Equal(t, bridge.ResourceVersion, read(t, bridge.Name, &v1alpha1.DPFHCPBridge{}).ResourceVersion, after)
	}

	helm(t, "upgrade", release, chartWithShortName(t, "newer"), `--set=imageMap.entries.4\.19\.1=new`)
	assert.Contains(t, read(t, bridgeCRD, &apiextensionsv1.CustomResourceDefinition{}).Spec.Names.ShortNames, "newer")
	whole("an upgrade", map[string]string{"4.19.0": "from-install", "4.19.1": "new", "4.20.0": "by-hand"})

	helm(t, "rollback", release)
	whole("a rollback", installed)

	helm(t, "upgrade", release, packaged, "--reset-values")
	whole("an upgrade without values", installed)

	helm(t, "uninstall", release)
	whole("uninstalling", installed)
	assert.Empty(t, run(t, "kubectl", "get", "deployments,services,serviceaccounts,pvc,roles,clusterroles,clusterrolebindings",
		"--namespace", lab.Namespace, "--selector=app.kubernetes.io/name="+release, "--output=name"))

	helm(t, "install", release, packaged)
	whole("installing again", installed)
}

// chartWithShortName is a later chart, whose CRD differs.
func chartWithShortName(t *testing.T, name string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(theLab.Root, chartDir))))
	path := filepath.Join(dir, "files/crds/dpfhcp.io_dpfhcpbridges.yaml")
	crd, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(crd), "shortNames:\n", "shortNames:\n    - "+name+"\n", 1)), 0o600))
	return dir
}

func TestAnImageMapMadeBeforeTheInstallIsLeftAlone(t *testing.T) {
	images := lab.NewImageMap()
	require.NoError(t, theLab.Client.Create(t.Context(), images))
	install(t)
	helm(t, "upgrade", release, packaged)
	helm(t, "uninstall", release)
	assert.Equal(t, images.ResourceVersion, read(t, lab.ImageMap, &corev1.ConfigMap{}).ResourceVersion)
}

func TestAnImageMapThatWasReplacedByHandSurvives(t *testing.T) {
	install(t)
	// A replacement drops the annotation that tells Helm to keep it.
	run(t, "kubectl", "replace", "-f", "deploy/samples/images.yaml")
	images := read(t, lab.ImageMap, &corev1.ConfigMap{}).Data
	helm(t, "upgrade", release, packaged)
	helm(t, "uninstall", release)
	assert.Equal(t, images, read(t, lab.ImageMap, &corev1.ConfigMap{}).Data)
}

func TestThePlainManifestsAreAccepted(t *testing.T) {
	out := run(t, "kubectl", "apply", "--server-side", "--dry-run=server", "--force-conflicts", "-f", "deploy/crds", "-f", "deploy/install.yaml")
	assert.Contains(t, out, "deployment.apps/"+release+" ")
	assert.NotContains(t, out, lab.ImageMap, "applying them again must not empty the image map")
}
