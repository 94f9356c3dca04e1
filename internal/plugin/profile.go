package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Profile handles DPUProfiles.
var Profile Handler = profiles{}

type profiles struct{ defaults }

func (r *instance) profile() *v1alpha1.DPUProfile { return r.object.(*v1alpha1.DPUProfile) }

// provisioningKinds are DPF's kinds that only profiles and hosts need.
var provisioningKinds = []client.Object{
	&dpf.BFB{}, &dpf.DPUFlavor{}, &dpf.DPUSet{}, &dpf.DPUDevice{}, &dpf.DPUNode{}, &dpf.DPUNodeMaintenance{},
	&dpf.DPUDeployment{}, &dpf.DPUServiceTemplate{}, &dpf.DPUServiceConfiguration{},
}

func (profiles) traits() traits {
	return traits{
		noun: profile.Noun, makes: append(slices.Clone(profile.Kinds), &corev1.Secret{}),
		needsRetry: []string{v1alpha1.ReasonRolloutStopped, v1alpha1.ReasonBFBDownloadFailed, v1alpha1.ReasonDriftDetected},
		freeForm:   []string{"spec.flavor.*", "spec.services.*.values", "spec.services.*.configuration"},
	}
}

func (profiles) maker(object client.Object) (resource.Key, bool) {
	key, _ := profile.Noun.OwnerOf(object)
	return key, profile.Owner(key).Owns(object)
}

// examine speaks for hosts too.
func (profiles) examine(ctx context.Context, e *examination) []view.Line {
	return []view.Line{e.provisioning(ctx)}
}

func (e *examination) provisioning(ctx context.Context) view.Line {
	const subject = "Provisioning"
	if line, off := e.featureOff(subject, Profile, false, "the profiles and hosts that exist are ignored"); off {
		return line
	}
	if line := e.installed(ctx, subject, "Upgrade the chart.", &v1alpha1.DPUProfile{}, &v1alpha1.DPUHost{}); line.State != view.OK {
		return line
	}
	if line := e.installed(ctx, subject, "Install DPF 26.4 or later.", provisioningKinds...); line.State != view.OK {
		return line
	}
	if config := e.dpfConfig(ctx); config != nil && len(profile.ConfigFaults(config)) > 0 {
		return view.Say(view.Failed, subject, "In %s, %s.", resource.Describe(config), strings.Join(profile.ConfigFaults(config), "; "))
	}
	switch guarded, err := profile.Guarded(ctx, e.client); {
	case err != nil:
		return unreadable(subject, err)
	case !guarded:
		return view.Say(view.Failed, subject, "%s", profile.Unguarded)
	}
	return view.Say(view.OK, subject, "On, and DPF has the kinds and the settings that it needs.")
}

func (profiles) status(ctx context.Context, t *tree) {
	if !t.deleting() && t.progress.ObservedGeneration > 0 {
		t.root.Add(t.part("Inputs", v1alpha1.ConditionInputsValid), t.part("BFB", v1alpha1.ConditionBFBReady),
			t.part("Boot template", v1alpha1.ConditionBootTemplatePublished), t.part("DPUSet", v1alpha1.ConditionDPUSetApplied))
		t.shortenValidation()
	}
	if rollout := t.profile().Status.Rollout; rollout != nil {
		states := map[v1alpha1.RolloutState]view.State{v1alpha1.RolloutRunning: view.Working, v1alpha1.RolloutStopped: view.Failed, v1alpha1.RolloutCompleted: view.OK}
		line := view.Say(cmp.Or(states[rollout.State], view.Pending), "Last rollout", "%s, to revision %s.", rollout.State, rollout.Revision)
		if rollout.Message != "" && !t.hasTold(rollout.Message) {
			line.Message += " " + rollout.Message
		}
		t.root.Add(line)
	}
	t.root.Add(t.windowLines(t.profile().Spec.MaintenanceWindows, t.profile().Status.NextWindow)...)
	t.root.Add(t.hosts(ctx, t.instance))
}

func (profiles) summary(ctx context.Context, t *tree, r *instance) view.Line {
	line, hosts := t.brief(r.word(), r), t.hosts(ctx, r)
	if line.Items = hosts.Items; r.ready() && hosts.State != view.Unknown {
		line.State, line.Message = hosts.State, hosts.Message
	}
	if hosts.State == view.Unknown {
		line.Add(hosts)
	}
	return line
}

