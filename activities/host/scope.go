package host

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// memory is what the hosts share in one replica.
type memory struct {
	slots  slots
	logins logins
	survey survey
}

// scope is one attempt at a step.
type scope struct {
	*memory
	*step.Run[*v1alpha1.DPUHost]
	*host.Snapshot
}

func (m *memory) begin(ctx context.Context, run *step.Run[*v1alpha1.DPUHost]) (*scope, error) {
	// A status write may refresh the resource, and the snapshot must stay that of the generation that was read.
	snapshot, err := load(ctx, run.Env, run.Client, run.Resource.DeepCopy())
	return &scope{m, run, snapshot}, err
}

// step runs a step, provided that its operation is still the one that the live state calls for.
// The steps that finish a power cycle go by the applied state alone.
func (m *memory) step(do func(*scope, context.Context) (step.Result, error)) step.Func[*v1alpha1.DPUHost] {
	return func(ctx context.Context, run *step.Run[*v1alpha1.DPUHost]) (step.Result, error) {
		s, err := m.begin(ctx, run)
		if err != nil || !run.Observed(observationOf(s.Snapshot)) && !run.Call.Uninterruptible {
			return step.Superseded(), err
		}
		if s.Recovered {
			if err := s.save(ctx, func(*host.State) {}); err != nil {
				return step.Result{}, err
			}
		}
		return do(s, ctx)
	}
}

func (s *scope) writer() resource.Writer {
	return resource.Writer{Client: s.Client, Owns: s.Owner.Owns, NameTaken: host.NameTaken}
}

func (s *scope) apply(ctx context.Context, item resource.Item) error {
	if s.Owner.Owns(item.Live) && resource.Terminating(item.Live) {
		return resource.Transient(v1alpha1.ReasonProgressing, "Waiting for the old %s to go before it is made again.", resource.HeldBy(item.Live))
	}
	_, err := s.writer().Apply(ctx, item)
	return err
}

func (s *scope) askPermission(purpose string) step.Result {
	return step.Blocked(v1alpha1.ReasonMaintenanceApprovalNeeded,
		"The host must be disrupted %s. Move its workloads away, then run: %s",
		purpose, s.annotateCommand(v1alpha1.AnnotationAllowMaintenance, s.State.MaintenanceRequest(s.Host)))
}

func (s *scope) annotateCommand(key, value string) string {
	return "kubectl annotate --overwrite --field-manager=dpfhcp-plugin -n " + s.Host.Namespace + " dpuhost " + s.Host.Name + " " + key + "=" + value
}

// retry forgets the failures that wait for a person, and gives leave to undo outside edits.
func (m *memory) retry(ctx context.Context, run *step.Run[*v1alpha1.DPUHost]) error {
	s, err := m.begin(ctx, run)
	asked := run.Resource.Annotations[v1alpha1.AnnotationRetry]
	if err != nil || !run.Call.Requests.Retry && s.State.HasServed(v1alpha1.AnnotationRetry, asked) {
		return err
	}
	return s.save(ctx, func(state *host.State) { *state = s.Retried() })
}

func (s *scope) confirmRepair(context.Context) (step.Result, error) {
	return step.Held(s.Drift()).After(s.RestoreLeft()), nil
}

func (s *scope) waitForResume(context.Context) (step.Result, error) {
	return step.Blocked(v1alpha1.ReasonPaused, "There is work to do, but the host is paused; set spec.paused to false to go on."), nil
}
