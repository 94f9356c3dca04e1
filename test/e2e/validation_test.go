package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func TestValidationNamesEveryProblemAndResumesWhenFixed(t *testing.T) {
	f := newFixture(t)
	const version = "4.19.77"
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}, Provisioner: "example.com/lab"}
	rival := foreignPool(f, f.Bridge.Spec.MetalLBVirtualIP+"/32")
	f.Bridge.Spec.OCPReleaseImage, f.Bridge.Spec.EtcdStorageClass = lab.ReleaseImage(version), class.Name
	f.Create(rival, f.Bridge)

	problems := []struct {
		condition, reason, names string
		fix                      func()
	}{
		{v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterNotFound, f.DPUClusterKey().String(), func() { f.Create(f.DPUCluster) }},
		{v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound, f.Namespace + "/pull-secret", func() { f.Create(f.PullSecret) }},
		{v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound, f.Namespace + "/ssh-key", func() { f.Create(f.SSHKey) }},
		{v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonReleaseUnknown, version, func() { mapImage(f, version, lab.BlueFieldImage(version)) }},
		{v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPConflict, lab.MetalLBNamespace + "/" + rival.Name, func() { f.Remove(rival) }},
		{v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonStorageClassNotFound, "StorageClass " + class.Name, func() { f.Create(class) }},
	}
	for _, problem := range problems {
		f.WaitFalse(problem.condition, problem.reason, problem.names)
		f.WaitFalse(v1alpha1.ConditionReady, "", problem.names)
		f.WaitEvent(corev1.EventTypeWarning, problem.reason)
	}
	assert.Equal(t, v1alpha1.PhasePending, f.Get().Status.Phase)

	for _, problem := range problems {
		assert.Empty(t, f.Owned(), "nothing is made until every check passes")
		problem.fix()
		f.WaitFor(problem.names+" to leave the message", func(b *v1alpha1.DPFHCPBridge) bool {
			c := meta.FindStatusCondition(b.Status.Conditions, problem.condition)
			return c.Reason != problem.reason || !strings.Contains(c.Message, problem.names)
		})
	}
	f.WaitReady()
}

// mapImage adds an entry to the image map for the length of the test.
func mapImage(f *labtest.Fixture, key, value string) {
	f.T.Helper()
	f.Patch(lab.NewImageMap(), fmt.Sprintf(`{"data":{%q:%q}}`, key, value))
	f.T.Cleanup(func() { f.Patch(lab.NewImageMap(), fmt.Sprintf(`{"data":{%q:null}}`, key)) })
}

// foreignPool is somebody else's IPAddressPool. It serves no Service of ours.
func foreignPool(f *labtest.Fixture, addresses ...string) *metallbv1.IPAddressPool {
	pool := &metallbv1.IPAddressPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.MetalLBNamespace, Name: "ingress-of-" + f.Namespace},
		Spec:       metallbv1.IPAddressPoolSpec{Addresses: addresses, AutoAssign: new(false)},
	}
	f.T.Cleanup(func() { f.Remove(pool) })
	return pool
}

func TestValidationRefuses(t *testing.T) {
	inPool := func(vip, entry string) func(*labtest.Fixture) {
		return func(f *labtest.Fixture) {
			f.Bridge.Spec.MetalLBVirtualIP = vip
			f.Create(foreignPool(f, entry))
		}
	}
	vip := func(vip string) func(*labtest.Fixture) {
		return func(f *labtest.Fixture) { f.Bridge.Spec.MetalLBVirtualIP = vip }
	}
	for name, c := range map[string]struct {
		spoil        func(*labtest.Fixture)
		reason, says string
	}{
		"a VIP inside a wider CIDR":   {inPool("203.0.113.5", "203.0.113.0/29"), v1alpha1.ReasonVIPConflict, "ingress-of-"},
		"a VIP at the end of a range": {inPool("203.0.113.12", "203.0.113.10 - 203.0.113.12"), v1alpha1.ReasonVIPConflict, "ingress-of-"},
		"a VIP in an IPv6 pool":       {inPool("2001:db8:b::5", "2001:DB8:B:0::/120"), v1alpha1.ReasonVIPConflict, "ingress-of-"},
		"a multicast VIP":             {vip("233.252.0.1"), v1alpha1.ReasonVIPInvalid, "233.252.0.1"},
		"a Node's address as VIP":     {vip(lab.NodeAddresses[1]), v1alpha1.ReasonVIPConflict, "control-plane-1"},
		"a kamaji DPUCluster": {func(f *labtest.Fixture) {
			f.DPUCluster.Object["spec"], f.Bridge.Spec.ClusterType = standin.Fields{"type": "kamaji"}, "kamaji"
		}, v1alpha1.ReasonDPUClusterTypeMismatch, "kamaji"},
		"a DPUCluster of another type": {func(f *labtest.Fixture) {
			f.Bridge.Spec.ClusterType = "example.com/other"
		}, v1alpha1.ReasonDPUClusterTypeMismatch, "example.com/other"},
		"a name too long for the control-plane namespace": {func(f *labtest.Fixture) {
			f.Bridge.Spec.ClusterName = strings.Repeat("x", 60)
		}, v1alpha1.ReasonNameTooLong, "63"},
		"networks that overlap": {func(f *labtest.Fixture) {
			f.Bridge.Spec.Networking.ServiceNetwork = "10.133.0.0/16"
		}, v1alpha1.ReasonNetworksInvalid, "10.133.0.0/16"},
		"three replicas on nodes that do not exist": {func(f *labtest.Fixture) {
			f.Bridge.Spec.NodeSelector = map[string]string{"example.com/rack": "none"}
		}, v1alpha1.ReasonNotEnoughNodes, "nodeSelector"},
		"a pull secret under another key": {func(f *labtest.Fixture) {
			f.PullSecret.Data = map[string][]byte{"pull-secret.txt": f.PullSecret.Data[corev1.DockerConfigJsonKey]}
		}, v1alpha1.ReasonSecretInvalid, "pull-secret.txt"},
		"a pull secret encoded twice": {func(f *labtest.Fixture) {
			f.PullSecret.Data[corev1.DockerConfigJsonKey] = base64.StdEncoding.AppendEncode(nil, f.PullSecret.Data[corev1.DockerConfigJsonKey])
		}, v1alpha1.ReasonSecretInvalid, "twice"},
		"a private key": {func(f *labtest.Fixture) {
			f.SSHKey.Data["id_rsa.pub"] = pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: []byte("example")})
		}, v1alpha1.ReasonSecretInvalid, "private key"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.spoil(f)
			// Should a check let the bridge through, it gets no cluster to dial.
			f.HyperShift(func(b *hypershift.Behavior) { b.Frozen = true })
			f.Apply().WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, c.reason, c.says)
			assert.Empty(t, f.Owned())
		})
	}
}

