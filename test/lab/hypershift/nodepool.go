package hypershift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func clusterOf(pool *unstructured.Unstructured) standin.Key {
	return standin.Key{Namespace: pool.GetNamespace(), Name: standin.Text(pool, "spec", "clusterName")}
}

func (r *run) poolsOf(key standin.Key) []*unstructured.Unstructured {
	return slices.DeleteFunc(r.nodePools.In(key.Namespace), func(pool *unstructured.Unstructured) bool { return clusterOf(pool) != key })
}

func (r *run) reconcileNodePools(ctx context.Context, key standin.Key, c *cluster, hc *unstructured.Unstructured, b Behavior) error {
	var errs []error
	for _, pool := range r.poolsOf(key) {
		claimed := slices.Contains(pool.GetFinalizers(), Finalizer)
		switch {
		case pool.GetDeletionTimestamp() != nil:
			if claimed && !b.HoldNodePoolDeletion {
				errs = append(errs, r.release(ctx, nodePools, pool))
			}
		case hc == nil || hc.GetDeletionTimestamp() != nil:
		case !claimed:
			_, err := r.Merge(ctx, nodePools, standin.KeyOf(pool), standin.Fields{"metadata": standin.Fields{
				"resourceVersion": pool.GetResourceVersion(),
				"finalizers":      append(pool.GetFinalizers(), Finalizer),
				"ownerReferences": []metav1.OwnerReference{ownedBy(hc)},
			}})
			errs = append(errs, client.IgnoreNotFound(err))
		case len(c.rollouts) > 0:
			errs = append(errs, r.judgeNodePool(ctx, c, pool))
		}
	}
	return errors.Join(errs...)
}

// judgeNodePool sets the conditions that mean something on a pool without machines.
// It fails while the config is not valid, so that it runs again.
func (r *run) judgeNodePool(ctx context.Context, c *cluster, object *unstructured.Unstructured) error {
	var pool hyperv1.NodePool
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pool); err != nil {
		return err
	}
	settled := func(condition hyperv1.NodePoolCondition) bool {
		return condition.Type == hyperv1.NodePoolValidMachineConfigConditionType &&
			condition.Status == "True" && condition.ObservedGeneration == pool.Generation
	}
	if slices.ContainsFunc(pool.Status.Conditions, settled) {
		return nil
	}
	target, badRelease := r.lookUpRelease(pool.Spec.Release.Image)
	// A pool may not be ahead of the newest history entry that has a completion time.
	if len(c.rollouts) > 1 && olderMinor(c.rollouts[1].version, target.version) {
		badRelease = fmt.Errorf("the latest version supported is: %q. Attempting to use: %q", c.rollouts[1].version, target.version)
	}
	badConfig := r.checkConfig(ctx, &pool)

	condition := func(kind string, fault error) standin.Fields {
		fields := standin.Fields{
			"type": kind, "status": conditionStatus(fault == nil), "reason": hyperv1.AsExpectedReason,
			"observedGeneration": pool.Generation, "lastTransitionTime": pool.CreationTimestamp,
		}
		if fault != nil {
			fields["reason"], fields["message"] = hyperv1.NodePoolValidationFailedReason, fault.Error()
		}
		return fields
	}
	status := standin.Fields{"replicas": 0, "conditions": []standin.Fields{
		condition(hyperv1.NodePoolValidReleaseImageConditionType, badRelease),
		condition(hyperv1.NodePoolValidMachineConfigConditionType, badConfig),
	}}
	if badRelease == nil && badConfig == nil {
		status["version"] = target.version.String()
	}
	_, err := r.Merge(ctx, nodePools, standin.KeyOf(object), standin.Fields{"status": status}, "status")
	return errors.Join(badConfig, client.IgnoreNotFound(err))
}

func (r *run) checkConfig(ctx context.Context, pool *hyperv1.NodePool) error {
	for _, ref := range pool.Spec.Config {
		configMap, err := r.clientset.CoreV1().ConfigMaps(pool.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := yaml.Unmarshal([]byte(configMap.Data["config"]), &metav1.TypeMeta{}); err != nil {
			return fmt.Errorf("configmap %q failed validation: %w", ref.Name, err)
		}
	}
	return nil
}
