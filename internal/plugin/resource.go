package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Kind is one of the three kinds that the operator serves, by the word that a person types for it.
type Kind string

// The kinds.
const (
	Bridge  Kind = "bridge"
	Profile Kind = "profile"
	Host    Kind = "host"
)

// Kinds lists them, the most fundamental first.
var Kinds = []Kind{Bridge, Profile, Host}

func (k Kind) api() kube.Kind {
	return map[Kind]kube.Kind{Bridge: kube.Bridge, Profile: objects.ProfileKind, Host: objects.HostKind}[k]
}

// Target names a bridge, a profile or a host.
type Target struct {
	Kind Kind
	Key  kube.Key
}

func (t Target) String() string { return t.Kind.api().Describe(t.Key) }

// word is how the target is written in a command that takes any kind.
func (t Target) word() string {
	if t.Kind == Bridge {
		return t.Key.Name
	}
	return string(t.Kind) + "/" + t.Key.Name
}

// Target reads NAME or KIND/NAME. A bare name is of the first of the kinds allowed.
func (s *Session) Target(text string, allowed ...Kind) (Target, error) {
	target := Target{Kind: allowed[0], Key: kube.Key{Namespace: s.Namespace, Name: text}}
	if word, name, found := strings.Cut(text, "/"); found {
		word = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(word), "."+v1alpha1.GroupVersion.Group), "s")
		at := slices.IndexFunc(allowed, func(kind Kind) bool {
			return word == string(kind) || word == strings.ToLower(kind.api().Name) || word == "dpfbridge" && kind == Bridge
		})
		if at < 0 {
			forms := "NAME"
			for _, kind := range allowed {
				forms += ", " + string(kind) + "/NAME"
			}
			return Target{}, fmt.Errorf("%.80q is none of %s; a namespace goes after -n", text, forms)
		}
		target.Kind, target.Key.Name = allowed[at], name
	}
	if len(validation.IsDNS1123Subdomain(target.Key.Name)) > 0 {
		return Target{}, fmt.Errorf("no %s can be called %.80q: a name has lower-case letters, digits, - and . only", target.Kind, target.Key.Name)
	}
	return target, nil
}

// resource is a live bridge, profile or host. Of the three pointers, that of its kind is set.
type resource struct {
	Target
	object   *kube.Object
	progress *v1alpha1.Progress

	bridge  *v1alpha1.DPFHCPBridge
	profile *v1alpha1.DPUProfile
	host    *v1alpha1.DPUHost
}

func decode(kind Kind, object *kube.Object) (*resource, error) {
	r := &resource{Target: Target{kind, kube.KeyOf(object)}, object: object}
	var typed status.Resource
	switch kind {
	case Bridge:
		r.bridge = &v1alpha1.DPFHCPBridge{}
		typed, r.progress = r.bridge, &r.bridge.Status.Progress
	case Profile:
		r.profile = &v1alpha1.DPUProfile{}
		typed, r.progress = r.profile, &r.profile.Status.Progress
	case Host:
		r.host = &v1alpha1.DPUHost{}
		typed, r.progress = r.host, &r.host.Status.Progress
	}
	return r, status.Decode(object, typed)
}

// condition gives an empty condition for one that is not set.
func (r *resource) condition(name string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(r.progress.Conditions, name), &metav1.Condition{})
}

func (r *resource) holds(name string) bool { return r.condition(name).Status == metav1.ConditionTrue }

// current says that the status describes the newest spec.
func (r *resource) current() bool { return r.progress.ObservedGeneration >= r.object.GetGeneration() }

func (r *resource) deleting() bool { return r.object.GetDeletionTimestamp() != nil }

func (r *resource) ready() bool {
	return r.current() && !r.deleting() && r.holds(v1alpha1.ConditionReady)
}

func (r *resource) stalled() bool { return r.current() && r.holds(v1alpha1.ConditionStalled) }

// unattended says that Temporal is not running the resource's workflow.
func (r *resource) unattended() bool {
	return r.condition(v1alpha1.ConditionOrchestratorHealthy).Status == metav1.ConditionFalse
}

// reason is why the resource is not Ready.
func (r *resource) reason() string { return r.condition(v1alpha1.ConditionReady).Reason }

