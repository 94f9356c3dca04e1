package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

// maker tells which kinds are made for a kind of resource, and reads from an object which resource that was.
type maker struct {
	kind  Kind
	label string
	made  []kube.Kind
	of    func(kube.Kind, *kube.Object) (kube.Key, bool)
}

var makers = []maker{{
	Bridge, v1alpha1.LabelBridgeName,
	[]kube.Kind{kube.HostedCluster, kube.NodePool, kube.Pool, kube.Advertisement, kube.ConfigMap, kube.Secret, kube.Lease},
	func(kind kube.Kind, object *kube.Object) (kube.Key, bool) {
		found, ours := owner.Read(kind, object)
		return found.Bridge, ours
	},
}, {
	Profile, v1alpha1.LabelProfileName, profile.Kinds,
	func(_ kube.Kind, object *kube.Object) (kube.Key, bool) { return objects.ProfileOf(object.GetLabels()) },
}, {
	Host, v1alpha1.LabelHostName, []kube.Kind{objects.Node, objects.Device, kube.Lease},
	func(_ kube.Kind, object *kube.Object) (kube.Key, bool) { return objects.HostOf(object.GetLabels()) },
}}

// leftovers finds our objects whose bridge, profile or host is gone. The operator never deletes those by itself.
func (e *examination) leftovers(ctx context.Context) view.Line {
	line := view.Line{Subject: "Leftovers"}
	var unread error
	for _, maker := range makers {
		left := map[string][]string{}
		gone := map[kube.Key]bool{}
		for _, r := range e.resources[maker.kind] {
			gone[r.Key] = false
		}
		for _, kind := range maker.made {
			listed, err := e.client.List(ctx, kind, "", maker.label)
			if err != nil {
				unread = err
			}
			for _, object := range listed {
				key, ours := maker.of(kind, object)
				if !ours || key.Name == "" || object.GetDeletionTimestamp() != nil {
					continue
				}
				if _, known := gone[key]; !known {
					// It may have been made since the resources were listed.
					found, err := e.client.Find(ctx, maker.kind.api(), key)
					if gone[key] = found == nil && err == nil; err != nil {
						unread = err
					}
				}
				if gone[key] {
					left[key.String()] = append(left[key.String()], kind.Describe(kube.KeyOf(object)))
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(left)) {
			line.Add(view.Say(view.Warning, key, "This %s is gone, and has left %s. Apply it again as it was, and it takes them back; delete it then to remove them in order.",
				maker.kind, strings.Join(left[key], ", ")))
		}
	}
	switch {
	case len(line.Items) > 0:
		line.State = view.Warning
	case unread != nil:
		return unreadable(line.Subject, unread)
	default:
		line.State, line.Message = view.OK, "No object has lost its bridge, profile or host."
	}
	return line
}
