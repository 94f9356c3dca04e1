package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const handMadeCluster = `
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {namespace: metallb-system, name: api-of-SITE}
spec: {addresses: [VIP-VIP], serviceAllocation: {namespaces: [SITE-dpus]}}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {namespace: metallb-system, name: announce-SITE}
spec: {ipAddressPools: [api-of-SITE]}
---
apiVersion: v1
kind: Secret
metadata: {namespace: SITE, name: encryption}
stringData: {key: "0123456789abcdef0123456789abcdef"}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {namespace: SITE, name: dpus}
spec:
  release: {image: "RELEASE"}
  platform: {type: None}
  pullSecret: {name: pull-secret}
  sshKey: {name: ssh-key}
  dns: {baseDomain: example.com}
  networking: {networkType: Other, clusterNetwork: [{cidr: 10.132.0.0/14}], serviceNetwork: [{cidr: 172.31.0.0/16}]}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume, persistentVolume: {size: 8Gi, storageClassName: standard}}}}
  secretEncryption: {type: aescbc, aescbc: {activeKey: {name: encryption}}}
  services:
    - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
    - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
    - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
    - {service: Ignition, servicePublishingStrategy: {type: Route}}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata: {namespace: SITE, name: workers}
spec: {clusterName: dpus, replicas: 0, release: {image: "RELEASE"}, platform: {type: None}, management: {upgradeType: Replace}}
`

// handMade is a running cluster that no bridge made.
type handMade struct{ pool, advertisement, etcdKey, cluster, nodePool, kubeconfig client.Object }

func (h handMade) all() []client.Object {
	return []client.Object{h.pool, h.advertisement, h.etcdKey, h.cluster, h.nodePool, h.kubeconfig}
}

// buildByHand makes all but the bridge, which it marks for adoption. The pairs replace text in the manifest.
func (s site) buildByHand(replacements ...string) handMade {
	s.T.Helper()
	replacements = append(replacements, "SITE", s.Namespace, "VIP", s.Bridge.Spec.MetalLBVirtualIP, "RELEASE", s.Bridge.Spec.OCPReleaseImage)
	objects, err := lab.Decode([]byte(strings.NewReplacer(replacements...).Replace(handMadeCluster)))
	require.NoError(s.T, err)
	made := handMade{pool: objects[0], advertisement: objects[1], etcdKey: objects[2], cluster: objects[3], nodePool: objects[4]}
	require.NoError(s.T, unstructured.SetNestedField(s.DPUCluster.Object, "by-hand", "spec", "kubeconfig"))
	s.Create(s.PullSecret, s.SSHKey, s.DPUCluster, made.pool, made.advertisement, made.etcdKey, made.cluster, made.nodePool)
	s.T.Cleanup(func() { s.Remove(made.cluster, made.pool, made.advertisement) })
	s.Eventually(func() error {
		if !meta.IsStatusConditionTrue(s.HostedCluster().Status.Conditions, string(hyperv1.HostedClusterAvailable)) {
			return errors.New("the hand-made cluster is not available yet")
		}
		return nil
	})
	made.kubeconfig = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "by-hand"},
		Data:       map[string][]byte{"super-admin.conf": s.Secret(hypershift.KubeconfigSecret("dpus")).Data["kubeconfig"]},
	}
	s.Create(made.kubeconfig)
	s.Bridge.Annotations = map[string]string{v1alpha1.AnnotationAdopt: "true"}
	return made
}

// requireAlive checks that these very objects are still there.
func (s site) requireAlive(objects ...client.Object) {
	s.T.Helper()
	for _, object := range objects {
		now := object.DeepCopyObject().(client.Object)
		require.NoError(s.T, s.Lab.Client.Get(s.Ctx, client.ObjectKeyFromObject(object), now))
		require.Equal(s.T, object.GetUID(), now.GetUID(), object.GetName())
		require.Nil(s.T, now.GetDeletionTimestamp(), object.GetName())
	}
}