func (r *resource) state() view.State {
	switch {
	case r.ready():
		return view.OK
	case r.stalled() && slices.Contains(awaitingPerson, r.reason()):
		return view.Warning
	case r.stalled():
		return view.Failed
	}
	return view.Working
}

// awaitingPerson are the reasons for which something stands still by design.
var awaitingPerson = []string{
	v1alpha1.ReasonAborted, v1alpha1.ReasonPaused, v1alpha1.ReasonVIPMoveUnconfirmed, v1alpha1.ReasonOutdated,
	v1alpha1.ReasonMaintenanceApprovalNeeded, v1alpha1.ReasonManualRebootNeeded,
}

// find gives nil for a target that does not exist.
func (s *Session) find(ctx context.Context, target Target) (*resource, error) {
	object, err := s.client.Get(ctx, target.Kind.api(), target.Key)
	if errors.Is(err, kube.ErrNotInstalled) {
		return nil, fmt.Errorf("this cluster does not know the kind %s; check kubectl's context, or install the chart", target.Kind.api().Name)
	}
	if object == nil {
		return nil, err
	}
	return decode(target.Kind, object)
}

// get is find for a target that has to exist.
func (s *Session) get(ctx context.Context, target Target) (*resource, error) {
	found, err := s.find(ctx, target)
	if found != nil || err != nil {
		return found, err
	}
	// The hints are a courtesy, so a list that is refused is no error.
	var neighbours []string
	for _, kind := range append([]Kind{target.Kind}, Kinds...) {
		listed, err := s.list(ctx, kind, "")
		if err != nil {
			listed, _ = s.list(ctx, kind, target.Key.Namespace)
		}
		for _, other := range listed {
			switch {
			case other.Kind == target.Kind && other.Key.Name == target.Key.Name:
				return nil, fmt.Errorf("%s does not exist; for the one in namespace %s, add -n %[2]s", target, other.Key.Namespace)
			case other.Key == target.Key:
				return nil, fmt.Errorf("%s does not exist; that is the name of a %s, which is written %[2]s/%s", target, kind, other.Key.Name)
			case other.Kind == target.Kind && !slices.Contains(neighbours, other.Key.String()):
				neighbours = append(neighbours, other.Key.String())
			}
		}
	}
	if len(neighbours) > 0 {
		return nil, fmt.Errorf("%s does not exist; these do: %s", target, kube.Few(neighbours))
	}
	return nil, fmt.Errorf("%s does not exist", target)
}

// list gives the resources of a kind in a namespace, or in all for "".
func (s *Session) list(ctx context.Context, kind Kind, namespace string) ([]*resource, error) {
	listed, err := s.client.List(ctx, kind.api(), namespace, "")
	resources := make([]*resource, len(listed))
	for i, object := range listed {
		if resources[i], err = decode(kind, object); err != nil {
			return nil, err
		}
	}
	return resources, err
}

// dependents gives a bridge's profiles, or a profile's hosts.
func (s *Session) dependents(ctx context.Context, of *resource) ([]*resource, error) {
	kind, ref := Profile, "bridgeRef"
	switch of.Kind {
	case Profile:
		kind, ref = Host, "profileRef"
	case Host:
		return nil, nil
	}
	listed, err := s.list(ctx, kind, of.Key.Namespace)
	return slices.DeleteFunc(listed, func(r *resource) bool { return kube.Text(r.object, "spec", ref, "name") != of.Key.Name }), err
}

// Names lists what could be typed for a target, for completion. Names of the first kind are bare.
func (s *Session) Names(ctx context.Context, kinds ...Kind) []string {
	var names []string
	for i, kind := range kinds {
		listed, _ := s.list(ctx, kind, s.Namespace)
		for _, one := range listed {
			if i == 0 {
				names = append(names, one.Key.Name)
			} else {
				names = append(names, string(kind)+"/"+one.Key.Name)
			}
		}
	}
	return names
}

// Namespaces lists those that have a bridge, for completion.
func (s *Session) Namespaces(ctx context.Context) []string {
	bridges, _ := s.list(ctx, Bridge, "")
	names := make([]string, len(bridges))
	for i, bridge := range bridges {
		names[i] = bridge.Key.Namespace
	}
	return slices.Compact(names)
}
