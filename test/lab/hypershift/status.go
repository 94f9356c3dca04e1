package hypershift

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

var catalogs = []string{"certified-operators-catalog", "community-operators-catalog", "redhat-marketplace-catalog", "redhat-operators-catalog"}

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
func (c *cluster) judge(hc *unstructured.Unstructured, b Behavior, held obstacles, serving bool) {
	// check sets a condition that has its usual status unless something is wrong.
	check := func(kind hyperv1.ConditionType, usual, wrong bool, reason, message string) {
		if wrong {
			c.set(hc, kind, !usual, reason, message)
		} else {
			c.set(hc, kind, usual, hyperv1.AsExpectedReason, "")
		}
	}
	rolling := len(c.rollouts) > 1 && c.rollouts[0].completed.IsZero()
	if serving {
		check(hyperv1.HostedClusterAvailable, true, !c.available, "ComponentsNotAvailable", "Waiting for components to be available: "+strings.Join(catalogs, ", "))
	} else {
		c.set(hc, hyperv1.HostedClusterAvailable, false, "WaitingForAvailable", "Waiting for hosted control plane to be healthy")
	}
	check(hyperv1.InfrastructureReady, true, c.routed == "", "WaitingOnInfrastructureReady", "kube-apiserver load balancer is not provisioned")
	short := "kube-apiserver deployment has 1 unavailable replicas"
	if c.lacksCatalogs(b) {
		const lacks = " deployment has 1 unavailable replicas"
		short = "[" + strings.Join(catalogs, lacks+", ") + lacks + "]"
	}
	check(hyperv1.HostedClusterDegraded, false, b.Degraded || rolling || c.lacksCatalogs(b), "UnavailableReplicas", short)
	check(hyperv1.ValidHostedClusterConfiguration, true, held.configuration != "", hyperv1.InvalidConfigurationReason, held.configuration)
	check(hyperv1.ValidReleaseImage, true, held.release != "", hyperv1.InvalidImageReason, held.release)
	check(hyperv1.ReconciliationActive, true, held.pause != "", hyperv1.ReconciliationPausedConditionReason, held.pause)
	c.set(hc, hyperv1.ReconciliationSucceeded, true, hyperv1.AsExpectedReason, "")
	reason := hyperv1.AsExpectedReason
	if held.first() != "" {
		reason = hyperv1.BlockedReason
	}
	c.set(hc, hyperv1.HostedClusterProgressing, false, reason, held.first())

	// With no workers the hosted cluster's own operators never finish.
	const notAvailable, some = "ClusterOperatorsNotAvailable", "Some cluster operators are not available"
	check(hyperv1.ClusterVersionProgressing, false, !c.finished(), notAvailable, some)
	check(hyperv1.ClusterVersionSucceeding, true, !c.finished(), notAvailable, some)
	once := slices.ContainsFunc(c.rollouts, func(r rollout) bool { return !r.finished.IsZero() })
	c.set(hc, hyperv1.ClusterVersionAvailable, once, hyperv1.FromClusterVersionReason, "")
	reason, message := c.notUpgradeable(b)
	check(hyperv1.ClusterVersionUpgradeable, true, reason != "", reason, message)
}

func (c *cluster) status() standin.Fields {
	status := standin.Fields{"conditions": c.conditions}
	if c.architecture != "" {
		status["payloadArch"] = c.architecture
	}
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
		if r.tracksComponents() {
			controlPlane = append(controlPlane, own)
		}
		entry["verified"], entry["completionTime"] = false, metav1.NewTime(r.ended())
		if !r.finished.IsZero() {
			entry["state"] = "Completed"
		}
		cluster = append(cluster, entry)
	}
	desired := standin.Fields{"version": c.rollouts[0].version.String(), "image": c.rollouts[0].digest}
	// These generations belong to other objects, so they must not look like the HostedCluster's.
	generation := 100 + len(c.rollouts)
	status["version"] = standin.Fields{"desired": desired, "history": cluster, "availableUpdates": nil, "observedGeneration": generation}
	if len(controlPlane) > 0 {
		status["controlPlaneVersion"] = standin.Fields{"desired": desired, "history": controlPlane, "observedGeneration": generation}
	}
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
