package objects

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Annotations on a boot template, by which it is known to be whole and fresh.
const (
	annotationContent = "dpfhcp.io/content-digest"
	annotationToken   = "dpfhcp.io/token-digest"
)

// defaultMTU is what DPF's CRD adds to a chain that gives none.
const defaultMTU = int64(1500)

// Profile builds a profile's objects. Their names follow from their content, so a change makes new ones beside the old.
type Profile struct {
	// Revision identifies all that is flashed. It ends the DPUFlavor's name, so each DPU shows which one it has.
	Revision string

	namespace string
	owner     Owner
	spec      v1alpha1.DPUProfileSpec
	cluster   kube.Key
	flavor    fields
	chains    []any
}

// ForProfile checks the parts of a profile that its schema leaves open. boot identifies the boot template and the ignition.
func ForProfile(namespace string, profile *v1alpha1.DPUProfile, cluster kube.Key, boot ...string) (*Profile, error) {
	p := &Profile{namespace: namespace, owner: OfProfile(kube.KeyOf(profile)), spec: profile.Spec, cluster: cluster, flavor: plain(profile.Spec.Flavor)}
	var mistakes []error
	switch p.flavor["dpuMode"] {
	case nil, "":
		// Without a mode, DPF leaves the host in control of the DPU.
		p.flavor["dpuMode"] = "zero-trust"
	case "nic":
		mistakes = append(mistakes, errors.New("flavor.dpuMode is nic, in which a DPU runs no system of its own; use zero-trust"))
	}
	for i := range profile.Spec.Chains {
		chain := plain(&profile.Spec.Chains[i])
		if chain["serviceMTU"] == nil {
			chain["serviceMTU"] = defaultMTU
		}
		p.chains = append(p.chains, chain)
		mistakes = append(mistakes, p.checkChain(i, chain))
	}
	// DPF drops a DPU whose set goes, so the change between a DPUSet and a DPUDeployment is a reflash too.
	p.Revision = owner.Digest(append([]string{p.spec.BFB.URL, digest(p.flavor), strconv.FormatBool(len(p.spec.Services) > 0)}, boot...)...)
	return p, errors.Join(mistakes...)
}

func (p *Profile) checkChain(at int, chain fields) error {
	ports, _ := chain["ports"].([]any)
	for _, port := range ports {
		end, _ := port.(fields)
		target, isService := end["service"].(fields)
		declared := slices.ContainsFunc(p.spec.Services, func(service v1alpha1.DPUService) bool {
			return service.Name == target["name"] && slices.ContainsFunc(service.Interfaces, func(one v1alpha1.ServiceInterface) bool {
				return one.Name == target["interface"]
			})
		})
		if isService && !declared {
			return fmt.Errorf("chains[%d] names interface %v of service %v, which services does not declare", at, target["interface"], target["name"])
		}
	}
	return nil
}

func (p *Profile) object(kind kube.Kind, name string, content fields, owned ...desired.Path) desired.Object {
	return desired.New(kind, kube.Key{Namespace: p.namespace, Name: name}, p.owner.Labels(), content, owned...)
}

func (p *Profile) name(suffix string) string { return p.owner.stem(profileRoom) + "-" + suffix }

// BFB builds the image. DPF refuses changes to it, as to a flavor.
func (p *Profile) BFB() desired.Object {
	return p.object(BFB, p.name(owner.Digest(p.spec.BFB.URL)), fields{"spec": fields{"url": p.spec.BFB.URL}})
}

// Flavor builds the DPUFlavor.
func (p *Profile) Flavor() desired.Object {
	return p.object(Flavor, p.name(p.Revision), fields{"spec": p.flavor})
}

// Services builds a template and a configuration for each service, in turn.
func (p *Profile) Services() []desired.Object {
	var built []desired.Object
	for _, service := range p.spec.Services {
		chart := fields{"source": fields{"repoURL": service.Chart.RepoURL, "chart": service.Chart.Name, "version": service.Chart.Version}}
		if values := plain(service.Values); len(values) > 0 {
			chart["values"] = values
		}
		template := fields{"deploymentServiceName": service.Name, "helmChart": chart}

		configuration := fields{"deploymentServiceName": service.Name}
		if more := plain(service.Configuration); len(more) > 0 {
			configuration["serviceConfiguration"] = more
		}
		var interfaces []any
		for _, one := range service.Interfaces {
			interfaces = append(interfaces, fields{"name": one.Name, "network": one.Network})
		}
		if len(interfaces) > 0 {
			configuration["interfaces"] = interfaces
		}
		built = append(built,
			p.object(ServiceTemplate, p.name(digest(template)), fields{"spec": template}, desired.Path{"spec"}),
			p.object(ServiceConfiguration, p.name(digest(configuration)), fields{"spec": configuration}, desired.Path{"spec"}))
	}
	return built
}

