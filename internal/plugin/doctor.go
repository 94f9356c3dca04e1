package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The doctor reads one field of each, which is not worth their modules.
var (
	clusterVersionKind = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "ClusterVersion"}
	engineKind         = schema.GroupVersionKind{Group: "multicluster.openshift.io", Version: "v1", Kind: "MultiClusterEngine"}
)

// examination is one run of the doctor.
type examination struct {
	*Session
	*operator
	resources map[Handler][]*instance
	unread    map[Handler]error
}

// Doctor checks the prerequisites, the operator and what it has made. The result is No if a check fails.
func (s *Session) Doctor(ctx context.Context) (*view.Report, error) {
	server, err := s.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	e := &examination{Session: s, operator: s.operator(ctx), resources: map[Handler][]*instance{}, unread: map[Handler]error{}}
	for _, kind := range s.Kinds {
		e.resources[kind.Handler], e.unread[kind.Handler] = s.list(ctx, kind, "")
	}
	group := func(subject string, items []view.Line) view.Line {
		return view.Line{State: view.Worst(items...), Subject: subject, Items: items}
	}
	prerequisites := slices.Concat([]view.Line{e.cluster(ctx, server.GitVersion), e.engine(ctx)}, e.hyperShift(ctx),
		[]view.Line{e.dpf(ctx), e.metalLB(ctx), e.storage(ctx), e.imageMap(ctx)})
	var always []client.Object
	for _, kind := range s.withFeature("") {
		always = append(always, kind.Object)
	}
	installation := []view.Line{e.installed(ctx, "CRDs", "Install the chart.", always...), e.running(), e.temporal(ctx)}
	var resources []view.Line
	for _, kind := range s.Kinds {
		installation, resources = append(installation, kind.Handler.examine(ctx, e)...), append(resources, e.health(kind))
	}
	report := &view.Report{Items: []view.Line{
		group("Prerequisites", prerequisites), group("Operator", installation), group("Resources", append(resources, e.withStrayLabels(ctx, e.leftovers(ctx)))),
	}}

	report.Result = view.Judge(report.Items...)
	var counts []string
	for _, one := range []struct {
		state view.State
		thing string
	}{{view.Failed, "problem"}, {view.Warning, "warning"}, {view.Unknown, "unchecked item"}} {
		if count := view.Count(one.state, report.Items...); count > 0 {
			counts = append(counts, view.Plural(count, one.thing))
		}
	}
	if report.Summary = "All is well."; len(counts) > 0 {
		report.Summary = strings.Join(counts, ", ") + "."
	}
	return report, ctx.Err()
}

// featureOff gives the line for a kind's feature, unless that is or may be on. wanted says that a bridge asks for it.
func (e *examination) featureOff(subject string, handler Handler, wanted bool, consequence string) (view.Line, bool) {
	kind := e.kind(handler)
	// Without the Deployment, nothing says that it is off.
	unread := e.err
	for _, sibling := range e.withFeature(kind.Feature) {
		wanted, unread = wanted || len(e.resources[sibling.Handler]) > 0, cmp.Or(unread, e.unread[sibling.Handler])
	}
	switch unread = cmp.Or(unread, e.unread[Bridge]); {
	case e.operator.serves(kind), wanted && e.deployment == nil:
		return view.Line{}, false
	case wanted:
		return view.Say(view.Failed, subject, "It is off, so %s. Upgrade the chart with %s.enabled=true.", consequence, kind.Feature), true
	case unread != nil:
		return unreadable(subject, unread), true
	}
	return view.Say(view.Pending, subject, "Not in use. The chart's %s.enabled turns it on.", kind.Feature), true
}

// installed checks that the API server serves some kinds.
func (e *examination) installed(ctx context.Context, subject, fix string, kinds ...client.Object) view.Line {
	var missing []string
	for _, kind := range kinds {
		if served, err := e.Session.serves(ctx, kind); err != nil {
			return unreadable(subject, err)
		} else if !served {
			missing = append(missing, resource.KindOf(kind).Kind)
		}
	}
	if len(missing) > 0 {
		return view.Say(view.Failed, subject, "The cluster has no CRD for %s. %s", resource.Few(missing), fix)
	}
	return view.Say(view.OK, subject, "Installed.")
}

