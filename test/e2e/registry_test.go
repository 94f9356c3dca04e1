package e2e

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const imageResolved = v1alpha1.ConditionBlueFieldImageResolved

func toBlueFieldImage(image string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.BlueFieldImage = v1alpha1.PullSpec(image) }
}

func toPullSpec(image string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = image }
}

// waitServing waits until the bridge is Ready, and its NodePool names one override, with this image.
func (s site) waitServing(image string) {
	s.T.Helper()
	s.Eventually(func() error {
		shown := s.WaitReady().Status.BlueFieldImage
		configs, override := s.NodePool().Spec.Config, &corev1.ConfigMap{}
		if shown != image || len(configs) != 1 {
			return fmt.Errorf("status has the image %s, not %s, and the NodePool has %v", shown, image, configs)
		}
		err := s.Lab.Client.Get(s.Ctx, client.ObjectKey{Namespace: s.Namespace, Name: configs[0].Name}, override)
		if err == nil && !strings.Contains(override.Data["config"], fmt.Sprintf("osImageURL: %q", image)) {
			err = fmt.Errorf("the override lacks %s: %s", image, override.Data)
		}
		return err
	})
}

func (s site) loseState() {
	s.T.Helper()
	s.OverwriteState(s.Get(), "")
	s.WaitFor("the restore", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Operation.Type == v1alpha1.OperationRestore })
}

func TestABridgesOwnImageOverridesTheMap(t *testing.T) {
	const canary = "registry.example.com/bluefield-rhcos:canary"
	s := newSite(t)
	for _, image := range []string{"rhcos:1", "registry.example.com/rhcos", "https://registry.example.com/rhcos:1", canary + " ", canary + "@sha256:" + strings.Repeat("a", 64)} {
		refused := s.Bridge.DeepCopy()
		toBlueFieldImage(image)(refused)
		assert.ErrorContains(t, theLab.Client.Create(s.Ctx, refused, client.DryRunAll), "either a tag or a sha256 digest", image)
	}

	// The map lacks this version.
	toRelease("4.19.41")(s.Bridge)
	toBlueFieldImage(canary)(s.Bridge)
	toOrphan(s.Bridge)
	planOf(s.Fixture, 0, manifestOf(s.Fixture, s.PullSecret, s.SSHKey, s.DPUCluster, s.Bridge)).Says("puts " + canary + " on the DPUs")
	s.Apply()
	s.waitServing(canary)

	s.Patch(s.Override(), `{"data":{"config":"meddled with"}}`)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired")
	s.waitServing(canary)
	s.loseState()
	s.waitServing(canary)

	s.Delete()
	s.WaitGone()
	s.reapply(toAdopt, toBlueFieldImage(canary+"-2"), func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete })
	s.WaitFor("the adopted cluster's image", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.BlueFieldImage == canary+"-2" })
	s.waitServing(canary + "-2")

	s.change(toBlueFieldImage(""))
	s.WaitFalse(imageResolved, v1alpha1.ReasonReleaseUnknown, "4.19.41")
	s.change(toRelease("4.19.1"))
	s.waitServing(lab.BlueFieldImage("4.19.1"))
	assert.NotContains(t, s.Activities(s.WorkflowID()), "LookUpImages")
}

// withRepository replaces the shared product, for a test that runs alone. The new one would fail on any algorithm that FIPS 140-3 does not approve.
func withRepository(t *testing.T, repository string) *lab.Product {
	t.Helper()
	flag := "--bluefield-repository=" + repository
	require.NoError(t, product.Terminate(t.Context()))
	t.Cleanup(func() { require.NoError(t, product.Start(context.Background())) })
	own, err := theLab.StartProduct(t.Context(), lab.ProductOptions{Args: []string{flag, "--request-timeout=2s"}, Env: []string{"GODEBUG=fips140=only"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, own.Terminate(context.Background())) })

	// The plugin reads the flags from the chart's Deployment.
	labels := map[string]string{"app.kubernetes.io/name": "dpf-hcp-bridge"}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "dpf-hcp-bridge", Labels: labels},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "controller", Image: "registry.example.com/bridge:1", Args: []string{"run", flag}}}},
		}},
	}
	require.NoError(t, theLab.Client.Create(t.Context(), deployment))
	t.Cleanup(func() { require.NoError(t, theLab.Client.Delete(context.Background(), deployment)) })
	return own
}

// lookUps lists the task queue of each look-up that the bridge's workflow has scheduled.
func (s site) lookUps() (queues []string) {
	for _, event := range s.History(s.WorkflowID()) {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == "LookUpImages" {
			queues = append(queues, scheduled.GetTaskQueue().GetName())
		}
	}
	return queues
}