// hosts sums up a profile's hosts, and adds the move that the neediest of them waits for.
func (t *tree) hosts(ctx context.Context, of *instance) view.Line {
	hosts, err := t.dependents(ctx, of, t.kind(Host))
	if err != nil {
		return unreadable("Hosts", err)
	}
	if len(hosts) == 0 {
		return view.Say(view.Pending, "Hosts", "No host names the profile.")
	}
	line := view.Line{Subject: "Hosts"}
	ready, outdated := 0, 0
	for _, host := range hosts {
		item := t.brief(host.word(), host)
		if host.ready() {
			ready++
			item.Message = "Ready, with " + view.Plural(len(host.host().Spec.DPUs), "DPU")
		}
		if host.unattended() && t.unattended() {
			// The tree has told of the outage once.
			item = view.Say(host.state(), host.word(), "%s", t.headline(host))
		}
		if host.outdated() {
			outdated++
			if host.ready() {
				item.State, item.Message = view.Warning, item.Message+", but outdated"
			}
		}
		line.Add(item)
	}
	line.State, line.Items = view.Worst(line.Items...), t.few(line.Items, "host")
	line.Message = fmt.Sprintf("%d of %s Ready", ready, view.Plural(len(hosts), "host"))
	if outdated > 0 {
		line.Message += fmt.Sprintf(", %d outdated", outdated)
	}
	if at := slices.IndexFunc(hosts, (*instance).stalled); at >= 0 && hosts[at].state() == view.Warning {
		t.moves = append(t.moves, t.nextMoves(hosts[at])...)
	} else if at >= 0 {
		t.moves = append(t.moves, t.suggest("Look at a host that is stalled:", t.Key.Namespace, "status", hosts[at].word()))
	}
	if outdated > 0 && of.ready() {
		t.moves = append(t.moves, t.suggest("Reflash the outdated hosts when they can be disrupted:", t.Key.Namespace, "rollout", of.Key.Name))
	}
	return line
}

func (profiles) inputs(object v1alpha1.Resource, _ resource.Namespaces) []client.Object {
	spec, namespace := object.(*v1alpha1.DPUProfile).Spec, object.GetNamespace()
	var inputs []client.Object
	if name := spec.BootTemplateRef.Name; name != "" {
		inputs = append(inputs, resource.Ref[corev1.ConfigMap](resource.Key{Namespace: namespace, Name: name}))
	}
	return append(inputs, resource.Ref[corev1.Secret](resource.Key{Namespace: namespace, Name: spec.DPUBMCSecretRef.Name}))
}

func (profiles) plan(ctx context.Context, p *planner, r *instance) ([]view.Line, error) {
	snapshot, err := profile.Load(ctx, profile.Sources{Reader: p.planned, Hosts: p.planned, DryRun: p.client, DPFNamespace: p.namespaces.DPF}, r.profile())
	if err != nil {
		return nil, err
	}
	plan := snapshot.Plan()
	if plan.Inputs != nil {
		return []view.Line{problemLine(plan.Inputs)}, nil
	}
	outdated := slices.DeleteFunc(slices.Clone(plan.Hosts), func(one *v1alpha1.DPUHost) bool {
		return plan.NoIgnition != nil || !one.Status.Outdated(plan.Build.Revision)
	})
	var rollout []view.Line
	// A retry is passed on to the hosts at which the rollout has stopped.
	resumes := r.retried() && profile.OpenRollout(r.profile()) != ""
	failed := snapshot.State.Rollout.Choose(plan.Hosts, 0).Failed
	due := slices.DeleteFunc(slices.Clone(plan.Hosts), func(one *v1alpha1.DPUHost) bool {
		return one.Spec.Paused || !slices.Contains(outdated, one) && (!resumes || !slices.Contains(failed, one))
	})
	if len(due) > 0 && (resumes || snapshot.AsksForRollout()) {
		rollout = []view.Line{disruption("Rollout", "DPF reflashes and reboots %s: %s.", view.Plural(len(due), "host"), resource.DescribeAll(due))}
	}
	if plan.Stage == profile.StagePublished {
		return rollout, nil
	}
	if problem := plan.Rejection(); problem != nil {
		return []view.Line{problemLine(problem)}, nil
	}
	publish := view.Say(view.Working, string(v1alpha1.OperationPublish), "Revision %s", plan.Build.Revision)
	publish.Add(changeLines(append(plan.Access(), plan.BFB)...)...)
	if resource.Absent(plan.BootTemplate.Live) {
		publish.Add(changeLine(plan.BootTemplate, "the boot template, with the cluster's ignition")...)
	}
	publish.Add(changeLines(plan.Items...)...)
	if plan.NoIgnition != nil {
		publish.Message = "The revision, and so the end of some names, is known once there is an ignition."
		return []view.Line{problemLine(plan.NoIgnition), publish}, nil
	}
	if len(outdated) > 0 && rollout == nil {
		return []view.Line{publish, outdates(outdated)}, nil
	}
	return append([]view.Line{publish}, rollout...), nil
}

