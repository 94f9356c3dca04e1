// Package hypershift reads what a HostedCluster's status really says about a cluster without workers.
package hypershift

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

const completed = "Completed"

// Cluster is a view of a HostedCluster.
type Cluster struct {
	Object *kube.Object
	Spec   hyperv1.HostedClusterSpec
	status clusterStatus
}

// clusterStatus is our own because controlPlaneVersion is newer than the API module.
type clusterStatus struct {
	Conditions           []metav1.Condition  `json:"conditions"`
	ControlPlaneEndpoint hyperv1.APIEndpoint `json:"controlPlaneEndpoint"`
	Kubeconfig           struct {
		Name string `json:"name"`
	} `json:"kubeconfig"`
	// Version is the hosted cluster version operator's. Without workers its history stays Partial.
	Version             rollout `json:"version"`
	ControlPlaneVersion rollout `json:"controlPlaneVersion"`
}

type rollout struct {
	Desired update   `json:"desired"`
	History []update `json:"history"`
}

type update struct {
	State   string `json:"state"`
	Version string `json:"version"`
}

func (r rollout) newestCompleted() string {
	for _, entry := range r.History {
		if entry.State == completed {
			return entry.Version
		}
	}
	return ""
}

// View reads a HostedCluster. It gives nil for nil.
func View(object *kube.Object) (*Cluster, error) {
	if object == nil {
		return nil, nil
	}
	var typed struct {
		Spec   hyperv1.HostedClusterSpec `json:"spec"`
		Status clusterStatus             `json:"status"`
	}
	if err := kube.Decode(object, &typed); err != nil {
		return nil, err
	}
	return &Cluster{Object: object, Spec: typed.Spec, status: typed.Status}, nil
}

func (c *Cluster) String() string { return kube.HostedCluster.Describe(kube.KeyOf(c.Object)) }

func (c *Cluster) condition(name hyperv1.ConditionType, state metav1.ConditionStatus) *metav1.Condition {
	if found := meta.FindStatusCondition(c.status.Conditions, string(name)); found != nil && found.Status == state {
		return found
	}
	return nil
}

func quote(condition *metav1.Condition) string {
	return strings.TrimRight(fmt.Sprintf("%s=%s (%s): %s", condition.Type, condition.Status, condition.Reason, condition.Message), ":. ")
}

// Available says whether the API serves. It needs no workers, and stays true during an upgrade.
func (c *Cluster) Available() bool {
	return c.condition(hyperv1.HostedClusterAvailable, metav1.ConditionTrue) != nil
}

// HasBeenAvailable says whether the cluster is or ever was available.
func (c *Cluster) HasBeenAvailable() bool {
	return c.Available() || c.Object.GetAnnotations()["hypershift.openshift.io/HasBeenAvailable"] == "true"
}

// WhyUnavailable quotes the most fundamental condition that is False.
func (c *Cluster) WhyUnavailable() string {
	for _, name := range []hyperv1.ConditionType{
		hyperv1.InfrastructureReady, hyperv1.EtcdAvailable, hyperv1.KubeAPIServerAvailable, hyperv1.HostedClusterAvailable,
	} {
		if found := c.condition(name, metav1.ConditionFalse); found != nil {
			return quote(found)
		}
	}
	return "HyperShift has not reported on it yet"
}

// Degraded quotes the condition of that name, if it is True. That is routine during a rollout.
func (c *Cluster) Degraded() string {
	if found := c.condition(hyperv1.HostedClusterDegraded, metav1.ConditionTrue); found != nil {
		return quote(found)
	}
	return ""
}

// Blocker quotes the conditions with which HyperShift refuses to go on. It is firm
// unless the only one is a failed reconcile, which HyperShift also reports for passing errors.
func (c *Cluster) Blocker() (message string, firm bool) {
	var quotes []string
	for _, name := range []hyperv1.ConditionType{
		hyperv1.ValidHostedClusterConfiguration, hyperv1.ValidReleaseImage, hyperv1.ReconciliationActive,
		hyperv1.SupportedHostedCluster, hyperv1.ValidHostedControlPlaneConfiguration, hyperv1.ValidReleaseInfo,
	} {
		if found := c.condition(name, metav1.ConditionFalse); found != nil {
			quotes = append(quotes, quote(found))
		}
	}
	if found := c.condition(hyperv1.HostedClusterProgressing, metav1.ConditionFalse); found != nil && found.Reason == hyperv1.BlockedReason {
		quotes = append(quotes, quote(found))
	}
	firm = len(quotes) > 0
	if found := c.condition(hyperv1.ReconciliationSucceeded, metav1.ConditionFalse); found != nil {
		quotes = append(quotes, quote(found))
	}
	return strings.Join(quotes, "; "), firm
}

