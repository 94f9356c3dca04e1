package profile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// validate tells of all that is wrong with the inputs at once.
func (s *Snapshot) validate() *resource.Problem {
	problems := []*resource.Problem{s.checkBridge(), s.checkTemplate(), checkSpec(s.Profile.Spec), s.Windows.Invalid, s.checkNodeLabels(), s.checkPassword()}
	for _, item := range append([]resource.Item{s.BFB, s.BootTemplate}, s.Items...) {
		if !resource.Absent(item.Live) && !s.Owner.Owns(item.Live) {
			problems = append(problems, resource.NameTaken(item.Live, "this profile"))
		}
	}
	for _, trial := range s.trials {
		problems = append(problems, trial.check(s.dpfNamespace))
	}
	return resource.Join(append(problems, s.checkDPF())...)
}

func (s *Snapshot) checkBridge() *resource.Problem {
	name := resource.Name[v1alpha1.DPFHCPBridge](s.local(s.Profile.Spec.BridgeRef.Name))
	var problems []*resource.Problem
	switch {
	case s.bridge == nil:
		return resource.Blocked(v1alpha1.ReasonBridgeNotFound, "%s does not exist; create it.", name)
	case resource.Terminating(s.bridge) && resource.Protected(s.bridge):
		return resource.Blocked(v1alpha1.ReasonBridgeDeleting, "%s has been deleted, which its protection holds; its Ready condition says how to take that back.", name)
	case resource.Terminating(s.bridge):
		return resource.Blocked(v1alpha1.ReasonBridgeDeleting, "%s is being deleted, and waits for its profiles; delete this profile and its hosts.", name)
	case s.cluster == nil:
		problems = append(problems, resource.Blocked(v1alpha1.ReasonDPUClusterNotFound,
			"The bridge's %s does not exist; create it.", resource.Name[dpf.DPUCluster](s.Build.cluster)))
	}
	for _, marked := range s.marked {
		if resource.KeyOf(marked) != s.Build.cluster {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonDPUClusterAmbiguous,
				"%s has the label %s too, so DPUs could land in it; remove it with: %s",
				resource.Describe(marked), ClusterLabel(s.Owner.Key), HowToUnlabel(resource.KeyOf(marked), ClusterLabel(s.Owner.Key))))
		}
	}
	return resource.Join(problems...)
}

// checkSpec checks the parts of a profile that its schema leaves open.
func checkSpec(spec v1alpha1.DPUProfileSpec) *resource.Problem {
	var mistakes []string
	if fieldsOf(spec.Flavor)["dpuMode"] == "nic" {
		mistakes = append(mistakes, "flavor.dpuMode is nic, in which a DPU runs no system of its own; use zero-trust")
	}
	// DPF's CRDs take any text here, and its controllers would then fail on each DPU.
	var invalid []string
	for _, mistake := range slices.Concat(metavalidation.ValidateLabels(spec.NodeLabels, field.NewPath("nodeLabels")),
		apivalidation.ValidateAnnotations(spec.DPUAnnotations, field.NewPath("dpuAnnotations"))) {
		invalid = append(invalid, mistake.Error())
	}
	mistakes = append(mistakes, slices.Sorted(slices.Values(invalid))...)
	for i, chain := range spec.Chains {
		ports, _ := fieldsOf(chain)["ports"].([]any)
		for _, port := range ports {
			end, _ := port.(fields)
			if target, isService := end["service"].(fields); isService && !declares(spec, target["name"], target["interface"]) {
				port, _ := target["interface"].(string)
				service, _ := target["name"].(string)
				mistakes = append(mistakes, fmt.Sprintf("chains[%d] names interface %q of service %q, which services does not declare", i, port, service))
				break
			}
		}
	}
	if len(mistakes) == 0 {
		return nil
	}
	return resource.Blocked(v1alpha1.ReasonProfileInvalid, "%s.", strings.Join(mistakes, "; "))
}

// checkNodeLabels refuses a new label that a host has with another value, at which DPF would halt the whole set.
// If the set had the label first, it is the host that is refused.
func (s *Snapshot) checkNodeLabels() *resource.Problem {
	var given map[string]string
	if set, exists := s.Items[len(s.Items)-1].Live.(*dpf.DPUSet); exists {
		given = set.Spec.DPUTemplate.Spec.Cluster.NodeLabels
	}
	var problems []*resource.Problem
	for _, key := range slices.Sorted(maps.Keys(s.Profile.Spec.NodeLabels)) {
		value := s.Profile.Spec.NodeLabels[key]
		rivals := slices.DeleteFunc(slices.Clone(s.Hosts), func(host *v1alpha1.DPUHost) bool {
			theirs, both := host.Spec.NodeLabels[key]
			return !both || theirs == value
		})
		if was, had := given[key]; len(rivals) > 0 && (!had || was != value) {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonProfileInvalid,
				"nodeLabels gives %s another value than %s does; remove the label from one of them.", key, resource.DescribeAll(rivals)))
		}
	}
	return resource.Join(problems...)
}

