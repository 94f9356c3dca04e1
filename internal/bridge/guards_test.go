package bridge

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func allowNamespaces(list string) func(*site) {
	return func(s *site) {
		find[dpf.DPUCluster](s, "").Annotations = map[string]string{v1alpha1.AnnotationAllowedNamespaces: list}
	}
}

func allowVIPs(list string) func(*site) {
	return func(s *site) {
		find[corev1.Namespace](s, "site").Annotations = map[string]string{v1alpha1.AnnotationAllowedVIPs: list}
	}
}

func inTurn(changes ...func(*site)) func(*site) {
	return func(s *site) {
		for _, change := range changes {
			change(s)
		}
	}
}

func dropClaims(s *site) {
	s.objects = slices.DeleteFunc(s.objects, func(object client.Object) bool { return ComponentOf(object) == Claim })
}

// applyAnew puts the plain manifest in the bridge's place.
func applyAnew(s *site) { s.state, s.bridge.UID, s.bridge.Annotations = nil, "successor", nil }

func TestBoundsOnANewBridge(t *testing.T) {
	cases{
		"within both":           {inTurn(allowNamespaces("other,site"), allowVIPs("192.0.2.0/28")), "Create"},
		"another's DPUCluster":  {allowNamespaces("other"), "Create held:NotAllowed"},
		"another's VIP":         {allowVIPs(otherVIP), "Create held:NotAllowed"},
		"that is in use too":    {inTurn(allowVIPs(otherVIP), func(s *site) { s.addPool("theirs", firstVIP+"/32") }), "Create held:NotAllowed"},
		"with no Secret either": {inTurn(allowVIPs(otherVIP), func(s *site) { s.remove(find[corev1.Secret](s, "pull")) }), "Create held:NotAllowed"},
	}.run(t, newSite)
}

func TestBoundsOnARunningBridge(t *testing.T) {
	move := func(s *site) { s.bridge.Spec.MetalLBVirtualIP = otherVIP }
	unlabel := func(s *site) {
		for _, object := range s.objects {
			object.SetLabels(nil)
		}
	}
	cases{
		"shut out of its DPUCluster": {allowNamespaces("other"), "idle reported:NotAllowed"},
		"shut out of its VIP":        {allowVIPs(""), "idle reported:NotAllowed"},
		"is still repaired":          {inTurn(allowVIPs(""), func(s *site) { s.remove(s.pool()) }), "Repair resumed drift:pool reported:NotAllowed"},
		"even without its claims":    {inTurn(allowVIPs(""), dropClaims), "Repair resumed drift:claim drift:claim drift:claim reported:NotAllowed"},
		"is still upgraded": {inTurn(allowNamespaces("other"), func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.22.1-multi") }),
			"Upgrade reported:NotAllowed"},
		"is still restored":    {inTurn(allowNamespaces("other"), allowVIPs(""), applyAnew), "Restore reported:NotAllowed reported:NotAllowed"},
		"moves into bounds":    {inTurn(allowVIPs(otherVIP), move), "Update reported:NotAllowed"},
		"moves out of bounds":  {inTurn(allowVIPs(firstVIP), move), "Update held:NotAllowed"},
		"so does its state":    {inTurn(allowVIPs(firstVIP), move, func(s *site) { s.state.VIP = otherVIP; dropClaims(s) }), "idle"},
		"is adopted by others": {inTurn(allowNamespaces("other"), dropClaims, applyAnew, unlabel, func(s *site) { s.annotate(v1alpha1.AnnotationAdopt, "true") }), "Adopt held:NotAllowed"},
	}.run(t, runningSite)
}

func TestStrictTenancy(t *testing.T) {
	own := func(s *site) {
		s.bridge.Spec.DPUClusterRef.Namespace, find[dpf.DPUCluster](s, "").Namespace = "site", "site"
	}
	for name, tc := range map[string]struct {
		change func(*site)
		want   []string
	}{
		"nothing is allowed":      {inTurn(), []string{v1alpha1.ConditionDPUClusterValid, v1alpha1.ConditionMetalLBConfigured}},
		"but its own DPUCluster":  {own, []string{v1alpha1.ConditionMetalLBConfigured}},
		"both are allowed":        {inTurn(allowNamespaces("site"), allowVIPs(firstVIP)), nil},
		"a node port is no claim": {inTurn(own, func(s *site) { s.bridge.Spec.ExposeThroughLoadBalancer, s.bridge.Spec.MetalLBVirtualIP = false, "" }), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s, loader := newSite(t), Loader{Namespaces: resource.DefaultNamespaces, StrictTenancy: true}
			tc.change(s)
			s.through = func(reader client.Reader) client.Reader {
				loader.Reader, loader.Lists = reader, reader
				return reader
			}
			s.plan()
			plan, err := loader.Plan(t.Context(), s.bridge)
			require.NoError(t, err)
			var refused []string
			for _, problem := range plan.Problems {
				if problem.Reason == v1alpha1.ReasonNotAllowed {
					refused = append(refused, problem.Condition)
				}
			}
			assert.Equal(t, tc.want, refused)
		})
	}
}

