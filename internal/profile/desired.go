package profile

import (
	"encoding/json"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// defaultMTU is what DPF's CRD adds to a chain that gives none.
const defaultMTU = 1500

// Under OnDelete, DPF reflashes nothing by itself.
var onDelete = dpf.Strategy{Type: "OnDelete"}

// Builder builds a profile's objects. Their names follow from their content, so a change makes new ones beside the old.
type Builder struct {
	// Revision identifies all that is flashed. It ends the DPUFlavor's name, so each DPU shows which one it has.
	Revision string
	// Template is the user's boot template.
	Template string

	namespace string
	owner     resource.Owner
	spec      v1alpha1.DPUProfileSpec
	cluster   resource.Key
	flavor    fields
}

// NewBuilder makes the builder for a profile, whose objects go into DPF's namespace.
func NewBuilder(namespace string, profile *v1alpha1.DPUProfile, cluster resource.Key, template, ignitionVersion string) *Builder {
	b := &Builder{
		Template: template, namespace: namespace, owner: Owner(resource.KeyOf(profile)), spec: profile.Spec, cluster: cluster, flavor: fieldsOf(profile.Spec.Flavor),
	}
	if mode := b.flavor["dpuMode"]; mode == nil || mode == "" {
		// Without a mode, DPF leaves the host in control of the DPU.
		b.flavor["dpuMode"] = "zero-trust"
	}
	// DPF drops a DPU whose set goes, so the change between a DPUSet and a DPUDeployment is a reflash too.
	b.Revision = resource.Digest(b.spec.BFB.URL, digest(b.flavor), strconv.FormatBool(len(b.spec.Services) > 0), template, ignitionVersion)
	return b
}

func (b *Builder) meta(name string) metav1.ObjectMeta {
	return resource.Meta(resource.Key{Namespace: b.namespace, Name: name}, b.owner.Labels())
}

func (b *Builder) name(suffix string) string { return prefix(b.owner.Key) + suffix }
func (b *Builder) bfbName() string           { return b.name(resource.Digest(b.spec.BFB.URL)) }
func (b *Builder) flavorName() string        { return b.name(b.Revision) }

// BFB builds the image. DPF refuses changes to it, as to a flavor.
func (b *Builder) BFB() resource.Desired {
	return resource.Want(&dpf.BFB{ObjectMeta: b.meta(b.bfbName()), Spec: dpf.BFBSpec{URL: b.spec.BFB.URL}}, nil)
}

// Flavor builds the DPUFlavor.
func (b *Builder) Flavor() resource.Desired {
	return resource.Want(&dpf.DPUFlavor{ObjectMeta: b.meta(b.flavorName()), Spec: *raw(b.flavor)}, nil)
}

// Services builds a template and a configuration for each service, in turn.
func (b *Builder) Services() (built []resource.Desired) {
	for _, service := range b.spec.Services {
		template := dpf.DPUServiceTemplateSpec{DeploymentServiceName: service.Name, HelmChart: dpf.HelmChart{
			Source: dpf.ChartSource{RepoURL: service.Chart.RepoURL, Chart: service.Chart.Name, Version: service.Chart.Version},
			Values: raw(fieldsOf(service.Values)),
		}}
		configuration := dpf.DPUServiceConfigurationSpec{DeploymentServiceName: service.Name, ServiceConfiguration: raw(fieldsOf(service.Configuration))}
		for _, one := range service.Interfaces {
			configuration.Interfaces = append(configuration.Interfaces, dpf.ServiceInterface(one))
		}
		built = append(built,
			resource.Want(&dpf.DPUServiceTemplate{ObjectMeta: b.meta(b.name(digest(template)))},
				func(live *dpf.DPUServiceTemplate) { keep(&live.Spec, template) }),
			resource.Want(&dpf.DPUServiceConfiguration{ObjectMeta: b.meta(b.name(digest(configuration)))},
				func(live *dpf.DPUServiceConfiguration) { keep(&live.Spec, configuration) }))
	}
	return built
}

// keep puts back a spec that has lost something. It holds the user's text, to which DPF may add defaults.
func keep[S any](live *S, want S) {
	if len(lost("spec", fieldsOf(want), fieldsOf(live))) > 0 {
		*live = want
	}
}

// Set builds the DPUDeployment, or the DPUSet if there are no services.
func (b *Builder) Set() resource.Desired {
	hold := dpf.NodeEffect{Hold: new(true)}
	if len(b.spec.Services) == 0 {
		name := SetName(b.owner.Key)
		return resource.Want(&dpf.DPUSet{ObjectMeta: b.meta(name)}, func(set *dpf.DPUSet) {
			set.Spec = dpf.DPUSetSpec{Selectors: nodesOf(name), Strategy: onDelete, DPUTemplate: dpf.DPUTemplate{Spec: dpf.DPUTemplateSpec{
				BFB: corev1.LocalObjectReference{Name: b.bfbName()}, DPUFlavor: b.flavorName(), NodeEffect: hold,
				Cluster: dpf.ClusterChoice{Selector: metav1.LabelSelector{MatchLabels: b.clusterLabels()}},
			}}}
		})
	}

	name, built := DeploymentName(b.owner.Key), b.Services()
	spec := dpf.DPUDeploymentSpec{Services: map[string]dpf.DeploymentService{}, DPUs: dpf.DeploymentDPUs{
		BFB: b.bfbName(), Flavor: b.flavorName(), NodeEffect: hold, DPUSetStrategy: onDelete,
		DPUSets: []dpf.DeploymentSet{{NameSuffix: "dpus", Selectors: nodesOf(name), DPUClusterSelector: b.clusterLabels()}},
	}}
	for i, service := range b.spec.Services {
		spec.Services[service.Name] = dpf.DeploymentService{ServiceTemplate: built[2*i].Key().Name, ServiceConfiguration: built[2*i+1].Key().Name}
	}
	for _, text := range b.spec.Chains {
		chain := fieldsOf(text)
		if chain["serviceMTU"] == nil {
			chain["serviceMTU"] = defaultMTU
		}
		spec.ServiceChains.Switches = append(spec.ServiceChains.Switches, *raw(chain))
	}
	return resource.Want(&dpf.DPUDeployment{ObjectMeta: b.meta(name)}, func(deployment *dpf.DPUDeployment) { deployment.Spec = spec })
}

func nodesOf(set string) dpf.Selectors {
	return dpf.Selectors{DPUNodeSelector: metav1.LabelSelector{MatchLabels: labels.Set{v1alpha1.LabelDPUSet: set}}}
}

// Selects gives the value of the label dpfhcp.io/dpu-set that a set selects, be it ours or one that DPF made for our DPUDeployment.
func Selects(set *dpf.DPUSet) string {
	return set.Spec.DPUNodeSelector.MatchLabels[v1alpha1.LabelDPUSet]
}

func (b *Builder) clusterLabels() labels.Set { return labels.Set{ClusterLabel(b.owner.Key): "true"} }

// clusterMark is the one label that the profile keeps on its bridge's DPUCluster.
func (b *Builder) clusterMark() resource.Desired {
	return resource.Want(&dpf.DPUCluster{ObjectMeta: resource.Meta(b.cluster, b.clusterLabels())}, nil)
}

// password builds the Secret in which DPF finds the password of the DPUs' BMCs.
func (b *Builder) password(password string) resource.Desired {
	return resource.Want(&corev1.Secret{ObjectMeta: b.meta(dpf.PasswordSecret), Type: corev1.SecretTypeOpaque},
		func(secret *corev1.Secret) { put(&secret.Data, dpf.PasswordKey, []byte(password)) })
}

// BootTemplate builds the ConfigMap that DPF picks for the DPUs of this revision. It notes which token the ignition came with.
func (b *Builder) BootTemplate(content string, token []byte) resource.Desired {
	return b.target().ConfigMap(b.meta(b.name(bootTemplateInfix+b.Revision)), content, token)
}

func (b *Builder) target() boottemplate.Target {
	return boottemplate.Target{
		Cluster: b.cluster, BFB: resource.Key{Namespace: b.namespace, Name: b.bfbName()}, Flavor: resource.Key{Namespace: b.namespace, Name: b.flavorName()},
	}
}

func put[V any](into *map[string]V, key string, value V) {
	if *into == nil {
		*into = map[string]V{}
	}
	(*into)[key] = value
}

// raw encodes a user's fields with their keys sorted. It gives nil for none.
func raw(content fields) *runtime.RawExtension {
	if len(content) == 0 {
		return nil
	}
	text, _ := json.Marshal(content) // It came from JSON.
	return &runtime.RawExtension{Raw: text}
}

func digest(content any) string { return resource.Digest(string(raw(fieldsOf(content)).Raw)) }
