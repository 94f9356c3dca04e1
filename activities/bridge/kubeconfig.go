package activities

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// injectKubeconfig writes the Secret before the reference, so that DPF never finds a name without data.
func (t *task) injectKubeconfig(ctx context.Context) (step.Result, error) {
	if !t.record.WasAvailable {
		return step.Superseded(), nil
	}
	admin, err := t.adminKubeconfig(ctx)
	if err != nil {
		return step.Result{}, err
	}
	dpuCluster, err := t.Client.Find(ctx, kube.DPUCluster, owner.DPUClusterKey(t.bridge))
	if err != nil {
		return step.Result{}, err
	}
	if found := survey.CheckDPUCluster(t.bridge, dpuCluster, true); found != nil {
		return resultOf(found), nil
	}
	named := dpf.ViewCluster(dpuCluster).Kubeconfig
	want := t.build.Kubeconfig(cmp.Or(named, t.record.Kubeconfig), admin.Content)
	name := want.Key().Name
	live, err := t.Client.Get(ctx, kube.Secret, want.Key())
	if err != nil {
		return step.Result{}, err
	}
	_, wasIntact := t.build.IntactKubeconfig(live)
	if _, err := t.apply(ctx, want, live); err != nil {
		return step.Result{}, err
	}
	if named == "" {
		if err := t.setReference(ctx, dpuCluster, name, desired.KubeconfigMark(t.bridge, name)); err != nil {
			return step.Result{}, err
		}
	}
	if name != t.record.Kubeconfig {
		if _, err := t.remove(ctx, kube.Secret, want.Key().Namespace, func(secret *kube.Object) bool {
			return isKubeconfig(secret) && secret.GetName() != name
		}); err != nil {
			return step.Result{}, err
		}
	}

	first := !t.record.Injected
	t.record.Injected, t.record.Kubeconfig = true, name
	if t.Call.Operation == v1alpha1.OperationCreate {
		t.record.Opening = ""
	}
	if err := t.save(ctx); err != nil {
		return step.Result{}, err
	}
	message := survey.InjectedMessage(t.bridge, want.Key())
	switch {
	case first:
		t.Event(corev1.EventTypeNormal, v1alpha1.ConditionKubeconfigInjected, "%s", message)
	case len(t.did) == 0:
	case wasIntact && named != "" || t.Call.Operation != v1alpha1.OperationRepair:
		t.Event(corev1.EventTypeNormal, "KubeconfigRenewed", "%s", message)
	default:
		t.Event(corev1.EventTypeWarning, "DriftRepaired", "Repaired an outside change. %s", t.done().Message)
	}
	t.holds(v1alpha1.ConditionKubeconfigInjected, message)
	t.Report(func(bridge *v1alpha1.DPFHCPBridge) {
		bridge.Status.KubeconfigSecretRef = &v1alpha1.ObjectReference{Namespace: want.Key().Namespace, Name: name}
	})
	return t.done(), nil
}

// adminKubeconfig gives HyperShift's kubeconfig once it parses and leads to the VIP.
func (t *task) adminKubeconfig(ctx context.Context) (survey.Admin, error) {
	cluster, err := t.cluster(ctx)
	if err != nil {
		return survey.Admin{}, err
	}
	var secret *kube.Object
	if key := cluster.KubeconfigKey(); key.Name != "" {
		if secret, err = t.Client.Get(ctx, kube.Secret, key); err != nil {
			return survey.Admin{}, err
		}
	}
	admin, found := survey.ReadAdmin(cluster, secret)
	if found != nil {
		return admin, halted(found)
	}
	if !cluster.IsVIP(admin.Host, t.record.VIP) {
		return admin, &halt{step.Waiting(v1alpha1.ReasonProgressing, "Waiting for HyperShift to point %s at %s; it still names %s.",
			kube.Secret.Describe(cluster.KubeconfigKey()), t.record.VIP, admin.Host)}
	}
	return admin, nil
}

// setReference changes spec.kubeconfig and our mark in one patch. nil removes: DPF refuses an empty string.
func (t *task) setReference(ctx context.Context, dpuCluster *kube.Object, name, mark any) error {
	_, err := t.Client.Patch(ctx, kube.DPUCluster, dpuCluster, map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{v1alpha1.AnnotationKubeconfigSetBy: mark}},
		"spec":     map[string]any{"kubeconfig": name},
	})
	if err == nil {
		t.wrote(kube.DPUCluster, "Updated", "Set spec.kubeconfig of %s to %v.", kube.DPUCluster.Describe(kube.KeyOf(dpuCluster)), cmp.Or(name, "nothing"))
	}
	return err
}

// unmark takes our mark off the DPUCluster, and with drop also the reference, if it is the one that we set.
func (t *task) unmark(ctx context.Context, drop bool) error {
	dpuCluster, err := t.Client.Find(ctx, kube.DPUCluster, owner.DPUClusterKey(t.bridge))
	if dpuCluster == nil {
		return err
	}
	mark, named := dpuCluster.GetAnnotations()[v1alpha1.AnnotationKubeconfigSetBy], dpf.ViewCluster(dpuCluster).Kubeconfig
	if !desired.IsKubeconfigMark(t.bridge, mark) {
		return nil
	}
	var keep any
	if named != "" {
		secret, err := t.Client.Get(ctx, kube.Secret, kube.Key{Namespace: dpuCluster.GetNamespace(), Name: named})
		if err != nil {
			return err
		}
		ours := t.mine(kube.Secret, secret) || secret == nil && t.record != nil
		if t.record == nil && !ours {
			// The mark is a predecessor's, whose cluster this bridge never took over.
			return nil
		}
		if !drop || !ours || mark != desired.KubeconfigMark(t.bridge, named) {
			keep = named
		}
	}
	return t.setReference(ctx, dpuCluster, keep, nil)
}

func (t *task) removeKubeconfig(ctx context.Context) (step.Result, error) {
	if err := t.unmark(ctx, true); err != nil {
		return step.Result{}, err
	}
	held, err := t.remove(ctx, kube.Secret, t.bridge.Spec.DPUClusterRef.Namespace, isKubeconfig)
	t.withdraws(v1alpha1.ConditionKubeconfigInjected)
	return t.goneUnless(held), err
}

func isKubeconfig(secret *kube.Object) bool { return owner.ComponentOf(secret) == owner.Kubeconfig }
