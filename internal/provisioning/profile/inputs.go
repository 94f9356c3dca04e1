package profile

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/boot"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// reader remembers the first error and every fault, so that all problems are found in one pass.
type reader struct {
	*World
	ctx    context.Context
	err    error
	faults []*provisioning.Fault
}

func (r *reader) find(kind kube.Kind, key kube.Key) (object *kube.Object) {
	if r.err == nil {
		object, r.err = r.client.Find(r.ctx, kind, key)
	}
	return object
}

func (r *reader) list(kind kube.Kind, namespace, selector string) (listed []*kube.Object) {
	if r.err == nil {
		listed, r.err = r.client.List(r.ctx, kind, namespace, selector)
	}
	return listed
}

func (r *reader) block(reason, format string, args ...any) {
	r.faults = append(r.faults, provisioning.Blocked(reason, format, args...))
}

func (r *reader) local(ref v1alpha1.LocalObjectReference) kube.Key {
	return kube.Key{Namespace: r.Profile.Namespace, Name: ref.Name}
}

func (w *World) readInputs(ctx context.Context) error {
	r := &reader{World: w, ctx: ctx}
	var clusterKey kube.Key
	var version string
	if bridge := r.readBridge(); bridge != nil {
		clusterKey = owner.DPUClusterKey(bridge)
		r.readCluster(clusterKey)
		version = r.readIgnition(bridge)
	}
	r.readTemplate()
	var mistakes error
	if w.Build, mistakes = objects.ForProfile(w.dpfNamespace, w.Profile, clusterKey, w.Template, version); mistakes != nil {
		r.block(v1alpha1.ReasonProfileInvalid, "%s.", strings.ReplaceAll(mistakes.Error(), "\n", "; "))
	}
	w.Access = []objects.Item{{Want: w.Build.ClusterMark(), Live: w.cluster}}
	r.readPassword()

	w.BFB = r.item(w.Build.BFB())
	for _, want := range slices.Concat([]desired.Object{w.Build.Flavor()}, w.Build.Services(), []desired.Object{w.Build.Set()}) {
		w.Items = append(w.Items, r.item(want))
	}
	r.readBootTemplates()
	for _, set := range r.list(objects.Set, w.dpfNamespace, "") {
		w.sets = append(w.sets, objects.ViewSet(set))
	}
	w.Inputs = provisioning.Join(r.faults...)
	return r.err
}

func (r *reader) readBridge() *v1alpha1.DPFHCPBridge {
	key := r.local(r.Profile.Spec.BridgeRef)
	object := r.find(kube.Bridge, key)
	switch {
	case object == nil:
		r.block(v1alpha1.ReasonBridgeNotFound, "%s does not exist; create it.", kube.Bridge.Describe(key))
	case object.GetDeletionTimestamp() != nil:
		r.block(v1alpha1.ReasonBridgeDeleting, "%s is being deleted, and waits for its profiles; delete this profile and its hosts.", kube.Bridge.Describe(key))
	default:
		bridge := &v1alpha1.DPFHCPBridge{}
		r.err = status.Decode(object, bridge)
		return bridge
	}
	return nil
}

func (r *reader) readCluster(key kube.Key) {
	if r.cluster = r.find(kube.DPUCluster, key); r.cluster == nil {
		r.block(v1alpha1.ReasonDPUClusterNotFound, "The bridge's %s does not exist; create it.", kube.DPUCluster.Describe(key))
	}
	label := objects.ClusterLabel(r.Owner.Key)
	for _, marked := range r.list(kube.DPUCluster, "", label) {
		if kube.KeyOf(marked) != key {
			r.block(v1alpha1.ReasonDPUClusterAmbiguous, "%s has the label %s too, so DPUs could land in it; remove that label.",
				kube.DPUCluster.Describe(kube.KeyOf(marked)), label)
		}
	}
}

func (r *reader) readTemplate() {
	key := r.local(r.Profile.Spec.BootTemplateRef)
	name, configMap := kube.ConfigMap.Describe(key), r.find(kube.ConfigMap, key)
	if configMap == nil {
		r.block(v1alpha1.ReasonBootTemplateNotFound, "%s does not exist; create it, with the template under the key %s.", name, boot.InputKey)
		return
	}
	if r.Template = kube.Text(configMap, "data", boot.InputKey); r.Template == "" {
		r.block(v1alpha1.ReasonBootTemplateInvalid, "%s has nothing under the key %s; put the template there.", name, boot.InputKey)
	} else if err := boot.Check(r.Template); err != nil {
		r.block(v1alpha1.ReasonBootTemplateInvalid, "The template in %s cannot be used: %s.", name, err)
	}
}

