package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// rendered holds a release's objects by "Kind/name".
type rendered map[string]*unstructured.Unstructured

func render(t *testing.T, flags ...string) rendered {
	objects, err := lab.Decode([]byte(helm(t, append([]string{"template", release, packaged}, flags...)...)))
	require.NoError(t, err)
	all := rendered{}
	for _, object := range objects {
		all[object.GetKind()+"/"+object.GetName()] = object
	}
	return all
}

func (r rendered) pod(t *testing.T, name string) corev1.PodSpec {
	require.Contains(t, r, "Deployment/"+name)
	var deployment appsv1.Deployment
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(r["Deployment/"+name].Object, &deployment, true))
	return deployment.Spec.Template.Spec
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for value, want := range map[string]string{
		"temporal.server=temporal.example.com:7233":            "server",
		"temporal.address=https://temporal.example.com:7233":   "/temporal/address",
		"temporal.apiKey.secret=key":                           "set temporal.address too",
		"blueField.repository=registry.example.com/rhcos:4.19": "/blueField/repository",
		"log.level=loud":                       "/log/level",
		"imageMap.entries.4.19.0=unquoted-key": "/imageMap/entries/4",
	} {
		_, err := theLab.Run(t.Context(), nil, "helm", "template", release, packaged, "--set", value)
		assert.ErrorContains(t, err, want, value)
	}
}

func TestOnOpenShiftNoPodChoosesItsUser(t *testing.T) {
	objects := render(t, "--api-versions=security.openshift.io/v1")
	for _, name := range []string{release, release + "-temporal"} {
		pod := objects.pod(t, name)
		assert.Nil(t, pod.SecurityContext, name)
		assert.Nil(t, pod.Containers[0].SecurityContext.RunAsUser, name)
	}
	assert.NotZero(t, *render(t).pod(t, release+"-temporal").SecurityContext.RunAsUser, "elsewhere Temporal's image needs a number")
}

func TestAMirrorAndPlacementReachEveryPod(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	objects := render(t, "--set=global.imageRegistry=mirror.example.com:5000/,imagePullSecrets[0].name=login,temporal.bundled.image.digest="+digest,
		"--set=nodeSelector.role=infra,tolerations[0].key=infra,priorityClassName=high")
	for name, image := range map[string]string{
		release:               "mirror.example.com:5000/dpfhcpbridge/dpf-hcp-bridge:1.2.3",
		release + "-temporal": "mirror.example.com:5000/temporalio/temporal@" + digest,
	} {
		pod := objects.pod(t, name)
		assert.Equal(t, image, pod.Containers[0].Image)
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "login"}}, pod.ImagePullSecrets)
		assert.Equal(t, map[string]string{"role": "infra"}, pod.NodeSelector)
		assert.Equal(t, []corev1.Toleration{{Key: "infra"}}, pod.Tolerations)
		assert.Equal(t, "high", pod.PriorityClassName)
	}
}

func TestEveryPodPrefersControlPlaneNodesUnlessToldOtherwise(t *testing.T) {
	const role = "node-role.kubernetes.io/control-plane"
	usual := render(t)
	own := render(t, "--set-json=tolerations=[]", `--set-json=affinity={"nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":`+
		`[{"weight":1,"preference":{"matchExpressions":[{"key":"example.com/infra","operator":"Exists"}]}}]}}`)
	preferred := func(pod corev1.PodSpec) (keys []string) {
		if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil {
			return nil
		}
		assert.Nil(t, pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, "a cluster may have no such nodes")
		for _, term := range pod.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			keys = append(keys, term.Preference.MatchExpressions[0].Key)
		}
		return keys
	}
	for name, instead := range map[string][]string{release: {"example.com/infra"}, release + "-temporal": nil} {
		assert.Equal(t, []string{role}, preferred(usual.pod(t, name)), name)
		for _, taint := range []string{role, "node-role.kubernetes.io/master"} {
			assert.Contains(t, usual.pod(t, name).Tolerations,
				corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}, name)
		}
		assert.Equal(t, instead, preferred(own.pod(t, name)), name)
		assert.Empty(t, own.pod(t, name).Tolerations, name)
	}
	assert.NotNil(t, usual.pod(t, release).Affinity.PodAntiAffinity, "the replicas still spread")
}

func TestYourOwnTemporalReplacesTheBundledOneAndTextStaysText(t *testing.T) {
	const text = `a: "b" #c {{ d }}`
	objects := render(t, "--set=temporal.address=temporal.example.com:7233", "--set-literal=temporal.taskQueue="+text, "--set-literal=temporal.namespace="+text)
	for name := range objects {
		assert.NotContains(t, name, "temporal")
	}
	container := objects.pod(t, release).Containers[0]
	assert.Contains(t, container.Args, "--task-queue="+text)
	assert.Contains(t, container.Env, corev1.EnvVar{Name: "TEMPORAL_NAMESPACE", Value: text})
}

func TestProvisioningIsOffUnlessAskedFor(t *testing.T) {
	assert.NotContains(t, render(t).pod(t, release).Containers[0].Args, "--provisioning")
	assert.Contains(t, render(t, "--set=provisioning.enabled=true").pod(t, release).Containers[0].Args, "--provisioning")
}
