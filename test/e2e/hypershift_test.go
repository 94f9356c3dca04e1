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
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// This test changes CRDs, so it runs alone.
func TestCapabilitiesFollowTheCRDAndTheHostedRelease(t *testing.T) {
	one := []hyperv1.OptionalCapability{"ImageRegistry"}
	six := []hyperv1.OptionalCapability{"ImageRegistry", "Insights", "Console", "openshift-samples", "Ingress", "NodeTuning"}
	on := func(version string) site {
		s := site{labtest.New(t, theLab)}
		toRelease(version)(s.Bridge)
		return s
	}
	disabled := func(s site) []hyperv1.OptionalCapability {
		s.waitSettled()
		return s.HostedCluster().Spec.Capabilities.Disabled
	}
	useHyperShift(t, lab.OldestHyperShift)
	early := on("4.20.0")
	early.Apply()
	assert.Equal(t, one, disabled(early), "the CRD allows no more")

	require.NoError(t, theLab.UseHyperShift(t.Context(), lab.NewestHyperShift))
	older, newer := on(lab.Version), on("4.20.0")
	older.Apply()
	newer.Apply()
	assert.Equal(t, one, disabled(older), "the hosted release knows no more")
	assert.ElementsMatch(t, six, disabled(newer))

	// The list is immutable, so a bridge that wanted another would never settle.
	older.addWorkers()
	older.change(toRelease("4.20.0"))
	early.change(toPolicy(v1alpha1.HighlyAvailable))
	for _, s := range []site{older, early} {
		assert.Equal(t, one, disabled(s))
	}
	handMade := on(lab.Version)
	handMade.buildByHand("  dns:", "  capabilities: {disabled: [Console, Ingress]}\n  dns:")
	handMade.Create(handMade.Bridge)
	assert.Equal(t, []hyperv1.OptionalCapability{"Console", "Ingress"}, disabled(handMade))
}

func toCatalogsOff(off bool) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.DisableDefaultCatalogSources = off }
}

func (s site) waitCatalogsOff(want bool) {
	s.T.Helper()
	s.WaitFor(fmt.Sprintf("disableAllDefaultSources to be %t", want), func(*v1alpha1.DPFHCPBridge) bool {
		configuration := s.HostedCluster().Spec.Configuration
		return want == (configuration != nil && configuration.OperatorHub != nil && configuration.OperatorHub.DisableAllDefaultSources)
	})
}

func (s site) setCatalogsOffByHand(off bool) {
	s.T.Helper()
	s.Patch(s.HostedCluster(), fmt.Sprintf(`{"spec":{"configuration":{"operatorhub":{"disableAllDefaultSources":%t}}}}`, off))
}

func TestCatalogsThatCannotBePulledAreNamedAndCanBeTurnedOff(t *testing.T) {
	s := newSite(t)
	toRelease("4.20.0")(s.Bridge)
	s.behave(hypershift.Behavior{CatalogsUnreachable: true})
	s.Apply().WaitFalse(v1alpha1.ConditionHostedClusterAvailable, "", "redhat-operators-catalog", "spec.disableDefaultCatalogSources")
	s.change(toCatalogsOff(true))
	s.waitSettled()

	s.setCatalogsOffByHand(false)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", "disableAllDefaultSources")
	s.waitCatalogsOff(true)

	s.recover()
	s.waitSettled()
	s.change(toCatalogsOff(false))
	s.waitCatalogsOff(false)
	s.waitSettled()
}

// Before 4.20 the cluster is available without its catalogs, but Degraded for ever, which holds other edits.
func TestCatalogsCanBeTurnedOffWhileTheyKeepTheClusterDegraded(t *testing.T) {
	s := runningSite(t)
	s.sicken(hypershift.Behavior{CatalogsUnreachable: true})
	s.change(toCatalogsOff(true))
	s.waitCatalogsOff(true)
	s.change(toRelease("4.19.1"))
	s.waitSettled()
}

func TestCatalogsTurnedOffByHandStayOff(t *testing.T) {
	s := runningSite(t)
	assert.Nil(t, s.HostedCluster().Spec.Configuration)
	s.setCatalogsOffByHand(true)
	s.lookAgain()
	s.change(toPolicy(v1alpha1.HighlyAvailable))
	s.waitSettled()
	s.waitCatalogsOff(true)
}