func declares(spec v1alpha1.DPUProfileSpec, name, port any) bool {
	return slices.ContainsFunc(spec.Services, func(service v1alpha1.DPUService) bool {
		return service.Name == name && slices.ContainsFunc(service.Interfaces, func(one v1alpha1.ServiceInterface) bool { return one.Name == port })
	})
}

func (s *Snapshot) checkPassword() *resource.Problem {
	password, problem := s.wantedPassword()
	if problem != nil || s.keepsPassword() {
		return problem
	}
	if theirs, _ := credentials.Value(resource.KeyOf(s.shared), s.shared, dpf.PasswordKey); theirs == password {
		return nil
	}
	keeper := "whoever made it"
	if other, made := Noun.OwnerOf(s.shared); made {
		keeper = resource.Name[v1alpha1.DPUProfile](other)
	}
	return resource.Blocked(v1alpha1.ReasonDPUBMCPasswordConflict,
		"DPF has one password for all DPU BMCs, in %s, which is kept by %s and differs from the one in %s; make them the same.",
		resource.Describe(s.shared), keeper, resource.Describe(s.password))
}

// checkDPF checks that DPF would install through the DPUs' BMCs, and pick our template.
func (s *Snapshot) checkDPF() *resource.Problem {
	var problems []*resource.Problem
	for _, config := range s.configs {
		if faults := ConfigFaults(config); len(faults) > 0 {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonDPFMisconfigured, "In %s, %s.", resource.Describe(config), strings.Join(faults, "; ")))
		}
	}
	return resource.Join(append(problems, s.Build.target().Rivals(s.BootTemplate.Want.Key(), s.bootTemplates))...)
}

// ConfigFaults lists what must change in DPF's settings before a profile's hosts can be provisioned.
func ConfigFaults(config *dpf.DPFOperatorConfig) []string {
	if config.Settings().ZeroTrust {
		return config.Faults()
	}
	return append(config.Faults(), "choose zero-trust mode, which profiles and hosts need, with spec.provisioningController.installInterface.installViaRedfish "+
		"and, from DPF 26.8, spec.deploymentMode; to stay in trusted-host mode, use the bridge's dpuDeploymentRef instead")
}

func (t trial) check(dpfNamespace string) *resource.Problem {
	isSet := t.kind == "DPUSet" || t.kind == "DPUDeployment"
	switch {
	case errors.Is(t.refusal, resource.ErrNotInstalled):
		return resource.Blocked(v1alpha1.ReasonDPFNotInstalled, "The CRD of DPF's kind %s is not installed; install DPF.", t.kind)
	case apierrors.IsNotFound(t.refusal):
		return resource.Blocked(v1alpha1.ReasonDPFNotInstalled, "DPF's namespace %s does not exist; install DPF, or correct --dpf-namespace.", dpfNamespace)
	case t.refusal != nil:
		return resource.Blocked(v1alpha1.ReasonProfileInvalid, "DPF would refuse the %s (%s); correct the profile.", t.kind, causes(t.refusal))
	case len(t.lost) == 0:
		return nil
	case !slices.ContainsFunc(t.lost, func(path string) bool { return optionOf(path) == "" }):
		return resource.Blocked(v1alpha1.ReasonDPFTooOld,
			"The installed DPF drops %s from a %s; upgrade DPF, or remove %s from the profile.", resource.Few(t.lost), t.kind, optionOf(t.lost[0]))
	case isSet && slices.ContainsFunc(t.lost, func(path string) bool { return !strings.HasPrefix(path, "spec.serviceChains") }):
		return resource.Blocked(v1alpha1.ReasonDPFTooOld,
			"The installed DPF drops %s from a %s, which could then flash any DPU, or put ours in any cluster; upgrade DPF to 26.4 or later.",
			resource.Few(t.lost), t.kind)
	default:
		return resource.Blocked(v1alpha1.ReasonProfileInvalid, "DPF's %s has no field %s, and would silently drop it; correct the profile.", t.kind, resource.Few(t.lost))
	}
}

// optionOf names the profile's optional field that a field of DPF's comes from, or gives "".
func optionOf(path string) string {
	return map[string]string{
		"spec.versions": "bfb.versions", "spec.security": "services.security", "spec.security.privileged": "services.security",
		"spec.dpus.secureBoot": "secureBoot", "spec.dpuTemplate.spec.secureBoot": "secureBoot",
	}[path]
}

// causes gives the API server's reasons without the name of the trial object.
func causes(refusal error) string {
	message := refusal.Error()
	if refused, ok := errors.AsType[*apierrors.StatusError](refusal); ok {
		message = refused.Status().Message
	}
	if _, causes, found := strings.Cut(message, " is invalid: "); found {
		return causes
	}
	return message
}