// readPassword decides who keeps DPF's one password Secret: a person, another profile, or this one.
func (r *reader) readPassword() {
	key := r.local(r.Profile.Spec.DPUBMCSecretRef)
	password, fault := provisioning.SecretValue(key, r.find(kube.Secret, key), objects.PasswordKey)
	if fault != nil {
		r.faults = append(r.faults, fault)
		return
	}
	want := r.Build.Password([]byte(password))
	shared := objects.Item{Want: want, Live: r.find(kube.Secret, want.Key())}
	keeper := "whoever made it"
	if shared.Live != nil && !r.Owner.Owns(shared.Live) {
		other, made := objects.ProfileOf(shared.Live.GetLabels())
		if made {
			keeper = objects.ProfileKind.Describe(other)
		}
		if !made || r.find(objects.ProfileKind, other) != nil {
			if theirs, _ := provisioning.SecretValue(want.Key(), shared.Live, objects.PasswordKey); theirs != password {
				r.block(v1alpha1.ReasonDPUBMCPasswordConflict,
					"DPF has one password for all DPU BMCs, in %s, which is kept by %s and differs from the one in %s; make them the same.",
					want, keeper, kube.Secret.Describe(key))
			}
			return
		}
	}
	r.Access = append(r.Access, shared)
}

func (r *reader) readBootTemplates() {
	for _, config := range r.list(objects.OperatorConfig, r.dpfNamespace, "") {
		if kube.Field(config, "spec", "provisioningController", "enableDynamicBFCFGTemplates") != true {
			r.block(v1alpha1.ReasonDPFMisconfigured,
				"DPF would ignore the boot template, and flash DPUs that never join; set spec.provisioningController.enableDynamicBFCFGTemplates to true in %s.",
				objects.OperatorConfig.Describe(kube.KeyOf(config)))
		}
	}
	r.BootTemplate.Want = r.Build.BootTemplate("", nil)
	r.BootTemplate.Live = r.find(kube.ConfigMap, r.BootTemplate.Want.Key())
	r.requireOurs(r.BootTemplate)
	for _, template := range r.list(kube.ConfigMap, r.dpfNamespace, objects.LabelBootTemplate+"=true") {
		if key := kube.KeyOf(template); key != r.BootTemplate.Want.Key() && r.Build.Picks(template) {
			r.block(v1alpha1.ReasonBootTemplateConflict,
				"%s is a boot template for the same cluster, image and flavor, and DPF needs exactly one; delete it.", kube.ConfigMap.Describe(key))
		}
	}
}

func (r *reader) requireOurs(item objects.Item) {
	if item.Live != nil && !r.Owner.Owns(item.Live) {
		r.faults = append(r.faults, provisioning.NameTaken(item.Want, "this profile"))
	}
}

// item finds an object. If it is yet to be written, the API server is asked what it would make of it.
func (r *reader) item(want desired.Object) objects.Item {
	item := objects.Item{Want: want, Live: r.find(want.Kind, want.Key())}
	r.requireOurs(item)
	if item.InPlace() || r.err != nil {
		return item
	}
	trial := want.Body.DeepCopy()
	trial.SetName("dpfhcp-dry-run")
	stored, err := r.client.DryRun(r.ctx, want.Kind, trial)
	switch {
	case errors.Is(err, kube.ErrNotInstalled):
		r.block(v1alpha1.ReasonDPFNotInstalled, "The CRD of DPF's kind %s is not installed; install DPF.", want.Kind.Name)
	case apierrors.IsNotFound(err):
		r.block(v1alpha1.ReasonDPFNotInstalled, "DPF's namespace %s does not exist; install DPF, or correct --dpf-namespace.", r.dpfNamespace)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		r.block(v1alpha1.ReasonProfileInvalid, "DPF would refuse the %s (%s); correct the profile.", want.Kind.Name, refusal(err))
	case err != nil:
		r.err = err
	default:
		r.judgeLoss(want.Kind, objects.Lost(want, stored))
	}
	return item
}

func (r *reader) judgeLoss(kind kube.Kind, lost []string) {
	isSet := kind == objects.Set || kind == objects.Deployment
	switch {
	case len(lost) == 0:
	case isSet && slices.ContainsFunc(lost, func(path string) bool { return !strings.HasPrefix(path, "spec.serviceChains") }):
		r.block(v1alpha1.ReasonDPFTooOld,
			"The installed DPF drops %s from a %s, which could then flash any DPU, or put ours in any cluster; upgrade DPF to 26.4 or later.",
			kube.Few(lost), kind.Name)
	default:
		r.block(v1alpha1.ReasonProfileInvalid, "DPF's %s has no field %s, and would silently drop it; correct the profile.", kind.Name, kube.Few(lost))
	}
}

// refusal gives the API server's reasons without the name of the trial object.
func refusal(err error) string {
	var refused apierrors.APIStatus
	if !errors.As(err, &refused) {
		return err.Error()
	}
	message := refused.Status().Message
	if _, causes, found := strings.Cut(message, " is invalid: "); found {
		return causes
	}
	return message
}
