package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

// requireWriteOrder waits for writes such as "create hostedclusters", and checks the order of the first of each.
func requireWriteOrder(f *labtest.Fixture, since time.Time, want ...string) {
	f.T.Helper()
	var got []string
	f.Eventually(func() error {
		got = nil
		for _, write := range f.Writes() {
			if name := write.Verb + " " + write.Resource; write.Time.After(since) && slices.Contains(want, name) && !slices.Contains(got, name) {
				got = append(got, name)
			}
		}
		if len(got) < len(want) {
			return fmt.Errorf("of the writes %q, only %q were made", want, got)
		}
		return nil
	})
	require.Equal(f.T, want, got)
}

// requireInjected checks that the DPUCluster has HyperShift's kubeconfig, under both of DPF's keys.
func requireInjected(f *labtest.Fixture, server string) {
	f.T.Helper()
	admin, err := clientcmd.Load(f.Secret(hypershift.KubeconfigSecret(f.Bridge.Spec.ClusterName)).Data["kubeconfig"])
	require.NoError(f.T, err)
	for _, key := range []string{"super-admin.conf", "admin.conf"} {
		injected, err := clientcmd.Load(f.Kubeconfig().Data[key])
		require.NoError(f.T, err, key)
		require.Equal(f.T, admin, injected, key)
		require.Equal(f.T, server, injected.Clusters["cluster"].Server)
	}
	require.Equal(f.T, server, f.Get().Status.Endpoint)
}

func publishing(hc *hyperv1.HostedCluster) map[hyperv1.ServiceType]string {
	strategies := map[hyperv1.ServiceType]string{}
	for _, service := range hc.Spec.Services {
		strategies[service.Service] = string(service.Type)
		if service.NodePort != nil {
			strategies[service.Service] += " " + service.NodePort.Address
		}
	}
	return strategies
}

