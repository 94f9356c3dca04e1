package profile

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/window"
)

// Sources are where a snapshot comes from.
type Sources struct {
	Reader client.Reader
	// Hosts reads the hosts, of which there may be thousands.
	Hosts client.Reader
	// DryRun is asked what it would make of the objects that are yet to be written. Nothing is stored through it.
	DryRun       client.Writer
	DPFNamespace string
}

// Snapshot is a profile and its surroundings at one moment.
type Snapshot struct {
	Profile *v1alpha1.DPUProfile
	State   State
	Owner   resource.Owner
	// Hosts name the profile. They are sorted by name.
	Hosts []*v1alpha1.DPUHost

	// The rest is not loaded for a profile that is being deleted.

	Build *Builder
	// Windows say whether a host's turn may begin.
	Windows window.Standing
	// Ignition can be fetched unless NoIgnition says why not, in which case the revision is not known either.
	Ignition   ignition.Source
	NoIgnition *resource.Problem

	BFB, BootTemplate resource.Item
	// Items are the flavor, the services and lastly the DPUSet or DPUDeployment.
	Items []resource.Item

	now          time.Time
	dpfNamespace string
	objects      resource.Objects

	bridge  *v1alpha1.DPFHCPBridge
	cluster *dpf.DPUCluster
	// A profile has one of these two boot templates.
	template *corev1.ConfigMap
	builtIn  *ignition.BuiltIn
	// password is the user's Secret, and shared DPF's. keeperExists says that the profile which made that one is still there.
	password, shared *corev1.Secret
	keeperExists     bool

	// guarded says that the DPUCluster cannot lose its label.
	guarded       bool
	marked        []*dpf.DPUCluster
	configs       []*dpf.DPFOperatorConfig
	bootTemplates []*metav1.PartialObjectMetadata
	sets          []*dpf.DPUSet
	trials        []trial
	users         users
}

// trial is what the API server made of an object in a dry run.
type trial struct {
	kind    string
	refusal error
	lost    []string
}

// Load reads a profile's surroundings.
func Load(ctx context.Context, from Sources, profile *v1alpha1.DPUProfile) (*Snapshot, error) {
	state, err := ReadState(profile)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Profile: profile, State: state, Owner: Owner(resource.KeyOf(profile)), now: time.Now(), dpfNamespace: from.DPFNamespace}
	if s.Hosts, err = Hosts(ctx, from.Hosts, profile); err != nil || resource.Terminating(profile) {
		return s, err
	}
	s.Windows = window.At(profile, profile.Spec.MaintenanceWindows, s.now)
	s.loadInputs(ctx, from.Reader)
	s.loadObjects(ctx, from)
	s.disownInheritedRequest()
	if s.objects.Err() == nil && !state.Rollout.Open() && s.stage() == StagePublished {
		s.loadUsers(ctx, from.Reader)
	}
	return s, s.objects.Err()
}

// Hosts lists the hosts that name a profile.
func Hosts(ctx context.Context, reader client.Reader, profile *v1alpha1.DPUProfile) ([]*v1alpha1.DPUHost, error) {
	hosts, err := resource.List[v1alpha1.DPUHost](ctx, reader, client.InNamespace(profile.Namespace))
	return slices.DeleteFunc(hosts, func(host *v1alpha1.DPUHost) bool { return host.Spec.ProfileRef.Name != profile.Name }), err
}

func read[T any, P resource.Pointer[T]](ctx context.Context, reader client.Reader, s *Snapshot, key resource.Key) P {
	s.objects.Load(ctx, reader, resource.Ref[T, P](key))
	if s.objects.Err() != nil {
		return nil
	}
	return resource.Lookup[T, P](&s.objects, key)
}

func list[T any, P resource.Pointer[T]](ctx context.Context, reader client.Reader, s *Snapshot, options ...client.ListOption) []P {
	listed, err := resource.List[T, P](ctx, reader, options...)
	s.objects.Fail(err)
	return listed
}

func (s *Snapshot) local(name string) resource.Key {
	return resource.Key{Namespace: s.Profile.Namespace, Name: name}
}