// Observed says whether HyperShift has seen the present spec.
func (c *Cluster) Observed() bool {
	var newest int64
	for _, condition := range c.status.Conditions {
		newest = max(newest, condition.ObservedGeneration)
	}
	return len(c.status.Conditions) > 0 && (newest == 0 || newest >= c.Object.GetGeneration())
}

// Host is the address at which the API is published, once there is one.
func (c *Cluster) Host() string { return c.status.ControlPlaneEndpoint.Host }

// Endpoint is the API's URL, once there is one.
func (c *Cluster) Endpoint() string {
	if c.Host() == "" {
		return ""
	}
	return "https://" + net.JoinHostPort(c.Host(), strconv.Itoa(int(c.status.ControlPlaneEndpoint.Port)))
}

// APIStrategy is how the API is published.
func (c *Cluster) APIStrategy() hyperv1.ServicePublishingStrategy {
	for _, service := range c.Spec.Services {
		if service.Service == hyperv1.APIServer {
			return service.ServicePublishingStrategy
		}
	}
	return hyperv1.ServicePublishingStrategy{}
}

// IsVIP says whether a host, from the endpoint or a kubeconfig, stands for the VIP.
// Any does in NodePort mode, and so does the hostname that an adopted cluster may have.
func (c *Cluster) IsVIP(host, vip string) bool {
	if balancer := c.APIStrategy().LoadBalancer; vip == "" || balancer != nil && balancer.Hostname != "" && balancer.Hostname == host {
		return true
	}
	parsed, err := netip.ParseAddr(host)
	return err == nil && parsed.String() == vip
}

// KubeconfigKey names the admin kubeconfig's Secret. Its name is empty until HyperShift has made one.
func (c *Cluster) KubeconfigKey() kube.Key {
	return kube.Key{Namespace: c.Object.GetNamespace(), Name: c.status.Kubeconfig.Name}
}

// EtcdKeyName names the Secret with the active encryption key, if the cluster has one.
func (c *Cluster) EtcdKeyName() string {
	return kube.Text(c.Object, "spec", "secretEncryption", "aescbc", "activeKey", "name")
}

// TracksControlPlane says whether this HyperShift reports the control plane's own version.
func (c *Cluster) TracksControlPlane() bool { return len(c.status.ControlPlaneVersion.History) > 0 }

// Running is the version that the control plane last finished rolling out, as well as it can be known.
func (c *Cluster) Running() string {
	if c.TracksControlPlane() {
		return c.status.ControlPlaneVersion.newestCompleted()
	}
	return c.status.Version.Desired.Version
}

// Accepted is the version that the control plane runs or is rolling out.
func (c *Cluster) Accepted() string {
	if c.TracksControlPlane() {
		return c.status.ControlPlaneVersion.History[0].Version
	}
	return c.status.Version.Desired.Version
}

// DataPlane is the newest version that has rolled out on the workers too.
func (c *Cluster) DataPlane() string { return c.status.Version.newestCompleted() }

// RolledOut says whether the control plane has finished rolling out a version.
// Without controlPlaneVersion, the answer can come slightly early.
func (c *Cluster) RolledOut(version string) bool {
	if !c.Observed() || c.Accepted() != version || c.condition(hyperv1.HostedClusterProgressing, metav1.ConditionTrue) != nil {
		return false
	}
	if c.TracksControlPlane() {
		return c.status.ControlPlaneVersion.History[0].State == completed
	}
	return c.Degraded() == ""
}

// Behind says whether the control plane is known to run, or to be moving to, something other than a version.
func (c *Cluster) Behind(version string) bool {
	return c.Accepted() != "" && c.Accepted() != version || c.Running() != "" && c.Running() != version
}
