package hypershift

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func (c *cluster) set(hc *unstructured.Unstructured, kind hyperv1.ConditionType, status bool, reason, message string) {
	meta.SetStatusCondition(&c.conditions, metav1.Condition{
		Type: string(kind), Status: conditionStatus(status), Reason: reason, Message: message, ObservedGeneration: hc.GetGeneration(),
	})
}

func conditionStatus(status bool) metav1.ConditionStatus {
	if status {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// judge sets every condition of a cluster that got past the release lookup.
func (c *cluster) judge(hc *unstructured.Unstructured, b Behavior, invalid string, available bool) {
	// check sets a condition that has its usual status unless something is wrong.
	check := func(kind hyperv1.ConditionType, usual, wrong bool, reason, message string) {
		if wrong {
			c.set(hc, kind, !usual, reason, message)
		} else {
			c.set(hc, kind, usual, hyperv1.AsExpectedReason, "")
		}
	}
	rolling := len(c.rollouts) > 1 && c.rollouts[0].completed.IsZero()
	check(hyperv1.HostedClusterAvailable, true, !available, "WaitingForAvailable", "Waiting for hosted control plane to be healthy")
	check(hyperv1.InfrastructureReady, true, c.routed == "", "WaitingOnInfrastructureReady", "kube-apiserver load balancer is not provisioned")
	check(hyperv1.HostedClusterDegraded, false, b.Degraded || rolling, "UnavailableReplicas", "kube-apiserver deployment has 1 unavailable replicas")
	check(hyperv1.ValidReleaseImage, true, invalid != "", hyperv1.InvalidImageReason, invalid)
	for _, kind := range []hyperv1.ConditionType{hyperv1.ValidHostedClusterConfiguration, hyperv1.ReconciliationActive, hyperv1.ReconciliationSucceeded} {
		c.set(hc, kind, true, hyperv1.AsExpectedReason, "")
	}
	blocker := cmp.Or(b.Blocked, invalid)
	reason := hyperv1.AsExpectedReason
	if blocker != "" {
		reason = hyperv1.BlockedReason
	}
	c.set(hc, hyperv1.HostedClusterProgressing, false, reason, blocker)

	// With no workers the hosted cluster's own operators never finish.
	const unfinished = "Some cluster operators are not available"
	c.set(hc, hyperv1.ClusterVersionProgressing, true, "ClusterOperatorsNotAvailable", unfinished)
	c.set(hc, hyperv1.ClusterVersionAvailable, false, "FromClusterVersion", "")
	c.set(hc, hyperv1.ClusterVersionSucceeding, false, "ClusterOperatorsNotAvailable", unfinished)
}

func (c *cluster) status() standin.Fields {
	status := standin.Fields{"conditions": c.conditions}
	if c.host != "" {
		status["controlPlaneEndpoint"] = standin.Fields{"host": c.host, "port": c.port}
	}
	if c.issued.endpoint != "" {
		status["kubeconfig"] = standin.Fields{"name": KubeconfigSecret(c.key.Name)}
	}
	if len(c.rollouts) == 0 {
		return status
	}
	var cluster, controlPlane []standin.Fields
	for _, r := range c.rollouts {
		entry := standin.Fields{"version": r.version.String(), "image": r.digest, "state": "Partial", "startedTime": metav1.NewTime(r.started)}
		own := maps.Clone(entry)
		if !r.completed.IsZero() {
			own["state"], own["completionTime"] = "Completed", metav1.NewTime(r.completed)
		} else if !r.superseded.IsZero() {
			own["completionTime"] = metav1.NewTime(r.superseded)
		}
		entry["verified"], entry["completionTime"] = false, metav1.NewTime(r.superseded)
		if r.version.String() == c.workersRun {
			entry["state"], entry["completionTime"] = "Completed", metav1.NewTime(r.started)
		}
		cluster, controlPlane = append(cluster, entry), append(controlPlane, own)
	}
	desired := standin.Fields{"version": c.rollouts[0].version.String(), "image": c.rollouts[0].digest}
	// These generations belong to other objects, so they must not look like the HostedCluster's.
	generation := 100 + len(c.rollouts)
	status["payloadArch"] = hyperv1.Multi
	status["version"] = standin.Fields{"desired": desired, "history": cluster, "availableUpdates": nil, "observedGeneration": generation}
	status["controlPlaneVersion"] = standin.Fields{"desired": desired, "history": controlPlane, "observedGeneration": generation}
	return status
}

// publish writes the status if it has changed. It uses a JSON patch, which keeps
// the nulls that the schema requires and the fields that other stand-ins write.
func (r *run) publish(ctx context.Context, c *cluster, hc *unstructured.Unstructured) error {
	status := c.status()
	fingerprint, err := json.Marshal(status)
	if err != nil || string(fingerprint) == c.published {
		return err
	}
	operations := []standin.Fields{{"op": "test", "path": "/metadata/uid", "value": c.uid}}
	if hc.Object["status"] == nil && c.published == "" {
		operations = append(operations, standin.Fields{"op": "add", "path": "/status", "value": standin.Fields{}})
	}
	for _, name := range slices.Sorted(maps.Keys(status)) {
		operations = append(operations, standin.Fields{"op": "add", "path": "/status/" + name, "value": status[name]})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	_, err = r.Client.Resource(hostedClusters).Namespace(c.key.Namespace).Patch(ctx, c.key.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	if err == nil {
		c.published = string(fingerprint)
	}
	return client.IgnoreNotFound(err)
}
