package hypershift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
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
			errs = append(errs, r.judgeNodePool(ctx, c, hc, pool))
		}
	}
	return errors.Join(errs...)
}

// judgeNodePool sets the conditions that mean something on a pool without machines.
// It fails while the config is not valid, so that it runs again.
func (r *run) judgeNodePool(ctx context.Context, c *cluster, hc, object *unstructured.Unstructured) error {
	var pool hyperv1.NodePool
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pool); err != nil {
		return err
	}
	target, badRelease := r.lookUpRelease(pool.Spec.Release.Image)
	if badRelease == nil {
		badRelease = r.checkPoolVersion(c, hc, target.version, pool.Status.Version)
	}
	var badArchitecture error
	if c.architecture != hyperv1.Multi && c.architecture != hyperv1.ToPayloadArch(pool.Spec.Arch) {
		badArchitecture = fmt.Errorf("NodePool CPU arch, %s, is not supported by the HostedCluster payload type, %s", pool.Spec.Arch, c.architecture)
	}
	shows := func(kind string, fault error) bool {
		return slices.ContainsFunc(pool.Status.Conditions, func(condition hyperv1.NodePoolCondition) bool {
			return condition.Type == kind && (condition.Status == "True") == (fault == nil) && condition.ObservedGeneration == pool.Generation
		})
	}
	if shows(hyperv1.NodePoolValidMachineConfigConditionType, nil) &&
		shows(hyperv1.NodePoolValidReleaseImageConditionType, badRelease) && shows(hyperv1.NodePoolValidArchPlatform, badArchitecture) {
		return nil
	}
	badConfig := r.checkConfig(ctx, &pool)

	condition := func(kind, reason string, fault error) standin.Fields {
		fields := standin.Fields{
			"type": kind, "status": conditionStatus(fault == nil), "reason": hyperv1.AsExpectedReason,
			"observedGeneration": pool.Generation, "lastTransitionTime": pool.CreationTimestamp,
		}
		if fault != nil {
			fields["reason"], fields["message"] = reason, fault.Error()
		}
		return fields
	}
	status := standin.Fields{"replicas": 0, "conditions": []standin.Fields{
		condition(hyperv1.NodePoolValidReleaseImageConditionType, hyperv1.NodePoolValidationFailedReason, badRelease),
		condition(hyperv1.NodePoolValidArchPlatform, hyperv1.NodePoolInvalidArchPlatform, badArchitecture),
		condition(hyperv1.NodePoolValidMachineConfigConditionType, hyperv1.NodePoolValidationFailedReason, badConfig),
	}}
	if badRelease == nil && badArchitecture == nil && badConfig == nil {
		status["version"] = target.version.String()
	}
	_, err := r.Merge(ctx, nodePools, standin.KeyOf(object), standin.Fields{"status": status}, "status")
	return errors.Join(badConfig, client.IgnoreNotFound(err))
}

// checkPoolVersion keeps a pool's minor from going down, or past that of the newest
// history entry with a completion time. Without such an entry the HostedCluster's spec counts.
func (r *run) checkPoolVersion(c *cluster, hc *unstructured.Unstructured, wanted semver.Version, current string) error {
	if running, err := semver.Parse(current); err == nil && olderMinor(wanted, running) {
		return fmt.Errorf("y-stream downgrade from %q to %q is not supported", running, wanted)
	}
	ceiling, err := r.lookUpRelease(standin.Text(hc, "spec", "release", "image"))
	if i := slices.IndexFunc(c.rollouts, func(r rollout) bool { return !r.ended().IsZero() }); i >= 0 {
		ceiling, err = c.rollouts[i].release, nil
	}
	if err == nil && olderMinor(ceiling.version, wanted) {
		return fmt.Errorf("the latest version supported is: %q. Attempting to use: %q", ceiling.version, wanted)
	}
	return err
}

// Accepted says whether a NodePool's present spec has passed the checks that come before its ignition token.
func Accepted(pool *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(pool.Object, "status", "conditions")
	return len(conditions) > 0 && !slices.ContainsFunc(conditions, func(item any) bool {
		condition := item.(standin.Fields)
		return condition["status"] != "True" || condition["observedGeneration"] != pool.GetGeneration()
	})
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
