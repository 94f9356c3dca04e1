package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// throughProxy is how a site with a proxy installs. The lab's hosted clusters are behind one.
func throughProxy() string {
	return "--set=extraEnv[0].name=HTTPS_PROXY,extraEnv[0].value=" + theLab.Proxy.URL
}

func TestThePackagedChartAndTheImageRunTheSample(t *testing.T) {
	install(t, throughProxy())
	temporal := startTemporal(t)
	services := temporal.behind(t, release+"-temporal")
	replicas := []*pod{startFromImage(t, makeAndPullImage(t), services)}

	run(t, "kubectl", "apply", "-f", "deploy/samples/images.yaml", "-f", "deploy/samples/bridge.yaml")
	f := labtest.New(t, theLab)
	f.Bridge.Namespace, f.Bridge.Name = "dpu-clusters", "sample"
	// In a pod, the operator dials the control plane's Service.
	f.Bridge = f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedAPIUnreachable)
	theLab.Proxy.Route("kube-apiserver."+f.ControlPlaneNamespace()+".svc.cluster.local:6443", strings.TrimPrefix(f.Hosted().Config.Host, "https://"))
	f.WaitReady()
	f.JoinDPU()
	waitJoined(f, 1)
	// The image's root has no /proc, from which the process's own metrics come.
	replicas = append(replicas, startController(t, services))

	f.Subtest(t, "the UI lists the workflow", func(t *testing.T, f *labtest.Fixture) {
		f.Eventually(func() error {
			workflows, err := get(t.Context(), temporal.address(intstr.FromString("ui"))+"/api/v1/namespaces/default/workflows")
			if err == nil && !strings.Contains(workflows, f.WorkflowID()) {
				err = fmt.Errorf("no %s in %s", f.WorkflowID(), workflows)
			}
			return err
		})
	})
	f.Subtest(t, "alerts and dashboard ask for metrics that exist", func(t *testing.T, f *labtest.Fixture) { checkQueries(t, f, temporal, replicas) })

	f.Delete()
	f.WaitGone()
	f.WaitNothingLeft()
	for _, replica := range replicas {
		replica.stop(t)
		assert.NotContains(t, replica.Log(), "is forbidden")
	}
}

func TestMutualTLSAndAnAPIKeyRotateWithoutARestart(t *testing.T) {
	require.NoError(t, theLab.Temporal.Start(t.Context()))
	t.Cleanup(theLab.Temporal.Stop)
	first, second := newCredentials(t), newCredentials(t)
	front := startFront(t, theLab.Temporal.Address, first)
	saveCredentials(t, first)
	install(t, throughProxy(), "--set=temporal.address="+front.address(), "--set=extraArgs={--workflow-check-interval=1s}",
		"--set=temporal.tls.serverName="+temporalName+",temporal.tls.caSecret=ca,temporal.tls.clientCertSecret=client,temporal.apiKey.secret=key")
	run(t, "kubectl", "apply", "-f", "deploy/samples/images.yaml")
	controller := startController(t, nil)

	f := labtest.New(t, theLab).Up()
	f.JoinDPU()
	waitJoined(f, 1)

	front.rotate(second)
	f.WaitFalse(v1alpha1.ConditionOrchestratorHealthy, v1alpha1.ReasonTemporalUnreachable, "certificate")

	saveCredentials(t, second)
	controller.refreshVolumes(t)
	f.JoinDPU()
	waitJoined(f, 2)
	f.WaitCondition(v1alpha1.ConditionOrchestratorHealthy, metav1.ConditionTrue, "")
	assert.True(t, controller.Running())
	assert.NotContains(t, controller.Log(), first.apiKey)
	assert.NotContains(t, controller.Log(), second.apiKey)
}

func waitJoined(f *labtest.Fixture, count int32) {
	f.WaitFor("DPUs to be counted", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.DPUs != nil && b.Status.DPUs.Joined == count })
}

func saveCredentials(t *testing.T, c *credentials) {
	for name, data := range map[string]map[string][]byte{
		"ca":     {"ca.crt": c.server.certPEM},
		"client": {"tls.crt": c.client.certPEM, "tls.key": c.client.keyPEM},
		"key":    {"api-key": []byte(c.apiKey + "\n")},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: name}}
		_, err := controllerutil.CreateOrUpdate(t.Context(), theLab.Client, secret, func() error {
			secret.Data = data
			return nil
		})
		require.NoError(t, err)
	}
}
