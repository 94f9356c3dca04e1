package profile

import (
	"context"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/boot"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Stage is the first part of publishing that is not done.
type Stage int

// The stages, in order.
const (
	StageInputs Stage = iota
	StageAccess
	StageBFB
	StageBootTemplate
	StageSet
	StagePublished
)

// World is a profile and its surroundings at one moment.
type World struct {
	Profile *v1alpha1.DPUProfile
	Record  Record
	Owner   objects.Owner
	// Hosts name the profile. They are sorted by name.
	Hosts []*v1alpha1.DPUHost

	// Inputs tells what is wrong with them. Unless it is nil, the rest is not filled in.
	Inputs *provisioning.Fault
	Build  *objects.Profile
	// Template is the user's text.
	Template string
	// Ignition can be fetched unless NoIgnition says why not, in which case the revision is not known either.
	Ignition   boot.Source
	NoIgnition *provisioning.Fault

	// Access holds the DPUCluster's label and, if it is ours to keep, the password of the DPUs' BMCs.
	Access       []objects.Item
	BFB          objects.Item
	BootTemplate objects.Item
	// Items are the flavor, the services and lastly the DPUSet or DPUDeployment.
	Items []objects.Item
	// Unused are objects of earlier revisions that nothing needs any more.
	Unused []objects.Item

	client       *kube.Client
	dpfNamespace string
	cluster      *kube.Object
	sets         []objects.DPUSet
}

// Look reads a profile's surroundings.
func Look(ctx context.Context, client *kube.Client, dpfNamespace string, profile *v1alpha1.DPUProfile) (*World, error) {
	record, err := provisioning.ReadRecord[Record](objects.ProfileKind, profile)
	if err != nil {
		return nil, err
	}
	if last := profile.Status.Rollout; record.Rollout.Request == "" && last != nil {
		// kubectl replace drops the record, and a request that is still in the manifest must not count as new.
		record.Rollout.RolloutStatus = *last
		if record.Rollout.Open() {
			record.Rollout.State = v1alpha1.RolloutSuperseded
			record.Rollout.Message = "The rollout has ended, because its record was lost, as it is by kubectl replace. Ask for a rollout again to go on."
		}
	}
	w := &World{Profile: profile, Record: record, Owner: objects.OfProfile(kube.KeyOf(profile)), client: client, dpfNamespace: dpfNamespace}
	if err := w.readHosts(ctx); err != nil || profile.DeletionTimestamp != nil {
		return w, err
	}
	if err := w.readInputs(ctx); err != nil || w.Stage() != StagePublished {
		return w, err
	}
	return w, w.findUnused(ctx)
}

func (w *World) readHosts(ctx context.Context) error {
	listed, err := w.client.List(ctx, objects.HostKind, w.Profile.Namespace, "")
	for _, object := range listed {
		if kube.Text(object, "spec", "profileRef", "name") != w.Profile.Name {
			continue
		}
		host := &v1alpha1.DPUHost{}
		if err := status.Decode(object, host); err != nil {
			return err
		}
		w.Hosts = append(w.Hosts, host)
	}
	slices.SortFunc(w.Hosts, func(a, b *v1alpha1.DPUHost) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// Stage gives the first part of publishing that is not done.
func (w *World) Stage() Stage {
	switch {
	case w.Inputs != nil:
		return StageInputs
	case !inPlace(w.Access):
		return StageAccess
	case !w.BFBReady():
		return StageBFB
	}
	if _, fresh := w.bootTemplateState(); !fresh {
		return StageBootTemplate
	}
	if !w.SetApplied() {
		return StageSet
	}
	return StagePublished
}

// Next gives the operation that is due, or none. Recorded says that its intent is stored already.
func (w *World) Next() (operation v1alpha1.OperationType, recorded bool) {
	asked := w.Profile.Annotations[v1alpha1.AnnotationRollout]
	switch {
	case w.Profile.DeletionTimestamp != nil:
		return v1alpha1.OperationDelete, false
	case w.Stage() != StagePublished:
		return v1alpha1.OperationPublish, false
	case asked != "" && asked != w.Record.Rollout.Request:
		return v1alpha1.OperationRollout, false
	case w.Record.Rollout.Open():
		return v1alpha1.OperationRollout, true
	case len(w.Unused) > 0:
		return v1alpha1.OperationPrune, false
	}
	return "", false
}

func inPlace(items []objects.Item) bool {
	return !slices.ContainsFunc(items, func(item objects.Item) bool { return !item.InPlace() })
}

// BFBPhase is DPF's phase of the image, or "".
func (w *World) BFBPhase() string {
	if w.BFB.Live == nil {
		return ""
	}
	return kube.Text(w.BFB.Live, "status", "phase")
}

// BFBReady says that DPF has the image.
func (w *World) BFBReady() bool { return w.BFBPhase() == "Ready" && (w.BFB.InPlace() || w.BFBHeld()) }

// BFBHeld says that the image cannot go, even if it is deleted, because a DPUSet names it.
func (w *World) BFBHeld() bool {
	return slices.ContainsFunc(w.sets, func(set objects.DPUSet) bool { return set.BFB == w.BFB.Want.Key().Name })
}

func (w *World) bootTemplateState() (whole, fresh bool) {
	if w.NoIgnition != nil || w.BootTemplate.Going() {
		return false, false
	}
	return w.Build.InspectBootTemplate(w.BootTemplate.Live, w.Ignition.Token)
}

// Set is the DPUSet or DPUDeployment.
func (w *World) Set() desired.Object { return w.Items[len(w.Items)-1].Want }

// SetApplied says that a DPU which DPF makes now gets this revision. Behind a DPUDeployment, that takes DPF a moment.
func (w *World) SetApplied() bool {
	if w.NoIgnition != nil || !inPlace(w.Items) {
		return false
	}
	want := objects.DPUSet{Selects: w.Set().Key().Name, BFB: w.BFB.Want.Key().Name, Flavor: w.Build.Flavor().Key().Name}
	return slices.Contains(w.sets, want)
}

// Kinds are those of which a profile has objects, in the order in which they are removed. The first two select DPUNodes.
var Kinds = []kube.Kind{
	objects.Deployment, objects.Set, objects.ServiceTemplate, objects.ServiceConfiguration, kube.ConfigMap, objects.Flavor, objects.BFB,
}

// Owned lists the profile's objects of some kinds.
func (w *World) Owned(ctx context.Context, kinds ...kube.Kind) ([]objects.Item, error) {
	var items []objects.Item
	for _, kind := range kinds {
		listed, err := w.client.List(ctx, kind, w.dpfNamespace, w.Owner.Selector())
		if err != nil {
			return nil, err
		}
		for _, object := range listed {
			// DPF copies labels to what it makes of our objects, and removes that itself.
			if len(object.GetOwnerReferences()) == 0 || kind != objects.Set {
				items = append(items, objects.Item{Want: desired.Object{Kind: kind, Body: object}, Live: object})
			}
		}
	}
	return items, nil
}