func TestCreateBehindALoadBalancer(t *testing.T) {
	f := newFixture(t).Up()
	vip := f.Bridge.Spec.MetalLBVirtualIP

	f.Subtest(t, "writes follow the order of the steps", func(t *testing.T, f *labtest.Fixture) {
		requireWriteOrder(f, time.Time{}, "patch dpfhcpbridges", "create leases", "create configmaps",
			"create ipaddresspools", "create l2advertisements", "create secrets",
			"create hostedclusters", "create nodepools", "patch dpuclusters")
		assert.Contains(t, f.Writes()[0].Body, v1alpha1.Finalizer, "the finalizer comes before all else")
	})

	f.Subtest(t, "the HostedCluster is one for DPUs", func(t *testing.T, f *labtest.Fixture) {
		hc := f.HostedCluster()
		assert.Equal(t, hyperv1.NonePlatform, hc.Spec.Platform.Type)
		assert.Equal(t, lab.ReleaseImage(lab.Version), hc.Spec.Release.Image)
		assert.Equal(t, "example.com", hc.Spec.DNS.BaseDomain)
		assert.Equal(t, hyperv1.HighlyAvailable, hc.Spec.ControllerAvailabilityPolicy)
		assert.Equal(t, hyperv1.SingleReplica, hc.Spec.InfrastructureAvailabilityPolicy)
		assert.Equal(t, new(lab.StorageClass), hc.Spec.Etcd.Managed.Storage.PersistentVolume.StorageClassName)
		assert.Equal(t, hyperv1.Other, hc.Spec.Networking.NetworkType)
		assert.Equal(t, "10.132.0.0/14", hc.Spec.Networking.ClusterNetwork[0].CIDR.String())
		assert.Equal(t, "172.31.0.0/16", hc.Spec.Networking.ServiceNetwork[0].CIDR.String())
		assert.Equal(t, map[hyperv1.ServiceType]string{
			hyperv1.APIServer: "LoadBalancer", hyperv1.OAuthServer: "Route", hyperv1.Konnectivity: "Route", hyperv1.Ignition: "Route",
		}, publishing(hc))
	})

	f.Subtest(t, "it uses copies of the Secrets and its own etcd key", func(t *testing.T, f *labtest.Fixture) {
		spec := f.HostedCluster().Spec
		assert.NotEqual(t, f.PullSecret.Name, spec.PullSecret.Name)
		assert.Equal(t, f.PullSecret.Data, f.Secret(spec.PullSecret.Name).Data)
		assert.NotEqual(t, f.SSHKey.Name, spec.SSHKey.Name)
		assert.Equal(t, f.SSHKey.Data, f.Secret(spec.SSHKey.Name).Data)
		assert.Len(t, f.Secret(spec.SecretEncryption.AESCBC.ActiveKey.Name).Data["key"], 32)
	})

	f.Subtest(t, "an empty NodePool carries the BlueField image", func(t *testing.T, f *labtest.Fixture) {
		pool := f.NodePool()
		assert.Equal(t, new(int32(0)), pool.Spec.Replicas)
		assert.Equal(t, f.Bridge.Spec.ClusterName, pool.Spec.ClusterName)
		assert.Equal(t, lab.ReleaseImage(lab.Version), pool.Spec.Release.Image)
		assert.Equal(t, lab.BlueFieldImage(lab.Version), overrideImage(f))
	})

	f.Subtest(t, "the pool holds the VIP for this control plane alone", func(t *testing.T, f *labtest.Fixture) {
		pool := f.Pool()
		assert.Equal(t, lab.MetalLBNamespace, pool.Namespace)
		assert.Equal(t, []string{vip + "/32"}, pool.Spec.Addresses)
		assert.Equal(t, []string{f.ControlPlaneNamespace()}, pool.Spec.AllocateTo.Namespaces)
		assert.Equal(t, []string{pool.Name}, f.Advertisement().Spec.IPAddressPools)
	})

	f.Subtest(t, "DPF takes the kubeconfig and a DPU joins", func(t *testing.T, f *labtest.Fixture) {
		requireInjected(f, "https://"+vip+":6443")
		f.JoinDPU()
		f.WaitFor("the DPU and the DPUCluster's phase", func(b *v1alpha1.DPFHCPBridge) bool {
			return b.Status.DPUCluster.Phase == "Ready" && b.Status.DPUs != nil && b.Status.DPUs.Expected == 1 && b.Status.DPUs.Joined == 1
		})
	})

	f.Subtest(t, "status tells what is in place", func(t *testing.T, f *labtest.Fixture) {
		status := f.WaitCondition(v1alpha1.ConditionOrchestratorHealthy, metav1.ConditionTrue, "").Status
		for _, c := range status.Conditions {
			negative := c.Type == v1alpha1.ConditionReconciling || c.Type == v1alpha1.ConditionStalled
			assert.Equal(t, !negative, c.Status == metav1.ConditionTrue, c.Type)
		}
		assert.Len(t, status.Conditions, 11)
		assert.Equal(t, v1alpha1.PhaseReady, status.Phase)
		assert.Equal(t, v1alpha1.VersionStatus{Wanted: lab.Version, ControlPlane: lab.Version}, status.Version)
		assert.Equal(t, lab.BlueFieldImage(lab.Version), status.BlueFieldImage)
		assert.Equal(t, &v1alpha1.ObjectReference{Namespace: f.Namespace, Name: "dpus"}, status.HostedClusterRef)
		assert.Equal(t, &v1alpha1.ObjectReference{Namespace: f.Namespace, Name: f.KubeconfigName()}, status.KubeconfigSecretRef)
		assert.Equal(t, f.WorkflowID(), status.Workflow.ID)
		assert.Contains(t, status.Workflow.URL, theLab.Temporal.UIURL)

		assert.Equal(t, v1alpha1.OperationCreate, status.Operation.Type)
		activities := f.Activities(f.WorkflowID())
		for _, step := range status.Operation.Steps {
			assert.Equal(t, v1alpha1.StepSucceeded, step.State, step.Name)
			assert.Contains(t, activities, step.Name, "each step is an activity of that name")
		}
	})

	f.Subtest(t, "events tell the story", func(t *testing.T, f *labtest.Fixture) {
		for _, reason := range []string{"HostedClusterCreated", "HostedClusterAvailable", "KubeconfigInjected", "Ready"} {
			f.WaitEvent(corev1.EventTypeNormal, reason)
		}
		site{f}.requireNoWarning()
	})

	f.Subtest(t, "nothing hangs on the bridge for garbage collection", func(t *testing.T, f *labtest.Fixture) {
		for _, write := range f.Writes() {
			assert.NotContains(t, write.Body, "ownerReferences", write.String())
		}
	})
}

