package provisioner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Versions of any chart with which DPF has trouble.
const (
	// MissingChart cannot be pulled.
	MissingChart = "0.0.0-missing"
	// ChartForNewerDOCA fits no BFB.
	ChartForNewerDOCA = "0.0.0-newer-doca"
)

const (
	// deploymentFinalizer is on a DPUDeployment, and on what it last accepted.
	deploymentFinalizer = "dpu.nvidia.com/dpudeployment"
	// madeFrom, on a DPUSet, is the generation of the DPUDeployment that it follows.
	madeFrom = "svc.dpu.nvidia.com/dpudeployment-version"
)

func chartVersion(template *object) string {
	return standin.Text(template, "spec", "helmChart", "source", "version")
}

// holds says that a condition is true of an object's present generation.
func holds(o *object, kind string) bool {
	return slices.ContainsFunc(items(o.Object, "status", "conditions"), func(item any) bool {
		c := item.(fields)
		return c["type"] == kind && c["status"] == "True" && c["observedGeneration"] == o.GetGeneration()
	})
}

// reportAll sets some conditions, and leaves the others as they were, as DPF does with those that it has not come to.
func (s *store) reportAll(ctx context.Context, o *object, conditions ...[]metav1.Condition) error {
	all, changed := slices.Clone(items(o.Object, "status", "conditions")), false
	for _, c := range slices.Concat(conditions...) {
		at := slices.IndexFunc(all, func(item any) bool { old, _ := item.(fields); return old["type"] == c.Type })
		if at < 0 {
			all, changed = append(all, c), true
		} else if old := all[at].(fields); old["reason"] != c.Reason || old["message"] != c.Message || old["observedGeneration"] != c.ObservedGeneration {
			all[at], changed = c, true
		}
	}
	if !changed {
		return nil
	}
	return s.setStatus(ctx, o, fields{"conditions": all})
}

func met(o *object, kind string) []metav1.Condition { return condition(o, kind, true, "Success", "") }

// fault is a condition that fails, and the summary that follows from it.
func fault(o *object, kind, reason, message string) []metav1.Condition {
	return append(condition(o, kind, false, reason, message), condition(o, Ready, false, "Pending", "The following conditions are not ready:\n* "+kind)...)
}

func (p *Provisioner) reconcileServiceTemplate(ctx context.Context, key standin.Key) error {
	const reconciled = "DPUServiceTemplateReconciled"
	switch template := p.serviceTemplates.get(key); {
	case template == nil:
		return nil
	case chartVersion(template) == MissingChart:
		return p.serviceTemplates.reportAll(ctx, template, fault(template, reconciled, "Error", "Error occurred: chart version "+MissingChart+" not found"))
	default:
		return p.serviceTemplates.reportAll(ctx, template, met(template, reconciled), met(template, Ready))
	}
}

func (p *Provisioner) reconcileDeployment(ctx context.Context, key standin.Key) error {
	deployment := p.deployments.get(key)
	if deployment == nil {
		return nil
	}
	owned := slices.DeleteFunc(p.sets.list(), func(set *object) bool { return !metav1.IsControlledBy(set, deployment) })
	switch missing := p.missingFor(deployment); {
	case deleting(deployment) && len(owned) > 0:
		return p.syncSets(ctx, owned, nil)
	case deleting(deployment):
		if err := p.holdServices(ctx, deployment, nil); err != nil {
			return err
		}
		return p.deployments.protect(ctx, deployment, false)
	case !p.deployments.protects(deployment):
		return p.deployments.protect(ctx, deployment, true)
	case missing != "":
		// What it named before stays held.
		return p.deployments.reportAll(ctx, deployment, fault(deployment, "PrerequisitesReady", "Pending", "Error occurred: "+missing))
	}

	services := p.servicesOf(deployment)
	if err := p.holdServices(ctx, deployment, services); err != nil {
		return err
	}
	for _, one := range services {
		if o := one.store.get(one.key); o != nil && chartVersion(o) == ChartForNewerDOCA {
			return p.deployments.reportAll(ctx, deployment, met(deployment, "PrerequisitesReady"), fault(deployment, "VersionMatchingReady", "Error",
				"Error occurred: the version constraint of DPUServiceTemplate "+o.GetName()+" is not satisfied by the given BFB"))
		}
	}
	if err := p.syncSets(ctx, owned, setsOf(deployment)); err != nil {
		return err
	}
	// No pod runs in the lab, so the DPUs never have all that a deployment waits for.
	return p.deployments.reportAll(ctx, deployment, met(deployment, "PrerequisitesReady"), met(deployment, "VersionMatchingReady"),
		met(deployment, "DPUSetsReconciled"), fault(deployment, "DPUSetsReady", "Pending", "Objects are not ready"))
}

