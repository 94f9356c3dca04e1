package profile

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// annotationSetting, with a field's name after it, says that a set has that field from the profile, and not from a person.
const annotationSetting = "setting.dpfhcp.io/"

// Under OnDelete, DPF reflashes nothing by itself.
var onDelete = dpf.Strategy{Type: "OnDelete"}

// Builder builds a profile's objects. Their names follow from their content, so a change makes new ones beside the old.
type Builder struct {
	// Revision identifies all that is flashed. It ends the DPUFlavor's name, so each DPU shows which one it has.
	Revision string
	// Template is the user's boot template, or the digest of the built-in one's inputs.
	Template string

	namespace string
	owner     resource.Owner
	spec      v1alpha1.DPUProfileSpec
	cluster   resource.Key
	flavor    fields
	// large says that the finished boot template may pass DPF's limit.
	large bool
	// spares are the services' objects that go by their second name.
	spares map[string]bool
}

// NewBuilder makes the builder for a profile, whose objects go into DPF's namespace.
func NewBuilder(namespace string, profile *v1alpha1.DPUProfile, cluster resource.Key, template, ignitionVersion string) *Builder {
	b := &Builder{
		Template: template, namespace: namespace, owner: Owner(resource.KeyOf(profile)), spec: profile.Spec, cluster: cluster,
		flavor: flavorOf(profile.Spec), spares: map[string]bool{},
	}
	// DPF drops a DPU whose set goes, so the change between a DPUSet and a DPUDeployment is a reflash too.
	flashed := []string{b.spec.BFB.URL, digest(b.flavor), strconv.FormatBool(len(b.spec.Services) > 0), template, ignitionVersion}
	b.Revision = resource.Digest(withOptions(flashed, fields{
		"downloadID": b.spec.BFB.DownloadID, "versions": b.spec.BFB.Versions, "secureBoot": b.spec.SecureBoot, "dpuAnnotations": b.spec.DPUAnnotations,
	})...)
	return b
}

func flavorOf(spec v1alpha1.DPUProfileSpec) fields {
	flavor := fieldsOf(spec.Flavor)
	if mode := flavor["dpuMode"]; mode == nil || mode == "" {
		// Without a mode, DPF leaves the host in control of the DPU.
		flavor["dpuMode"] = "zero-trust"
	}
	return flavor
}

// withOptions adds to the parts of a digest the options that are set, so that a new option changes no name that exists.
func withOptions(parts []string, options fields) []string {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if text, _ := json.Marshal(options[name]); !slices.Contains([]string{"null", `""`, "{}"}, string(text)) {
			parts = append(parts, name, string(text))
		}
	}
	return parts
}

func (b *Builder) meta(name string) metav1.ObjectMeta {
	return resource.Meta(resource.Key{Namespace: b.namespace, Name: name}, b.owner.Labels())
}

func (b *Builder) name(suffix string) string { return prefix(b.owner.Key) + suffix }
func (b *Builder) flavorName() string        { return b.name(b.Revision) }

func (b *Builder) bfbName() string {
	image := b.spec.BFB
	return b.name(resource.Digest(withOptions([]string{image.URL}, fields{"downloadID": image.DownloadID, "versions": image.Versions})...))
}

// serviceName names a template or a configuration.
func (b *Builder) serviceName(spec any) string {
	name := b.name(digest(spec))
	if b.spares[name] {
		return b.spareName(name)
	}
	return name
}

func (b *Builder) spareName(usual string) string { return b.name(resource.Digest(usual)) }

// BFB builds the image. DPF refuses changes to it, as to a flavor.
func (b *Builder) BFB() resource.Desired {
	spec := dpf.BFBSpec{URL: b.spec.BFB.URL, Versions: (*dpf.BFBVersions)(b.spec.BFB.Versions)}
	return resource.Want(&dpf.BFB{ObjectMeta: b.meta(b.bfbName()), Spec: spec}, nil)
}

// Flavor builds the DPUFlavor.
func (b *Builder) Flavor() resource.Desired {
	flavor := &dpf.DPUFlavor{ObjectMeta: b.meta(b.flavorName()), Spec: *raw(b.flavor)}
	if b.large {
		flavor.Annotations = map[string]string{ignition.AnnotationSkipSizeCheck: "true"}
	}
	return resource.Want(flavor, nil)
}

