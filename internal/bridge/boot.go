package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const bootCondition = v1alpha1.ConditionBootTemplatePublished

// annotationInputs, on a boot template, is a digest of all that it was made from, but the token.
const annotationInputs = "dpfhcp.io/inputs-digest"

// BootPlan is what is to be done about the boot templates for spec.dpuDeploymentRef.
type BootPlan struct {
	// Templates are those that nothing keeps from being published.
	Templates []Template
	// Unused are the bridge's own that no DPU needs.
	Unused []client.Object
	// Problems keep DPUs from booting. They hold up nothing else of the bridge.
	Problems []*resource.Problem
	// Ignition can be fetched unless NoIgnition says why not.
	Ignition   ignition.Source
	NoIgnition *resource.Problem
	// Err says that the inputs could not be read, so that nothing else is known.
	Err error
}

// Template is the boot template for one BFB and flavor.
type Template struct {
	boottemplate.Target
	Key     resource.Key
	BuiltIn ignition.BuiltIn
	// Live is nil if there is none.
	Live *corev1.ConfigMap
	// Whole says that Live is as it was published, Current that its inputs are today's too, and Fresh that so are its token and labels.
	Whole, Current, Fresh bool
	// Want builds the ConfigMap for a rendered template.
	Want func(content string) resource.Desired
}

func (t Template) String() string { return resource.Name[corev1.ConfigMap](t.Key) }

// Stale gives the templates that have to be written.
func (b *BootPlan) Stale() []Template {
	return slices.DeleteFunc(slices.Clone(b.Templates), func(template Template) bool { return template.Fresh })
}

func (b *BootPlan) report(reason, format string, args ...any) {
	b.Problems = append(b.Problems, blocked(bootCondition, reason, format, args...))
}

func (p *planner) planBoot() *BootPlan {
	in := p.boot
	if in == nil {
		return nil
	}
	if err := in.objects.Err(); err != nil {
		return &BootPlan{Err: err}
	}
	plan := &BootPlan{Ignition: in.source, NoIgnition: in.noIgnition}
	if p.bridge.Spec.DPUDeploymentRef != nil {
		// What is published stays while it is unknown what should be.
		if usable, configured := p.checkDeployment(plan), p.checkConfig(plan); !usable || !configured {
			return plan
		}
	}
	for _, target := range in.targets {
		p.planTemplate(plan, target)
	}
	for _, live := range in.templates {
		wanted := slices.ContainsFunc(in.targets, func(target boottemplate.Target) bool { return p.templateKey(target) == resource.KeyOf(live) })
		if !wanted && p.keepsTemplate(live) && !resource.Terminating(live) {
			plan.Unused = append(plan.Unused, live)
		}
	}
	return plan
}

func (p *planner) checkDeployment(plan *BootPlan) bool {
	deployment, name := p.boot.deployment, resource.Name[dpf.DPUDeployment](DPUDeploymentKey(p.bridge))
	selects := func(set dpf.DeploymentSet) bool {
		return p.dpuCluster == nil || labels.ValidatedSetSelector(set.DPUClusterSelector).Matches(labels.Set(p.dpuCluster.Labels))
	}
	profile, labelled := resource.Noun("profile").OwnerOf(deployment)
	switch {
	case !p.boot.objects.Installed(&dpf.DPUDeployment{}):
		plan.report(v1alpha1.ReasonDPFNotInstalled, "The CRD of DPF's kind DPUDeployment is not installed; install DPF, or remove spec.dpuDeploymentRef")
	case deployment == nil:
		plan.report(v1alpha1.ReasonDPUDeploymentNotFound, "%s does not exist; create it, or correct spec.dpuDeploymentRef", name)
	case labelled && strings.HasSuffix(deployment.Name, resource.Digest(profile.Namespace, profile.Name)):
		plan.report(v1alpha1.ReasonDPUDeploymentMismatch,
			"%s belongs to %s, which publishes its own boot template; remove spec.dpuDeploymentRef", name, resource.Name[v1alpha1.DPUProfile](profile))
	case deployment.Spec.DPUs.BFB == "" || deployment.Spec.DPUs.Flavor == "":
		plan.report(v1alpha1.ReasonDPUDeploymentMismatch, "%s does not name both a BFB and a DPUFlavor, by which DPF picks a boot template; set its spec.dpus.bfb and spec.dpus.flavor", name)
	case len(deployment.Spec.DPUs.DPUSets) > 0 && !slices.ContainsFunc(deployment.Spec.DPUs.DPUSets, selects):
		plan.report(v1alpha1.ReasonDPUDeploymentMismatch, "No dpuClusterSelector of %s matches %s, so none of its DPUs would join this cluster; label the DPUCluster, such as with %s, or correct spec.dpuDeploymentRef",
			name, resource.Describe(p.dpuCluster), labels.Set(deployment.Spec.DPUs.DPUSets[0].DPUClusterSelector))
	default:
		return true
	}
	return false
}

// checkConfig says whether DPF's mode and MTUs are known. Its other faults change nothing in a template.
func (p *planner) checkConfig(plan *BootPlan) bool {
	configs := p.boot.configs
	if len(configs) != 1 {
		plan.report(v1alpha1.ReasonDPFMisconfigured,
			"The boot template is built from DPF's one DPFOperatorConfig, and namespace %s has %d; see that it has one, or correct --dpf-namespace", p.namespaces.DPF, len(configs))
		return false
	}
	for _, fault := range configs[0].Faults() {
		plan.report(v1alpha1.ReasonDPFMisconfigured, "In %s, %s", resource.Describe(configs[0]), fault)
	}
	return true
}