func TestImagesAreLookedUpAndPinnedAndAnOutageDisturbsNothing(t *testing.T) {
	registry, err := theLab.StartRegistry(t.Context())
	require.NoError(t, err)
	t.Cleanup(registry.Kill)
	push := func(image, version string, architectures ...string) string {
		t.Helper()
		pushed, err := registry.Push(t.Context(), image, version, architectures...)
		require.NoError(t, err)
		return pushed
	}
	// Nothing listens at the source of the releases.
	ports, err := theLab.ReservePorts(1)
	require.NoError(t, err)
	source, mirror := "127.0.0.1:"+ports[0]+"/ocp", registry.Address+"/mirror"
	tagged := func(version string) specEdit { return toPullSpec(source + "/release:" + version + "-multi") }
	mirrored := func(version string, architectures ...string) string {
		image := strings.Replace(push("mirror/release:"+version, version, architectures...), mirror, source, 1)
		theLab.HyperShift.NameRelease(image, version)
		return image
	}
	replica := withRepository(t, registry.Address+"/bluefield")
	s := site{labtest.New(t, theLab)}

	t.Log("Each fault is told from the others, and the bridge goes on when it is mended.")
	tagged("4.19.50")(s.Bridge)
	s.Apply().WaitFalse(imageResolved, v1alpha1.ReasonRegistryUntrusted, registry.Address, "additionalTrustBundleRef")
	s.Create(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "site-ca"},
		Data:       map[string]string{"ca-bundle.crt": "\ufeff" + string(bytes.ReplaceAll(registry.CA, []byte("\n"), []byte("\r\n")))},
	})
	s.change(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.AdditionalTrustBundleRef = &v1alpha1.LocalObjectReference{Name: "site-ca"}
	})
	s.WaitFalse(imageResolved, v1alpha1.ReasonRegistryDenied, "Secret "+s.Namespace+"/pull-secret has no login")
	s.PullSecret.Data = registry.Logins("outdated")
	s.writeSecret(s.PullSecret)
	s.WaitFalse(imageResolved, v1alpha1.ReasonRegistryDenied, "with the login in")
	s.PullSecret.Data = registry.Logins(registry.Password)
	s.writeSecret(s.PullSecret)
	waiting := s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonImageNotFound, "/bluefield:4.19.50 does not exist")
	assert.Equal(t, v1alpha1.PhasePending, waiting.Status.Phase)
	assert.Empty(t, s.Owned())
	first := push("bluefield:4.19.50", "", "arm64")
	s.waitServing(first)
	for _, queue := range s.lookUps() {
		assert.True(t, strings.HasSuffix(queue, string(step.QueueRemote)), queue)
	}

	t.Log("A moved tag changes nothing, not even after a canary.")
	moved := push("bluefield:4.19.50", "", "arm64")
	s.lookAgain()
	s.waitServing(first)
	s.change(toBlueFieldImage(moved))
	s.waitServing(moved)
	s.change(toBlueFieldImage(""))
	s.waitServing(first)

	t.Log("A release by digest is read through its mirror.")
	toMirror := func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.ImageContentSources = []v1alpha1.ImageContentSource{{Source: source, Mirrors: []string{registry.Address + "/empty", mirror}}}
	}
	s.change(toMirror, toPullSpec(mirrored("4.19.51", "amd64")))
	s.WaitFalse(imageResolved, v1alpha1.ReasonArchitectureUnsupported, "for amd64 alone")
	multi, second := mirrored("4.19.52", "amd64", "arm64"), push("bluefield:4.19.52", "", "arm64")
	proposed := lab.NewBridge(s.Namespace, s.Bridge.Name, "")
	proposed.Spec = s.Get().Spec
	toPullSpec(multi)(proposed)
	planOf(s.Fixture, 0, manifestOf(s.Fixture, proposed)).Says("from 4.19.50 to 4.19.52")
	s.change(toPullSpec(multi))
	s.waitServing(second)
	assert.Equal(t, "4.19.52", s.Get().Status.Version.ControlPlane)

	t.Log("With the registry silent, the bridge outlasts a restart, and the loss of itself with its state and status.")
	push("bluefield:4.19.52", "", "arm64")
	require.NoError(t, registry.Freeze())
	began, spec, cluster := time.Now(), s.Get().Spec, s.HostedCluster()
	require.NoError(t, replica.Terminate(t.Context()))
	require.NoError(t, replica.Start(t.Context()))
	s.lookAgain()
	s.loseState()
	s.waitServing(second)
	s.requireNoEffect(began)
	s.lose()
	s.reapply(func(b *v1alpha1.DPFHCPBridge) { b.Spec = spec })
	s.waitServing(second)
	assert.Equal(t, cluster.Generation, s.HostedCluster().Generation)
	assert.Empty(t, s.lookUps())

	t.Log("An upgrade waits for the registry, and holds up no repair.")
	s.change(tagged("4.19.53"))
	s.Eventually(func() error {
		if len(s.lookUps()) == 0 {
			return fmt.Errorf("no look-up among %v", s.Activities(s.WorkflowID()))
		}
		return nil
	})
	s.Remove(s.Override())
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", "ConfigMap")
	registry.Kill()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonRegistryUnreachable, registry.Address)
	assert.Equal(t, multi, s.HostedCluster().Spec.Release.Image)
	proposed.Spec = s.Get().Spec
	planOf(s.Fixture, 1, manifestOf(s.Fixture, proposed), "-f", "-", "--fail-on-disruption").Says("! Disruption The control plane restarts to change the release, once")
	s.change(toPullSpec(multi))
	s.waitServing(second)

	assert.Contains(t, replica.Log(), `"fips":true`)
	told := fmt.Sprint(replica.Log(), s.Get(), s.Events(), s.History(s.WorkflowID()))
	assert.NotContains(t, told, registry.Password)
}