// reapply creates the bridge again, as from the manifest that it first came from.
func (s site) reapply(edits ...specEdit) {
	s.T.Helper()
	s.Bridge.ObjectMeta = metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Bridge.Name}
	s.Bridge.Status = v1alpha1.DPFHCPBridgeStatus{}
	for _, edit := range edits {
		edit(s.Bridge)
	}
	s.Create(s.Bridge)
}

func toAdopt(b *v1alpha1.DPFHCPBridge) {
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationAdopt, "true")
}

func TestAdoptionTakesOverWithoutRestartingOrRekeying(t *testing.T) {
	s := newSite(t)
	made := s.buildByHand()
	before := s.HostedCluster()
	s.Create(s.Bridge)
	s.waitSettled()
	s.WaitEvent(corev1.EventTypeNormal, "Adopted")
	s.requireAlive(made.all()...)
	assert.Equal(t, before.Generation, s.HostedCluster().Generation, "its spec, with the Secret references, is as it was")
	assert.Equal(t, "workers", s.NodePool().Name)
	assert.Equal(t, made.pool.GetName(), s.Pool().Name)
	assert.Equal(t, made.advertisement.GetName(), s.Advertisement().Name)
	s.JoinDPU()

	s.rotatePullSecret()
	s.change(toRelease("4.19.1"))
	s.waitSettled()
	assert.NotEqual(t, before.Spec.PullSecret, s.HostedCluster().Spec.PullSecret)
	assert.Equal(t, before.Spec.SSHKey, s.HostedCluster().Spec.SSHKey)

	s.Delete()
	s.WaitGone()
	for _, object := range []client.Object{made.cluster, made.nodePool, made.pool, made.advertisement, made.kubeconfig} {
		s.WaitDeleted(object)
	}
	requireUntouched(s.Fixture, made.etcdKey, s.SSHKey)
	s.requireAlive(s.PullSecret)
}

