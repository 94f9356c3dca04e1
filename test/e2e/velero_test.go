package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

var veleroLabels = labels.Set{"velero.io/backup-name": "nightly", "velero.io/restore-name": "nightly-1"}

// veleroBackup is in the order of Velero's restore: namespaces, Secrets and ConfigMaps, then the other resources by name.
type veleroBackup struct {
	first  []client.Object
	bridge *v1alpha1.DPFHCPBridge

	dpuCluster, hostedCluster, pool, advertisement, nodePool client.Object
}

// backUpAndLoseAll adds a user's own settings to the cluster, takes a backup, and removes all that is in it.
// The claims lie in the product's namespace, which is not in the backup.
func (s site) backUpAndLoseAll() veleroBackup {
	s.T.Helper()
	override := s.Override()
	s.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "chrony"}, Data: map[string]string{"config": "kind: MachineConfig"}})
	s.Patch(s.NodePool(), `{"spec":{"config":[{"name":"`+override.Name+`"},{"name":"chrony"}]}}`)
	s.Patch(s.Advertisement(), `{"spec":{"interfaces":["bond0"]}}`)
	// A retry from before the backup must not end the wait.
	s.lookAgain()

	namespace := labtest.Read(s.Fixture, client.ObjectKey{Name: s.ControlPlaneNamespace()}, &corev1.Namespace{})
	b := veleroBackup{
		first:  []client.Object{namespace, s.etcdKey(), s.pullSecretCopy(), s.sshKeyCopy(), s.Kubeconfig(), override},
		bridge: s.Get(), dpuCluster: s.GetDPUCluster(), hostedCluster: s.HostedCluster(),
		pool: s.Pool(), advertisement: s.Advertisement(), nodePool: s.NodePool(),
	}
	s.lose()
	s.Remove(b.hostedCluster)
	s.WaitDeleted(b.hostedCluster)
	s.WaitDeleted(namespace)
	for _, object := range append([]client.Object{b.nodePool, b.advertisement, b.pool, b.dpuCluster}, b.first[1:]...) {
		s.RemoveByForce(object)
	}
	require.NoError(s.T, theLab.Client.DeleteAllOf(s.Ctx, &coordinationv1.Lease{}, client.InNamespace(lab.Namespace), lab.OwnedBy(s.Key())))
	s.WaitNothingLeft()
	return b
}

// veleroRestore, like Velero, leaves an object that exists already as it is.
func (s site) veleroRestore(objects ...client.Object) {
	s.T.Helper()
	for _, object := range objects {
		restored := s.Backup(object)
		restored.SetLabels(labels.Merge(restored.GetLabels(), veleroLabels))
		require.NoError(s.T, client.IgnoreAlreadyExists(theLab.Client.Create(s.Ctx, restored)))
	}
}

func byVelero(b *v1alpha1.DPFHCPBridge) { b.Labels = labels.Merge(b.Labels, veleroLabels) }

func (s site) waitRestoring(missing client.Object) {
	s.T.Helper()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonRestoring, client.ObjectKeyFromObject(missing).String())
}

func (s site) requireUsersSettings() {
	s.T.Helper()
	assert.Contains(s.T, s.NodePool().Spec.Config, corev1.LocalObjectReference{Name: "chrony"})
	assert.Equal(s.T, []string{"bond0"}, s.Advertisement().Spec.Interfaces)
}

func TestARestoreIsGivenTime(t *testing.T) {
	for name, marks := range map[string]func(backup *v1alpha1.DPFHCPBridge) []specEdit{
		"by Velero":                    func(backup *v1alpha1.DPFHCPBridge) []specEdit { return []specEdit{fromBackup(backup), byVelero} },
		"by Velero, without the state": func(*v1alpha1.DPFHCPBridge) []specEdit { return []specEdit{byVelero} },
		"by another tool":              func(backup *v1alpha1.DPFHCPBridge) []specEdit { return []specEdit{fromBackup(backup)} },
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			key, backup := s.etcdKey(), s.backUpAndLoseAll()

			began := time.Now()
			s.veleroRestore(backup.first...)
			s.reapply(marks(backup.bridge)...)
			s.veleroRestore(backup.dpuCluster)
			for _, next := range []client.Object{backup.hostedCluster, backup.pool, backup.advertisement, backup.nodePool} {
				s.waitRestoring(next)
				s.requireNoEffect(began)
				for _, condition := range s.Get().Status.Conditions {
					assert.NotContains(t, condition.Message, "another clusterName")
				}
				s.veleroRestore(next)
			}

			s.waitSettled()
			s.requireUsersSettings()
			assert.Equal(t, key.Data, s.etcdKey().Data)
			for _, event := range s.Events() {
				assert.NotContains(t, event.Message, "another clusterName")
			}
			s.JoinDPU()
		})
	}
}

func TestARestoreKeepsTheUsersSettingsThatComeLate(t *testing.T) {
	s := runningSite(t)
	backup := s.backUpAndLoseAll()
	s.veleroRestore(backup.first...)
	s.reapply(fromBackup(backup.bridge), byVelero)
	s.veleroRestore(backup.dpuCluster, backup.hostedCluster, backup.pool)
	// The product sees the bridge with only these two missing, whatever it makes of that.
	s.Eventually(func() error {
		bridge := s.Get()
		if ready := meta.FindStatusCondition(bridge.Status.Conditions, v1alpha1.ConditionReady); ready == nil ||
			ready.Status != metav1.ConditionTrue && !strings.Contains(ready.Message, "NodePool") {
			return errors.New("the bridge is neither Ready nor waiting for its NodePool")
		}
		return nil
	})

	s.veleroRestore(backup.advertisement, backup.nodePool)
	s.waitSettled()
	s.requireUsersSettings()
}

func TestARetryEndsTheWaitForARestore(t *testing.T) {
	s := runningSite(t)
	backup := s.backUpAndLoseAll()
	s.veleroRestore(backup.first...)
	s.reapply(fromBackup(backup.bridge), byVelero)
	s.veleroRestore(backup.dpuCluster, backup.hostedCluster, backup.pool)
	s.waitRestoring(backup.nodePool)

	s.lookAgain()
	s.waitSettled()
}