// dependency is a template or a configuration.
type dependency struct {
	store *store
	key   standin.Key
}

func (p *Provisioner) servicesOf(deployment *object) (named []dependency) {
	services, _ := nested(deployment.Object, "spec", "services").(fields)
	for service := range services {
		for field, kind := range map[string]*store{"serviceTemplate": p.serviceTemplates, "serviceConfiguration": p.serviceConfigurations} {
			named = append(named, dependency{kind, beside(deployment, standin.Text(deployment, "spec", "services", service, field))})
		}
	}
	return named
}

// holdServices puts the finalizer on what a deployment names, and takes it from what it named before.
func (p *Provisioner) holdServices(ctx context.Context, deployment *object, named []dependency) (err error) {
	p.mu.Lock()
	all := slices.Clone(p.held[deployment.GetUID()])
	p.mu.Unlock()
	all = append(slices.DeleteFunc(all, func(one dependency) bool { return slices.Contains(named, one) }), named...)
	for _, one := range all {
		if o := one.store.get(one.key); o != nil {
			err = errors.Join(err, one.store.protect(ctx, o, slices.Contains(named, one)))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[deployment.GetUID()] = named; err != nil {
		p.held[deployment.GetUID()] = all
	}
	return err
}

func (p *Provisioner) syncSets(ctx context.Context, owned, wanted []*object) error {
	var errs []error
	for _, set := range owned {
		if !slices.ContainsFunc(wanted, func(w *object) bool { return w.GetName() == set.GetName() }) {
			errs = append(errs, p.sets.remove(ctx, set))
		}
	}
	for _, set := range wanted {
		errs = append(errs, p.putSet(ctx, set))
	}
	return errors.Join(errs...)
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
			o := ref.store.get(beside(deployment, name))
			if o == nil || standin.Text(o, "spec", "deploymentServiceName") != service {
				return fmt.Sprintf("%s %s is missing or is not for service %s", ref.field, name, service)
			}
			if ref.store == p.serviceTemplates && !holds(o, Ready) {
				return "DPUServiceTemplate " + name + " is not ready yet"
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
				"bfb": fields{"name": dpus["bfb"]}, "dpuFlavor": dpus["flavor"], "nodeEffect": dpus["nodeEffect"], "secureBoot": dpus["secureBoot"],
				"cluster": fields{"selector": fields{"matchLabels": entry["dpuClusterSelector"]}},
			}},
		}
		if old := entry["nodeSelector"]; old != nil {
			spec["dpuNodeSelector"] = old
		}
		set := newObject("DPUSet", deployment, fmt.Sprint(deployment.GetName(), "-", entry["nameSuffix"]), spec)
		set.SetLabels(map[string]string{"svc.dpu.nvidia.com/owned-by-dpudeployment": deployment.GetNamespace() + "_" + deployment.GetName()})
		set.SetAnnotations(map[string]string{madeFrom: fmt.Sprint(deployment.GetGeneration())})
		sets = append(sets, set)
	}
	return sets
}
