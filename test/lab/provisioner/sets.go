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
		wanted := set != nil && device != nil && slices.Contains(devicesOf(node), name) && selects(set, node, device) && p.inItsCluster(set, dpu)
		if wanted && standin.Text(set, "spec", "strategy", "type") == "RollingUpdate" {
			wanted = bfbOf(set) == standin.Text(dpu, "spec", "bfb") && flavorOf(set) == standin.Text(dpu, "spec", "dpuFlavor")
		}
		if !wanted {
			errs = append(errs, p.dpus.remove(ctx, dpu))
		} else {
			errs = append(errs, p.syncNodeLabels(ctx, set, device, dpu))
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

func clusterOf(dpu *object) standin.Key {
	return standin.Key{Namespace: standin.Text(dpu, "spec", "cluster", "namespace"), Name: standin.Text(dpu, "spec", "cluster", "name")}
}

// inItsCluster is false once a DPU's DPUCluster stops matching its set, whatever the strategy.
// A DPUCluster that has DPUs cannot go in DPF, so one that a test has deleted counts as it was.
func (p *Provisioner) inItsCluster(set, dpu *object) bool {
	cluster := p.clusters.get(clusterOf(dpu))
	return cluster == nil || matches(nested(set.Object, "spec", "dpuTemplate", "spec", "cluster", "selector"), cluster)
}

// syncNodeLabels passes on the labels of the set and the device, which reach a DPU that exists.
func (p *Provisioner) syncNodeLabels(ctx context.Context, set, device, dpu *object) error {
	wanted := fields{}
	for _, source := range []any{nested(set.Object, "spec", "dpuTemplate", "spec", "cluster", "nodeLabels"), nested(device.Object, "spec", "cluster", "nodeLabels")} {
		given, _ := source.(fields)
		for key, value := range given {
			if other, both := wanted[key]; both && other != value {
				p.violate(serialOf(dpu), "DPUSet %s and DPUDevice %s disagree on the label %s, which halts the whole set", set.GetName(), device.GetName(), key)
			}
			wanted[key] = value
		}
	}
	present, _ := nested(dpu.Object, "spec", "cluster", "nodeLabels").(fields)
	if deleting(dpu) || maps.Equal(wanted, present) {
		return nil
	}
	patch := fields{}
	for key := range present {
		patch[key] = nil
	}
	maps.Copy(patch, wanted)
	_, err := p.dpus.merge(ctx, dpu, fields{"spec": fields{"cluster": fields{"nodeLabels": patch}}})
	return err
}

func (p *Provisioner) createDPU(ctx context.Context, set, node, device *object) error {
	if err := p.devices.protect(ctx, device, true); err != nil {
		return err
	}
	template, _ := nested(set.Object, "spec", "dpuTemplate", "spec").(fields)
	dpu := newObject("DPU", set, node.GetName()+"-"+device.GetName(), fields{
		"dpuNodeName": node.GetName(), "dpuDeviceName": device.GetName(), "serialNumber": serialOf(device),
		"bfb": bfbOf(set), "dpuFlavor": flavorOf(set), "nodeEffect": template["nodeEffect"], "cluster": template["cluster"],
		"secureBoot": template["secureBoot"],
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