func TestADPUClusterThatIsBeingDeletedIsRefused(t *testing.T) {
	f := newFixture(t)
	dying := f.DPUCluster.DeepCopy()
	dying.SetFinalizers([]string{"example.com/hold"})
	f.Create(f.PullSecret, f.SSHKey, dying)
	f.Remove(dying)
	f.Create(f.Bridge)
	f.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterDeleting, f.DPUClusterKey().String())

	f.Patch(dying, `{"metadata":{"finalizers":null}}`)
	f.Create(f.DPUCluster)
	f.WaitReady()
}

func TestAnEditFixesAnInvalidVIP(t *testing.T) {
	f := newFixture(t)
	f.Bridge.Spec.MetalLBVirtualIP = "233.252.0.2"
	f.Apply().WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPInvalid, "233.252.0.2")
	vip := labtest.NewVIP()
	f.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.MetalLBVirtualIP = vip })
	assert.Equal(t, "https://"+vip+":6443", f.WaitReady().Status.Endpoint)
}

func TestAReleaseGivenByDigestNeedsAnEntryInTheImageMap(t *testing.T) {
	f := newFixture(t)
	digest := strings.Repeat("d1", 32)
	f.Bridge.Spec.OCPReleaseImage = "registry.example.com:5000/ocp-release@sha256:" + digest
	theLab.HyperShift.NameRelease(f.Bridge.Spec.OCPReleaseImage, "4.19.0-ec.5")
	f.Apply().WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonReleaseUnknown, "sha256-"+digest)

	mapImage(f, "sha256-"+digest, "4.19.0-ec.5")
	assert.Equal(t, "4.19.0-ec.5", f.WaitReady().Status.Version.ControlPlane)
	assert.Equal(t, lab.BlueFieldImage("4.19.0-ec.5"), overrideImage(f))
}

// A VIP must not imply three replicas, nor one replica imply node ports.
func TestASingleNodeIsEnoughForOneReplicaBehindAVIP(t *testing.T) {
	f := newFixture(t)
	f.Bridge.Spec.ControlPlaneAvailabilityPolicy = v1alpha1.SingleReplica
	f.Bridge.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "control-plane-0"}
	hc := f.Up().HostedCluster()
	assert.Equal(t, hyperv1.SingleReplica, hc.Spec.ControllerAvailabilityPolicy)
	assert.Equal(t, f.Bridge.Spec.NodeSelector, hc.Spec.NodeSelector)
	assert.Equal(t, "LoadBalancer", publishing(hc)[hyperv1.APIServer])
}

func TestAMissingOrMalformedImageMapIsShownUntilFixed(t *testing.T) {
	f := labtest.New(t, theLab)
	t.Cleanup(func() {
		f.Remove(lab.NewImageMap())
		f.Create(lab.NewImageMap())
	})
	name := lab.Namespace + "/" + lab.ImageMap
	f.Remove(lab.NewImageMap())
	f.Apply().WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonImageMapNotFound, name)

	malformed := lab.NewImageMap()
	malformed.Data[lab.Version] = "see the wiki"
	f.Create(malformed)
	f.WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonImageMapMalformed, name, lab.Version)
	assert.Empty(t, f.Owned())

	// As a YAML block scalar, saved on Windows, leaves it.
	f.Patch(malformed, fmt.Sprintf(`{"data":{%q:%q}}`, lab.Version, lab.BlueFieldImage(lab.Version)+" \r\n"))
	f.WaitReady()
	assert.Equal(t, lab.BlueFieldImage(lab.Version), overrideImage(f))
}
