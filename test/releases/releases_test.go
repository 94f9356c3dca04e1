// Package releases takes the sample through its life on each HyperShift release's real CRDs. They are in folders
// under LAB_HYPERSHIFT_RELEASES, named like 4.20. Without that variable it uses the lab's imitation of the oldest.
package releases

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blang/semver/v4"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

var theLab *lab.Lab

func TestMain(m *testing.M) {
	os.Exit(labtest.Main(m, lab.Options{WithoutImageMap: true, WithoutAudit: true}, func(ctx context.Context, l *lab.Lab) error {
		theLab = l
		if _, err := l.Run(ctx, nil, "kubectl", "apply", "--filename", "deploy/samples/images.yaml"); err != nil {
			return err
		}
		_, err := l.StartProduct(ctx, lab.ProductOptions{})
		return err
	}))
}

func releases(t *testing.T) map[string]lab.HyperShiftRelease {
	dir := os.Getenv("LAB_HYPERSHIFT_RELEASES")
	if dir == "" {
		return map[string]lab.HyperShiftRelease{"4.19": lab.OldestHyperShift}
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(theLab.Root, dir)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	found := map[string]lab.HyperShiftRelease{}
	for _, entry := range entries {
		if entry.IsDir() {
			found[entry.Name()] = lab.HyperShiftIn(filepath.Join(dir, entry.Name()))
		}
	}
	require.NotEmpty(t, found, "LAB_HYPERSHIFT_RELEASES=%s has no folder", dir)
	return found
}

func TestTheSampleOnEachRelease(t *testing.T) {
	for name, release := range releases(t) {
		t.Run(name, func(t *testing.T) {
			own, err := semver.ParseTolerant(name)
			require.NoError(t, err, "name each folder after its release, like 4.20")
			require.NoError(t, theLab.UseHyperShift(t.Context(), release))
			t.Run("as it is, from creation to deletion", wholeLife)
			t.Run("hosting that release", func(t *testing.T) { hostsItsOwn(t, own) })
		})
	}
}

func wholeLife(t *testing.T) {
	s := applySample(t, "", "")
	s.waitAt(lab.Version)
	s.upgrade("4.19.1")

	// HyperShift blocks a minor upgrade until workers have joined.
	s.JoinDPU()
	s.HyperShift(func(b *hypershift.Behavior) { b.Workers = true })
	s.mapImage("4.20.0")
	s.upgrade("4.20.0")

	vip := labtest.NewVIP()
	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.MetalLBVirtualIP = vip
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationConfirmVIP, vip)
	})
	assert.Equal(t, "https://"+vip+":6443", s.WaitReady().Status.Endpoint)
	assert.Contains(t, string(s.Kubeconfig().Data["super-admin.conf"]), "https://"+vip+":6443")

	cluster := s.HostedCluster()
	s.WaitUndeletable(cluster, "DPFHCPBridge "+s.Key().String())
	s.WaitUndeletable(s.NamespaceObject(), "DPFHCPBridge "+s.Key().String())
	s.Remove(s.Bridge)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonDeletionProtected)
	s.JoinDPU()
	assert.Nil(t, s.HostedCluster().DeletionTimestamp)
	s.Delete()
	s.WaitGone()
	s.WaitDeleted(cluster)
	s.WaitNothingLeft()
}

// siteFields go at the end of the sample's spec.
const siteFields = `
  fips: true
  apiHostname: api.dpu-clusters.example.com
  etcd: {size: 16Gi, restoreSnapshotURL: "https://backups.example.com/dpus.db?signature=1"}
  imageContentSources: [{source: registry.example.com/ocp, mirrors: [mirror.example.com/ocp]}]
  additionalTrustBundleRef: {name: site-ca}
  proxy: {httpProxy: "http://proxy.example.com:3128", httpsProxy: "http://dpus:secret@proxy.example.com:3128", noProxy: .example.org}
  hostedCluster: {labels: {example.com/rack: "7"}, annotations: {example.com/owner: network}}
  advertisement: {mode: BGP, communities: ["64496:100"]}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: dpu-clusters, name: site-ca}
data: {ca-bundle.crt: %q}
`

// hostsItsOwn shows that the CRD takes, and keeps, all that a bridge sets for a cluster as new as it.
func hostsItsOwn(t *testing.T, version semver.Version) {
	authority, err := lab.NewAuthority("site")
	require.NoError(t, err)
	s := applySample(t, version.String(), fmt.Sprintf(siteFields, authority.PEM()))
	s.waitAt(version.String())

	disabled := []hyperv1.OptionalCapability{"ImageRegistry"}
	if version.GE(semver.MustParse("4.20.0")) {
		disabled = append(disabled, "Insights", "Console", "openshift-samples", "Ingress", "NodeTuning")
	}
	spec := s.HostedCluster().Spec
	assert.ElementsMatch(t, disabled, spec.Capabilities.Disabled)
	assert.Contains(t, spec.NodeSelector, "node-role.kubernetes.io/control-plane")
	assert.NotEmpty(t, spec.Tolerations)

	cluster := &unstructured.Unstructured{}
	cluster.SetGroupVersionKind(hyperv1.GroupVersion.WithKind("HostedCluster"))
	allocates := standin.Text(labtest.Read(s.Fixture, s.ClusterKey(), cluster), "spec", "networking", "allocateNodeCIDRs") == "Enabled"
	assert.Equal(t, version.GE(semver.MustParse("4.22.0")), allocates, "allocateNodeCIDRs")

	s.fitsTheSite()
	s.heedsItsGates()
}

