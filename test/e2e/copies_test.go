package e2e

import (
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// labelledCopies are a person's copies of all the bridge's objects. Some sort before the originals, and some begin like them.
func (s site) labelledCopies() (copies []*unstructured.Unstructured) {
	s.T.Helper()
	before := func(object client.Object) *unstructured.Unstructured {
		return s.Copy(object, "a-copy-of-"+object.GetName())
	}
	hc, nodePool, pool, advertisement := s.HostedCluster(), s.NodePool(), s.Pool(), s.Advertisement()
	second := before(hc)
	s.Lab.HyperShift.Set(client.ObjectKeyFromObject(second), func(b *hypershift.Behavior) { b.Frozen = true })
	nodePool.Spec.ClusterName, nodePool.Spec.Config = second.GetName(), nil
	pool.Spec.Addresses, pool.Spec.AllocateTo.Namespaces = []string{labtest.NewVIP6() + "/128"}, []string{"elsewhere"}
	advertisement.Spec.IPAddressPools = []string{before(pool).GetName()}
	copies = append(copies, second, before(nodePool), before(pool), before(advertisement))
	for _, object := range []client.Object{s.etcdKey(), s.pullSecretCopy(), s.sshKeyCopy(), s.Override(), s.Kubeconfig()} {
		copies = append(copies, before(object), s.Copy(object, object.GetName()+"-backup"))
	}
	return copies
}

func TestAPersonsLabelledCopiesAreLeftAlone(t *testing.T) {
	type originals struct {
		nodePool *hyperv1.NodePool
		override *corev1.ConfigMap
		network  []client.Object
		all      []client.Object
	}
	for name, operate := range map[string]func(site, originals){
		"by an update": func(s site, _ originals) {
			old := s.pullSecretCopy()
			s.rotatePullSecret()
			s.change(toConfirmedVIP(labtest.NewVIP()))
			s.WaitDeleted(old)
			s.WaitReady()
		},
		"by an upgrade": func(s site, ours originals) {
			s.change(toRelease("4.19.1"))
			s.WaitDeleted(ours.override)
			s.WaitReady()
			nodePool := labtest.Read(s.Fixture, client.ObjectKeyFromObject(ours.nodePool), ours.nodePool)
			require.Equal(s.T, lab.ReleaseImage("4.19.1"), nodePool.Spec.Release.Image)
		},
		"by a successor": func(s site, _ originals) {
			s.lose()
			s.reapply()
			s.waitAtRest()
			s.WaitReady()
		},
		"by orphaning": func(s site, ours originals) {
			s.T.Cleanup(func() { s.Remove(ours.network...) })
			s.change(toOrphan)
			s.Delete()
			s.WaitGone()
		},
		"by deletion": func(s site, ours originals) {
			s.Delete()
			s.WaitGone()
			for _, part := range ours.all {
				s.WaitDeleted(part)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			ours := originals{s.NodePool(), s.Override(), []client.Object{s.Pool(), s.Advertisement()}, s.parts()}
			requireUntouched := s.Keep(s.labelledCopies()...)
			operate(s, ours)
			requireUntouched()
		})
	}
}

func TestAPersonsLabelledCopiesDoNotHoldADeletionUp(t *testing.T) {
	s := runningSite(t)
	copies := s.labelledCopies()
	for _, copied := range copies {
		copied.SetFinalizers([]string{"example.com/keep"})
	}
	requireUntouched := s.Keep(copies...)
	s.Delete()
	s.WaitGone()
	requireUntouched()
}
