package upgrade

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func fleetAtRest(s *site) {
	bare, served, windows := datacenter.NewProfile(s.Bridge, "bare"), datacenter.NewProfile(s.Bridge, "served"), datacenter.NewProfile(s.Bridge, "windows")
	served.Spec.Flavor = raw(`{"grub":{"kernelParameters":["console=ttyAMA0"]}}`)
	served.Spec.Services = []v1alpha1.DPUService{{
		Name: "router", Chart: v1alpha1.HelmChart{RepoURL: "oci://charts.example.com", Name: "router", Version: "1.0.0"},
		Values:     raw(`{"motd":"<a&b>","ratio":0.5,"bytes":9007199254740993}`),
		Interfaces: []v1alpha1.ServiceInterface{{Name: "p0_if", Network: "fabric"}},
	}}
	served.Spec.Chains = []runtime.RawExtension{*raw(`{"ports":[{"serviceInterface":{"matchLabels":{"uplink":"p0"}}},{"service":{"name":"router","interface":"p0_if"}}]}`)}
	crlf := strings.ReplaceAll(datacenter.BootTemplate, "\n", "\r\n")
	template, withMark := datacenter.NewBootTemplate(s.Namespace, "from-windows", crlf), datacenter.NewBootTemplate(s.Namespace, "marked", "\ufeff"+crlf)
	// The old release passed a byte-order mark on, and no DPU boots from that, so this profile has no host.
	marked := datacenter.NewProfile(s.Bridge, "marked")
	windows.Spec.BootTemplateRef.Name, marked.Spec.BootTemplateRef.Name = template.Name, withMark.Name

	server, err := s.dc.AddServerWith("mt00000x01")
	require.NoError(s.T, err)
	hosts := []host{{server.NewHost(bare, "lower-case"), server}, s.newHost(served, "served"), s.newHost(windows, "windows")}

	s.Up().Create(append(s.dc.NewInputs(s.Namespace), template, withMark)...)
	s.publish(bare, served, windows, marked)
	for _, h := range hosts {
		s.add(h.DPUHost)
	}
	for _, h := range hosts {
		s.checkProvisioned(h, 1)
	}

	s.restThroughUpgrade(s.Get(), bare, served, windows, marked, hosts[0].DPUHost, hosts[1].DPUHost, hosts[2].DPUHost)

	// The sets are as the old release made them, and a replace would take the labels by which they select the DPUCluster.
	manifest, err := s.Backup(dpf.NewCluster(s.Namespace, s.DPUCluster.GetName())).MarshalJSON()
	require.NoError(s.T, err)
	replace := func(args ...string) error {
		_, err := s.Lab.Run(s.Ctx, manifest, "kubectl", append([]string{"replace", "-f", "-"}, args...)...)
		return err
	}
	const refusal = "DPF would delete every DPU"
	s.Eventually(func() error {
		if err := replace("--dry-run=server"); !strings.Contains(fmt.Sprint(err), refusal) {
			return fmt.Errorf("the chart's policy is not in force yet: %w", err)
		}
		return nil
	})
	require.ErrorContains(s.T, replace(), refusal)
	for _, h := range hosts {
		s.checkProvisioned(h, 1)
	}
}

// addProfile creates the bridge and a profile of it.
func (s *site) addProfile() *v1alpha1.DPUProfile {
	s.T.Helper()
	profile := datacenter.NewProfile(s.Bridge, "profile")
	s.Up().Create(s.dc.NewInputs(s.Namespace)...)
	s.publish(profile)
	return profile
}

func (s *site) publish(profiles ...*v1alpha1.DPUProfile) {
	s.T.Helper()
	for _, profile := range profiles {
		s.add(profile)
	}
	for _, profile := range profiles {
		s.waitReady(profile)
	}
}