// installedIn also checks the namespace in which the operator expects a system.
func (e *examination) installedIn(ctx context.Context, subject, namespace, value string, kinds ...client.Object) view.Line {
	if line := e.installed(ctx, subject, "Install the "+subject+" Operator.", kinds...); line.State != view.OK {
		return line
	}
	switch found, err := resource.Get[corev1.Namespace](ctx, e.client, resource.Key{Name: namespace}); {
	case err != nil:
		return unreadable(subject, err)
	case found == nil:
		return view.Say(view.Failed, subject, "Namespace %s does not exist. Set the chart's %s to where %s runs.", namespace, value, subject)
	}
	return view.Say(view.OK, subject, "Installed, in namespace %s.", namespace)
}

func (e *examination) cluster(ctx context.Context, version string) view.Line {
	switch found, err := listDocuments(ctx, e.client, clusterVersionKind); {
	case err != nil:
		return unreadable("OpenShift", err)
	case len(found) == 0:
		return view.Say(view.Warning, "OpenShift", "This is Kubernetes %s without OpenShift, whose Routes a hosted cluster in LoadBalancer mode needs.", version)
	default:
		return view.Say(view.OK, "OpenShift", "%s, on Kubernetes %s.", textField(&found[0], "status", "desired", "version"), version)
	}
}

func (e *examination) engine(ctx context.Context) view.Line {
	const subject = "MCE"
	switch engines, err := listDocuments(ctx, e.client, engineKind); {
	case err != nil:
		return unreadable(subject, err)
	case len(engines) == 0:
		return view.Say(view.Warning, subject, "There is no MultiClusterEngine, which on OpenShift delivers HyperShift. That is fine if HyperShift came another way.")
	case textField(&engines[0], "status", "phase") != "Available":
		return view.Say(view.Warning, subject, "MultiClusterEngine %s is in phase %q. Check its conditions.", engines[0].GetName(), textField(&engines[0], "status", "phase"))
	default:
		return view.Say(view.OK, subject, "MultiClusterEngine %s is available.", engines[0].GetName())
	}
}

func (e *examination) metalLB(ctx context.Context) view.Line {
	line := e.installedIn(ctx, "MetalLB", e.namespaces.MetalLB, "metallbNamespace", &metallb.IPAddressPool{}, &metallb.L2Advertisement{})
	needed := slices.ContainsFunc(e.resources[Bridge], func(r *instance) bool { return r.bridge().Spec.ExposeThroughLoadBalancer })
	if line.State == view.Failed && !needed {
		line.State, line.Message = view.Warning, line.Message+" Only a bridge with exposeThroughLoadBalancer needs it."
	}
	return line
}

func (e *examination) storage(ctx context.Context) view.Line {
	classes, err := resource.List[storagev1.StorageClass](ctx, e.client)
	if err != nil {
		return unreadable("Storage", err)
	}
	if len(classes) == 0 {
		return view.Say(view.Failed, "Storage", "There is no StorageClass for etcd's volumes. Install OpenShift Data Foundation, or other block storage.")
	}
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = class.GetName()
	}
	return view.Say(view.OK, "Storage", "etcdStorageClass can be %s.", resource.Few(names))
}