func (s *Snapshot) loadInputs(ctx context.Context, reader client.Reader) {
	spec := s.Profile.Spec
	var clusterKey resource.Key
	var version string
	if s.bridge = read[v1alpha1.DPFHCPBridge](ctx, reader, s, s.local(spec.BridgeRef.Name)); s.bridge != nil && !resource.Terminating(s.bridge) {
		clusterKey = bridge.DPUClusterKey(s.bridge)
		s.cluster = read[dpf.DPUCluster](ctx, reader, s, clusterKey)
		s.marked = list[dpf.DPUCluster](ctx, reader, s, client.MatchingLabels{ClusterLabel(s.Owner.Key): "true"})
		version = s.loadIgnition(ctx, reader)
	}
	s.password = read[corev1.Secret](ctx, reader, s, s.local(spec.DPUBMCSecretRef.Name))
	s.shared = read[corev1.Secret](ctx, reader, s, resource.Key{Namespace: s.dpfNamespace, Name: dpf.PasswordSecret})
	if keeper, made := Noun.OwnerOf(s.shared); made && keeper != s.Owner.Key {
		s.keeperExists = read[v1alpha1.DPUProfile](ctx, reader, s, keeper) != nil
	}

	inDPF := client.InNamespace(s.dpfNamespace)
	s.configs, s.sets = list[dpf.DPFOperatorConfig](ctx, reader, s, inDPF), list[dpf.DPUSet](ctx, reader, s, inDPF)
	var err error
	s.bootTemplates, err = resource.ListMetadata(ctx, reader, &corev1.ConfigMap{}, inDPF, client.MatchingLabels{dpf.LabelBootTemplate: "true"})
	s.objects.Fail(err)
	s.loadGuard(ctx, reader)
	s.loadTemplate(ctx, reader)
	s.Build = s.builder(clusterKey, version)
}

func (s *Snapshot) loadObjects(ctx context.Context, from Sources) {
	if template := read[corev1.ConfigMap](ctx, from.Reader, s, s.Build.BootTemplate("", nil).Key()); template != nil {
		s.Build.large = ignition.OverDPFLimit(template.Data[dpf.BootTemplateKey], raw(s.Build.flavor).Raw)
	}
	s.chooseServiceNames(ctx, from.Reader)
	wanted := slices.Concat([]resource.Desired{s.Build.BootTemplate("", nil), s.Build.BFB(), s.Build.Flavor()}, s.Build.Services(), []resource.Desired{s.Build.Set()})
	refs := make([]client.Object, len(wanted))
	for i, want := range wanted {
		refs[i] = want.Object
	}
	s.objects.Load(ctx, from.Reader, refs...)
	items := make([]resource.Item, len(wanted))
	for i, want := range wanted {
		items[i] = s.objects.Item(want)
	}
	s.BootTemplate, s.BFB, s.Items = items[0], items[1], items[2:]
	for _, item := range items[1:] {
		if !item.InPlace() && s.objects.Err() == nil {
			s.try(ctx, from.DryRun, item.Want.Object.DeepCopyObject().(client.Object))
		}
	}
}

func (s *Snapshot) try(ctx context.Context, writer client.Writer, sent client.Object) {
	sent.SetName("dpfhcp-dry-run")
	switch stored, err := resource.Create(ctx, writer, sent, client.DryRunAll); {
	case err == nil:
		s.trials = append(s.trials, trial{kind: resource.KindOf(sent).Kind, lost: lost("spec", fieldsOf(sent)["spec"], fieldsOf(stored)["spec"])})
	case errors.Is(err, resource.ErrNotInstalled), apierrors.IsNotFound(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		s.trials = append(s.trials, trial{kind: resource.KindOf(sent).Kind, refusal: err})
	default:
		s.objects.Fail(err)
	}
}

// wantedPassword gives the password that the profile names.
func (s *Snapshot) wantedPassword() (string, *resource.Problem) {
	return credentials.Value(s.local(s.Profile.Spec.DPUBMCSecretRef.Name), s.password, dpf.PasswordKey)
}

// keepsPassword says that DPF's one password Secret is this profile's to keep, and not a person's or another profile's.
func (s *Snapshot) keepsPassword() bool {
	_, made := Noun.OwnerOf(s.shared)
	return s.shared == nil || made && !s.keeperExists
}

// Access holds the DPUCluster's label and, if it is ours to keep, the password of the DPUs' BMCs.
func (s *Snapshot) Access() []resource.Item {
	items := []resource.Item{s.mark()}
	if password, problem := s.wantedPassword(); problem == nil && s.keepsPassword() {
		items = append(items, resource.Item{Want: s.Build.password(password), Live: s.shared})
	}
	return items
}

// Set is the DPUSet or DPUDeployment.
func (s *Snapshot) Set() resource.Desired { return s.Items[len(s.Items)-1].Want }
