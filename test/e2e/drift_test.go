package e2e

import (
	"encoding/json"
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
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

func (s site) pullSecretCopy() *corev1.Secret {
	return s.Secret(s.HostedCluster().Spec.PullSecret.Name)
}

func (s site) sshKeyCopy() *corev1.Secret { return s.Secret(s.HostedCluster().Spec.SSHKey.Name) }

func (s site) etcdKey() *corev1.Secret {
	return s.Secret(s.HostedCluster().Spec.SecretEncryption.AESCBC.ActiveKey.Name)
}

func TestDriftIsRepairedWithAnEvent(t *testing.T) {
	const deleted = ""
	s := runningSite(t)
	for name, c := range map[string]struct {
		object  func(site) client.Object
		patches []string
	}{
		"pool": {func(s site) client.Object { return s.Pool() }, []string{
			`{"spec":{"addresses":["` + labtest.NewVIP6() + `/128"]}}`, `{"spec":{"serviceAllocation":{"namespaces":["other"]}}}`, deleted,
		}},
		"advertisement": {func(s site) client.Object { return s.Advertisement() }, []string{`{"spec":{"ipAddressPools":null}}`, deleted}},
		"override":      {func(s site) client.Object { return s.Override() }, []string{`{"data":{"config":"kind: Other"}}`, deleted}},
		"pull secret":   {func(s site) client.Object { return s.pullSecretCopy() }, []string{`{"data":{".dockerconfigjson":"e30="}}`, deleted}},
		"SSH key":       {func(s site) client.Object { return s.sshKeyCopy() }, []string{`{"data":null}`, deleted}},
		"kubeconfig":    {func(s site) client.Object { return s.Kubeconfig() }, []string{`{"data":{"admin.conf":"e30="}}`, `{"data":{"super-admin.conf":null}}`, deleted}},
		"DPUCluster":    {func(s site) client.Object { return s.GetDPUCluster() }, []string{`{"spec":{"kubeconfig":null}}`}},
		"NodePool": {func(s site) client.Object { return s.NodePool() }, []string{
			`{"spec":{"replicas":2}}`, `{"spec":{"replicas":null,"autoScaling":{"min":1,"max":2}}}`, `{"spec":{"config":null}}`,
			`{"spec":{"release":{"image":"` + lab.ReleaseImage("4.19.1") + `"}}}`, deleted,
		}},
		"HostedCluster": {func(s site) client.Object { return s.HostedCluster() }, []string{
			`{"spec":{"infrastructureAvailabilityPolicy":"HighlyAvailable","nodeSelector":{"by":"hand"},"tolerations":[{"operator":"Exists"}]}}`,
			`{"spec":{"pullSecret":{"name":"other"},"sshKey":{"name":"other"}}}`,
		}},
	} {
		for _, patch := range c.patches {
			object, began := c.object(s), time.Now()
			if patch == deleted {
				s.Remove(object)
			} else {
				s.Patch(object, patch)
			}
			s.WaitFor("the repair of "+patch, func(*v1alpha1.DPFHCPBridge) bool { return len(s.effects(began)) > 0 })
			s.waitSettled()
			s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", object.GetName())
			// The kubeconfig may follow a VIP that was away.
			repairs := slices.DeleteFunc(s.effects(began), func(w lab.Request) bool { return name == "pool" && w.Resource == "secrets" })
			assert.Len(t, repairs, 1, "one write puts %s right", patch)
		}
	}
}

func TestLostClaimsAndARecreatedDPUClusterAreRepaired(t *testing.T) {
	s := runningSite(t)
	require.NoError(t, theLab.Client.DeleteAllOf(s.Ctx, &coordinationv1.Lease{}, client.InNamespace(lab.Namespace), lab.OwnedBy(s.Key())))
	s.waitSettled()

	s.Remove(s.DPUCluster)
	s.WaitFalse(v1alpha1.ConditionDPUClusterValid, v1alpha1.ReasonDPUClusterNotFound)
	s.Create(dpf.NewCluster(s.Namespace, s.DPUCluster.GetName()))
	s.waitSettled()
}

func TestTheClaimOfAVIPMoveThatWasNeverRecordedIsGivenBack(t *testing.T) {
	s := runningSite(t)
	s.change(toNodes(controlPlaneNodes))
	s.waitSettled()
	var held coordinationv1.LeaseList
	require.NoError(t, theLab.Client.List(s.Ctx, &held, client.InNamespace(lab.Namespace), lab.OwnedBy(s.Key())))

	// This is what the step Claim leaves when the edit is undone before it has saved the state.
	spare := resource.Claim{Kind: "vip", Key: labtest.NewVIP()}
	s.Create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: lab.Namespace, Name: spare.LeaseName(),
		Labels: held.Items[0].Labels, Annotations: map[string]string{"dpfhcp.io/claim": spare.Key},
	}})
	s.lookAgain()
	s.waitSettled()

	var left coordinationv1.LeaseList
	require.NoError(t, theLab.Client.List(s.Ctx, &left, client.InNamespace(lab.Namespace), lab.OwnedBy(s.Key())))
	assert.Equal(t, held.Items, left.Items)
}