func overrideImage(f *labtest.Fixture) string {
	f.T.Helper()
	var config struct {
		Kind string
		Spec struct{ OSImageURL string }
	}
	require.NoError(f.T, yaml.Unmarshal([]byte(f.Override().Data["config"]), &config))
	require.Equal(f.T, "MachineConfig", config.Kind)
	return config.Spec.OSImageURL
}

func TestCreateBehindAnIPv6VIP(t *testing.T) {
	f := newFixture(t)
	vip := labtest.NewVIP6()
	f.Bridge.Spec.MetalLBVirtualIP = strings.ToUpper(strings.Replace(vip, "::", ":0:0::", 1))
	f.Bridge.Spec.Networking = v1alpha1.Networking{ClusterNetwork: "fd01::/48,10.132.0.0/14", ServiceNetwork: "fd02::/112,172.31.0.0/16"}
	f.Up()

	assert.Equal(t, []string{vip + "/128"}, f.Pool().Spec.Addresses)
	assert.Len(t, f.HostedCluster().Spec.Networking.ClusterNetwork, 2)
	requireInjected(f, "https://["+vip+"]:6443")
	f.JoinDPU()
}

func TestCreateOnNodePorts(t *testing.T) {
	for name, address := range map[string]string{"at a Node's address": "", "at a given name": "api.example.com"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).UseNodePort()
			f.Bridge.Spec.NodePortAddress = address
			f.Up()

			hc := f.HostedCluster()
			endpoint := hc.Status.ControlPlaneEndpoint
			if address == "" {
				assert.Contains(t, lab.NodeAddresses, endpoint.Host)
			} else {
				assert.Equal(t, address, endpoint.Host)
			}
			for _, service := range []hyperv1.ServiceType{hyperv1.APIServer, hyperv1.OAuthServer, hyperv1.Konnectivity, hyperv1.Ignition} {
				assert.Equal(t, "NodePort "+endpoint.Host, publishing(hc)[service], service)
			}
			assert.NotContains(t, strings.Join(f.Owned(), "\n"), lab.MetalLBNamespace)
			f.WaitCondition(v1alpha1.ConditionMetalLBConfigured, metav1.ConditionTrue, v1alpha1.ReasonNotRequired)
			requireInjected(f, fmt.Sprintf("https://%s:%d", endpoint.Host, endpoint.Port))
			f.JoinDPU()
		})
	}
}

func TestKubeconfigIsInjectedOnlyWhenUsable(t *testing.T) {
	f := newFixture(t)
	f.HyperShift(func(b *hypershift.Behavior) { b.Unavailable, b.EmptyKubeconfig = true, true })
	f.Apply().WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonHostedClusterUnavailable, f.ClusterKey().String())

	// The Secret is there before its data is.
	f.HyperShift(func(b *hypershift.Behavior) { b.Unavailable = false })
	f.WaitFalse(v1alpha1.ConditionReady, "", f.Namespace+"/dpus-admin-kubeconfig", "empty")
	assert.Empty(t, f.KubeconfigName())

	// DPF would run this command.
	f.HyperShift(func(b *hypershift.Behavior) {
		b.EmptyKubeconfig = false
		b.EditKubeconfig = func(config *clientcmdapi.Config) {
			config.AuthInfos["admin"].Exec = &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "false"}
		}
	})
	f.WaitFalse(v1alpha1.ConditionKubeconfigInjected, v1alpha1.ReasonKubeconfigInvalid, "exec")
	assert.Empty(t, f.KubeconfigName())

	f.HyperShift(func(b *hypershift.Behavior) { b.EditKubeconfig = nil })
	theLab.HyperShift.RenewKubeconfig(f.ClusterKey())
	f.WaitReady()
	requireInjected(f, "https://"+f.Endpoint())
}

