package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
)

var (
	clusterVersionKind = kube.NewKind(schema.GroupVersion{Group: "config.openshift.io", Version: "v1"}, "ClusterVersion", "clusterversions")
	engineKind         = kube.NewKind(schema.GroupVersion{Group: "multicluster.openshift.io", Version: "v1"}, "MultiClusterEngine", "multiclusterengines")
	dpfConfigKind      = kube.NewKind(schema.GroupVersion{Group: "operator.dpu.nvidia.com", Version: "v1alpha1"}, "DPFOperatorConfig", "dpfoperatorconfigs")

	// provisioningKinds are DPF's kinds that only profiles and hosts need.
	provisioningKinds = []kube.Kind{
		objects.BFB, objects.Flavor, objects.Set, objects.Device, objects.Node, objects.Maintenance,
		objects.Deployment, objects.ServiceTemplate, objects.ServiceConfiguration,
	}
)

// examination is one run of the doctor.
type examination struct {
	*Session
	*operator
	resources map[Kind][]*resource
	unread    map[Kind]error
}

// Doctor checks the prerequisites, the operator and what it has made. The result is No if a check fails.
func (s *Session) Doctor(ctx context.Context) (*view.Report, error) {
	server, err := s.serverVersion(ctx)
	if err != nil {
		return nil, err
	}
	e := &examination{Session: s, operator: s.operator(ctx), resources: map[Kind][]*resource{}, unread: map[Kind]error{}}
	for _, kind := range Kinds {
		e.resources[kind], e.unread[kind] = s.list(ctx, kind, "")
	}
	group := func(subject string, items ...view.Line) view.Line {
		return view.Line{State: view.Worst(items...), Subject: subject, Items: items}
	}
	report := &view.Report{Items: []view.Line{
		group("Prerequisites", e.cluster(ctx, server.GitVersion), e.engine(ctx), e.hyperShift(ctx), e.dpf(ctx), e.metalLB(ctx), e.storage(ctx), e.imageMap(ctx)),
		group("Operator", e.installed(ctx, "CRDs", "Install the chart.", kube.Bridge), e.running(), e.temporal(ctx), e.provisioningReady(ctx)),
		group("Resources", e.health(Bridge, "Bridges"), e.health(Profile, "Profiles"), e.health(Host, "Hosts"), e.leftovers(ctx)),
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

// installed checks that the API server serves some kinds.
func (e *examination) installed(ctx context.Context, subject, fix string, kinds ...kube.Kind) view.Line {
	var missing []string
	for _, kind := range kinds {
		if served, err := e.serves(ctx, kind); err != nil {
			return unreadable(subject, err)
		} else if !served {
			missing = append(missing, kind.Name)
		}
	}
	if len(missing) > 0 {
		return view.Say(view.Failed, subject, "The cluster has no CRD for %s. %s", kube.Few(missing), fix)
	}
	return view.Say(view.OK, subject, "Installed.")
}

// installedIn also checks the namespace in which the operator expects a system.
func (e *examination) installedIn(ctx context.Context, subject, namespace, value string, kinds ...kube.Kind) view.Line {
	if line := e.installed(ctx, subject, "Install the "+subject+" Operator.", kinds...); line.State != view.OK {
		return line
	}
	switch found, err := e.client.Get(ctx, kube.Namespace, kube.Key{Name: namespace}); {
	case err != nil:
		return unreadable(subject, err)
	case found == nil:
		return view.Say(view.Failed, subject, "Namespace %s does not exist. Set the chart's %s to where %s runs.", namespace, value, subject)
	}
	return view.Say(view.OK, subject, "Installed, in namespace %s.", namespace)
}

func (e *examination) cluster(ctx context.Context, version string) view.Line {
	switch found, err := e.client.Find(ctx, clusterVersionKind, kube.Key{Name: "version"}); {
	case err != nil:
		return unreadable("OpenShift", err)
	case found == nil:
		return view.Say(view.Warning, "OpenShift", "This is Kubernetes %s without OpenShift, whose Routes a hosted cluster in LoadBalancer mode needs.", version)
	default:
		return view.Say(view.OK, "OpenShift", "%s, on Kubernetes %s.", kube.Text(found, "status", "desired", "version"), version)
	}
}

func (e *examination) engine(ctx context.Context) view.Line {
	const subject = "MCE"
	switch engines, err := e.client.List(ctx, engineKind, "", ""); {
	case err != nil:
		return unreadable(subject, err)
	case len(engines) == 0:
		return view.Say(view.Warning, subject, "There is no MultiClusterEngine, which on OpenShift delivers HyperShift. That is fine if HyperShift came another way.")
	case kube.Text(engines[0], "status", "phase") != "Available":
		return view.Say(view.Warning, subject, "MultiClusterEngine %s is in phase %q. Check its conditions.", engines[0].GetName(), kube.Text(engines[0], "status", "phase"))
	default:
		return view.Say(view.OK, subject, "MultiClusterEngine %s is available.", engines[0].GetName())
	}
}

func (e *examination) hyperShift(ctx context.Context) view.Line {
	const subject = "HyperShift"
	if line := e.installed(ctx, subject, "Enable the hypershift component of the multicluster engine.", kube.HostedCluster, kube.NodePool); line.State != view.OK {
		return line
	}
	key := kube.Key{Namespace: "hypershift", Name: "operator"}
	var deployment appsv1.Deployment
	found, err := e.client.Get(ctx, deploymentKind, key)
	if found != nil {
		err = kube.Decode(found, &deployment)
	}
	switch {
	case err != nil:
		return unreadable(subject, err)
	case found == nil:
		return view.Say(view.Warning, subject, "Its CRDs are installed, but %s does not exist. Check that its operator runs.", deploymentKind.Describe(key))
	}
	return e.deploymentLine(subject, &deployment)
}

func (e *examination) dpf(ctx context.Context) view.Line {
	line := e.installedIn(ctx, "DPF", e.namespaces.DPF, "dpfNamespace", kube.DPUCluster, kube.DPU)
	if line.State != view.OK {
		return line
	}
	switch configs, err := e.client.List(ctx, dpfConfigKind, e.namespaces.DPF, ""); {
	case err != nil:
		return unreadable("DPF", err)
	case len(configs) == 0:
		return view.Say(view.Warning, "DPF", "Its CRDs are installed, but namespace %s has no DPFOperatorConfig, without which DPF does nothing.", e.namespaces.DPF)
	case kube.Field(configs[0], "spec", "staticClusterManager") == nil || kube.Field(configs[0], "spec", "staticClusterManager", "disable") == true:
		return view.Say(view.Failed, "DPF", "%s leaves the static cluster manager off, so DPF takes up no static DPUCluster. Set spec.staticClusterManager: {}.",
			dpfConfigKind.Describe(kube.KeyOf(configs[0])))
	}
	return line
}

func (e *examination) metalLB(ctx context.Context) view.Line {
	line := e.installedIn(ctx, "MetalLB", e.namespaces.MetalLB, "metallbNamespace", kube.Pool, kube.Advertisement)
	needed := slices.ContainsFunc(e.resources[Bridge], func(r *resource) bool { return r.bridge.Spec.ExposeThroughLoadBalancer })
	if line.State == view.Failed && !needed {
		line.State, line.Message = view.Warning, line.Message+" Only a bridge with exposeThroughLoadBalancer needs it."
	}
	return line
}

func (e *examination) storage(ctx context.Context) view.Line {
	classes, err := e.client.List(ctx, kube.StorageClass, "", "")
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
	return view.Say(view.OK, "Storage", "etcdStorageClass can be %s.", kube.Few(names))
}

func (e *examination) imageMap(ctx context.Context) view.Line {
	const subject = "Image map"
	name := kube.ConfigMap.Describe(e.namespaces.ImageMap())
	found, err := e.client.Get(ctx, kube.ConfigMap, e.namespaces.ImageMap())
	if err != nil {
		return unreadable(subject, err)
	}
	var entries map[string]string
	if found != nil {
		entries, _, _ = unstructured.NestedStringMap(found.Object, "data")
	}
	if len(entries) == 0 {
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
		if target, err := release.Resolve(pullSpec, entries); err != nil {
			line.Add(view.Say(view.Failed, fmt.Sprintf("%.20s", key), "%s", sentence(err.Error())))
		} else if !slices.Contains(versions, target.Version) {
			versions = append(versions, target.Version)
		}
	}
	if line.State, line.Message = view.Worst(line.Items...), fmt.Sprintf("%s has %s.", name, kube.Few(versions)); len(versions) == 0 {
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
		bundled, _ := e.client.List(ctx, deploymentKind, e.deployment.Namespace, chartSelector) // The same list has just been read.
		for _, object := range bundled {
			var deployment appsv1.Deployment
			if object.GetName() != e.deployment.Name && kube.Decode(object, &deployment) == nil && deployment.Status.ReadyReplicas == 0 {
				return e.deploymentLine(subject, &deployment)
			}
		}
	}
	healthy := 0
	for _, r := range slices.Concat(e.resources[Bridge], e.resources[Profile], e.resources[Host]) {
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

func (e *examination) provisioningReady(ctx context.Context) view.Line {
	const subject = "Provisioning"
	switch wanted := len(e.resources[Profile])+len(e.resources[Host]) > 0; {
	case !e.provisioning && !wanted:
		return view.Say(view.Pending, subject, "Not in use. The chart's provisioning.enabled turns it on.")
	case !e.provisioning && e.deployment != nil:
		return view.Say(view.Failed, subject, "It is off, so the profiles and hosts that exist are ignored. Upgrade the chart with provisioning.enabled=true.")
	}
	if line := e.installed(ctx, subject, "Upgrade the chart.", objects.ProfileKind, objects.HostKind); line.State != view.OK {
		return line
	}
	if line := e.installed(ctx, subject, "Install DPF 26.4 or later.", provisioningKinds...); line.State != view.OK {
		return line
	}
	configs, _ := e.client.List(ctx, dpfConfigKind, e.namespaces.DPF, "") // The check of DPF tells of an error.
	if len(configs) > 0 && kube.Field(configs[0], "spec", "provisioningController", "enableDynamicBFCFGTemplates") != true {
		return view.Say(view.Failed, subject, "DPF would ignore the boot templates. In %s, set spec.provisioningController.enableDynamicBFCFGTemplates: true.",
			dpfConfigKind.Describe(kube.KeyOf(configs[0])))
	}
	return view.Say(view.OK, subject, "On, and DPF has the kinds that it needs.")
}

// health counts the resources of a kind. One that is not Ready is its own affair, and so only a warning.
func (e *examination) health(kind Kind, subject string) view.Line {
	all := e.resources[kind]
	if err := e.unread[kind]; err != nil {
		return unreadable(subject, err)
	}
	if len(all) == 0 {
		return view.Say(view.Pending, subject, "None.")
	}
	var unready []view.Line
	for _, r := range all {
		if line := e.brief(r.Key.String(), r); !r.ready() {
			if line.State == view.Failed {
				line.State = view.Warning
			}
			unready = append(unready, line)
		}
	}
	line := view.Say(view.Worst(unready...), subject, "%d of %d Ready.", len(all)-len(unready), len(all))
	line.Items = few(unready, listed, string(kind), "")
	return line
}
