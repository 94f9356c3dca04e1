package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// shareDPUCluster puts the DPUCluster into DPF's namespace, beside those of other tenants.
func (s site) shareDPUCluster() site {
	s.DPUCluster = dpf.NewCluster(lab.DPFNamespace, s.Namespace)
	s.Bridge.Spec.DPUClusterRef = v1alpha1.ObjectReference{Namespace: lab.DPFNamespace, Name: s.Namespace}
	return s
}

func (s site) planAs(as string, exitCode int, objects ...client.Object) labtest.Output {
	s.T.Helper()
	path := filepath.Join(s.T.TempDir(), "site.yaml")
	require.NoError(s.T, os.WriteFile(path, []byte(manifestOf(s.Fixture, objects...)), 0o600))
	return s.Plugin(exitCode, "plan", "-f", path, as)
}

func TestTenantsGetWhatIsAllowedAndKeepWhatTheyHave(t *testing.T) {
	red, blue := newSite(t).shareDPUCluster(), site{labtest.New(t, theLab)}
	blue.Bridge.Spec.DPUClusterRef = red.Bridge.Spec.DPUClusterRef
	manifest, vip := red.Bridge.DeepCopy(), red.Bridge.Spec.MetalLBVirtualIP
	red.DPUCluster.SetAnnotations(map[string]string{v1alpha1.AnnotationAllowedNamespaces: "green, " + red.Namespace})
	red.SetAnnotation(red.NamespaceObject(), v1alpha1.AnnotationAllowedVIPs, "203.0.113.0/24")
	red.Create(red.DPUCluster)
	asRed, asBlue := red.Tenant(), blue.Tenant()

	// The wrong team comes first.
	began, bluesManifest := time.Now(), blue.Bridge.DeepCopy()
	blue.Create(blue.PullSecret, blue.SSHKey, blue.Bridge)
	blue.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonNotAllowed, v1alpha1.AnnotationAllowedNamespaces, red.DPUClusterKey().String())
	red.planAs(asRed, 1, manifest, red.PullSecret, red.SSHKey).Says("NotAllowed", "The VIP "+vip, "1 problem found").Omits("Not checked")
	red.Create(red.PullSecret, red.SSHKey, red.Bridge)
	red.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonNotAllowed, v1alpha1.AnnotationAllowedVIPs, vip)
	red.requireNoEffect(began)
	blue.requireNoEffect(began)

	red.SetAnnotation(red.NamespaceObject(), v1alpha1.AnnotationAllowedVIPs, "203.0.113.0/24,"+vip)
	red.WaitReady()
	red.Eventually(func() error {
		var events corev1.EventList
		err := theLab.Client.List(red.Ctx, &events, client.MatchingFields{"involvedObject.uid": string(red.DPUCluster.GetUID()), "reason": "Claimed"})
		if err != nil || len(events.Items) != 1 {
			return fmt.Errorf("the DPUCluster has %d events of a claim: %v", len(events.Items), err)
		}
		assert.Contains(t, events.Items[0].Message, "DPFHCPBridge "+red.Key().String())
		return nil
	})
	_, node := red.JoinDPU()

	red.Subtest(t, "a tenant can run plan, why and status", func(_ *testing.T, f *labtest.Fixture) {
		red := site{f}
		red.Plugin(0, "status", red.Bridge.Name, asRed).Says("✓ HostedCluster", node.Name).Omits("Not checked")
		red.Plugin(0, "why", red.Bridge.Name, node.Name, asRed).Says("It has joined.").Omits("Not checked")
		red.planAs(asRed, 0, manifest).Says("unchanged", "No problem found.").Omits("Repair", "kubeconfig")
		toRelease("4.19.1")(manifest)
		red.planAs(asRed, 0, manifest).Says("Upgrade", "~ HostedCluster", "nothing in the way.").Omits("kubeconfig")
		red.planAs(asRed, 0, lab.NewPullSecret(red.Namespace, "rotated")).Says("not in the file, but reads", "nothing in the way.")
		blue.planAs(asBlue, 1, bluesManifest).Says("NotAllowed", "belongs to DPFHCPBridge "+red.Key().String())
	})
	red.Subtest(t, "and can read nothing of another's, nor move its own bounds", func(t *testing.T, f *labtest.Fixture) {
		for _, command := range [][]string{
			{"get", "secret", f.KubeconfigName(), "-n", lab.DPFNamespace}, {"get", "configmaps", "-n", lab.DPFNamespace}, {"get", "secrets", "-n", lab.Namespace},
			{"get", "secrets", "-n", f.Namespace}, {"get", "dpfbridge", "-n", f.Namespace}, {"get", "hostedclusters", "-n", f.Namespace},
			{"annotate", "namespace", blue.Namespace, v1alpha1.AnnotationAllowedVIPs + "=" + vip},
			{"annotate", "--overwrite", "dpucluster", f.Namespace, "-n", lab.DPFNamespace, v1alpha1.AnnotationAllowedNamespaces + "=" + blue.Namespace},
		} {
			_, err := theLab.Run(f.Ctx, nil, "kubectl", append(command, asBlue)...)
			assert.ErrorContains(t, err, "Forbidden", command)
		}
	})

	began = time.Now()
	red.change(toConfirmedVIP(labtest.NewVIP()))
	red.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonNotAllowed, v1alpha1.AnnotationAllowedVIPs)
	red.change(toVIP(vip))
	red.WaitReady()

	red.SetAnnotation(red.DPUCluster, v1alpha1.AnnotationAllowedNamespaces, blue.Namespace)
	red.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonNotAllowed, "keeps it")
	blue.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse, red.Key().String())
	red.JoinDPU()
	red.lookAgain()
	red.requireNoEffect(began)
}