// This test changes CRDs, so it runs alone. The newest keep the field, so only the hosted version can tell.
func TestNodeCIDRsThatTheHostedReleaseIgnoresAreAWarning(t *testing.T) {
	useHyperShift(t, lab.NewestHyperShift)
	s, without := site{labtest.New(t, theLab)}, site{labtest.New(t, theLab)}
	mapImage(s.Fixture, "4.22.0", lab.BlueFieldImage("4.22.0"))
	toRelease("4.21.0")(s.Bridge)
	without.Bridge.Spec.Networking.AllocateNodeCIDRs = new(false)
	s.Apply()
	without.Apply()
	s.readyWithWarning(v1alpha1.ReasonNodeCIDRsNotAllocated, "allocateNodeCIDRs", "4.22")
	without.readyWithoutWarning(v1alpha1.ReasonNodeCIDRsNotAllocated)

	s.addWorkers()
	s.change(toRelease("4.22.0"))
	s.waitSettled()
	s.readyWithoutWarning(v1alpha1.ReasonNodeCIDRsNotAllocated)
}

func toImage(image string) specEdit {
	return func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = image }
}

func releaseFor(version, architecture string) string {
	return strings.TrimSuffix(lab.ReleaseImage(version), "multi") + architecture
}

func TestAReleaseThatNoDPUCanRunIsRefused(t *testing.T) {
	s := newSite(t)
	toImage(releaseFor(lab.Version, "x86_64"))(s.Bridge)
	s.Apply().WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonArchitectureUnsupported, "multi")
	assert.Empty(t, s.Owned())
	s.change(toRelease(lab.Version))
	s.waitSettled()

	began := time.Now()
	for _, architecture := range []string{"x86_64", "amd64", "ppc64le", "s390x"} {
		s.change(toImage(releaseFor("4.19.1", architecture)))
		s.WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonArchitectureUnsupported)
	}
	s.change(toRelease(lab.Version))
	s.waitSettled()
	s.requireNoEffect(began)
}

// mirrored is a release of the site's own, whose tag does not tell its architecture.
func (s site) mirrored() string {
	return "registry.example.com/" + s.Namespace + "/ocp-release:" + lab.Version
}

func TestANewClusterThatTurnsOutToBeForX86IsNotHandedToDPF(t *testing.T) {
	s := newSite(t)
	toImage(s.mirrored())(s.Bridge)
	theLab.HyperShift.NameArchitecture(s.mirrored(), hyperv1.AMD64)
	s.Apply().WaitFalse(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonArchitectureUnsupported, "AMD64")
	s.waitClusterCondition(hyperv1.HostedClusterAvailable, metav1.ConditionTrue)
	s.lookAgain()
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonArchitectureUnsupported)
	assert.Empty(t, s.KubeconfigName())

	s.change(toRelease(lab.Version))
	s.waitSettled()
	s.readyWithoutWarning(v1alpha1.ReasonArchitectureUnsupported)
}

func TestARunningClusterForX86IsOnlyAWarning(t *testing.T) {
	for name, start := range map[string]func(site){
		"by its tag": func(s site) {
			toImage(releaseFor(lab.Version, "x86_64"))(s.Bridge)
			s.buildByHand()
			s.Create(s.Bridge)
		},
		"by its payload": func(s site) {
			toImage(s.mirrored())(s.Bridge)
			s.Up()
			theLab.HyperShift.NameArchitecture(s.mirrored(), hyperv1.AMD64)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			start(s)
			s.readyWithWarning(v1alpha1.ReasonArchitectureUnsupported, "multi")
			s.change(toPolicy(v1alpha1.HighlyAvailable))
			s.waitSettled()
			s.change(toRelease(lab.Version))
			s.waitSettled()
			s.readyWithoutWarning(v1alpha1.ReasonArchitectureUnsupported)
		})
	}
}

func TestNetworksOfMixedFamiliesAreRefusedFirst(t *testing.T) {
	s := newSite(t)
	s.Bridge.Spec.Networking.MachineNetwork = "2001:db8:5::/64"
	s.Apply().WaitCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonNetworksInvalid, "machineNetwork", "2001:db8:5::/64")
	assert.Empty(t, s.Owned())

	// The message's advice is enough for HyperShift.
	s.Delete()
	s.WaitGone()
	s.reapply(func(b *v1alpha1.DPFHCPBridge) { b.Spec.Networking.MachineNetwork = "192.0.2.0/24,2001:db8:5::/64" })
	s.waitSettled()
}

func TestAClusterNameUsedInAnotherNamespaceIsAWarning(t *testing.T) {
	first := newSite(t)
	second := site{labtest.New(t, theLab)}
	name := "cluster-of-" + first.Namespace
	first.Bridge.Spec.ClusterName, second.Bridge.Spec.ClusterName = name, name
	first.Apply()
	first.readyWithoutWarning(v1alpha1.ReasonClusterNameShared)
	second.Apply()
	second.readyWithWarning(v1alpha1.ReasonClusterNameShared, first.ClusterKey().String())

	first.Delete()
	first.WaitGone()
	second.lookAgain()
	second.readyWithoutWarning(v1alpha1.ReasonClusterNameShared)
}