func TestHyperShiftsBlockersAreShown(t *testing.T) {
	f := newFixture(t)
	blockers := []hypershift.Behavior{
		{ReconcileError: "failed to get release image: unauthorized"},
		{InvalidRelease: "the latest version supported is 4.18"},
		{Blocked: "configuration is invalid: no Route API"},
	}
	for i, blocker := range blockers {
		f.HyperShift(func(b *hypershift.Behavior) { *b = blocker })
		if i == 0 {
			f.Apply()
		}
		f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterBlocked, blocker.ReconcileError+blocker.InvalidRelease+blocker.Blocked)
	}
	f.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonHostedClusterBlocked)
	f.HyperShift(func(b *hypershift.Behavior) { *b = hypershift.Behavior{} })
	f.WaitReady()
}

func TestAVIPThatMetalLBDoesNotHandOutIsShown(t *testing.T) {
	f := newFixture(t)
	theLab.MetalLB.Hold(f.ControlPlaneNamespace(), true)
	f.Apply().WaitFalse(v1alpha1.ConditionReady, "", "load balancer is not provisioned")
	theLab.MetalLB.Hold(f.ControlPlaneNamespace(), false)
	f.WaitReady()
}

func TestAnUnreachableHostedAPIIsShownUntilItAnswers(t *testing.T) {
	f := newFixture(t)
	theLab.Proxy.SetFault(f.Endpoint(), proxy.Refuse)
	t.Cleanup(func() { theLab.Proxy.SetFault(f.Endpoint(), proxy.None) })
	f.Apply().WaitFalse(v1alpha1.ConditionCSRApprovalActive, v1alpha1.ReasonHostedAPIUnreachable, f.Endpoint())
	f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedAPIUnreachable)

	theLab.Proxy.SetFault(f.Endpoint(), proxy.None)
	f.WaitReady()
	f.JoinDPU()
}

func TestADPUClusterThatDPFIgnoresGetsAHint(t *testing.T) {
	f := newFixture(t)
	theLab.DPF.SetUnmanaged(f.DPUClusterKey(), true)
	f.Up().WaitFor("the hint", func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.DPUCluster.Phase == "Creating" && strings.Contains(b.Status.DPUCluster.Hint, "staticClusterManager")
	})
	theLab.DPF.SetUnmanaged(f.DPUClusterKey(), false)
	f.WaitFor("the hint to go", func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.DPUCluster == v1alpha1.DPUClusterStatus{Phase: "Ready"}
	})
}

func TestRefusedWritesAreShownAndRetriedOnCreate(t *testing.T) {
	for _, parts := range [][]string{
		{"override", "pool", "etcd-key"},
		{"hosted-cluster", "kubeconfig", "dpuclusters"},
	} {
		t.Run(strings.Join(parts, ","), func(t *testing.T) {
			f := newFixture(t)
			f.RefuseWrites(parts...)
			f.Apply()
			names := map[string]string{
				"override": "ConfigMap", "pool": "IPAddressPool", "etcd-key": "Secret",
				"hosted-cluster": "HostedCluster", "kubeconfig": "Secret", "dpuclusters": "DPUCluster",
			}
			for i, part := range parts {
				f.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonStepFailed, labtest.Refusal, names[part]+" ")
				f.RefuseWrites(parts[i+1:]...)
			}
			retried := slices.DeleteFunc(f.WaitReady().Status.Operation.Steps, func(s v1alpha1.Step) bool { return s.Attempts < 2 })
			require.NotEmpty(t, retried)
			for _, step := range retried {
				assert.Contains(t, step.LastError, labtest.Refusal, step.Name)
			}
			f.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonStepFailed, labtest.Refusal)
		})
	}
}