// stopAt keeps the hosts' DPUs in a phase, or lets them go on if it is empty.
func (s *site) stopAt(phase string, hosts ...host) {
	for _, h := range hosts {
		s.dc.DPF.Set(h.server.Serials[0], func(b *provisioner.Behavior) { b.StopAt = phase })
	}
}

func (s *site) waitInstalling(h host) {
	s.T.Helper()
	s.until(h.DPUHost, "the installation", func() bool { return len(h.Status.DPUs) > 0 && h.Status.DPUs[0].Phase == provisioner.Installing })
}

// rollingOut is upgraded while one host is being installed and the other waits for its turn.
func rollingOut(s *site) {
	profile := s.addProfile()
	hosts := []host{s.newHost(profile, "first"), s.newHost(profile, "second")}
	for _, h := range hosts {
		s.add(h.DPUHost)
	}
	for _, h := range hosts {
		s.checkProvisioned(h, 1)
	}
	s.stopAt(provisioner.Installing, hosts...)
	s.Patch(profile, `{"spec":{"bfb":{"url":"https://images.example.com/second.bfb"}}}`)
	s.until(profile, "the new revision", func() bool { return profile.Status.Hosts != nil && profile.Status.Hosts.Outdated == 2 })
	s.waitReady(profile)
	revision := profile.Status.Published.Revision
	s.annotate(profile, v1alpha1.AnnotationRollout, "1")
	s.waitInstalling(hosts[0])

	s.reach(upgraded)
	s.stopAt("", hosts...)
	s.until(profile, "the rollout's end", func() bool {
		return profile.Status.Rollout != nil && profile.Status.Rollout.State == v1alpha1.RolloutCompleted
	})
	s.waitReady(profile)
	assert.Equal(s.T, revision, profile.Status.Published.Revision)
	for _, h := range hosts {
		s.checkProvisioned(h, 2)
		assert.Equal(s.T, revision, h.Status.DPUs[0].Revision)
	}
}

// powerCycling is upgraded while two hosts are off. The old release knows it of one, and
// dies before the other's BMC has answered, so that the new one is handed that very step.
func powerCycling(s *site) {
	require.NoError(s.T, unstructured.SetNestedField(s.DPUCluster.Object, int64(2), "spec", "maxNodes"))
	profile := s.addProfile()
	seenOff, unanswered := s.newHost(profile, "seen-off"), s.newHost(profile, "unanswered")
	hosts := []host{seenOff, unanswered}
	held, release := context.WithCancel(s.Ctx)
	defer release()
	seenOff.Spec.Timing.PowerOffSeconds = 5
	seenOff.server.Set(func(b *redfish.Behavior) {
		b.Before = func(_ context.Context, call string) bool { return call == redfish.On && held.Err() == nil }
	})
	var cut atomic.Bool
	unanswered.server.Set(func(b *redfish.Behavior) {
		b.After = func(_ context.Context, call string) bool {
			if call == redfish.ForceOff {
				cut.Store(true)
			}
			if cut.Load() {
				<-held.Done()
			}
			return false
		}
	})
	s.stopAt(provisioner.Installing, hosts...)
	for _, h := range hosts {
		s.add(h.DPUHost)
	}
	for _, h := range hosts {
		s.waitInstalling(h)
	}

	s.reach(prepared)
	s.stopAt("", hosts...)
	s.waitAt(seenOff.DPUHost, v1alpha1.OperationPowerCycle, "PowerOn")
	s.until(unanswered.DPUHost, "the power cut", cut.Load)

	s.reach(upgraded)
	for _, h := range hosts {
		require.False(s.T, h.server.Stats().Powered, "%s was to be off during the upgrade", h.Name)
	}
	release()
	// The room that the old release gave these two is still taken.
	third := s.newHost(profile, "one-too-many").DPUHost
	s.add(third)
	s.until(third, "the refusal", func() bool {
		ready := meta.FindStatusCondition(third.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.Reason == v1alpha1.ReasonDPUClusterFull
	})
	for _, h := range hosts {
		s.checkProvisioned(h, 1)
	}
}
