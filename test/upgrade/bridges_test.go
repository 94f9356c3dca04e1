package upgrade

import (
	"encoding/base64"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// nextVersion is a patch release, as HyperShift holds back a minor one that the old release cannot force.
const nextVersion = "4.19.1"

var nextRelease = lab.ReleaseImage(nextVersion)

func joinedAtRest(s *site) {
	s.Up().JoinDPU()
	s.restThroughUpgrade(s.Get())
	s.lookAfresh(s.WorkflowID() + "/csr")
	s.JoinDPU()
}

// nodePortAtRest has Secrets as Windows saves them. Their copies are named by their cleaned content.
func nodePortAtRest(s *site) {
	auth := base64.RawStdEncoding.EncodeToString([]byte("user:password"))
	text := fmt.Sprintf("{\r\n  \"note\": \"<a&b>\",\r\n  \"auths\": {\"registry.example.com\": {\"email\": \"\", \"auth\": \" %s\"}}\r\n}\r\n", auth)
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	require.NoError(s.T, err)
	s.PullSecret.Data[corev1.DockerConfigJsonKey] = saved
	key := s.SSHKey.Data["id_rsa.pub"]
	s.SSHKey.Data["id_rsa.pub"] = fmt.Appendf(nil, "\ufeff# the same key twice\r\n%[1]s\r\n\r\n%[1]s\r\n", key[:len(key)-1])

	s.restThroughUpgrade(s.UseNodePort().Up().Get())
}

func singleArchitectureAtRest(s *site) {
	s.Bridge.Spec.OCPReleaseImage = "registry.example.com/ocp-release:" + lab.Version + "-x86_64"
	s.restThroughUpgrade(s.Up().Get())
}

func editedAtRest(s *site) {
	s.Up().Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.OCPReleaseImage = nextRelease
		b.Spec.NodeSelector = map[string]string{"example.com/rack": "7"}
		b.Spec.Tolerations = []corev1.Toleration{{Key: "example.com/reserved", Operator: corev1.TolerationOpExists}}
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationRetry, "1")
	})
	s.restThroughUpgrade(s.WaitReady())
}

func adoptedAtRest(s *site) {
	successor := s.Bridge.DeepCopy()
	s.Bridge.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan
	s.Up().Delete()
	s.WaitGone()

	s.Bridge, successor.Annotations = successor, map[string]string{v1alpha1.AnnotationAdopt: "true"}
	s.Create(s.Bridge)
	s.restThroughUpgrade(s.WaitReady())
}

func aborted(s *site) {
	s.beginUpgrade()
	s.Annotate(v1alpha1.AnnotationAbort, "1")
	before := s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAborted)
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = false })
	s.WaitFor("the control plane's new version", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.Version.ControlPlane == nextVersion })

	s.reach(upgraded)
	s.lookAfresh(s.WorkflowID())
	after := s.WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonAborted)
	assert.Equal(s.T, lasting(before), lasting(after))
	assert.Equal(s.T, lab.ReleaseImage(lab.Version), s.NodePool().Spec.Release.Image)

	s.reach(audited)
	s.Annotate(v1alpha1.AnnotationRetry, "1")
	s.finishUpgrade()
}

func creating(s *site) {
	s.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = true })
	s.waitAt(s.Apply().Get(), v1alpha1.OperationCreate, "WaitForControlPlane")
	before := s.HostedCluster()

	s.reach(upgraded)
	s.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = false })
	s.WaitReady()
	after := s.HostedCluster()
	assert.Equal(s.T, before.UID, after.UID)
	assert.Equal(s.T, before.Spec, after.Spec, "a change of the spec would restart the control plane")
	s.JoinDPU()
}

func upgrading(s *site) {
	s.beginUpgrade()
	s.reach(upgraded)
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = false })
	s.finishUpgrade()
}

func (s *site) beginUpgrade() {
	s.T.Helper()
	s.Up().HyperShift(func(b *hypershift.Behavior) { b.HoldRollout = true })
	s.waitAt(s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = nextRelease }), v1alpha1.OperationUpgrade, "WaitForUpgrade")
}

func (s *site) finishUpgrade() {
	s.T.Helper()
	s.WaitReady()
	assert.Equal(s.T, nextRelease, s.NodePool().Spec.Release.Image)
	assert.Contains(s.T, s.Override().Data["config"], lab.BlueFieldImage(nextVersion))
}

func movingTheVIP(s *site) {
	vip := labtest.NewVIP()
	s.Up().HyperShift(func(b *hypershift.Behavior) { b.Frozen = true })
	s.waitAt(s.Edit(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.MetalLBVirtualIP = vip
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationConfirmVIP, vip)
	}), v1alpha1.OperationUpdate, "WaitForControlPlane")

	s.reach(upgraded)
	s.HyperShift(func(b *hypershift.Behavior) { b.Frozen = false })
	assert.Contains(s.T, s.WaitReady().Status.Endpoint, vip+":")
	assert.Equal(s.T, []string{vip + "/32"}, s.Pool().Spec.Addresses)
	assert.Contains(s.T, string(s.Kubeconfig().Data["admin.conf"]), vip+":")
}

func deleting(s *site) {
	s.Up().HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = true })
	s.Delete()
	s.waitAt(s.Get(), v1alpha1.OperationDelete, "WaitUntilGone")

	s.reach(upgraded)
	s.HyperShift(func(b *hypershift.Behavior) { b.HoldDeletion = false })
	s.WaitGone()
	s.WaitNothingLeft()
}
