package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func TestCommonLabelsAndAnnotationsReachEveryObjectAndReplaceNoneOfOurs(t *testing.T) {
	const text = `a: "b" #c {{ d }}`
	objects := render(t, "--set=provisioning.enabled=true,monitoring.serviceMonitor.enabled=true,monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true",
		`--set-json=commonLabels={"team":"007","app.kubernetes.io/name":"mine"}`,
		`--set-json=commonAnnotations={"helm.sh/resource-policy":"mine"}`, "--set-literal=commonAnnotations.note="+text)
	for name, object := range objects {
		all := []*unstructured.Unstructured{object}
		if template, found, _ := unstructured.NestedMap(object.Object, "spec", "template"); found {
			all = append(all, &unstructured.Unstructured{Object: template})
		}
		for _, one := range all {
			assert.Subset(t, one.GetLabels(), map[string]string{"team": "007", "app.kubernetes.io/name": release}, name)
			assert.Equal(t, text, one.GetAnnotations()["note"], name)
		}
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector", "matchLabels")
		assert.NotContains(t, selector, "team", "%s: a selector cannot change in an upgrade", name)
	}
	for _, name := range []string{"CustomResourceDefinition/" + bridgeCRD, "ConfigMap/" + lab.ImageMap} {
		require.Contains(t, objects, name)
		assert.Equal(t, "keep", objects[name].GetAnnotations()["helm.sh/resource-policy"], name)
	}
}

func TestExtraVolumesStandBesideTheChartsOwn(t *testing.T) {
	extra := []string{`--set-json=extraVolumes=[{"name":"extra","emptyDir":{}}]`, `--set-json=extraVolumeMounts=[{"name":"extra","mountPath":"/extra"}]`}
	for want, flags := range map[string][]string{
		"":                          nil,
		"extra":                     extra,
		"temporal trusted-ca extra": append(extra, "--set=trustedCA.configMap=ca,temporal.address=temporal.example.com:7233,temporal.apiKey.secret=key"),
	} {
		pod := render(t, flags...).pod(t, release)
		var volumes, mounts []string
		for _, volume := range pod.Volumes {
			volumes = append(volumes, volume.Name)
		}
		for _, mount := range pod.Containers[0].VolumeMounts {
			mounts = append(mounts, mount.Name)
		}
		assert.Equal(t, want, strings.Join(volumes, " "))
		assert.Equal(t, want, strings.Join(mounts, " "))
	}
}

func TestRegistriesAndStrictTenancyAreOffUnlessAskedFor(t *testing.T) {
	usual := strings.Join(render(t).pod(t, release).Containers[0].Args, " ")
	assert.NotContains(t, usual, "--bluefield-repository")
	assert.NotContains(t, usual, "--strict-tenancy")
	assert.Contains(t, render(t, "--set=strictTenancy=true").pod(t, release).Containers[0].Args, "--strict-tenancy")
}

func TestTheControllerTrustsTheSitesCAAndNeedsNoImageMap(t *testing.T) {
	registry, err := theLab.StartRegistry(t.Context())
	require.NoError(t, err)
	t.Cleanup(registry.Kill)
	pinned, err := registry.Push(t.Context(), "bluefield:"+lab.Version, "", "arm64")
	require.NoError(t, err)
	require.NoError(t, theLab.Temporal.Start(t.Context()))
	t.Cleanup(theLab.Temporal.Stop)
	ca := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "site-ca"}, Data: map[string]string{"root.pem": string(registry.CA)}}
	require.NoError(t, theLab.Client.Create(t.Context(), ca))

	install(t, throughProxy(), "--set=imageMap.create=false,trustedCA.configMap=site-ca,trustedCA.key=root.pem,extraArgs={--request-timeout=2s}",
		"--set=temporal.address="+theLab.Temporal.Address+",blueField.repository="+registry.Address+"/bluefield")
	startController(t, nil)
	f := labtest.New(t, theLab)
	f.PullSecret.Data = registry.Logins(registry.Password)
	f.Bridge.Spec.OCPReleaseImage = registry.Address + "/release:" + lab.Version + "-multi"
	// Without a DPUCluster it goes no further than this.
	f.Create(f.PullSecret, f.Bridge)
	f.WaitCondition(v1alpha1.ConditionBlueFieldImageResolved, metav1.ConditionTrue, "", pinned)
}