func TestStrictTenancyAllowsNothingUnsaid(t *testing.T) {
	running, fresh := site{labtest.New(t, theLab).Up()}, site{labtest.New(t, theLab)}.shareDPUCluster()

	// The plugin learns of the flag from the chart's Deployment, of which the lab runs no pod.
	manifest, err := theLab.Run(running.Ctx, nil, "helm", "template", "charts/dpf-hcp-bridge", "--namespace", lab.Namespace, "--set=strictTenancy=true", "--show-only=templates/deployment.yaml")
	require.NoError(t, err)
	installed, err := lab.Decode([]byte(manifest))
	require.NoError(t, err)
	deployment := installed[slices.IndexFunc(installed, func(object *unstructured.Unstructured) bool { return object.GetKind() == "Deployment" })]
	fresh.Create(deployment, fresh.PullSecret, fresh.SSHKey, fresh.DPUCluster)
	t.Cleanup(func() { fresh.Remove(deployment) })
	fresh.planAs(fresh.Tenant(), 1, fresh.Bridge).Says("tenancy is strict", "2 problems found")

	began := time.Now()
	running.WhileStopped(product, func() {
		strict, err := theLab.StartProduct(running.Ctx, lab.ProductOptions{Args: []string{"--strict-tenancy"}})
		require.NoError(t, err)
		defer func() {
			ctx, cancel := context.WithTimeout(running.Ctx, labtest.Timeout)
			defer cancel()
			assert.NoError(t, strict.Terminate(ctx))
		}()

		fresh.Create(fresh.Bridge)
		fresh.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonNotAllowed, "tenancy is strict", v1alpha1.AnnotationAllowedNamespaces)
		fresh.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonNotAllowed, "tenancy is strict", v1alpha1.AnnotationAllowedVIPs)
		fresh.requireNoEffect(began)
		fresh.SetAnnotation(fresh.DPUCluster, v1alpha1.AnnotationAllowedNamespaces, fresh.Namespace)
		fresh.SetAnnotation(fresh.NamespaceObject(), v1alpha1.AnnotationAllowedVIPs, "198.51.100.0/24")
		fresh.WaitReady()

		// Its DPUCluster is in its own namespace, but no VIP is.
		reported := running.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonNotAllowed, "keeps it")
		assert.True(t, meta.IsStatusConditionTrue(reported.Status.Conditions, v1alpha1.ConditionDPUClusterValid))
		running.requireNoEffect(began)
	})
	running.WaitReady()
}
