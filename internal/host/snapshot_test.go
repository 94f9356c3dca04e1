package host

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// reload reads a snapshot's objects, and more, through a client that cannot list.
func reload(t *testing.T, s *Snapshot, more ...client.Object) *Snapshot {
	t.Helper()
	reader := fake.NewClientBuilder().WithScheme(resource.Scheme).WithRESTMapper(resource.Mapper).
		WithObjects(slices.Concat(more, s.LiveDPUs(), []client.Object{s.Profile, s.Node, s.Devices[0], s.Devices[1]})...).
		WithInterceptorFuncs(interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return errors.New("a list grows with the fleet")
		}}).Build()
	loaded, err := Load(t.Context(), reader, s.namespaces, s.Host)
	require.NoError(t, err)
	return loaded
}

func TestLoadListsNothingAndTellsOurDPUsFromAnotherSets(t *testing.T) {
	s := reload(t, changed(func(s *Snapshot) { s.DPUs[1].Spec.DPUFlavor = "theirs" }))
	require.Len(t, s.LiveDPUs(), 1)
	require.NotNil(t, s.DPUs[0])
	require.Equal(t, []string{"DPU dpf/" + DPUName(s.Owner.Key, "B")}, s.Foreign)
}

func TestACheckpointOutranksOnlyAnOlderStateOfAnotherIncarnation(t *testing.T) {
	const own = `{"format":1,"of":"site/worker","record":{"sequence":5,"registered":"own"}}`
	for _, test := range []struct {
		name, annotation, checkpoint string
		want                         State
	}{
		{"an older backup", own, `{"host":"earlier","state":{"sequence":9,"registered":"live"}}`, State{Sequence: 9, Registered: "live"}},
		{"a newer backup", own, `{"host":"earlier","state":{"sequence":4,"registered":"live"}}`, State{Sequence: 5, Registered: "own"}},
		{"a plain manifest", "", `{"host":"earlier","state":{"sequence":9,"registered":"live","powerCycles":2}}`, State{Sequence: 9, Registered: unverified, PowerCycles: 2}},
		{"the same host", own, `{"host":"host","state":{"sequence":9,"registered":"live"}}`, State{Sequence: 9, Registered: "own"}},
		{"a damaged checkpoint", own, `{"host":"earlier","state":{"sequence":9,"registered":1}}`, State{Sequence: 5, Registered: "own"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := changed(annotated(v1alpha1.AnnotationApplied, test.annotation))
			s.Node.Annotations = map[string]string{AnnotationCheckpoint: test.checkpoint}
			require.Equal(t, test.want, reload(t, s).State)
		})
	}
}

func TestAStatusOfTheFirstReleaseStandsInForADroppedState(t *testing.T) {
	s := changed(reprovision("new"), func(s *Snapshot) { s.Host.Spec.Maintenance = v1alpha1.MaintenanceManual })
	s.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] = s.State.MaintenanceRequest(s.Host)
	status := &s.Host.Status
	status.Operation, status.LastHandledReprovision, status.Reboot = &v1alpha1.Operation{}, "old", &v1alpha1.RebootStatus{Stage: v1alpha1.RebootOff}
	resource.SetCondition(&status.Progress, 0, v1alpha1.ConditionBMCReachable, false, v1alpha1.ReasonBMCLoginRejected, "")
	secret := loginSecret("root", "wrong")
	login, _ := ReadLogin(*s.Host.Spec.BMC, SecretKey(s.Host), secret)

	recalled := reload(t, s, secret)
	require.True(t, recalled.State.Reboot.InFlight(), "a host that is off")
	require.Equal(t, login.Version, recalled.State.Rejected)
	require.False(t, recalled.Permitted(), "an old approval")
	reflash, _ := recalled.Reflash()
	require.NotNil(t, reflash, "a new request")

	status.Applied = `{"format":1,"of":"site/worker","record":{"registered":"copy"}}`
	require.Equal(t, State{Registered: "copy"}, reload(t, s, secret).State, "a status with a copy")
}

func TestACopyWithTheHostsLabelsIsNotTheHosts(t *testing.T) {
	s := readySnapshot()
	claim := s.HardwareClaims()[0]
	for _, object := range []client.Object{s.Node, s.Devices[0], s.SpareLogin(Login{}).Object, s.Claims().Lease(claim).Object} {
		require.True(t, s.Owner.Owns(object), resource.Describe(object))
		name := object.GetName()
		for _, copied := range []string{name + "-backup", "old-" + name, "dpfhcp-copy-" + resource.Digest(claim.Key)} {
			object.SetName(copied)
			require.False(t, s.Owner.Owns(object), resource.Describe(object))
		}
	}
}
