package profile

import (
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
)

// findUnused finds the objects of earlier revisions that no set and no DPU names.
func (w *World) findUnused(ctx context.Context) error {
	owned, err := w.Owned(ctx, Kinds...)
	if err != nil {
		return err
	}
	// Names hold a digest of their content, so they do not repeat from one kind to another.
	used := map[string]bool{w.BFB.Want.Key().Name: true}
	revisions := map[string]bool{w.Build.Revision: true}
	for _, item := range w.Items {
		used[item.Want.Key().Name] = true
	}
	for _, set := range w.sets {
		used[set.BFB], revisions[objects.RevisionOf(set.Flavor)] = true, true
	}
	for _, host := range w.Hosts {
		for _, dpu := range host.Status.DPUs {
			revisions[dpu.Revision] = true
		}
	}
	for _, item := range owned {
		if kind := item.Want.Kind; kind != objects.Set && kind != objects.Deployment {
			continue
		}
		services, _ := kube.Field(item.Live, "spec", "services").(map[string]any)
		for name := range services {
			used[kube.Text(item.Live, "spec", "services", name, "serviceTemplate")] = true
			used[kube.Text(item.Live, "spec", "services", name, "serviceConfiguration")] = true
		}
		if name := item.Live.GetName(); !used[name] {
			nodes, err := w.client.List(ctx, objects.Node, w.dpfNamespace, v1alpha1.LabelDPUSet+"="+name)
			if err != nil {
				return err
			}
			used[name] = len(nodes) > 0
		}
	}
	needed := func(item objects.Item) bool {
		name, kind := item.Live.GetName(), item.Want.Kind
		return item.Going() || used[name] || (kind == objects.Flavor || kind == kube.ConfigMap) && revisions[objects.RevisionOf(name)]
	}
	if w.Unused = slices.DeleteFunc(owned, needed); len(w.Unused) == 0 {
		return nil
	}

	// The hosts' status lags, and does not give the image, so the DPUs have the last word.
	dpus, err := w.client.List(ctx, kube.DPU, w.dpfNamespace, "")
	for _, dpu := range dpus {
		used[kube.Text(dpu, "spec", "bfb")], revisions[objects.RevisionOf(kube.Text(dpu, "spec", "dpuFlavor"))] = true, true
	}
	w.Unused = slices.DeleteFunc(w.Unused, needed)
	return err
}