// Set builds the DPUDeployment, or the DPUSet if there are no services. Under OnDelete, DPF reflashes nothing by itself.
func (p *Profile) Set() desired.Object {
	bfb, flavor := p.BFB().Key().Name, p.name(p.Revision)
	cluster := fields{ClusterLabel(p.owner.Key): "true"}
	selector := func(set string) fields { return fields{"matchLabels": fields{v1alpha1.LabelDPUSet: set}} }
	if len(p.spec.Services) == 0 {
		name := SetName(p.owner.Key)
		template := desired.Path{"spec", "dpuTemplate", "spec"}
		return p.object(Set, name, fields{"spec": fields{
			"strategy":        fields{"type": "OnDelete"},
			"dpuNodeSelector": selector(name),
			"dpuTemplate": fields{"spec": fields{
				"bfb": fields{"name": bfb}, "dpuFlavor": flavor, "nodeEffect": fields{"hold": true},
				"cluster": fields{"selector": fields{"matchLabels": cluster}},
			}},
		}}, slices.Concat(
			below(desired.Path{"spec"}, "dpuNodeSelector", "dpuDeviceSelector", "dpuSelector"), below(desired.Path{"spec", "strategy"}, "type"),
			below(template, "bfb", "dpuFlavor"), below(append(template, "cluster"), "selector"), effects(template),
		)...)
	}

	name, services := DeploymentName(p.owner.Key), fields{}
	built := p.Services()
	for i, service := range p.spec.Services {
		services[service.Name] = fields{"serviceTemplate": built[2*i].Key().Name, "serviceConfiguration": built[2*i+1].Key().Name}
	}
	spec := fields{"services": services, "dpus": fields{
		"bfb": bfb, "flavor": flavor, "nodeEffect": fields{"hold": true}, "dpuSetStrategy": fields{"type": "OnDelete"},
		"dpuSets": []any{fields{"nameSuffix": "dpus", "dpuNodeSelector": selector(name), "dpuClusterSelector": cluster}},
	}}
	chains := desired.Path{"spec", "serviceChains"}
	if len(p.chains) > 0 {
		spec["serviceChains"], chains = fields{"switches": p.chains}, append(chains, "switches")
	}
	dpus := desired.Path{"spec", "dpus"}
	return p.object(Deployment, name, fields{"spec": spec}, slices.Concat(
		[]desired.Path{{"spec", "services"}, {"spec", "dpus", "dpuSetStrategy", "type"}, chains}, below(dpus, "bfb", "flavor", "dpuSets"), effects(dpus),
	)...)
}

// effects lists every node effect, of which DPF takes exactly one, and none of the options to which it adds defaults.
func effects(parent desired.Path) []desired.Path {
	return below(append(slices.Clone(parent), "nodeEffect"), "hold", "drain", "taint", "noEffect", "customLabel", "customAction")
}

func below(parent desired.Path, names ...string) []desired.Path {
	paths := make([]desired.Path, len(names))
	for i, name := range names {
		paths[i] = append(slices.Clone(parent), name)
	}
	return paths
}

// ClusterMark is the one label that the profile keeps on its bridge's DPUCluster.
func (p *Profile) ClusterMark() desired.Object {
	return desired.New(kube.DPUCluster, p.cluster, map[string]string{ClusterLabel(p.owner.Key): "true"}, fields{})
}

// Password builds the Secret in which DPF finds the password of the DPUs' BMCs.
func (p *Profile) Password(password []byte) desired.Object {
	return p.object(kube.Secret, PasswordSecret,
		fields{"type": "Opaque", "data": fields{PasswordKey: base64.StdEncoding.EncodeToString(password)}}, desired.Path{"data", PasswordKey})
}

// BootTemplate builds the ConfigMap that DPF picks for the DPUs of this revision. It notes which token the ignition came with.
func (p *Profile) BootTemplate(content string, token []byte) desired.Object {
	template := p.object(kube.ConfigMap, p.name("bfcfg-"+p.Revision), fields{"data": fields{BootTemplateKey: content}}, desired.Path{"data", BootTemplateKey})
	labels := template.Body.GetLabels()
	labels[LabelBootTemplate] = "true"
	template.Body.SetLabels(labels)
	annotations := p.templateMatch()
	annotations[annotationContent], annotations[annotationToken] = owner.Digest(content), owner.Digest(string(token))
	template.Body.SetAnnotations(annotations)
	return template
}

func (p *Profile) templateMatch() map[string]string {
	match := map[string]string{}
	for part, key := range map[string]kube.Key{"cluster": p.cluster, "bfb": p.BFB().Key(), "dpuflavor": p.Flavor().Key()} {
		match[LabelBootTemplate+"-"+part+"-name"], match[LabelBootTemplate+"-"+part+"-namespace"] = key.Name, key.Namespace
	}
	return match
}

// Picks says whether DPF would pick a ConfigMap for the DPUs of this revision.
func (p *Profile) Picks(template *kube.Object) bool {
	annotations, match := template.GetAnnotations(), p.templateMatch()
	maps.DeleteFunc(match, func(key, value string) bool { return annotations[key] == value })
	return len(match) == 0 && template.GetLabels()[LabelBootTemplate] == "true"
}

// InspectBootTemplate says whether a live template is as it was published, and whether its ignition came with this token.
func (p *Profile) InspectBootTemplate(live *kube.Object, token []byte) (whole, fresh bool) {
	if live == nil {
		return false, false
	}
	annotations := live.GetAnnotations()
	whole = p.Picks(live) && annotations[annotationContent] == owner.Digest(kube.Text(live, "data", BootTemplateKey))
	return whole, whole && annotations[annotationToken] == owner.Digest(string(token))
}

// plain decodes a part that the schema keeps to an object.
func plain(raw *runtime.RawExtension) fields {
	var decoded fields
	if raw == nil || kubejson.Unmarshal(raw.Raw, &decoded) != nil || decoded == nil {
		return fields{}
	}
	return decoded
}

func digest(content fields) string {
	text, _ := json.Marshal(content) // It came from JSON, and its keys come out sorted.
	return owner.Digest(string(text))
}