func (s sample) fitsTheSite() {
	t, cluster, hostname := s.T, s.HostedCluster(), s.Bridge.Spec.APIHostname
	spec, storage := cluster.Spec, cluster.Spec.Etcd.Managed.Storage
	assert.True(t, spec.FIPS)
	assert.Equal(t, hostname, cluster.Status.ControlPlaneEndpoint.Host)
	assert.Equal(t, []string{"16Gi", s.Bridge.Spec.Etcd.RestoreSnapshotURL}, append([]string{new(*storage.PersistentVolume.Size).String()}, storage.RestoreSnapshotURL...))
	assert.Equal(t, []hyperv1.ImageContentSource{{Source: "registry.example.com/ocp", Mirrors: []string{"mirror.example.com/ocp"}}}, spec.ImageContentSources)
	assert.NotEmpty(t, spec.AdditionalTrustBundle.Name)
	proxy, wanted := spec.Configuration.Proxy, s.Bridge.Spec.Proxy
	assert.Equal(t, []string{wanted.HTTPProxy, wanted.HTTPSProxy, ".example.org," + s.Bridge.Spec.MetalLBVirtualIP + "," + hostname},
		[]string{proxy.HTTPProxy, proxy.HTTPSProxy, proxy.NoProxy})
	assert.Equal(t, []string{"7", "network"}, []string{cluster.Labels["example.com/rack"], cluster.Annotations["example.com/owner"]})

	s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.ImageContentSources, b.Spec.AdditionalTrustBundleRef, b.Spec.Proxy = nil, nil, nil
	})
	s.WaitReady()
	spec.ImageContentSources, spec.AdditionalTrustBundle, spec.Configuration.Proxy = nil, nil, nil
	assert.Equal(t, spec, s.HostedCluster().Spec, "the mutable fields can be removed, and nothing else goes with them")
}

// heedsItsGates takes one change of the BlueField image through a pause, a window and a wave. It then loses its VIP's permit, and the cluster.
func (s sample) heedsItsGates() {
	const canary = "registry.example.com/bluefield-rhcos:canary"
	closed := fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24)
	s.Patch(s.Bridge, fmt.Sprintf(`{"spec":{"paused":true,"blueFieldImage":%q,"advertisement":null,"maintenanceWindows":[{"schedule":%q,"duration":"1h"}]}}`, canary, closed))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
	s.Patch(s.Bridge, `{"spec":{"paused":false}}`)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonOutsideMaintenanceWindow)

	// A bridge that has no inputs never runs anything, and so holds the later wave.
	policy, first := s.NewPolicy(v1alpha1.Wave{Name: "first"}, v1alpha1.Wave{Name: "rest"}), lab.NewBridge(s.Namespace, "first", labtest.NewVIP())
	first.Labels = policy.Labels("first")
	s.Create(first, policy.Object)
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Labels = policy.Labels("rest") })
	policy.WaitFor("its waves", func(status *v1alpha1.UpgradePolicyStatus) bool { return len(status.Waves) == 2 })
	s.Patch(s.Bridge, `{"spec":{"maintenanceWindows":null,"deletionProtection":false}}`)
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave, "wave first")
	assert.NotContains(s.T, s.Override().Data["config"], canary)
	s.Remove(first)
	s.WaitDeleted(first)
	s.WaitReady()
	assert.Contains(s.T, s.Override().Data["config"], canary)
	assert.Equal(s.T, []string{s.Pool().Name}, s.Advertisement().Spec.IPAddressPools)

	s.SetAnnotation(s.NamespaceObject(), v1alpha1.AnnotationAllowedVIPs, "203.0.113.0/24")
	s.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonNotAllowed)
	s.WaitDeletable(s.HostedCluster())
	s.Remove(s.HostedCluster())
	s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHostedClusterLost)
}

type sample struct{ *labtest.Fixture }

// applySample gives the sample a namespace and a VIP of its own, at a site with no route to the catalogs.
// An empty version leaves its release as it is, and more is added to its end.
func applySample(t *testing.T, version, more string) sample {
	t.Parallel()
	s := sample{labtest.New(t, theLab)}
	manifest, err := os.ReadFile(filepath.Join(theLab.Root, "deploy/samples/bridge.yaml"))
	require.NoError(t, err)
	if version != "" {
		s.mapImage(version)
	}
	key := client.ObjectKey{Namespace: s.Namespace, Name: "sample"}
	theLab.HyperShift.Set(key, func(b *hypershift.Behavior) { b.CatalogsUnreachable = true })
	ours := strings.NewReplacer("dpu-clusters", s.Namespace, "192.0.2.10", labtest.NewVIP(),
		lab.ReleaseImage(lab.Version), lab.ReleaseImage(cmp.Or(version, lab.Version)))
	_, err = theLab.Run(s.Ctx, []byte(ours.Replace(string(manifest)+more)), "kubectl", "apply", "--filename", "-")
	require.NoError(t, err)
	s.Bridge = labtest.Read(s.Fixture, key, &v1alpha1.DPFHCPBridge{})
	return s
}

func (s sample) mapImage(version string) {
	s.Patch(lab.NewImageMap(), fmt.Sprintf(`{"data":{%q:%q}}`, version, lab.BlueFieldImage(version)))
}

func (s sample) upgrade(version string) {
	s.T.Helper()
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage(version) })
	s.waitAt(version)
}

// waitAt waits until the bridge is Ready and HyperShift has taken a version for both the cluster and the NodePool.
func (s sample) waitAt(version string) {
	s.T.Helper()
	assert.Equal(s.T, version, s.WaitReady().Status.Version.ControlPlane)
	s.WaitFor("the NodePool to be at "+version, func(*v1alpha1.DPFHCPBridge) bool { return s.NodePool().Status.Version == version })
	assert.Contains(s.T, s.Override().Data["config"], lab.BlueFieldImage(version))
}
