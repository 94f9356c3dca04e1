package bridge

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// LabelDeployment is DPF's, on the DPUs of a DPUDeployment. Its value is NAMESPACE_NAME.
const LabelDeployment = "svc.dpu.nvidia.com/owned-by-dpudeployment"

// bootInputs is what the boot templates for spec.dpuDeploymentRef are made from, and what is there of them.
type bootInputs struct {
	// objects are apart from the snapshot's, so that a read which fails here holds up nothing else.
	objects resource.Objects
	// templates has the metadata of everyone's, and of the bridge's own that have lost DPF's label.
	templates  []*metav1.PartialObjectMetadata
	deployment *dpf.DPUDeployment
	configs    []*dpf.DPFOperatorConfig
	// targets are the deployment's own, and then those that unfinished DPUs still have.
	targets []boottemplate.Target

	source     ignition.Source
	hash       string
	noIgnition *resource.Problem
}

// IgnitionOrigin says where the ignition of a bridge with this state comes from.
func (s *State) IgnitionOrigin(bridge *v1alpha1.DPFHCPBridge) boottemplate.Origin {
	return boottemplate.Origin{
		Cluster: HostedClusterKey(bridge), NodePool: resource.Key{Namespace: bridge.Namespace, Name: s.NodePool},
		ControlPlaneNamespace: ControlPlaneNamespace(bridge),
		Serves: func(release string) (version, image string) {
			served := s.ServedRelease(release)
			return served.Version, served.BlueFieldImage
		},
	}
}

// DPUDeploymentKey names a bridge's DPUDeployment. It is empty if there is none.
func DPUDeploymentKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	ref := cmp.Or(bridge.Spec.DPUDeploymentRef, &v1alpha1.ObjectReference{})
	return resource.Key{Namespace: ref.Namespace, Name: ref.Name}
}

// mayHaveTemplates spares all other bridges the reads. The state may be nil.
func mayHaveTemplates(bridge *v1alpha1.DPFHCPBridge, state *State) bool {
	return bridge.Spec.DPUDeploymentRef != nil || state != nil && state.BootTemplates
}

// Unfinished says that DPF may yet ask for a DPU's boot template. It can go back to that after a reboot.
func Unfinished(dpu *dpf.DPU) bool {
	return !resource.Terminating(dpu) && !dpu.Status.PostProvisioningNodeEffect && dpu.Status.Phase != dpf.PhaseReady && dpu.Status.Phase != dpf.PhaseError
}

const templateInfix = "-bfcfg-"

// templateKey leaves out the lineage, so that a bridge which adopts the cluster finds the template under the name that it would give.
func (s *Snapshot) templateKey(target boottemplate.Target) resource.Key {
	digest := resource.Digest(target.Cluster.String(), target.BFB.String(), target.Flavor.String())
	return resource.Key{Namespace: s.namespaces.DPF, Name: s.bridge.Spec.ClusterName + templateInfix + digest}
}

// NamedAsTemplate tells a bridge's boot template from a person's copy of it.
func NamedAsTemplate(object metav1.Object) bool {
	name := object.GetName()
	at := strings.LastIndex(name, templateInfix)
	return at > 0 && resource.IsDigest(name[at+len(templateInfix):])
}

// keepsTemplate also accepts one that was orphaned with this very cluster.
func (s *Snapshot) keepsTemplate(template client.Object) bool {
	if _, labelled := Noun.OwnerOf(template); labelled {
		return s.me.Inherits(template) && ComponentOf(template) == BootTemplate && NamedAsTemplate(template)
	}
	return template.GetAnnotations()[annotationCluster] == HostedClusterKey(s.bridge).String() &&
		resource.KeyOf(template) == s.templateKey(boottemplate.TargetOf(template))
}

func (l loading) bootInputs() *bootInputs {
	in, inDPF := &bootInputs{}, client.InNamespace(l.Namespaces.DPF)
	for _, selector := range []client.MatchingLabels{{dpf.LabelBootTemplate: "true"}, l.me.Labels()} {
		listed, err := resource.ListMetadata(l.ctx, l.Reader, &corev1.ConfigMap{}, inDPF, selector)
		in.objects.Fail(err)
		for _, one := range listed {
			if !slices.ContainsFunc(in.templates, func(known *metav1.PartialObjectMetadata) bool { return known.Name == one.Name }) {
				in.templates = append(in.templates, one)
			}
		}
	}
	key := DPUDeploymentKey(l.bridge)
	if key.Name == "" {
		return in
	}

	var err error
	in.configs, err = resource.List[dpf.DPFOperatorConfig](l.ctx, l.Reader, inDPF)
	in.objects.Fail(err)
	in.objects.Load(l.ctx, l.Reader, resource.Ref[dpf.DPUDeployment](key))
	if in.deployment = resource.Lookup[dpf.DPUDeployment](&in.objects, key); in.deployment == nil {
		return in
	}
	l.loadTargets(in)
	for _, target := range in.targets {
		in.objects.Load(l.ctx, l.Reader, resource.Ref[dpf.DPUFlavor](target.Flavor), resource.Ref[corev1.ConfigMap](l.templateKey(target)))
	}
	if l.state != nil && l.ownsCluster() {
		in.objects.Add(l.cluster)
		if pool := l.nodePool(l.state.NodePool); pool != nil {
			in.objects.Add(pool)
		}
		in.source, in.hash, in.noIgnition = l.state.IgnitionOrigin(l.bridge).Locate(l.ctx, l.Reader, &in.objects)
	}
	return in
}

// loadTargets goes by the DPUs too: each keeps the BFB and flavor that it was made with, and DPF makes more such until the new BFB is there.
func (l loading) loadTargets(in *bootInputs) {
	cluster, deployment := DPUClusterKey(l.bridge), in.deployment
	target := func(namespace, bfb, flavor string) boottemplate.Target {
		return boottemplate.Target{Cluster: cluster, BFB: resource.Key{Namespace: namespace, Name: bfb}, Flavor: resource.Key{Namespace: namespace, Name: flavor}}
	}
	in.targets = []boottemplate.Target{target(deployment.Namespace, deployment.Spec.DPUs.BFB, deployment.Spec.DPUs.Flavor)}

	// The reference may have named another deployment when a template was published.
	namespaces := []string{deployment.Namespace}
	for _, template := range in.templates {
		if namespace := boottemplate.TargetOf(template).BFB.Namespace; l.keepsTemplate(template) && namespace != "" && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	for _, namespace := range namespaces {
		dpus, err := resource.List[dpf.DPU](l.ctx, l.Lists, client.InNamespace(namespace))
		in.objects.Fail(err)
		for _, dpu := range dpus {
			its := target(namespace, dpu.Spec.BFB, dpu.Spec.DPUFlavor)
			if !Unfinished(dpu) || dpu.Spec.Cluster.Name != "" && resource.Key(dpu.Spec.Cluster) != cluster || slices.Contains(in.targets, its) {
				continue
			}
			at := slices.IndexFunc(in.templates, func(template *metav1.PartialObjectMetadata) bool { return its.Picks(template) })
			if at >= 0 && l.keepsTemplate(in.templates[at]) || at < 0 && dpu.Labels[LabelDeployment] == deployment.Namespace+"_"+deployment.Name {
				in.targets = append(in.targets, its)
			}
		}
	}
}
