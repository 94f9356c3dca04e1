package bridge

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestPlanForANewBridge(t *testing.T) {
	taint := []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	cases{
		"all is there":         {func(*site) {}, "Create"},
		"no DPUCluster":        {func(s *site) { s.remove(find[dpf.DPUCluster](s, "")) }, "Create held:DPUClusterNotFound"},
		"a kamaji DPUCluster":  {func(s *site) { find[dpf.DPUCluster](s, "").Spec.Type = "kamaji" }, "Create held:DPUClusterTypeMismatch"},
		"no pull secret":       {func(s *site) { s.remove(find[corev1.Secret](s, "pull")) }, "Create held:SecretNotFound"},
		"an unknown release":   {func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.22.9-multi") }, "Create held:ReleaseUnknown"},
		"an x86 release":       {func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.22.0-x86_64") }, "Create held:ArchitectureUnsupported"},
		"no StorageClass":      {func(s *site) { s.bridge.Spec.EtcdStorageClass = "other" }, "Create held:StorageClassNotFound"},
		"a namespace in use":   {func(s *site) { s.add(namespaceRef("site-dpus")) }, "Create held:NamespaceTaken"},
		"a VIP in a pool":      {func(s *site) { s.addPool("site", "192.0.2.0/24") }, "Create held:VIPConflict"},
		"mixed families":       {func(s *site) { s.bridge.Spec.Networking.MachineNetwork = "2001:db8:5::/64" }, "Create held:NetworksInvalid"},
		"nothing to adopt":     {func(s *site) { s.annotate(v1alpha1.AnnotationAdopt, "true") }, "Create held:AdoptionRefused"},
		"a cordoned Node":      {func(s *site) { s.node(0).Spec.Unschedulable = true }, "Create held:NotEnoughNodes"},
		"a tainted Node":       {func(s *site) { s.node(0).Spec.Taints = taint }, "Create held:NotEnoughNodes"},
		"no pod ranges":        {func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.21.0-multi") }, "Create warning:NodeCIDRsNotAllocated"},
		"a Node that has DPUs": {func(s *site) { s.node(0).Labels["feature.node.kubernetes.io/dpu-enabled"] = "true" }, "Create warning:MayRunOnDPUHosts"},
		"a tolerated taint": {func(s *site) {
			s.node(0).Spec.Taints, s.bridge.Spec.Tolerations = taint, []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
		}, "Create"},
		"two Nodes in one zone": {func(s *site) {
			s.node(0).Labels[corev1.LabelTopologyZone], s.node(1).Labels[corev1.LabelTopologyZone] = "a", "a"
		}, "Create held:NotEnoughNodes"},
		"no Node announces": {func(s *site) {
			for i := range 3 {
				s.node(i).Labels[corev1.LabelNodeExcludeBalancers] = ""
			}
		}, "Create warning:VIPNotAnnounced"},
		"a namesake": {func(s *site) {
			s.add(resource.Ref[hypershift.HostedCluster](resource.Key{Namespace: "other", Name: "dpus"}))
		}, "Create warning:ClusterNameShared"},
		"another's cluster": {func(s *site) { s.add(resource.Ref[hypershift.HostedCluster](HostedClusterKey(s.bridge))) }, "Create held:NameTaken"},
	}.run(t, newSite)
}

func TestPlanForAnEdit(t *testing.T) {
	release := func(tag string) func(*site) { return func(s *site) { s.bridge.Spec.OCPReleaseImage = image(tag) } }
	move := func(s *site) { s.bridge.Spec.MetalLBVirtualIP = otherVIP }
	policy := func(s *site) { s.bridge.Spec.InfrastructureAvailabilityPolicy = v1alpha1.HighlyAvailable }
	rotate := func(s *site) { find[corev1.Secret](s, "pull").Data = pullSecretData("second") }
	degrade := func(s *site) { s.condition("Degraded", metav1.ConditionTrue, "") }
	pause := func(s *site) { s.condition("ReconciliationActive", metav1.ConditionFalse, "") }
	both := func(first, second func(*site)) func(*site) { return func(s *site) { first(s); second(s) } }
	cases{
		"none":                    {func(*site) {}, "idle"},
		"a policy":                {policy, "Update"},
		"a patch release":         {release("4.22.1-multi"), "Upgrade"},
		"a downgrade":             {release("4.21.0-multi"), "Upgrade held:DowngradeRefused"},
		"a skipped minor":         {release("4.24.0-multi"), "Upgrade held:MinorSkipped"},
		"an x86 release":          {release("4.22.1-x86_64"), "Upgrade held:ArchitectureUnsupported"},
		"a VIP":                   {move, "Update"},
		"a VIP, with DPUs":        {both(move, (*site).addDPU), "Update held:VIPMoveUnconfirmed"},
		"a VIP, confirmed":        {both(both(move, (*site).addDPU), func(s *site) { s.annotate(v1alpha1.AnnotationConfirmVIP, otherVIP) }), "Update"},
		"a VIP in a pool":         {both(move, func(s *site) { s.addPool("site", otherVIP+"/32") }), "Update held:VIPConflict"},
		"a policy, degraded":      {both(policy, degrade), "Update held:UpdateHeld"},
		"a pull secret, degraded": {both(rotate, degrade), "Update"},
		"the catalogs, degraded":  {both(degrade, func(s *site) { s.bridge.Spec.DisableDefaultCatalogSources = true }), "Update"},
		"none, paused":            {pause, "idle warning:HostedClusterPaused"},
		"a pull secret, paused":   {both(rotate, pause), "Update held:UpdateHeld warning:HostedClusterPaused"},
		"a deletion":              {func(s *site) { s.bridge.DeletionTimestamp = new(metav1.Now()) }, "Delete"},
		"a deletion that leaves it": {func(s *site) {
			s.bridge.DeletionTimestamp, s.bridge.Spec.DeletionPolicy = new(metav1.Now()), v1alpha1.DeletionPolicyOrphan
		}, "Delete orphan"},
	}.run(t, runningSite)
}

func TestPlanForWhatOthersDid(t *testing.T) {
	readdress := func(s *site) { s.pool().Spec.Addresses = []string{otherVIP + "/32"} }
	cases{
		"deleted the pool":     {func(s *site) { s.remove(s.pool()) }, "Repair resumed drift:pool"},
		"changed its address":  {readdress, "Repair resumed drift:pool"},
		"and took the old one": {func(s *site) { readdress(s); s.addPool("theirs", firstVIP+"/32") }, "idle reported:VIPConflict"},
		"unpinned the Service": {func(s *site) { find[corev1.Service](s, "").Annotations = nil }, "Repair resumed drift:pool"},
		"deleted a claim":      {func(s *site) { s.remove(find[coordinationv1.Lease](s, "vip")) }, "Repair resumed drift:claim"},
		"scaled the NodePool":  {func(s *site) { s.nodePool().Spec.Replicas = new(int32(2)) }, "Repair resumed drift:node-pool"},
		"added to its config": {func(s *site) {
			s.nodePool().Spec.Config = append(s.nodePool().Spec.Config, corev1.LocalObjectReference{Name: "ntp"})
		}, "idle"},
		"unlabelled it":              {func(s *site) { s.nodePool().Labels = nil }, "idle reported:NameTaken"},
		"changed the release":        {func(s *site) { s.cluster().Spec.Release.Image = image("4.22.1-multi") }, "idle reported:ReleaseChangedOutside"},
		"deleted the etcd key":       {func(s *site) { s.remove(find[corev1.Secret](s, "etcd-key")) }, "idle reported:EtcdKeyLost"},
		"deleted the cluster":        {func(s *site) { s.remove(s.cluster()) }, "idle reported:HostedClusterLost"},
		"and confirmed a new one":    {func(s *site) { s.remove(s.cluster()); s.annotate(v1alpha1.AnnotationConfirmRecreate, "cluster") }, "Create"},
		"found the release is AMD64": {func(s *site) { s.cluster().Status.PayloadArch = "AMD64" }, "idle warning:ArchitectureUnsupported"},
		"turned the catalogs off": {func(s *site) {
			s.cluster().Spec.Configuration = &hypershift.Configuration{OperatorHub: &hypershift.OperatorHub{DisableAllDefaultSources: true}}
		}, "idle"},
	}.run(t, runningSite)
}

func TestTheNodePoolFollowsAMinorUpgradeOnceHyperShiftWouldTakeIt(t *testing.T) {
	behind := func(t *testing.T) *site {
		s := runningSite(t)
		s.bridge.Spec.OCPReleaseImage = image("4.23.0-multi")
		s.state = s.plan().Intent
		s.state.Upgrading, s.state.Replaces = false, ""
		cluster := s.cluster()
		cluster.Spec.Release.Image = s.bridge.Spec.OCPReleaseImage
		cluster.Status.Version.History = []hypershift.Update{{Version: "4.23.0"}, {Version: "4.22.0", CompletionTime: new(metav1.Now())}}
		return s
	}
	cases{
		"no worker has joined": {func(*site) {}, "idle warning:NodePoolBehind"},
		"the rollout is over":  {func(s *site) { s.cluster().Status.Version.History[0].CompletionTime = new(metav1.Now()) }, "Upgrade resumed"},
	}.run(t, behind)
}

func TestPlanForAStateThatIsNotTheLatest(t *testing.T) {
	restored := func(s *site) { s.bridge.UID = "restored" }
	early := func(s *site) { restored(s); s.remove(s.nodePool()) }
	cases{
		"lost":                     {func(s *site) { s.state = nil }, "Restore"},
		"without its pool":         {func(s *site) { s.state.Pool = "" }, "Restore"},
		"older than the objects":   {func(s *site) { s.state.Revision-- }, "Restore"},
		"restored with all":        {restored, "Restore"},
		"restored before the rest": {early, "Restore held:Restoring"},
		"and ten minutes have passed": {func(s *site) {
			early(s)
			s.bridge.CreationTimestamp = metav1.NewTime(time.Now().Add(-10 * time.Minute))
		}, "Restore"},
		"and retried":                 {func(s *site) { early(s); s.annotate(v1alpha1.AnnotationHandled, `{"retriedUID":"restored"}`) }, "Restore"},
		"from before a move by 0.1.0": {func(s *site) { s.state.VIP, s.bridge.Spec.MetalLBVirtualIP = otherVIP, otherVIP }, "Restore"},
	}.run(t, runningSite)

	s := runningSite(t)
	s.state.Revision, s.state.VIP, s.state.InfrastructurePolicy = 1, otherVIP, v1alpha1.HighlyAvailable
	rebuilt := s.plan().Intent
	assert.Equal(t, []any{int64(5), firstVIP, v1alpha1.SingleReplica}, []any{rebuilt.Revision, rebuilt.VIP, rebuilt.InfrastructurePolicy}, "live objects outrank it")
}

func TestPlanForAnAdoption(t *testing.T) {
	byHand := func(t *testing.T) *site {
		s := runningSite(t)
		s.state = nil
		s.objects = slices.DeleteFunc(s.objects, func(object client.Object) bool { return ComponentOf(object) == Claim })
		for _, object := range s.objects {
			object.SetLabels(nil)
		}
		s.annotate(v1alpha1.AnnotationAdopt, "true")
		return s
	}
	cases{
		"nothing would change": {func(*site) {}, "Adopt"},
		"another domain":       {func(s *site) { s.bridge.Spec.BaseDomain = "other.example.com" }, "Adopt held:AdoptionRefused"},
		"catalogs still on":    {func(s *site) { s.bridge.Spec.DisableDefaultCatalogSources = true }, "Adopt held:AdoptionRefused"},
		"a shared pool":        {func(s *site) { s.pool().Spec.Addresses = []string{"192.0.2.0/24"} }, "Adopt held:AdoptionRefused"},
		"machines":             {func(s *site) { s.nodePool().Spec.Replicas = new(int32(1)) }, "Adopt held:AdoptionRefused"},
	}.run(t, byHand)
}

func TestOnlyWhatTheReleaseAndTheCRDAllowIsDisabled(t *testing.T) {
	for _, tc := range []struct {
		version string
		oldCRD  bool
		want    int
	}{{"4.19.5", false, 1}, {"4.20.0-ec.1", false, 6}, {"4.22.0", true, 1}} {
		build := Builder{Bridge: newSite(t).bridge, State: &State{Release: Release{Version: tc.version}}}
		cluster := build.HostedCluster(ClusterOptions{OldCRD: tc.oldCRD}).Object.(*hypershift.HostedCluster)
		assert.Len(t, cluster.Spec.Capabilities.Disabled, tc.want, tc.version)

		build.State.Release.Version = "4.23.0"
		assert.Empty(t, build.HostedCluster(ClusterOptions{}).Diff(cluster), "an existing cluster's list stays")
	}
}

func TestThereIsAlwaysAWayOn(t *testing.T) {
	down := func(s *site) { s.condition("Available", metav1.ConditionFalse, "") }
	loseVIP := func(s *site) {
		down(s)
		s.remove(s.pool())
		s.addPool("theirs", firstVIP+"/32")
		s.bridge.Spec.MetalLBVirtualIP = otherVIP
	}
	cases{
		"from a VIP that another has taken": {loseVIP, "Update reported:VIPConflict"},
		"but not past joined DPUs":          {func(s *site) { loseVIP(s); s.addDPU() }, "Update held:VIPMoveUnconfirmed reported:VIPConflict"},
		"from an x86 payload in an update": {func(s *site) {
			s.state.Opening, s.state.Updating, s.cluster().Status.PayloadArch = v1alpha1.OperationCreate, true, "AMD64"
			s.bridge.Spec.OCPReleaseImage = image("4.22.0")
		}, "Upgrade"},
		"back, while the NodePool is behind": {func(s *site) {
			down(s)
			s.state.Upgrading, s.state.LastGoodImage, s.bridge.Spec.OCPReleaseImage = true, image("4.22.1-multi"), image("4.22.1-multi")
		}, "Upgrade"},
		"past a pool that lost its labels": {func(s *site) { s.pool().Labels, find[corev1.Service](s, "").Annotations = nil, nil }, "idle reported:NameTaken"},
	}.run(t, runningSite)

	s := runningSite(t)
	loseVIP(s)
	s.addDPU()
	find[corev1.Secret](s, "pull").Data = pullSecretData("second")
	rotation := s.plan()
	require.NotNil(t, rotation.Intent)
	assert.False(t, rotation.MovesVIP, "a rotation beside a held move leaves the pool alone")
}

func TestARestoreTakesNeitherACopyNorAnothersAddress(t *testing.T) {
	s := runningSite(t)
	s.bridge.UID, s.bridge.CreationTimestamp = "restored", metav1.NewTime(time.Now().Add(-time.Hour))
	s.nodePool().Name, s.pool().Name = "copy", "copy"
	s.pool().Spec.Addresses = []string{"192.0.2.30/32"}
	s.addPool("site", otherVIP+"/32")
	s.cluster().Status.ControlPlaneEndpoint.Host = otherVIP
	intent := s.plan().Intent
	require.NotNil(t, intent)
	assert.Equal(t, []string{"dpus", Name(s.bridge), firstVIP}, []string{intent.NodePool, intent.Pool, intent.VIP})
}

func TestAClusterThatIsRestoredUnderItsBridgeGetsTime(t *testing.T) {
	restored := func(age time.Duration) func(*site) {
		return func(s *site) {
			cluster := s.cluster()
			cluster.UID, cluster.CreationTimestamp, cluster.Labels["velero.io/restore-name"] = "restored", metav1.NewTime(time.Now().Add(-age)), "one"
			s.remove(s.nodePool())
		}
	}
	cases{
		"just now":    {restored(0), "idle reported:Restoring"},
		"an hour ago": {restored(time.Hour), "Repair resumed drift:hosted-cluster drift:node-pool"},
	}.run(t, runningSite)
}
