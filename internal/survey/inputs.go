package survey

import (
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
)

// readInputs checks what the spec refers to, and builds the wish from it.
func (l *look) readInputs() {
	spec := l.bridge.Spec
	l.wish = applied.New(l.bridge)
	l.wish.InfrastructurePolicy, l.wish.NodeSelector, l.wish.Tolerations = spec.InfrastructureAvailabilityPolicy, spec.NodeSelector, spec.Tolerations
	l.wish.NodePool, l.wish.NodePortAddress = spec.ClusterName, spec.NodePortAddress
	l.wish.EtcdKey.Name = owner.Name(l.bridge, "etcd-key")
	l.wish.Kubeconfig = owner.Name(l.bridge, "kubeconfig")

	l.read(
		objectID{kube.DPUCluster, owner.DPUClusterKey(l.bridge)},
		objectID{kube.Secret, l.local(spec.PullSecretRef.Name)},
		objectID{kube.Secret, l.local(spec.SSHKeySecretRef.Name)},
		objectID{kube.ConfigMap, l.Namespaces.ImageMap()},
	)
	dpuCluster := l.dpuCluster()
	l.refuse(CheckDPUCluster(l.bridge, dpuCluster, !l.absent[kube.DPUCluster]))
	if name := l.namedKubeconfig().Name; name != "" {
		l.wish.Kubeconfig = name
	}
	for _, credential := range desired.Credentials {
		content, found := ReadCredential(l.bridge, credential, l.get(kube.Secret, l.local(credential.Source(l.bridge))))
		if l.refuse(found); found == nil {
			*credential.In(l.wish) = credential.Entry(l.bridge, content)
		}
	}
	l.readRelease()
	l.refuse(checkPlacement(spec))
	if spec.ExposeThroughLoadBalancer {
		l.wish.Pool, l.wish.Advertisement = owner.Name(l.bridge), owner.Name(l.bridge)
		if vip, err := address.ParseVIP(spec.MetalLBVirtualIP); err != nil {
			l.refuse(problem(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonVIPInvalid, "spec.metalLBVirtualIP: %s", err))
		} else {
			l.wish.VIP = vip.String()
		}
	}
}

func (l *look) dpuCluster() *kube.Object {
	return l.get(kube.DPUCluster, owner.DPUClusterKey(l.bridge))
}

// namedKubeconfig is the Secret that the DPUCluster names. Its name is empty if there is none.
func (l *look) namedKubeconfig() kube.Key {
	key := kube.Key{Namespace: l.bridge.Spec.DPUClusterRef.Namespace}
	if object := l.dpuCluster(); object != nil {
		key.Name = dpf.ViewCluster(object).Kubeconfig
	}
	return key
}

// CheckDPUCluster says why a DPUCluster cannot take the bridge's kubeconfig.
func CheckDPUCluster(bridge *v1alpha1.DPFHCPBridge, object *kube.Object, installed bool) *Problem {
	const condition = v1alpha1.ConditionDPUClusterValid
	name := kube.DPUCluster.Describe(owner.DPUClusterKey(bridge))
	if !installed {
		return problem(condition, v1alpha1.ReasonDPFNotInstalled, "%s cannot exist, because the DPUCluster CRD is not installed. Install DPF.", name)
	}
	if object == nil {
		return problem(condition, v1alpha1.ReasonDPUClusterNotFound, "%s does not exist. Create it, with type %s.", name, bridge.Spec.ClusterType)
	}
	switch cluster := dpf.ViewCluster(object); {
	case cluster.Deleting:
		return problem(condition, v1alpha1.ReasonDPUClusterDeleting, "%s is being deleted. Create it again once it is gone, or delete this bridge.", name)
	case cluster.Type == "kamaji":
		return problem(condition, v1alpha1.ReasonDPUClusterTypeMismatch, "%s is of type kamaji, for which DPF makes a control plane itself. Use one of type static.", name)
	case cluster.Type != bridge.Spec.ClusterType:
		return problem(condition, v1alpha1.ReasonDPUClusterTypeMismatch, "%s is of type %q, but spec.clusterType is %q. Make the two agree.", name, cluster.Type, bridge.Spec.ClusterType)
	case cluster.Kubeconfig != "" && len(validation.IsDNS1123Subdomain(cluster.Kubeconfig)) > 0:
		return problem(condition, v1alpha1.ReasonDPUClusterInUse, "%s has %.80q in spec.kubeconfig, which no Secret can be called. Remove the field.", name, cluster.Kubeconfig)
	}
	return nil
}

