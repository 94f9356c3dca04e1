package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// injectKubeconfig writes the Secret before the reference, so that DPF never finds a name without data.
func (s *scope) injectKubeconfig(ctx context.Context) (step.Result, error) {
	cluster, err := s.cluster(ctx)
	if err != nil {
		return step.Result{}, err
	}
	if !s.state.WasAvailable && bridge.Started(cluster, s.state) != nil {
		return step.Superseded(), nil
	}
	s.noteAvailable(cluster)
	admin, err := s.adminKubeconfig(ctx, cluster)
	if err != nil {
		return step.Result{}, err
	}
	dpuCluster, err := s.dpuCluster(ctx)
	if err := cmp.Or(err, bridge.CheckDPUCluster(s.bridge, dpuCluster, true).Err()); err != nil {
		return step.Result{}, err
	}

	named := dpuCluster.Spec.Kubeconfig
	want := s.build.Kubeconfig(cmp.Or(named, s.state.Kubeconfig), admin.Content)
	name := want.Key().Name
	live, err := resource.Get[corev1.Secret](ctx, s.Client, want.Key())
	if err != nil {
		return step.Result{}, err
	}
	_, wasIntact := s.build.IntactKubeconfig(live)
	if _, err := s.apply(ctx, want, live); err != nil {
		return step.Result{}, err
	}
	if named == "" {
		err = s.setReference(ctx, dpuCluster, name, bridge.KubeconfigMark(s.bridge, name))
	} else if name != s.state.Kubeconfig {
		_, err = s.remove(ctx, s.kubeconfigPlace(), func(secret client.Object) bool { return isKubeconfig(secret) && secret.GetName() != name })
	}
	if err != nil {
		return step.Result{}, err
	}

	switch message := bridge.InjectedMessage(s.bridge, want.Key()); {
	case !s.state.Injected:
		s.announce(corev1.EventTypeNormal, v1alpha1.ConditionKubeconfigInjected, "%s", message)
	case len(s.did) == 0:
	case wasIntact && named != "" || s.Call.Operation != v1alpha1.OperationRepair:
		s.announce(corev1.EventTypeNormal, "KubeconfigRenewed", "%s", message)
	default:
		s.announce(corev1.EventTypeWarning, "DriftRepaired", "Repaired an outside change. %s", s.done().Message)
	}
	s.state.Injected, s.state.Kubeconfig = true, name
	if s.Call.Operation == v1alpha1.OperationCreate {
		s.state.Opening = ""
	}
	return s.done(), nil
}

// adminKubeconfig gives HyperShift's kubeconfig once it parses and leads to the VIP.
func (s *scope) adminKubeconfig(ctx context.Context, cluster *hypershift.HostedCluster) (bridge.Admin, error) {
	secret, err := s.secret(ctx, cluster.KubeconfigKey().Name)
	if err != nil {
		return bridge.Admin{}, err
	}
	admin, problem := bridge.ReadAdmin(cluster, secret)
	if problem == nil && !cluster.IsVIP(admin.Host, s.state.VIP) {
		problem = resource.Transient(v1alpha1.ReasonProgressing,
			"Waiting for HyperShift to point %s at %s; it still names %s.", resource.Describe(secret), s.state.VIP, admin.Host)
	}
	return admin, problem.Err()
}

func (s *scope) dpuCluster(ctx context.Context) (*dpf.DPUCluster, error) {
	return resource.Get[dpf.DPUCluster](ctx, s.Client, bridge.DPUClusterKey(s.bridge))
}

func (s *scope) kubeconfigPlace() bridge.Place {
	return bridge.Place{Like: &corev1.Secret{}, Namespace: s.bridge.Spec.DPUClusterRef.Namespace}
}

// setReference changes spec.kubeconfig and our mark in one patch. An empty one is removed.
func (s *scope) setReference(ctx context.Context, dpuCluster *dpf.DPUCluster, name, mark string) error {
	_, err := resource.Patch(ctx, s.Client, dpuCluster, func(dpuCluster *dpf.DPUCluster) {
		dpuCluster.Spec.Kubeconfig = name
		if metav1.SetMetaDataAnnotation(&dpuCluster.ObjectMeta, v1alpha1.AnnotationKubeconfigSetBy, mark); mark == "" {
			delete(dpuCluster.Annotations, v1alpha1.AnnotationKubeconfigSetBy)
		}
	})
	if err == nil {
		s.wrote(dpuCluster, "Updated", fmt.Sprintf("Set spec.kubeconfig of %s to %s.", resource.Describe(dpuCluster), cmp.Or(name, "nothing")))
	}
	return err
}

// unmark takes our mark off the DPUCluster, and with drop also the reference, if it is the one that we set.
// It gives the Secret that the DPUCluster named, if that is ours.
func (s *scope) unmark(ctx context.Context, drop bool) (client.Object, error) {
	dpuCluster, err := s.dpuCluster(ctx)
	if dpuCluster == nil {
		return nil, err
	}
	mark, named := dpuCluster.Annotations[v1alpha1.AnnotationKubeconfigSetBy], dpuCluster.Spec.Kubeconfig
	var secret client.Object
	if len(validation.IsDNS1123Subdomain(named)) == 0 {
		if secret, err = resource.Read(ctx, s.Client, resource.Ref[corev1.Secret](resource.Key{Namespace: dpuCluster.Namespace, Name: named})); err != nil {
			return nil, err
		}
	}
	ours := s.me.Mine(secret) && isKubeconfig(secret) || secret == nil && s.state != nil
	if !ours {
		secret = nil
	}
	// A predecessor's mark stays, if this bridge never took its cluster over.
	if !strings.HasPrefix(mark, bridge.KubeconfigMark(s.bridge, "")) || named != "" && s.state == nil && !ours {
		return secret, nil
	}
	if drop && ours && mark == bridge.KubeconfigMark(s.bridge, named) {
		named = ""
	}
	return secret, s.setReference(ctx, dpuCluster, named, "")
}

func (s *scope) removeKubeconfig(ctx context.Context) (step.Result, error) {
	named, err := s.unmark(ctx, true)
	if err == nil {
		// It may have a name that the state has yet to learn.
		_, err = s.writer.Delete(ctx, named)
	}
	if err != nil {
		return step.Result{}, err
	}
	held, err := s.remove(ctx, s.kubeconfigPlace(), isKubeconfig)
	withdraw(s.bridgeRun, v1alpha1.ConditionKubeconfigInjected)
	return s.goneUnless(held), err
}

func isKubeconfig(secret client.Object) bool { return bridge.ComponentOf(secret) == bridge.Kubeconfig }
