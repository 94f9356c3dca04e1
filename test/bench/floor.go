package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// floorWrites are the writes that one bridge needs, each after those that it depends on.
// The list is fixed, and takes nothing from the product, so that the product's waste cannot raise its own floor.
var floorWrites = []struct {
	name string
	send func(*job, context.Context) error
}{
	{"the finalizer", (*job).addFinalizer},
	{"the claim on the DPUCluster", claim("dpucluster")},
	{"the claim on the VIP", claim("vip")},
	{"the claim on the namespace", claim("namespace")},
	{"the state", (*job).saveState},
	{"the override", (*job).createOverride},
	{"the pool", (*job).createPool},
	{"the advertisement", (*job).createAdvertisement},
	{"the copy of the pull secret", (*job).copyPullSecret},
	{"the copy of the SSH key", (*job).copySSHKey},
	{"the etcd key", (*job).createEtcdKey},
	{"the HostedCluster", (*job).createHostedCluster},
	{"the NodePool", (*job).createNodePool},
	{"the Service's annotation", (*job).annotateService},
	{"the kubeconfig", (*job).createKubeconfig},
	{"the DPUCluster's reference", (*job).referToKubeconfig},
	{"the status", (*job).writeStatus},
}

// job is the floor's work on one bridge.
type job struct {
	site
	client  client.Client
	watches *watches
	applied *v1alpha1.DPFHCPBridge
}

// withFloor runs a measurement on a warmed-up lab without the product. apply creates a bridge and does its job.
func (b *bench) withFloor(ctx context.Context, measure func(l *lab.Lab, apply func(context.Context, site) error) error) error {
	return b.withLab(ctx, lab.Options{WithoutAudit: true, WithoutTemporal: true}, func(l *lab.Lab) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		watches, err := watchHyperShift(ctx, l)
		if err != nil {
			return err
		}
		apply := func(ctx context.Context, s site) error {
			j := &job{site: s, client: l.Client, watches: watches, applied: s.bridge()}
			if err := l.Client.Create(ctx, j.applied); err != nil {
				return err
			}
			for _, write := range floorWrites {
				if err := write.send(j, ctx); err != nil {
					return fmt.Errorf("the floor, writing %s of %s: %w", write.name, s.key(), err)
				}
			}
			return nil
		}
		if err := prepare(ctx, l, warmSite); err != nil {
			return err
		}
		if _, err := inject(ctx, l, []site{warmSite}, apply); err != nil {
			return err
		}
		return measure(l, apply)
	})
}

func (j *job) name(part string) string { return j.namespace() + "-" + part }

func (j *job) meta(namespace, part string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: j.name(part), Labels: map[string]string{
		v1alpha1.LabelBridgeNamespace: j.namespace(), v1alpha1.LabelBridgeName: bridgeName,
		v1alpha1.LabelBridgeUID: string(j.applied.UID), v1alpha1.LabelComponent: part,
	}}
}

func (j *job) patch(ctx context.Context, object client.Object, format string, args ...any) error {
	return j.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func (j *job) addFinalizer(ctx context.Context) error {
	return j.patch(ctx, j.applied, `{"metadata":{"finalizers":[%q]}}`, v1alpha1.Finalizer)
}

func claim(thing string) func(*job, context.Context) error {
	return func(j *job, ctx context.Context) error {
		return j.client.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: j.meta(lab.Namespace, thing), Spec: coordinationv1.LeaseSpec{HolderIdentity: new(j.key().String())},
		})
	}
}

func (j *job) saveState(ctx context.Context) error {
	state, err := json.Marshal(j.applied.Spec)
	if err != nil {
		return err
	}
	return j.patch(ctx, j.applied, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationApplied, state)
}