func outdates(hosts []*v1alpha1.DPUHost) view.Line {
	return disruption(v1alpha1.ReasonOutdated, "%s would need reflashing to follow: %s. None is reflashed until a rollout is asked for.", view.Plural(len(hosts), "host"), resource.DescribeAll(hosts))
}

func (profiles) removals(ctx context.Context, p *planner, r *instance) (lines []view.Line) {
	owned, err := profile.Owned(ctx, p.planned, p.namespaces.DPF, r.Key, profile.Kinds...)
	if err != nil {
		return []view.Line{unreadable("DPF", err)}
	}
	for _, object := range owned {
		lines = append(lines, removal(object, ""))
	}
	return lines
}

// Rollout brings a profile's outdated hosts to its published revision.
func (q Request) Rollout(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	// A request that waited would reflash hosts with a revision that nobody has confirmed.
	if r.deleting() || !profile.Usable(r.profile()) {
		return q.outcome(view.No, r, "has not published its newest spec, so nothing was asked for"), nil
	}
	dependents, err := q.dependents(ctx, r, q.kind(Host))
	if err != nil {
		return nil, err
	}
	hosts := make([]*v1alpha1.DPUHost, len(dependents))
	for i, one := range dependents {
		hosts[i] = one.host()
	}
	token, revision, atOnce := q.token(), r.profile().Status.Published.Revision, max(r.profile().Spec.Rollout.MaxUnavailable, 1)
	// A new rollout is the way past a host at which the old one is stuck.
	if open := (profile.Rollout{RolloutStatus: v1alpha1.RolloutStatus{Revision: revision}, ID: profile.OpenRollout(r.profile())}); open.ID != "" {
		stopped := r.profile().Status.Rollout != nil && r.profile().Status.Rollout.State == v1alpha1.RolloutStopped
		if !stopped && len(open.Choose(hosts, int(atOnce)).PausedInTurn) == 0 {
			return q.outcome(view.No, r, "has a rollout already, so nothing was asked for"), nil
		}
	}
	round := profile.Rollout{RolloutStatus: v1alpha1.RolloutStatus{Revision: revision}, ID: token}.Choose(hosts, int(atOnce))
	due, leftOut := slices.Concat(round.Start, round.Queued), ""
	if len(round.Paused) > 0 {
		leftOut = fmt.Sprintf(" Paused, and so left out: %s.", resource.DescribeAll(round.Paused))
	}
	if next := r.profile().Status.NextWindow; next != nil && len(due) > 0 {
		leftOut += fmt.Sprintf(" None begins before the next maintenance window, at %s.", next.UTC().Format(time.RFC3339))
	}
	if len(due) == 0 {
		return view.Answer(view.Yes, "No host of %s is due for revision %s, so nothing was asked for.%s", r, revision, leftOut), nil
	}
	if err := q.Confirm(fmt.Sprintf("This reflashes and reboots %s, %d at a time: %s.%s", view.Plural(len(due), "host"), atOnce, resource.DescribeAll(due), leftOut)); err != nil {
		return nil, err
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationRollout, token, func(now *instance) *view.Report {
		if rollout := now.profile().Status.Rollout; rollout != nil && rollout.Request == token {
			return q.done(now, "%s is rolling revision %s out to %s.%s", now, rollout.Revision, view.Plural(len(due), "host"), leftOut)
		}
		return nil
	})
}
