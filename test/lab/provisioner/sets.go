package provisioner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	setLabel  = prefix + "dpuset-name"
	nodeLabel = prefix + "dpunode-name"
	// madeFrom, on a DPUSet, is the generation of the DPUDeployment that it follows.
	madeFrom = "svc.dpu.nvidia.com/dpudeployment-version"
)

func setOf(dpu *object) string  { return standin.Text(dpu, "metadata", "labels", setLabel) }
func nodeOf(o *object) string   { return standin.Text(o, "spec", "dpuNodeName") }
func serialOf(o *object) string { return standin.Text(o, "spec", "serialNumber") }
func bfbOf(set *object) string {
	return standin.Text(set, "spec", "dpuTemplate", "spec", "bfb", "name")
}
func flavorOf(set *object) string {
	return standin.Text(set, "spec", "dpuTemplate", "spec", "dpuFlavor")
}

func devicesOf(node *object) (names []string) {
	for _, item := range items(node.Object, "spec", "dpus") {
		names = append(names, fmt.Sprint(item.(fields)["name"]))
	}
	return names
}

// matches reports whether a label selector selects an object. A missing one selects everything.
func matches(selector any, o *object) bool {
	given, present := selector.(fields)
	if !present {
		return true
	}
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(given, &typed) != nil {
		return false
	}
	parsed, err := metav1.LabelSelectorAsSelector(&typed)
	return err == nil && parsed.Matches(labels.Set(o.GetLabels()))
}

func selects(set, node, device *object) bool {
	return !deleting(set) && set.GetNamespace() == node.GetNamespace() &&
		matches(nested(set.Object, "spec", "dpuNodeSelector"), node) &&
		matches(nested(set.Object, "spec", "dpuDeviceSelector"), device) &&
		matches(fields{"matchLabels": nested(set.Object, "spec", "dpuSelector")}, device)
}

// reconcileSet keeps the finalizer. Each host makes and deletes its own DPUs.
func (p *Provisioner) reconcileSet(ctx context.Context, key standin.Key) error {
	set := p.sets.get(key)
	if set == nil {
		return nil
	}
	if p.firstSight(set) {
		for _, node := range p.nodes.list() {
			p.loop.Enqueue(work(hostWork, standin.KeyOf(node)))
		}
	}
	return p.sets.protect(ctx, set, !deleting(set) || p.dpus.any("set", key.Name))
}

// firstSight is true once for each generation of a DPUSet that has its finalizer. Deletion makes a generation too.
func (p *Provisioner) firstSight(set *object) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.sets.protects(set) || p.generations[set.GetUID()] == set.GetGeneration() {
		return false
	}
	p.generations[set.GetUID()] = set.GetGeneration()
	return true
}

// syncDPUs deletes the DPUs that their DPUSet no longer wants, and makes those that are missing.
func (p *Provisioner) syncDPUs(ctx context.Context, node *object) error {
	var errs []error
	for _, dpu := range p.dpus.indexed("node", node.GetName()) {
		set, name := p.sets.get(beside(dpu, setOf(dpu))), standin.Text(dpu, "spec", "dpuDeviceName")
		device := p.devices.get(beside(dpu, name))
		wanted := set != nil && device != nil && slices.Contains(devicesOf(node), name) && selects(set, node, device)
		if wanted && standin.Text(set, "spec", "strategy", "type") == "RollingUpdate" {
			wanted = bfbOf(set) == standin.Text(dpu, "spec", "bfb") && flavorOf(set) == standin.Text(dpu, "spec", "dpuFlavor")
		}
		if !wanted {
			errs = append(errs, p.dpus.remove(ctx, dpu))
		}
	}
	for _, name := range devicesOf(node) {
		device := p.devices.get(beside(node, name))
		if deleting(node) || device == nil || deleting(device) || p.dpus.get(beside(node, node.GetName()+"-"+name)) != nil {
			continue
		}
		sets := slices.DeleteFunc(p.sets.list(), func(set *object) bool { return !p.sets.protects(set) || !selects(set, node, device) })
		if len(sets) > 0 {
			errs = append(errs, p.createDPU(ctx, sets[0], node, device))
		}
	}
	return errors.Join(errs...)
}

func (p *Provisioner) createDPU(ctx context.Context, set, node, device *object) error {
	if err := p.devices.protect(ctx, device, true); err != nil {
		return err
	}
	template, _ := nested(set.Object, "spec", "dpuTemplate", "spec").(fields)
	dpu := newObject("DPU", set, node.GetName()+"-"+device.GetName(), fields{
		"dpuNodeName": node.GetName(), "dpuDeviceName": device.GetName(), "serialNumber": serialOf(device),
		"bfb": bfbOf(set), "dpuFlavor": flavorOf(set), "nodeEffect": template["nodeEffect"], "cluster": template["cluster"],
	})
	all := map[string]string{}
	maps.Copy(all, set.GetLabels())
	maps.Copy(all, device.GetLabels())
	maps.Copy(all, map[string]string{
		setLabel: set.GetName(), prefix + "dpuset-namespace": set.GetNamespace(),
		nodeLabel: node.GetName(), prefix + "dpudevice-name": device.GetName(),
	})
	dpu.SetLabels(all)
	if annotations := nested(set.Object, "spec", "dpuTemplate", "annotations"); annotations != nil {
		dpu.Object["metadata"].(fields)["annotations"] = annotations
	}
	return p.dpus.create(ctx, dpu)
}