func (j *job) createOverride(ctx context.Context) error {
	const config = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-worker-os-image, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {osImageURL: %q}
`
	return j.client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: j.meta(j.namespace(), "override"), Data: map[string]string{"config": fmt.Sprintf(config, lab.BlueFieldImage(lab.Version))},
	})
}

func (j *job) createPool(ctx context.Context) error {
	return j.client.Create(ctx, &metallbv1.IPAddressPool{ObjectMeta: j.meta(lab.MetalLBNamespace, "pool"), Spec: metallbv1.IPAddressPoolSpec{
		Addresses: []string{j.vip() + "/128"}, AllocateTo: &metallbv1.ServiceAllocation{Priority: 1, Namespaces: []string{j.controlPlane()}},
	}})
}

func (j *job) createAdvertisement(ctx context.Context) error {
	return j.client.Create(ctx, &metallbv1.L2Advertisement{
		ObjectMeta: j.meta(lab.MetalLBNamespace, "advertisement"), Spec: metallbv1.L2AdvertisementSpec{IPAddressPools: []string{j.name("pool")}},
	})
}

func (j *job) createSecret(ctx context.Context, part string, data map[string][]byte) error {
	return j.client.Create(ctx, &corev1.Secret{ObjectMeta: j.meta(j.namespace(), part), Data: data})
}

func (j *job) copyPullSecret(ctx context.Context) error {
	return j.createSecret(ctx, "pull-secret", lab.NewPullSecret(j.namespace(), "example").Data)
}

func (j *job) copySSHKey(ctx context.Context) error {
	return j.createSecret(ctx, "ssh-key", lab.NewSSHKey(j.namespace()).Data)
}

func (j *job) createEtcdKey(ctx context.Context) error {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return j.createSecret(ctx, "etcd-key", map[string][]byte{"key": key})
}

const hostedCluster = `
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
spec:
  release: {image: %q}
  platform: {type: None}
  pullSecret: {name: %q}
  sshKey: {name: %q}
  secretEncryption: {type: aescbc, aescbc: {activeKey: {name: %q}}}
  dns: {baseDomain: example.com}
  networking: {networkType: Other, clusterNetwork: [{cidr: 10.132.0.0/14}], serviceNetwork: [{cidr: 172.31.0.0/16}]}
  etcd: {managementType: Managed, managed: {storage: {type: PersistentVolume, persistentVolume: {size: 8Gi, storageClassName: %q}}}}
  services:
    - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
    - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
    - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
    - {service: Ignition, servicePublishingStrategy: {type: Route}}
`

func (j *job) createHostedCluster(ctx context.Context) error {
	spec := j.applied.Spec
	objects, err := lab.Decode(fmt.Appendf(nil, hostedCluster, spec.OCPReleaseImage, j.name("pull-secret"), j.name("ssh-key"), j.name("etcd-key"), spec.EtcdStorageClass))
	if err != nil {
		return err
	}
	cluster := objects[0]
	cluster.SetNamespace(j.namespace())
	cluster.SetName(spec.ClusterName)
	cluster.SetLabels(j.meta(j.namespace(), "hosted-cluster").Labels)
	return j.client.Create(ctx, cluster)
}

func (j *job) createNodePool(ctx context.Context) error {
	return j.client.Create(ctx, &hyperv1.NodePool{ObjectMeta: j.meta(j.namespace(), "node-pool"), Spec: hyperv1.NodePoolSpec{
		ClusterName: j.applied.Spec.ClusterName, Release: hyperv1.Release{Image: j.applied.Spec.OCPReleaseImage}, Replicas: new(int32(0)),
		Platform: hyperv1.NodePoolPlatform{Type: hyperv1.NonePlatform}, Management: hyperv1.NodePoolManagement{UpgradeType: hyperv1.UpgradeTypeReplace},
		Config: []corev1.LocalObjectReference{{Name: j.name("override")}},
	}})
}

func (j *job) annotateService(ctx context.Context) error {
	service, err := j.watches.awaitService(ctx, j.site)
	if err != nil {
		return err
	}
	return j.patch(ctx, service, `{"metadata":{"annotations":{"metallb.io/address-pool":%q}}}`, j.name("pool"))
}

func (j *job) createKubeconfig(ctx context.Context) error {
	admin, err := j.watches.awaitKubeconfig(ctx, j.site)
	if err != nil {
		return err
	}
	return j.createSecret(ctx, "kubeconfig", map[string][]byte{"super-admin.conf": admin, "admin.conf": admin})
}

func (j *job) referToKubeconfig(ctx context.Context) error {
	return j.patch(ctx, dpf.Object("DPUCluster", j.namespace(), bridgeName), `{"spec":{"kubeconfig":%q}}`, j.name("kubeconfig"))
}

func (j *job) writeStatus(ctx context.Context) error {
	patch, err := json.Marshal(standin.Fields{"status": v1alpha1.Progress{
		ObservedGeneration: j.applied.Generation, Phase: v1alpha1.PhaseReady,
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", LastTransitionTime: metav1.Now()}},
	}})
	if err != nil {
		return err
	}
	return j.client.Status().Patch(ctx, j.applied, client.RawPatch(types.MergePatchType, patch))
}
