package hypershift

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const completed = "Completed"

func (r Rollout) newestCompleted() string {
	for _, entry := range r.History {
		if entry.State == completed {
			return entry.Version
		}
	}
	return ""
}

func (c *HostedCluster) String() string { return resource.Describe(c) }

func (c *HostedCluster) condition(name hyperv1.ConditionType, state metav1.ConditionStatus) *metav1.Condition {
	if found := meta.FindStatusCondition(c.Status.Conditions, string(name)); found != nil && found.Status == state {
		return found
	}
	return nil
}

func (c *HostedCluster) quote(condition *metav1.Condition) string {
	return strings.TrimRight(fmt.Sprintf("%s=%s (%s): %s", condition.Type, condition.Status, condition.Reason, strings.Join(strings.Fields(c.Conceal(condition.Message)), " ")), ":. ")
}

// Available says whether the API serves. It needs no workers, and stays true during an upgrade.
func (c *HostedCluster) Available() bool {
	return c.condition(hyperv1.HostedClusterAvailable, metav1.ConditionTrue) != nil
}

// HasBeenAvailable says whether the cluster is or ever was available.
func (c *HostedCluster) HasBeenAvailable() bool {
	return c.Available() || c.GetAnnotations()["hypershift.openshift.io/HasBeenAvailable"] == "true"
}

// WhyUnavailable quotes the most fundamental condition that is False.
func (c *HostedCluster) WhyUnavailable() string {
	for _, name := range []hyperv1.ConditionType{
		hyperv1.InfrastructureReady, hyperv1.EtcdAvailable, hyperv1.KubeAPIServerAvailable, hyperv1.HostedClusterAvailable,
	} {
		if found := c.condition(name, metav1.ConditionFalse); found != nil {
			return c.quote(found)
		}
	}
	return "HyperShift has not reported on it yet"
}

// Degraded quotes the condition of that name, if it is True. That is routine during a rollout.
func (c *HostedCluster) Degraded() string {
	if found := c.condition(hyperv1.HostedClusterDegraded, metav1.ConditionTrue); found != nil {
		return c.quote(found)
	}
	return ""
}

// Blocker quotes the conditions with which HyperShift refuses to go on, a pause aside. It is firm
// unless the only one is a failed reconcile, which HyperShift also reports for transient errors.
func (c *HostedCluster) Blocker() (message string, firm bool) {
	var quotes []string
	for _, name := range []hyperv1.ConditionType{
		hyperv1.ValidHostedClusterConfiguration, hyperv1.ValidReleaseImage,
		hyperv1.SupportedHostedCluster, hyperv1.ValidHostedControlPlaneConfiguration, hyperv1.ValidReleaseInfo,
	} {
		if found := c.condition(name, metav1.ConditionFalse); found != nil {
			quotes = append(quotes, c.quote(found))
		}
	}
	if found := c.condition(hyperv1.HostedClusterProgressing, metav1.ConditionFalse); found != nil && found.Reason == hyperv1.BlockedReason && !c.Paused() {
		quotes = append(quotes, cmp.Or(c.upgradeBlocker(found.Message), c.quote(found)))
	}
	firm = len(quotes) > 0
	if found := c.condition(hyperv1.ReconciliationSucceeded, metav1.ConditionFalse); found != nil {
		quotes = append(quotes, c.quote(found))
	}
	return strings.Join(quotes, "; "), firm
}

// upgradeBlocker gives the cause that HyperShift's refusal of an upgrade leaves out, and the ways on.
func (c *HostedCluster) upgradeBlocker(refusal string) string {
	const force = hyperv1.ForceUpgradeToAnnotation
	upgradeable := meta.FindStatusCondition(c.Status.Conditions, string(hyperv1.ClusterVersionUpgradeable))
	switch {
	case upgradeable == nil || !strings.HasPrefix(refusal, string(hyperv1.ClusterVersionUpgradeable)):
		return ""
	case c.Annotations[force] != "":
		return fmt.Sprintf("%s, and its annotation %s names another release; remove that, or set it to %s", c.quote(upgradeable), force, c.Spec.Release.Image)
	}
	return fmt.Sprintf("%s. A minor upgrade waits for the last rollout, which ends only once DPUs have joined, and for any acknowledgement "+
		"in the hosted cluster's ConfigMap openshift-config/admin-acks. To go on regardless, annotate the HostedCluster with %s=%s",
		c.quote(upgradeable), force, c.Spec.Release.Image)
}

// Paused says that spec.pausedUntil is in force. The field stays after its time has passed, so the condition decides.
func (c *HostedCluster) Paused() bool {
	return c.condition(hyperv1.ReconciliationActive, metav1.ConditionFalse) != nil
}

// WaitsForCatalogs says that one of the default OLM catalogs keeps the cluster unavailable or degraded.
func (c *HostedCluster) WaitsForCatalogs() bool {
	words := strings.FieldsFunc(c.WhyUnavailable()+" "+c.Degraded(), func(r rune) bool { return r != '-' && !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(word, "-catalog") })
}

// CatalogsDisabled says whether the default OLM catalogs are turned off.
func (c *HostedCluster) CatalogsDisabled() bool {
	configuration := c.Spec.Configuration
	return configuration != nil && configuration.OperatorHub != nil && configuration.OperatorHub.DisableAllDefaultSources
}

// Architecture is that of the release in the spec, such as Multi or AMD64, once HyperShift has looked it up.
func (c *HostedCluster) Architecture() string {
	if !c.Observed() || c.condition(hyperv1.ValidReleaseImage, metav1.ConditionFalse) != nil {
		return ""
	}
	return c.Status.PayloadArch
}

