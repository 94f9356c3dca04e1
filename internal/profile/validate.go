package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// validate tells of all that is wrong with the inputs at once.
func (s *Snapshot) validate() *resource.Problem {
	problems := []*resource.Problem{s.checkBridge(), s.checkTemplate(), checkSpec(s.Profile.Spec), s.checkPassword()}
	for _, item := range append([]resource.Item{s.BFB, s.BootTemplate}, s.Items...) {
		if !resource.Absent(item.Live) && !s.Owner.Owns(item.Live) {
			problems = append(problems, resource.NameTaken(item.Live, "this profile"))
		}
	}
	for _, trial := range s.trials {
		problems = append(problems, trial.check(s.dpfNamespace))
	}
	return resource.Join(append(problems, s.checkBootTemplates())...)
}

func (s *Snapshot) checkBridge() *resource.Problem {
	name := resource.Name[v1alpha1.DPFHCPBridge](s.local(s.Profile.Spec.BridgeRef.Name))
	var problems []*resource.Problem
	switch {
	case s.bridge == nil:
		return resource.Blocked(v1alpha1.ReasonBridgeNotFound, "%s does not exist; create it.", name)
	case resource.Terminating(s.bridge):
		return resource.Blocked(v1alpha1.ReasonBridgeDeleting, "%s is being deleted, and waits for its profiles; delete this profile and its hosts.", name)
	case s.cluster == nil:
		problems = append(problems, resource.Blocked(v1alpha1.ReasonDPUClusterNotFound,
			"The bridge's %s does not exist; create it.", resource.Name[dpf.DPUCluster](s.Build.cluster)))
	}
	for _, marked := range s.marked {
		if resource.KeyOf(marked) != s.Build.cluster {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonDPUClusterAmbiguous,
				"%s has the label %s too, so DPUs could land in it; remove that label.", resource.Describe(marked), ClusterLabel(s.Owner.Key)))
		}
	}
	return resource.Join(problems...)
}

func (s *Snapshot) checkTemplate() *resource.Problem {
	name := resource.Name[corev1.ConfigMap](s.local(s.Profile.Spec.BootTemplateRef.Name))
	switch err := ignition.Check(s.Build.Template); {
	case s.template == nil:
		return resource.Blocked(v1alpha1.ReasonBootTemplateNotFound, "%s does not exist; create it, with the template under the key %s.", name, ignition.InputKey)
	case s.Build.Template == "":
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid, "%s has nothing under the key %s; put the template there.", name, ignition.InputKey)
	case strings.ContainsRune(s.Build.Template, utf8.RuneError) && !utf8.Valid(s.savedTemplate()):
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid, "The template in %s has characters that cannot be read; save the file as UTF-8.", name)
	case err != nil:
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid, "The template in %s cannot be used: %s.", name, err)
	}
	return nil
}

// checkSpec checks the parts of a profile that its schema leaves open.
func checkSpec(spec v1alpha1.DPUProfileSpec) *resource.Problem {
	var mistakes []string
	if fieldsOf(spec.Flavor)["dpuMode"] == "nic" {
		mistakes = append(mistakes, "flavor.dpuMode is nic, in which a DPU runs no system of its own; use zero-trust")
	}
	for i, chain := range spec.Chains {
		ports, _ := fieldsOf(chain)["ports"].([]any)
		for _, port := range ports {
			end, _ := port.(fields)
			if target, isService := end["service"].(fields); isService && !declares(spec, target["name"], target["interface"]) {
				mistakes = append(mistakes, fmt.Sprintf("chains[%d] names interface %v of service %v, which services does not declare", i, target["interface"], target["name"]))
				break
			}
		}
	}
	if len(mistakes) == 0 {
		return nil
	}
	return resource.Blocked(v1alpha1.ReasonProfileInvalid, "%s.", strings.Join(mistakes, "; "))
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

// checkBootTemplates checks that DPF would pick our template.
func (s *Snapshot) checkBootTemplates() *resource.Problem {
	var problems []*resource.Problem
	for _, config := range s.configs {
		if !config.Spec.ProvisioningController.EnableDynamicBFCFGTemplates {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonDPFMisconfigured,
				"DPF would ignore the boot template, and flash DPUs that never join; set spec.provisioningController.enableDynamicBFCFGTemplates to true in %s.",
				resource.Describe(config)))
		}
	}
	for _, template := range s.bootTemplates {
		if resource.KeyOf(template) != s.BootTemplate.Want.Key() && s.Build.target().Picks(template) {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonBootTemplateConflict,
				"%s is a boot template for the same cluster, image and flavor, and DPF needs exactly one; delete it.", resource.Describe(template)))
		}
	}
	return resource.Join(problems...)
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
	case isSet && slices.ContainsFunc(t.lost, func(path string) bool { return !strings.HasPrefix(path, "spec.serviceChains") }):
		return resource.Blocked(v1alpha1.ReasonDPFTooOld,
			"The installed DPF drops %s from a %s, which could then flash any DPU, or put ours in any cluster; upgrade DPF to 26.4 or later.",
			resource.Few(t.lost), t.kind)
	default:
		return resource.Blocked(v1alpha1.ReasonProfileInvalid, "DPF's %s has no field %s, and would silently drop it; correct the profile.", t.kind, resource.Few(t.lost))
	}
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
