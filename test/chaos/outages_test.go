package chaos

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// outage hits every bridge at once. It calls the fleet's moveOn at the worst time, and puts things back.
type outage struct {
	name  string
	cause func(*testing.T, *fleet)
}

func (o outage) String() string { return o.name }

func TestOutages(t *testing.T) {
	for _, o := range sample(t, []outage{
		{"Temporal is down", stopTemporal},
		{"Temporal loses its database", wipeTemporal},
		{"Temporal is restored from an old copy", restoreTemporal},
		{"no worker may poll", refusePolls},
		{"the management API restarts", restartManagement},
		{"the worker is killed in a step", killMidStep},
		{"the leader is killed", func(t *testing.T, f *fleet) { killReplica(t, f, 0) }},
		{"the follower is killed", func(t *testing.T, f *fleet) { killReplica(t, f, 1) }},
	}, 2) {
		t.Run(o.name, func(t *testing.T) {
			f := newFleet(t)
			o.cause(t, f)
			f.requireRecovered()
		})
	}
}

func stopTemporal(t *testing.T, f *fleet) {
	late := newSite(t)
	theLab.Temporal.Stop()
	defer func() { require.NoError(t, theLab.Temporal.Start(bounded(t))) }()
	f.moveOn()
	f.waitOrchestrator(v1alpha1.ReasonTemporalUnreachable, theLab.Temporal.Address)
	late.Apply().WaitFalse(v1alpha1.ConditionOrchestratorHealthy, v1alpha1.ReasonTemporalUnreachable)
	require.Empty(t, late.Owned())

	require.NoError(t, theLab.Temporal.Start(bounded(t)))
	late.requireSound()
	late.Delete()
}

func wipeTemporal(t *testing.T, f *fleet) {
	require.NoError(t, theLab.Temporal.Wipe(bounded(t)))
	// No change prompts these starts.
	for _, id := range []string{f.creating.WorkflowID(), f.deleting.WorkflowID(), f.ready.WorkflowID(), f.ready.WorkflowID() + childSuffix} {
		f.ready.WaitWorkflow(id, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
	}
	f.moveOn()
}

// restoreTemporal brings back workflows that are in the middle of operations that have long ended.
func restoreTemporal(t *testing.T, f *fleet) {
	snapshot, err := theLab.Temporal.Snapshot(bounded(t))
	require.NoError(t, err)
	f.moveOn()
	f.requireRecovered()
	newer := lab.ReleaseImage("4.20.1")
	f.upgrading.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = newer })
	f.upgrading.requireSound()
	generation := f.upgrading.HostedCluster().Generation

	require.NoError(t, theLab.Temporal.Restore(bounded(t), snapshot))
	// This bridge had no child when the copy was made.
	f.creating.requireJudged(f.creating.sendCSRs(f.creating.expectDPU()))
	f.upgrading.touch()
	f.upgrading.requireSound()
	require.Equal(t, generation+1, f.upgrading.HostedCluster().Generation, "the old upgrade must not touch the cluster")
}

func refusePolls(t *testing.T, f *fleet) {
	defer func() { require.NoError(t, theLab.Temporal.Reconfigure(bounded(t))) }()
	// This is the limit on long polls at once.
	require.NoError(t, theLab.Temporal.Reconfigure(bounded(t), "frontend.namespaceCount=0"))
	f.moveOn()
	f.waitOrchestrator(v1alpha1.ReasonNoWorker, "task queue")
}

func restartManagement(t *testing.T, f *fleet) {
	theLab.StopManagement()
	defer func() { require.NoError(t, theLab.StartManagement(bounded(t))) }()
	f.moveOn()
}

func killReplica(t *testing.T, f *fleet, victim int) {
	holder := func() string {
		var lease coordinationv1.Lease
		require.NoError(t, client.IgnoreNotFound(theLab.Client.Get(f.ready.Ctx, client.ObjectKey{Namespace: lab.Namespace, Name: "dpf-hcp-bridge-leader"}, &lease)))
		return ptr.Deref(lease.Spec.HolderIdentity, "")
	}
	before := holder()
	leader := startInstead(t, "--leader-elect")
	f.ready.Eventually(func() error {
		if now := holder(); now == "" || now == before {
			return errors.New("the first replica does not lead")
		}
		return nil
	})
	first := holder()
	replicas := []*lab.Product{leader, startInstead(t, "--leader-elect")}
	f.ready.Eventually(func() error {
		// A running workflow sticks to its worker, so it takes a new one.
		extra := newSite(t)
		extra.Up().Delete()
		if extra.requireGone(); !strings.Contains(f.ready.Metrics(replicas[1]), "temporal_activity_execution_latency") {
			return errors.New("the follower has not run a step")
		}
		return nil
	})

	f.moveOn()
	replicas[victim].Kill()
	f.requireRecovered()
	require.Equal(t, replicas[victim] == leader, holder() != first, "whether the lead changed hands")
}