// Services builds a template and a configuration for each service, in turn.
func (b *Builder) Services() (built []resource.Desired) {
	for _, service := range b.spec.Services {
		template := dpf.DPUServiceTemplateSpec{DeploymentServiceName: service.Name, HelmChart: dpf.HelmChart{
			Source: dpf.ChartSource{RepoURL: service.Chart.RepoURL, Chart: service.Chart.Name, Version: service.Chart.Version},
			Values: raw(fieldsOf(service.Values)),
		}}
		if security := service.Security; security != nil && security.Privileged != nil {
			template.Security = &dpf.ServiceSecurity{Privileged: security.Privileged}
		}
		configuration := dpf.DPUServiceConfigurationSpec{DeploymentServiceName: service.Name, ServiceConfiguration: raw(fieldsOf(service.Configuration))}
		for _, one := range service.Interfaces {
			configuration.Interfaces = append(configuration.Interfaces, dpf.ServiceInterface(one))
		}
		built = append(built,
			resource.Want(&dpf.DPUServiceTemplate{ObjectMeta: b.meta(b.serviceName(template))},
				func(live *dpf.DPUServiceTemplate) { keep(&live.Spec, template) }),
			resource.Want(&dpf.DPUServiceConfiguration{ObjectMeta: b.meta(b.serviceName(configuration))},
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
			was := set.Spec.DPUTemplate
			set.Spec = dpf.DPUSetSpec{Selectors: nodesOf(name), Strategy: onDelete, DPUTemplate: dpf.DPUTemplate{Spec: dpf.DPUTemplateSpec{
				BFB: corev1.LocalObjectReference{Name: b.bfbName()}, DPUFlavor: b.flavorName(), NodeEffect: hold,
				Cluster: dpf.ClusterChoice{Selector: metav1.LabelSelector{MatchLabels: b.clusterLabels()}},
			}}}
			template := &set.Spec.DPUTemplate
			template.Annotations = setting(set, "dpuAnnotations", len(b.spec.DPUAnnotations) > 0, b.spec.DPUAnnotations, was.Annotations)
			template.Spec.Cluster.NodeLabels = setting(set, "nodeLabels", len(b.spec.NodeLabels) > 0, b.spec.NodeLabels, was.Spec.Cluster.NodeLabels)
			template.Spec.SecureBoot = setting(set, "secureBoot", b.spec.SecureBoot != nil, b.spec.SecureBoot, was.Spec.SecureBoot)
		})
	}

	name, built := DeploymentName(b.owner.Key), b.Services()
	spec := dpf.DPUDeploymentSpec{Services: map[string]dpf.DeploymentService{}, DPUs: dpf.DeploymentDPUs{
		BFB: b.bfbName(), Flavor: b.flavorName(), NodeEffect: hold, DPUSetStrategy: onDelete,
		DPUSets: []dpf.DeploymentSet{{NameSuffix: "dpus", Selectors: nodesOf(name), DPUClusterSelector: b.clusterLabels(), DPUAnnotations: b.spec.DPUAnnotations}},
	}}
	for i, service := range b.spec.Services {
		spec.Services[service.Name] = dpf.DeploymentService{ServiceTemplate: built[2*i].Key().Name, ServiceConfiguration: built[2*i+1].Key().Name}
	}
	for _, text := range b.spec.Chains {
		chain := fieldsOf(text)
		if chain["serviceMTU"] == nil {
			chain["serviceMTU"] = dpf.DefaultMTU
		}
		spec.ServiceChains.Switches = append(spec.ServiceChains.Switches, *raw(chain))
	}
	return resource.Want(&dpf.DPUDeployment{ObjectMeta: b.meta(name)}, func(deployment *dpf.DPUDeployment) {
		was := deployment.Spec.DPUs.SecureBoot
		deployment.Spec = spec
		deployment.Spec.DPUs.SecureBoot = setting(deployment, "secureBoot", b.spec.SecureBoot != nil, b.spec.SecureBoot, was)
	})
}

// setting gives the value of a set's optional field: the profile's if it has one or has had one, and otherwise the one that is there.
func setting[V any](set metav1.Object, name string, given bool, ours, live V) V {
	annotations, key := set.GetAnnotations(), annotationSetting+name
	switch {
	case given:
		put(&annotations, key, "true")
	case annotations[key] != "":
		delete(annotations, key)
	default:
		return live
	}
	set.SetAnnotations(annotations)
	return ours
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