func TestAnEtcdKeyWithoutItsCluster(t *testing.T) {
	lost := func(t *testing.T) *site {
		s := runningSite(t)
		s.remove(s.cluster())
		applyAnew(s)
		return s
	}
	confirm := func(value string) func(*site) {
		return func(s *site) { s.annotate(v1alpha1.AnnotationConfirmRecreate, value) }
	}
	cases{
		"holds a plain manifest":        {inTurn(), "Create held:HostedClusterLost"},
		"holds its own, without state":  {func(s *site) { s.bridge.UID = "uid" }, "Create held:HostedClusterLost"},
		"and one that would adopt":      {func(s *site) { s.annotate(v1alpha1.AnnotationAdopt, "true") }, "Create held:HostedClusterLost"},
		"until that is confirmed":       {confirm("successor"), "Create"},
		"and not for an earlier bridge": {confirm("uid"), "Create held:HostedClusterLost"},
		"or the key is deleted":         {func(s *site) { s.remove(find[corev1.Secret](s, "etcd-key")) }, "Create"},
		"an orphaned key is another's":  {func(s *site) { find[corev1.Secret](s, "etcd-key").Labels = nil }, "Create held:NameTaken"},
	}.run(t, lost)

	s := lost(t)
	assert.Contains(t, s.plan().Hold.Message, "with an empty etcd")
	s.bridge.Spec.Etcd.RestoreSnapshotURL = "https://backups.example.com/etcd.db?signature=marker"
	assert.Contains(t, s.plan().Hold.Message, "from the snapshot in spec.etcd")
	assert.NotContains(t, s.plan().Hold.Message, "marker")

	cases{
		"a plain manifest waits for the rest of a restore": {func(s *site) {
			applyAnew(s)
			s.cluster().CreationTimestamp, s.cluster().Labels["velero.io/restore-name"] = metav1.Now(), "one"
			s.remove(s.nodePool())
		}, "Restore held:Restoring"},
	}.run(t, runningSite)
}

func TestADeletionWarnsOfDPUsWhileThatCanHelp(t *testing.T) {
	deleted := func(t *testing.T) *site {
		s := runningSite(t)
		s.addDPU()
		s.bridge.DeletionTimestamp = new(metav1.Now())
		return s
	}
	cases{
		"the cluster runs":     {inTurn(), "Delete warning:DPUsRemain"},
		"it is orphaned":       {func(s *site) { s.bridge.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan }, "Delete orphan"},
		"it is gone":           {func(s *site) { s.remove(s.cluster()) }, "Delete"},
		"the DPU is another's": {func(s *site) { find[dpf.DPU](s, "").Spec.Cluster.Name = "other" }, "Delete"},
	}.run(t, deleted)
}