func TestAdoptionSaysWhatIsInTheWayAndChangesNothing(t *testing.T) {
	s := newSite(t)
	made := s.buildByHand()
	controller := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "other-tool"}}
	s.Create(controller)
	controlled := fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"other-tool","uid":%q,"controller":true}]}}`, controller.UID)
	vip := s.Bridge.Spec.MetalLBVirtualIP
	obstacles := []struct {
		object           client.Object
		spoil, fix, says string
	}{
		{made.cluster, controlled, `{"metadata":{"ownerReferences":null}}`, "still controlled by ConfigMap other-tool"},
		{
			made.etcdKey, `{"metadata":{"ownerReferences":[{"apiVersion":"example.com/v1","kind":"DPFHCPProvisioner","name":"dpus","uid":"1"}]}}`,
			`{"metadata":{"ownerReferences":null}}`, "would be deleted with the DPFHCPProvisioner",
		},
		{made.nodePool, `{"spec":{"replicas":2}}`, `{"spec":{"replicas":0}}`, "NodePool " + s.Namespace + "/workers has replicas"},
		{made.cluster, `{"spec":{"nodeSelector":{"rack":"7"}}}`, `{"spec":{"nodeSelector":null}}`, "spec.nodeSelector differs"},
		{made.pool, `{"spec":{"addresses":["` + vip + `/32","2001:db8:d::/126"]}}`, `{"spec":{"addresses":["` + vip + `/32"]}}`, "holds other addresses"},
		{
			made.nodePool, `{"spec":{"release":{"image":"` + lab.ReleaseImage("4.18.0") + `"}}}`,
			`{"spec":{"release":{"image":"` + lab.ReleaseImage(lab.Version) + `"}}}`, "Finish that upgrade first",
		},
	}
	var all []string
	for _, obstacle := range obstacles {
		s.Patch(obstacle.object, obstacle.spoil)
		all = append(all, obstacle.says)
	}
	s.Create(s.Bridge)
	for i, obstacle := range obstacles {
		s.WaitFor(fmt.Sprintf("only %q", all[i:]), func(b *v1alpha1.DPFHCPBridge) bool {
			stalled := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionStalled)
			for j, says := range all {
				if stalled == nil || stalled.Reason != v1alpha1.ReasonAdoptionRefused || strings.Contains(stalled.Message, says) != (j >= i) {
					return false
				}
			}
			return true
		})
		s.requireNoEffect(time.Time{})
		s.Patch(obstacle.object, obstacle.fix)
	}
	s.waitSettled()
}

func TestARefusedAdoptionLeavesTheClusterWhenDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		manifest []string
		edit     specEdit
		says     []string
	}{
		"another platform": {
			[]string{"{type: None}", "{type: Agent, agent: {agentNamespace: hosts}}"}, func(*v1alpha1.DPFHCPBridge) {}, []string{"platform Agent"},
		},
		"another spec": {nil, func(b *v1alpha1.DPFHCPBridge) {
			b.Spec.OCPReleaseImage, b.Spec.BaseDomain, b.Spec.MetalLBVirtualIP = lab.ReleaseImage("4.19.1"), "example.org", "203.0.113.201"
			b.Spec.EtcdStorageClass, b.Spec.Networking.ServiceNetwork = "fast", "172.29.0.0/16"
			b.Spec.ControlPlaneAvailabilityPolicy, b.Spec.InfrastructureAvailabilityPolicy = v1alpha1.SingleReplica, v1alpha1.HighlyAvailable
			toTolerate("example.com/infra")(b)
		}, []string{
			"spec.ocpReleaseImage", "spec.baseDomain", "spec.metalLBVirtualIP", "spec.etcdStorageClass", "spec.networking.serviceNetwork",
			"spec.controlPlaneAvailabilityPolicy", "spec.infrastructureAvailabilityPolicy", "spec.tolerations",
		}},
		"node ports": {nil, func(b *v1alpha1.DPFHCPBridge) {
			b.Spec.ExposeThroughLoadBalancer, b.Spec.MetalLBVirtualIP = false, ""
		}, []string{"spec.exposeThroughLoadBalancer"}},
		"a mistyped name": {nil, func(b *v1alpha1.DPFHCPBridge) { b.Spec.ClusterName = "dups" }, []string{"nothing to adopt"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			made := s.buildByHand(c.manifest...)
			c.edit(s.Bridge)
			s.Create(s.Bridge)
			s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonAdoptionRefused, c.says...)
			s.Delete()
			s.WaitGone()
			s.requireNoEffect(time.Time{})
			s.requireAlive(made.all()...)
			requireUntouched(s.Fixture, made.pool, made.advertisement, made.kubeconfig)
		})
	}
}

func TestAnotherBridgesClusterCannotBeAdopted(t *testing.T) {
	s := runningSite(t)
	began := time.Now()
	second := s.Fixture.Bridge.DeepCopy()
	second.ObjectMeta = metav1.ObjectMeta{Namespace: s.Namespace, Name: "second"}
	toAdopt(second)
	s.Create(second)
	rival := *s.Fixture
	rival.Bridge = second
	rival.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonAdoptionRefused, "belongs to DPFHCPBridge "+s.Key().String())
	rival.Delete()
	rival.WaitGone()
	s.requireNoEffect(began)
}

func TestDeletingAnUnfinishedAdoptionDeletesNothing(t *testing.T) {
	s := newSite(t)
	midway[v1alpha1.OperationAdopt](s)
	objects := []client.Object{s.HostedCluster(), s.NodePool(), s.Pool(), s.Advertisement(), s.Override(), s.Kubeconfig(), s.etcdKey()}
	s.Patch(s.Get(), `{"metadata":{"annotations":{"dpfhcp.io/adopt":null}}}`)
	s.Delete()
	s.WaitGone()
	s.WaitNothingLeft()
	s.requireAlive(objects...)
}

func TestAdoptionTakesNoPoolThatMayBeAnothers(t *testing.T) {
	s := newSite(t)
	made := s.buildByHand("{type: LoadBalancer}", "{type: LoadBalancer, loadBalancer: {hostname: api.example.com}}")
	s.Bridge.Spec.MetalLBVirtualIP = labtest.NewVIP()
	other := foreignPool(s.Fixture, s.Bridge.Spec.MetalLBVirtualIP+"/32")
	s.Create(other, s.Bridge)
	s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonAdoptionRefused, other.GetName(), "nothing shows that it serves")
	s.requireNoEffect(time.Time{})
	s.requireAlive(made.all()...)
}