func (e *examination) imageMap(ctx context.Context) view.Line {
	const subject = "Image map"
	name := resource.Name[corev1.ConfigMap](e.namespaces.ImageMap())
	found, err := resource.Get[corev1.ConfigMap](ctx, e.client, e.namespaces.ImageMap())
	if err != nil {
		return unreadable(subject, err)
	}
	var entries map[string]string
	if found != nil {
		entries = found.Data
	}
	bridges := e.resources[Bridge]
	switch {
	case len(entries) > 0:
	case e.registries != nil:
		return view.Say(view.OK, subject, "%s has no entries, so each version is looked up as %s.", name, e.registries.BlueFieldTag("VERSION"))
	case len(bridges) > 0 && !slices.ContainsFunc(bridges, func(r *instance) bool { return r.bridge().Spec.BlueFieldImage == "" }):
		return view.Say(view.OK, subject, "%s has no entries, and every bridge has its own spec.blueFieldImage.", name)
	default:
		return view.Say(view.Failed, subject, "%s is missing or empty. Give it each OpenShift version as a key, with its BlueField image as the value.", name)
	}
	line := view.Line{Subject: subject}
	var versions []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		pullSpec := "registry.example.com/release:" + key
		if digest, isDigest := strings.CutPrefix(key, "sha256-"); isDigest {
			pullSpec = "registry.example.com/release@sha256:" + digest
		} else if version, ok := release.Version(pullSpec); !ok || version != key {
			line.Add(view.Say(view.Warning, key, "No release has this key, which has to be a bare version such as 4.19.0."))
			continue
		}
		if target, err := release.Resolve(pullSpec, entries); errors.Is(err, release.ErrUnknown) && e.registries != nil {
			// A digest's version that the map lacks is looked up like any other.
			continue
		} else if err != nil {
			line.Add(view.Say(view.Failed, fmt.Sprintf("%.20s", key), "%s", sentence(err.Error())))
		} else if !slices.Contains(versions, target.Version) {
			versions = append(versions, target.Version)
		}
	}
	newestFirst := release.Sorted(versions)
	slices.Reverse(newestFirst)
	line.State, line.Message = view.Worst(line.Items...), fmt.Sprintf("%s has %s.", name, cmp.Or(resource.Few(newestFirst), "no version"))
	if e.registries != nil {
		line.Message += fmt.Sprintf(" Any other is looked up as %s.", e.registries.BlueFieldTag("VERSION"))
	} else if len(versions) == 0 {
		line.State, line.Message = view.Failed, name+" has no entry that can be used."
	}
	return line
}

func (e *examination) running() view.Line {
	const subject = "Deployment"
	switch {
	case e.deployment != nil:
		return e.deploymentLine(subject, e.deployment)
	case e.err != nil:
		return unreadable(subject, e.err)
	case e.Overrides.Own != "":
		return view.Say(view.Warning, subject, "Namespace %s has none of the chart's, so the operator is taken to run outside the cluster.", e.Overrides.Own)
	}
	return view.Say(view.Failed, subject, "None of the chart's was found. Install the chart, or give --operator-namespace if the operator runs outside the cluster.")
}

// temporal goes by what the operator reports, since only the operator has to reach it.
func (e *examination) temporal(ctx context.Context) view.Line {
	const subject = "Temporal"
	if e.deployment != nil {
		bundled, _ := e.chartDeployments(ctx, e.deployment.Namespace) // The same list has just been read.
		for _, deployment := range bundled {
			if deployment.Name != e.deployment.Name && deployment.Status.ReadyReplicas == 0 {
				return e.deploymentLine(subject, deployment)
			}
		}
	}
	var all []*instance
	for _, kind := range e.Kinds {
		all = append(all, e.resources[kind.Handler]...)
	}
	healthy := 0
	for _, r := range all {
		switch health := r.condition(v1alpha1.ConditionOrchestratorHealthy); {
		case r.unattended():
			return view.Line{State: view.Failed, Subject: subject, Reason: health.Reason, Message: fmt.Sprintf("%s reports: %s", r, health.Message)}
		case health.Status != "":
			healthy++
		}
	}
	if healthy == 0 || e.down() {
		return view.Say(view.Pending, subject, "Not known until the operator reports on a bridge.")
	}
	return view.Say(view.OK, subject, "The operator reports %s running.", view.Plural(healthy, "workflow"))
}

// health counts the resources of a kind. One that is not Ready is its own affair, and so only a warning.
func (e *examination) health(kind *Kind) view.Line {
	all, subject := e.resources[kind.Handler], capital(kind.plural())
	if err := e.unread[kind.Handler]; err != nil {
		return unreadable(subject, err)
	}
	if len(all) == 0 {
		return view.Say(view.Pending, subject, "None.")
	}
	var unready, short []view.Line
	for _, r := range all {
		if line := e.brief(r.path(), r); !r.ready() {
			if line.State == view.Failed {
				line.State = view.Warning
			}
			unready = append(unready, line)
		} else if lacks := r.shortfall(); lacks != "" {
			short = append(short, view.Say(view.Warning, r.path(), "Ready, %s.", lacks))
		}
	}
	troubled := append(unready, short...)
	line := view.Say(view.Worst(troubled...), subject, "%d of %d Ready.", len(all)-len(unready), len(all))
	line.Items = few(troubled, listed, kind.noun(), "")
	return line
}