func TestABlockedMinorUpgradeQuotesTheReasonAndTheWayOn(t *testing.T) {
	s := runningSite(t)
	s.change(toRelease("4.20.0"))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterBlocked, "UpdateInProgress", hyperv1.ForceUpgradeToAnnotation)

	const gate = "An API that this cluster uses is removed in 4.20"
	s.HyperShift(func(b *hypershift.Behavior) { b.Workers, b.AdminGate = true, gate })
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterBlocked, "AdminAckRequired", gate)
	assert.Equal(t, lab.ReleaseImage(lab.Version), s.NodePool().Spec.Release.Image)
	s.recover()
	s.waitSettled()
}

func (s site) forceUpgrade(version string) {
	s.T.Helper()
	s.Patch(s.HostedCluster(), fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, hyperv1.ForceUpgradeToAnnotation, lab.ReleaseImage(version)))
}

func TestTheNodePoolMovesOnlyWhenHyperShiftWillTakeIt(t *testing.T) {
	for name, goOn := range map[string]func(site){
		"once workers finish the rollout": site.addWorkers,
		"once a patch release supersedes it": func(s site) {
			s.change(toRelease("4.20.1"))
			s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonHostedClusterBlocked, hyperv1.ForceUpgradeToAnnotation)
			s.Patch(s.HostedCluster(), fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, hyperv1.ForceUpgradeToAnnotation))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			requireBehind := func() {
				t.Helper()
				require.Equal(t, "4.20.0", s.WaitReady().Status.Version.ControlPlane)
				require.Equal(t, lab.ReleaseImage(lab.Version), s.NodePool().Spec.Release.Image)
				require.Equal(t, lab.BlueFieldImage(lab.Version), overrideImage(s.Fixture))
			}
			s.forceUpgrade("4.20.0")
			s.change(toRelease("4.20.0"))
			requireBehind()
			s.readyWithWarning(v1alpha1.ReasonNodePoolBehind, s.Namespace+"/"+s.NodePool().Name)

			// Neither a repair nor an update takes it ahead.
			override := s.Override()
			s.Remove(override)
			s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", override.Name)
			s.change(toPolicy(v1alpha1.HighlyAvailable))
			requireBehind()

			goOn(s)
			s.waitSettled()
			s.readyWithoutWarning(v1alpha1.ReasonNodePoolBehind)
			s.WaitFor("HyperShift to take the NodePool's release", func(b *v1alpha1.DPFHCPBridge) bool {
				return s.NodePool().Status.Version == versionOf(b.Spec.OCPReleaseImage)
			})
		})
	}
}

func (s site) waitClusterCondition(kind hyperv1.ConditionType, status metav1.ConditionStatus) {
	s.T.Helper()
	s.WaitFor(fmt.Sprintf("the HostedCluster to show %s=%s", kind, status), func(*v1alpha1.DPFHCPBridge) bool {
		return meta.IsStatusConditionPresentAndEqual(s.HostedCluster().Status.Conditions, string(kind), status)
	})
}

func TestAPausedClusterIsReadyAndHoldsEdits(t *testing.T) {
	for name, c := range map[string]struct{ paused, lifted string }{
		"until the field is removed": {`"true"`, "null"},
		"until a time":               {`"2999-01-01T00:00:00Z"`, `"2001-01-01T00:00:00Z"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := runningSite(t)
			pause := func(value string) { s.Patch(s.HostedCluster(), `{"spec":{"pausedUntil":`+value+`}}`) }
			began := time.Now()
			pause(c.paused)
			s.waitClusterCondition(hyperv1.ReconciliationActive, metav1.ConditionFalse)
			s.readyWithWarning(v1alpha1.ReasonHostedClusterPaused, s.ClusterKey().String(), "pausedUntil")
			assert.True(t, meta.IsStatusConditionTrue(s.Get().Status.Conditions, v1alpha1.ConditionHostedClusterAvailable))
			s.JoinDPU()

			s.change(toPolicy(v1alpha1.HighlyAvailable), toRelease("4.19.1"))
			s.WaitCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonUpdateHeld, "pausedUntil")
			s.requireNoEffect(began)

			pause(c.lifted)
			s.waitSettled()
			s.readyWithoutWarning(v1alpha1.ReasonHostedClusterPaused)
			assert.False(t, slices.ContainsFunc(s.Events(), func(e corev1.Event) bool { return e.Reason == v1alpha1.ReasonHostedClusterBlocked }))
		})
	}
}