func (p *Provisioner) reconcileDeployment(ctx context.Context, key standin.Key) error {
	deployment := p.deployments.get(key)
	if deployment == nil {
		return nil
	}
	owned := slices.DeleteFunc(p.sets.list(), func(set *object) bool { return !metav1.IsControlledBy(set, deployment) })
	var wanted []*object
	switch missing := p.missingFor(deployment); {
	case deleting(deployment) && len(owned) == 0:
		return p.deployments.protect(ctx, deployment, false)
	case deleting(deployment):
	case !p.deployments.protects(deployment):
		return p.deployments.protect(ctx, deployment, true)
	case missing != "":
		return p.deployments.report(ctx, deployment, Ready, false, "PrerequisitesNotReady", missing)
	default:
		wanted = setsOf(deployment)
	}

	var errs []error
	for _, set := range owned {
		if !slices.ContainsFunc(wanted, func(w *object) bool { return w.GetName() == set.GetName() }) {
			errs = append(errs, p.sets.remove(ctx, set))
		}
	}
	for _, set := range wanted {
		errs = append(errs, p.putSet(ctx, set))
	}
	if err := errors.Join(errs...); err != nil || deleting(deployment) {
		return err
	}
	return p.deployments.report(ctx, deployment, Ready, true, "Success", "")
}

func (p *Provisioner) putSet(ctx context.Context, wanted *object) error {
	set := p.sets.get(standin.KeyOf(wanted))
	if set == nil {
		return p.sets.create(ctx, wanted)
	}
	if deleting(set) || set.GetAnnotations()[madeFrom] == wanted.GetAnnotations()[madeFrom] {
		return nil
	}
	set = set.DeepCopy()
	set.Object["spec"] = wanted.Object["spec"]
	set.SetAnnotations(wanted.GetAnnotations())
	updated, err := p.sets.api(set).Update(ctx, set, metav1.UpdateOptions{})
	if err == nil {
		p.sets.note(updated, false)
	}
	return err
}

// missingFor names the first object that a DPUDeployment needs and does not have.
func (p *Provisioner) missingFor(deployment *object) string {
	if name := standin.Text(deployment, "spec", "dpus", "bfb"); !p.bfbReady(beside(deployment, name)) {
		return "BFB " + name + " is not ready"
	}
	if name := standin.Text(deployment, "spec", "dpus", "flavor"); p.flavors.get(beside(deployment, name)) == nil {
		return "DPUFlavor " + name + " is missing"
	}
	services, _ := nested(deployment.Object, "spec", "services").(fields)
	for _, service := range slices.Sorted(maps.Keys(services)) {
		for _, ref := range []struct {
			field string
			store *store
		}{{"serviceTemplate", p.serviceTemplates}, {"serviceConfiguration", p.serviceConfigurations}} {
			name := standin.Text(deployment, "spec", "services", service, ref.field)
			if o := ref.store.get(beside(deployment, name)); o == nil || standin.Text(o, "spec", "deploymentServiceName") != service {
				return fmt.Sprintf("%s %s is missing or is not for service %s", ref.field, name, service)
			}
		}
	}
	return ""
}

func setsOf(deployment *object) (sets []*object) {
	dpus, _ := nested(deployment.Object, "spec", "dpus").(fields)
	for _, item := range items(dpus, "dpuSets") {
		entry := item.(fields)
		spec := fields{
			"strategy": dpus["dpuSetStrategy"], "dpuNodeSelector": entry["dpuNodeSelector"],
			"dpuDeviceSelector": entry["dpuDeviceSelector"], "dpuSelector": entry["dpuSelector"],
			"dpuTemplate": fields{"annotations": entry["dpuAnnotations"], "spec": fields{
				"bfb": fields{"name": dpus["bfb"]}, "dpuFlavor": dpus["flavor"], "nodeEffect": dpus["nodeEffect"],
				"cluster": fields{"selector": fields{"matchLabels": entry["dpuClusterSelector"]}},
			}},
		}
		if old := entry["nodeSelector"]; old != nil {
			spec["dpuNodeSelector"] = old
		}
		set := newObject("DPUSet", deployment, fmt.Sprint(deployment.GetName(), "-", entry["nameSuffix"]), spec)
		set.SetAnnotations(map[string]string{madeFrom: fmt.Sprint(deployment.GetGeneration())})
		sets = append(sets, set)
	}
	return sets
}