// NodePoolCeiling is the version whose minor no NodePool may exceed, or "" if that is the one in the spec.
func (c *HostedCluster) NodePoolCeiling() string {
	history := c.Status.Version.History
	if at := slices.IndexFunc(history, func(entry Update) bool { return entry.CompletionTime != nil }); at >= 0 {
		return history[at].Version
	}
	if len(history) > 0 {
		// It gets its completion time the moment that an upgrade supersedes it.
		return history[0].Version
	}
	return ""
}

// Observed says whether HyperShift has seen the present spec.
func (c *HostedCluster) Observed() bool {
	var newest int64
	for _, condition := range c.Status.Conditions {
		newest = max(newest, condition.ObservedGeneration)
	}
	return len(c.Status.Conditions) > 0 && (newest == 0 || newest >= c.GetGeneration())
}

// Host is the address at which the API is published, once there is one.
func (c *HostedCluster) Host() string { return c.Status.ControlPlaneEndpoint.Host }

// Endpoint is the API's URL, once there is one.
func (c *HostedCluster) Endpoint() string {
	if c.Host() == "" {
		return ""
	}
	return "https://" + net.JoinHostPort(c.Host(), strconv.Itoa(int(c.Status.ControlPlaneEndpoint.Port)))
}

// APIStrategy is how the API is published.
func (c *HostedCluster) APIStrategy() hyperv1.ServicePublishingStrategy {
	for _, service := range c.Spec.Services {
		if service.Service == hyperv1.APIServer {
			return service.ServicePublishingStrategy
		}
	}
	return hyperv1.ServicePublishingStrategy{}
}

// IsVIP says whether a host, from the endpoint or a kubeconfig, stands for the VIP.
// Any does in NodePort mode, and so does the cluster's host name, behind which only the Service shows the address.
func (c *HostedCluster) IsVIP(host, vip string) bool {
	if vip == "" || host != "" && host == c.APIHostname() {
		return true
	}
	parsed, err := netip.ParseAddr(host)
	return err == nil && parsed.String() == vip
}

// KubeconfigKey names the admin kubeconfig's Secret. Its name is empty until HyperShift has made one.
func (c *HostedCluster) KubeconfigKey() resource.Key {
	return resource.Key{Namespace: c.GetNamespace(), Name: c.Status.Kubeconfig.Name}
}

// EtcdKeyName names the Secret with the active encryption key, if the cluster has one.
func (c *HostedCluster) EtcdKeyName() string {
	if encryption := c.Spec.SecretEncryption; encryption != nil && encryption.AESCBC != nil {
		return encryption.AESCBC.ActiveKey.Name
	}
	return ""
}

// EtcdStorageClass is the class of etcd's volumes, if the cluster names one.
func (c *HostedCluster) EtcdStorageClass() string {
	if managed := c.Spec.Etcd.Managed; managed != nil && managed.Storage.PersistentVolume != nil && managed.Storage.PersistentVolume.StorageClassName != nil {
		return *managed.Storage.PersistentVolume.StorageClassName
	}
	return ""
}

// TracksControlPlane says whether this HyperShift reports the control plane's own version.
func (c *HostedCluster) TracksControlPlane() bool {
	return len(c.Status.ControlPlaneVersion.History) > 0
}

// Running is the version that the control plane last finished rolling out, as well as it can be known.
func (c *HostedCluster) Running() string {
	if !c.TracksControlPlane() {
		return c.Status.Version.Desired.Version
	}
	running := c.Status.ControlPlaneVersion.newestCompleted()
	for _, earlier := range c.Status.Version.History {
		// A release before 4.20 left no entry of its own there.
		if running == "" && earlier.Version != c.Accepted() {
			running = earlier.Version
		}
	}
	return running
}

// Accepted is the version that the control plane runs or is rolling out.
func (c *HostedCluster) Accepted() string {
	if c.TracksControlPlane() {
		return c.Status.ControlPlaneVersion.History[0].Version
	}
	return c.Status.Version.Desired.Version
}

// DataPlane is the newest version that has rolled out on the workers too.
func (c *HostedCluster) DataPlane() string { return c.Status.Version.newestCompleted() }

// RolledOut says whether the control plane has finished rolling out a version.
// Without controlPlaneVersion, the answer can come slightly early.
func (c *HostedCluster) RolledOut(version string) bool {
	if !c.Observed() || c.Accepted() != version || c.condition(hyperv1.HostedClusterProgressing, metav1.ConditionTrue) != nil {
		return false
	}
	if c.TracksControlPlane() {
		return c.Status.ControlPlaneVersion.History[0].State == completed
	}
	return c.Degraded() == ""
}

// Behind says whether the control plane is known to run, or to be moving to, something other than a version.
func (c *HostedCluster) Behind(version string) bool {
	return c.Accepted() != "" && c.Accepted() != version || c.Running() != "" && c.Running() != version
}

// ConfigNames lists the ConfigMaps that a NodePool names, and none for nil.
func ConfigNames(pool *NodePool) (names []string) {
	if pool != nil {
		for _, entry := range pool.Spec.Config {
			names = append(names, entry.Name)
		}
	}
	return names
}

// ReleaseOf gives a NodePool's release image, and "" for nil.
func ReleaseOf(pool *NodePool) string {
	if pool == nil {
		return ""
	}
	return pool.Spec.Release.Image
}