func TestAnObjectThatLostOurLabelsIsReportedAndLeftAlone(t *testing.T) {
	s := runningSite(t)
	for _, object := range []client.Object{s.Override(), s.Kubeconfig(), s.pullSecretCopy(), s.Pool(), s.NodePool()} {
		labels, err := json.Marshal(object.GetLabels())
		require.NoError(t, err)
		began := time.Now()
		s.Patch(object, `{"metadata":{"labels":null}}`)
		s.WaitFalse(v1alpha1.ConditionReady, "", object.GetName(), "was not made by this bridge")
		s.requireNoEffect(began)
		s.Patch(object, `{"metadata":{"labels":`+string(labels)+`}}`)
		s.waitSettled()
	}
}

func TestWhatOthersAddToOurObjectsIsNotDrift(t *testing.T) {
	s := runningSite(t)
	s.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "chrony"}, Data: map[string]string{"config": "kind: MachineConfig"}})
	began := time.Now()
	s.Patch(s.NodePool(), `{"spec":{"config":[{"name":"`+s.Override().Name+`"},{"name":"chrony"}]}}`)
	s.Patch(s.Advertisement(), `{"spec":{"interfaces":["bond0"]}}`)
	s.Patch(s.pullSecretCopy(), `{"metadata":{"annotations":{"referenced-resource.hypershift.openshift.io/dpus":"true"}}}`)
	s.Patch(s.HostedCluster(), `{"metadata":{"labels":{"team":"network"}},"spec":{"channel":"stable-4.19"}}`)
	s.lookAgain()
	s.requireNoEffect(began)

	s.change(toRelease("4.19.1"))
	s.waitSettled()
	assert.Equal(t, "chrony", s.NodePool().Spec.Config[1].Name)
}

func TestDriftIsRepairedToWhatWasAppliedNotToAHeldOrInvalidSpec(t *testing.T) {
	for reason, hold := range map[string]func(site){
		v1alpha1.ReasonUpdateHeld: func(s site) { s.sicken(hypershift.Behavior{Degraded: true}) },
		v1alpha1.ReasonSecretInvalid: func(s site) {
			s.breakSecret(s.SSHKey)
			s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretInvalid)
			// Mending the Secret would let the edit through, so the copy is compared with a spare.
			s.SSHKey = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "applied-ssh-key"}, Data: s.SSHKey.Data}
			s.Create(s.SSHKey)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := runningSite(t)
			applied := s.Get()
			hold(s)
			s.change(toRelease("4.19.1"), toPolicy(v1alpha1.HighlyAvailable), toConfirmedVIP(labtest.NewVIP()))
			s.WaitFalse(v1alpha1.ConditionReady, reason)

			s.Remove(s.Pool(), s.Override(), s.NodePool())
			s.Patch(s.HostedCluster(), `{"spec":{"nodeSelector":{"by":"hand"}}}`)
			s.Eventually(func() error { return s.compare(applied) })

			// The repair was no moment on the way to the edit.
			s.lookAgain()
			s.WaitFalse(v1alpha1.ConditionReady, reason)
			s.Eventually(func() error { return s.compare(applied) })
		})
	}
}

func TestALostEtcdKeyIsReportedAndNeverReplaced(t *testing.T) {
	s := runningSite(t)
	key, began := s.etcdKey(), time.Now()
	waitLost := func() {
		s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonEtcdKeyLost, s.Namespace+"/"+key.Name)
		s.lookAgain()
	}
	s.Patch(key.DeepCopy(), `{"data":{"key":"YW5vdGhlciBrZXk="}}`)
	waitLost()
	s.writeSecret(key)
	s.waitSettled()
	s.Remove(key)
	waitLost()
	s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonEtcdKeyLost)
	s.requireNoEffect(began)

	// A rotation passes the step that makes a new cluster's key.
	s.rotatePullSecret()
	requireWriteOrder(s.Fixture, began, "create secrets", "patch hostedclusters")
	for _, write := range s.effects(began) {
		assert.NotEqual(t, key.Name, write.Name)
	}
	key.ResourceVersion, key.UID = "", ""
	s.Create(key)
	s.waitSettled()
}

func TestAVanishedHostedClusterIsMadeAgainOnlyWhenConfirmed(t *testing.T) {
	s := runningSite(t)
	for range 2 {
		hc, began := s.HostedCluster(), time.Now()
		s.behave(hypershift.Behavior{HoldDeletion: true})
		s.Remove(hc)
		s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterLost, "is being deleted")
		s.recover()
		// The second time, the confirmation for the first cluster is still there.
		s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonHostedClusterLost, v1alpha1.AnnotationConfirmRecreate+"="+string(hc.UID))
		s.rotatePullSecret()
		s.lookAgain()
		s.requireNoEffect(began)

		s.Annotate(v1alpha1.AnnotationConfirmRecreate, string(hc.UID))
		s.waitSettled()
		assert.NotEqual(t, hc.UID, s.HostedCluster().UID)
	}
	s.JoinDPU()
}