func (p *planner) planTemplate(plan *BootPlan, target boottemplate.Target) {
	in, key := p.boot, p.templateKey(target)
	flavor, live := resource.Lookup[dpf.DPUFlavor](&in.objects, target.Flavor), resource.Lookup[corev1.ConfigMap](&in.objects, key)
	if flavor == nil {
		plan.report(v1alpha1.ReasonDPUFlavorNotFound, "%s, from which the boot template is built, does not exist; create it", resource.Name[dpf.DPUFlavor](target.Flavor))
		return
	}
	settings := in.configs[0].Settings()
	builtIn := ignition.BuiltIn{
		Flavor: flavor.Spec.Raw, Additions: p.bridge.Spec.BootAdditions,
		ZeroTrust: settings.ZeroTrust, ControlPlaneMTU: settings.ControlPlaneMTU, HighSpeedMTU: settings.HighSpeedMTU,
	}
	// A second template would stop the DPUs that boot with the first.
	problem := target.Rivals(key, in.templates)
	inputs := resource.Digest(builtIn.Digest(), in.hash, in.source.Image)
	// The check builds both stages, which inputs that have been published can be spared.
	if live == nil || live.Annotations[annotationInputs] != inputs {
		if err := builtIn.Check(); err != nil {
			problem = resource.Join(problem, Unbuildable(target, v1alpha1.ReasonBootTemplateInvalid, err))
		}
	}
	if live != nil && !p.keepsTemplate(live) {
		problem = resource.Join(problem, resource.NameTaken(live, "this bridge"))
	}
	if problem != nil {
		plan.Problems = append(plan.Problems, problem.On(bootCondition))
		return
	}

	template := Template{Target: target, Key: key, BuiltIn: builtIn, Live: live, Want: func(content string) resource.Desired {
		meta := resource.Meta(key, p.me.LabelsFor(BootTemplate))
		meta.Annotations = map[string]string{annotationCluster: HostedClusterKey(p.bridge).String(), annotationInputs: inputs}
		return target.ConfigMap(meta, content, in.source.Token)
	}}
	if template.Whole, _ = target.Inspect(live, nil); template.Whole && !resource.Terminating(live) {
		content := live.Data[dpf.BootTemplateKey]
		template.Current = live.Annotations[annotationInputs] == inputs
		template.Fresh = len(template.Want(content).Diff(live)) == 0
		if _, lifted := flavor.Annotations[ignition.AnnotationSkipSizeCheck]; !lifted && ignition.OverDPFLimit(content, builtIn.Flavor) {
			plan.report(v1alpha1.ReasonBootTemplateTooLarge, "%s has %d bytes before DPF fills it in, and DPF keeps a DPU in Prepare BFB above %d; annotate %s with %s=true",
				template, len(content), ignition.DPFLimit, resource.Describe(flavor), ignition.AnnotationSkipSizeCheck)
		}
	}
	plan.Templates = append(plan.Templates, template)
}

// Unbuildable tells of a template that cannot be built.
func Unbuildable(target boottemplate.Target, reason string, err error) *resource.Problem {
	return blocked(bootCondition, reason, "No boot template can be built from %s and the bridge's bootAdditions: %s", resource.Name[dpf.DPUFlavor](target.Flavor), err)
}

// bootOperation is for a running bridge. Pruning comes first, since it needs no ignition server.
func (p *planner) bootOperation() v1alpha1.OperationType {
	switch plan := p.out.Boot; {
	case plan == nil:
	case len(plan.Unused) > 0 || p.bridge.Spec.DPUDeploymentRef == nil:
		return v1alpha1.OperationPrune
	case !p.cluster.Available():
		// Ready says so, which is of more use than that the ignition server does not answer.
	case plan.Err != nil, len(plan.Stale()) > 0, len(plan.Templates) > 0 && !p.state.BootTemplates:
		return v1alpha1.OperationPublish
	}
	return ""
}

func (p *planner) summarizeBoot() {
	plan := p.out.Boot
	var pending *resource.Problem
	// A template whose token is merely due for renewal still serves.
	if at := slices.IndexFunc(plan.Templates, func(template Template) bool { return !template.Current }); at >= 0 {
		when := "is about to be published"
		if p.out.Operation != v1alpha1.OperationPublish {
			when = "is published once the hosted cluster is available and the bridge has no other work"
		}
		pending = transient("", v1alpha1.ReasonPending, "%s %s", plan.Templates[at], when)
		if p.out.Operation == v1alpha1.OperationPublish {
			pending = cmp.Or(plan.NoIgnition, pending)
		}
	} else if plan.Err != nil {
		pending = transient("", v1alpha1.ReasonPending, "The boot template's inputs cannot be read: %s", plan.Err)
	}
	published := make([]string, len(plan.Templates))
	for i, template := range plan.Templates {
		published[i] = fmt.Sprintf("%s is for BFB %s and DPUFlavor %s.", template, template.BFB.Name, template.Flavor.Name)
	}
	cmp.Or(resource.Join(plan.Problems...), pending).Report(&p.out.status.Progress, p.bridge.Generation, bootCondition, strings.Join(published, " "))
}
