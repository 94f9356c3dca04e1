package host

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func holds(kind string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue}
}

func fails(kind, reason, message string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// device gives the first DPUDevice these conditions, and makes the second Ready.
func device(conditions ...metav1.Condition) change {
	return func(s *Snapshot) {
		s.Devices[0].Status.Conditions, s.Devices[1].Status.Conditions = conditions, []metav1.Condition{holds("Discovered"), holds("Ready")}
	}
}

func TestWhatKeepsADPUDeviceFromBeingReady(t *testing.T) {
	const wrong, waiting = v1alpha1.ReasonDPUDeviceNotReady, v1alpha1.ReasonDPUsProvisioning
	outdated := func(s *Snapshot) {
		s.Devices[0].Generation, s.Devices[0].Status.Conditions[0].ObservedGeneration = 2, 1
	}
	password := fails("BMCCredentialsReady", "BMCAuthenticationFailed", "unexpected BMC status 401")
	for _, test := range []struct {
		name         string
		changes      []change
		reason, says string
	}{
		{"nothing", []change{device(holds("Ready"), fails("ResettingBMC", "Done", ""))}, "", ""},
		{"DPF has not looked", []change{device()}, waiting, "initialize DPUDevice dpf/a."},
		{"a certificate takes a moment", []change{device(fails("Initialized", "Error", "not issued yet, retry later"))}, waiting, "not issued yet"},
		{"a reset takes longer", []change{device(fails("Initialized", "Pending", ""), fails("BMCFactoryResetReady", "FactoryResetInProgress", ""))}, waiting, "FactoryResetInProgress"},
		{"a password", []change{device(password)}, wrong, "dpuBMCSecretRef"},
		{"one that was right once", []change{device(holds("Ready"), password)}, wrong, "dpuBMCSecretRef"},
		{"an address", []change{device(fails("Initialized", "Error", "dial tcp 192.0.2.1:443: i/o timeout"))}, wrong, "bmcAddress 192.0.2.1"},
		{"a serial number", []change{device(fails("Discovered", "Error", "serial number mismatch, expected: A, actual: C"))}, wrong, "actual: C"},
		{"an address that has been corrected", []change{device(fails("Initialized", "Error", "dial tcp")), outdated}, waiting, "dpf/a."},
		{"Ready at another address", []change{device(holds("Ready")), outdated}, waiting, "dpf/a."},
	} {
		t.Run(test.name, func(t *testing.T) {
			problem := changed(test.changes...).DevicesUnready()
			if test.reason == "" {
				require.Nil(t, problem)
				return
			}
			require.Equal(t, test.reason, problem.Reason)
			require.Equal(t, test.reason == waiting, problem.Transient)
			require.Contains(t, problem.Message, test.says)
		})
	}
}

func TestWhenADPUDevicesSettingsAreWritten(t *testing.T) {
	policy := func(value string) change {
		return func(s *Snapshot) { s.Devices[0].Spec.BMCFactoryResetPolicy = value }
	}
	labels := func(s *Snapshot) { s.Host.Spec.NodeLabels = map[string]string{"rack": "a"} }
	for name, test := range map[string]struct {
		changes []change
		want    v1alpha1.OperationType
	}{
		"a CRD without the policy":         {[]change{policy("")}, ""},
		"DPF's default, yet to be applied": {[]change{policy("OnInitialization")}, v1alpha1.OperationUpdate},
		"on a card that DPF knows":         {[]change{policy("OnInitialization"), device(holds("Discovered"))}, ""},
		"or has reset":                     {[]change{policy("OnInitialization"), device(holds("BMCFactoryResetReady"))}, ""},
		"the host's labels":                {[]change{labels}, v1alpha1.OperationUpdate},
		"a person's labels":                {[]change{func(s *Snapshot) { s.Devices[0].Spec.Cluster.NodeLabels = map[string]string{"rack": "b"} }}, ""},
	} {
		s := changed(test.changes...)
		operation, _ := s.Plan()
		require.Equal(t, test.want, operation, name)
		require.Nil(t, s.Drift(), name)
	}
}

func TestANodeLabelMustAgreeWithTheProfiles(t *testing.T) {
	s := readySnapshot()
	s.Host.Spec.NodeLabels, s.Profile.Spec.NodeLabels = map[string]string{"rack": "a", "row": "1"}, map[string]string{"rack": "a"}
	require.Nil(t, s.CheckNodeLabels())
	s.Profile.Spec.NodeLabels["row"] = "2"
	require.Contains(t, s.CheckNodeLabels().Message, `row the value "1"`)
	require.Equal(t, v1alpha1.ReasonNodeLabelsInvalid, s.Validate(Inputs{Secret: loginSecret("root", "password")}).Reason)
}

func TestOnlyAHostThatWaitsForNothingElseIsQueuedByDPF(t *testing.T) {
	full := func(s *Snapshot) {
		s.DPUs[0].Status.Conditions = []metav1.Condition{fails("Pending", "MaxDPUParallelInstallationsLimitReached", "")}
	}
	require.Equal(t, v1alpha1.ReasonQueued, changed(fresh("Pending"), full).Unready().Reason)
	require.Equal(t, v1alpha1.ReasonDPUsProvisioning, changed(fresh("Pending")).Unready().Reason)
	require.Equal(t, v1alpha1.ReasonDPUsProvisioning, changed(fresh("Pending", "OS Installing"), full).Unready().Reason, "an install has its deadline")
	require.NotContains(t, changed(fresh("OS Installing"), full).Unready().Message, "LimitReached")
}

func TestAFormerCardIsOneThatTheHostHasClaimed(t *testing.T) {
	replaced := func(s *Snapshot) { s.Host.Spec.DPUs[1].SerialNumber = "C" }
	claim := func(s *Snapshot) client.Object { return s.Claims().Lease(serialClaim("B")).Object }

	s := changed(replaced, annotated(v1alpha1.AnnotationApplied, `{"format":1,"of":"site/worker","record":{"registered":"before"}}`))
	require.Empty(t, reload(t, s).Former)
	loaded := reload(t, s, claim(s))
	require.Len(t, loaded.Former, 1)
	require.True(t, loaded.RetiringDisrupts())
	require.True(t, loaded.Owner.Owns(loaded.Former[0].Device))
	require.Len(t, loaded.NodeItem().Want.Object.(*dpf.DPUNode).Spec.DPUs, 3)

	s.Devices[1].Labels, s.DPUs[1].Spec.DPUFlavor = nil, "theirs"
	require.Empty(t, reload(t, s, claim(s)).Former, "another's objects under those names")
	require.Equal(t, []resource.Claim{serialClaim("B")}, loaded.KeptClaims()[len(loaded.KeptClaims())-1:])
}

func TestNoResetIsAllowedWhereAFormerCardStillRuns(t *testing.T) {
	s := changed(func(s *Snapshot) {
		s.Host.Spec.BMCFactoryResetPolicy = v1alpha1.BMCFactoryResetOnInitialization
		s.Former, s.Devices[0], s.Devices[1] = []FormerCard{{Name: "old", Device: s.Devices[0]}}, nil, nil
	})
	for i, want := range []string{"Never", "OnInitialization"} {
		device := &dpf.DPUDevice{}
		device.Spec.BMCIP = s.Host.Spec.DPUs[i].BMCAddress
		s.resetPolicy(device, nil)
		require.Equal(t, want, device.Spec.BMCFactoryResetPolicy)
	}
}