// checkKubeconfigFree refuses a DPUCluster that already has a control plane.
func (l *look) checkKubeconfigFree() {
	key := l.namedKubeconfig()
	if l.hasProblem(v1alpha1.ConditionDPUClusterValid) {
		return
	}
	if secret := l.get(kube.Secret, key); secret != nil && !l.me.Inherits(kube.Secret, secret) {
		l.refuse(problem(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterInUse,
			"%s already has a kubeconfig in %s, which %s. Use another DPUCluster, or remove that Secret if its cluster is gone.",
			kube.DPUCluster.Describe(owner.DPUClusterKey(l.bridge)), kube.Secret.Describe(key), whose(kube.Secret, secret)))
	}
}

func (l *look) hasProblem(condition string) bool {
	return slices.ContainsFunc(l.out.Problems, func(p Problem) bool { return p.Condition == condition })
}

func whose(kind kube.Kind, object *kube.Object) string {
	if other, ok := owner.Read(kind, object); ok {
		return "belongs to " + kube.Bridge.Describe(other.Bridge)
	}
	return "was not made by this bridge"
}

// ReadCredential gives the cleaned content of one of the user's Secrets.
func ReadCredential(bridge *v1alpha1.DPFHCPBridge, credential desired.Credential, secret *kube.Object) ([]byte, *Problem) {
	name := kube.Secret.Describe(kube.Key{Namespace: bridge.Namespace, Name: credential.Source(bridge)})
	if secret == nil {
		return nil, problem(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound, "%s does not exist. Create it, with the key %s.", name, credential.Key)
	}
	content, err := credential.Clean(kube.SecretData(secret))
	if err != nil {
		return nil, problem(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretInvalid, "%s: %s", name, err)
	}
	return content, nil
}

func (l *look) readRelease() {
	image := l.bridge.Spec.OCPReleaseImage
	resolved, found := l.resolve(image)
	if record := l.out.Record; found != nil && record != nil && record.Upgrading &&
		image == record.NodePoolRelease.Image && image != record.Release.Image {
		// The way back from a bad upgrade stays open, whatever has become of the map.
		resolved, found = record.NodePoolRelease, nil
	}
	l.wish.Release = resolved
	l.refuse(found)
}

func (l *look) resolve(image string) (applied.Release, *Problem) {
	const condition = v1alpha1.ConditionBlueFieldImageResolved
	name := kube.ConfigMap.Describe(l.Namespaces.ImageMap())
	imageMap := l.get(kube.ConfigMap, l.Namespaces.ImageMap())
	if imageMap == nil {
		return applied.Release{}, problem(condition, v1alpha1.ReasonImageMapNotFound,
			"%s does not exist. Create it, with each OpenShift version as a key and its BlueField image as the value.", name)
	}
	entries, _, _ := unstructured.NestedStringMap(imageMap.Object, "data")
	target, err := release.Resolve(image, entries)
	switch {
	case errors.Is(err, release.ErrMalformed):
		return applied.Release{}, problem(condition, v1alpha1.ReasonImageMapMalformed, "%s: %s", name, err)
	case err != nil:
		return applied.Release{}, problem(condition, v1alpha1.ReasonReleaseUnknown, "%s: %s", name, err)
	}
	return applied.Release{Image: image, Version: target.Version, BlueFieldImage: target.BlueFieldImage}, nil
}

// checkPlacement refuses what the HostedCluster would accept and its pods would not.
func checkPlacement(spec v1alpha1.DPFHCPBridgeSpec) *Problem {
	refuse := func(format string, args ...any) *Problem {
		return problem("", v1alpha1.ReasonPlacementInvalid, format+". Correct it.", args...)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(spec.NodeSelector[key])...); len(faults) > 0 {
			return refuse("spec.nodeSelector entry %.80q is not a label: %s", key, faults[0])
		}
	}
	for i, toleration := range spec.Tolerations {
		if fault := tolerationFault(toleration); fault != "" {
			return refuse("spec.tolerations[%d] %s", i, fault)
		}
	}
	return nil
}

func tolerationFault(t corev1.Toleration) string {
	exists := t.Operator == corev1.TolerationOpExists
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	switch {
	case !exists && t.Operator != "" && t.Operator != corev1.TolerationOpEqual:
		return "has an operator other than Equal or Exists"
	case t.Key == "" && !exists:
		return "has no key, which needs the operator Exists"
	case t.Key != "" && len(validation.IsQualifiedName(t.Key)) > 0:
		return "has an invalid key: " + strings.Join(validation.IsQualifiedName(t.Key), "; ")
	case exists && t.Value != "":
		return "has a value, which the operator Exists does not take"
	case len(validation.IsValidLabelValue(t.Value)) > 0:
		return "has a value that no taint can have"
	case !slices.Contains(effects, t.Effect):
		return "has an effect other than NoSchedule, PreferNoSchedule or NoExecute"
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		return "has tolerationSeconds, which needs the effect NoExecute"
	}
	return ""
}
