package clusterdns

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// reportTime is kept back from an attempt's time, to tell of a server that hung.
	reportTime = 10 * time.Second
	// refusedPause is how soon a server that refused is asked again, since no watch tells when it is mended.
	refusedPause = 5 * time.Minute
	// lateness is how long a server is given to carry out a write that it did not answer.
	lateness = 30 * time.Second
)

type sets = []dnsprovider.RecordSet

// scope is one attempt at a step.
type scope struct {
	*run
	*clusterdns.Snapshot
	settings *Settings
	// looking makes a step give errDiffers where it would write.
	looking bool
	// unanswered says that a write got no answer.
	unanswered bool
}

type action func(*scope, context.Context) (step.Result, error)

var errDiffers = errors.New("a server differs from the spec")

// reader may be behind, since every write to a server rests on a read of that server.
func reader(r *run) client.Reader {
	if r.CacheServes() {
		return r.Cache
	}
	return r.Client
}

func (c *Settings) begin(ctx context.Context, r *run, from client.Reader) (*scope, error) {
	snapshot, err := clusterdns.Load(ctx, from, r.Namespaces.Own, r.Resource.DeepCopy())
	return &scope{run: r, Snapshot: snapshot, settings: c}, err
}

// syncing runs a step towards the spec, provided that the steps before it worked towards the same.
func (c *Settings) syncing(at stage, do action) stepFunc {
	return func(ctx context.Context, r *run) (step.Result, error) {
		s, err := c.begin(ctx, r, reader(r))
		if err == nil && cmp.Or(s.Validate(), s.CheckZonesSecret()) != nil {
			s, err = c.begin(ctx, r, r.Client)
		}
		if err != nil {
			return step.Result{}, err
		}
		operation, _ := s.Plan()
		if operation != r.Call.Operation || s.DNS.Generation != r.Call.Generation || at > stageInputs && (s.Validate() != nil || s.State.Domain == "") ||
			at > stageIntent && s.State.Zone(clusterdns.Public) == nil {
			return step.Superseded(), nil
		}
		result, err := s.bounded(ctx, do)
		problem, held := errors.AsType[*resource.Problem](err)
		if !held {
			return result, err
		}
		if s.unanswered {
			s.State.UnansweredAt = time.Now()
			if err := s.save(ctx); err != nil {
				return step.Result{}, err
			}
		}
		return s.heldAt(ctx, at, problem), nil
	}
}

// deleting runs a step of a deletion. It reads live, and names the way out.
func (c *Settings) deleting(do action) stepFunc {
	return step.Destructive(func(ctx context.Context, r *run) (step.Result, error) {
		s, err := c.begin(ctx, r, r.Client)
		if err != nil {
			return step.Result{}, err
		} else if s.Retains() || s.State.Domain == "" {
			return step.Superseded(), nil
		}
		if left := time.Until(s.State.UnansweredAt.Add(lateness)); left > 0 {
			return step.Waiting(v1alpha1.ReasonDeleting, "Waiting out a write that a DNS server did not answer, and may yet carry out.").After(left), nil
		}
		result, err := s.bounded(ctx, do)
		problem, held := errors.AsType[*resource.Problem](err)
		if !held {
			return result, err
		}
		if result = s.held(problem); problem.Reason != v1alpha1.ReasonProgressing {
			result.Message += " To leave the zones and records as they are, set deletionPolicy to Retain."
		}
		return result, nil
	})
}

func (s *scope) bounded(ctx context.Context, do action) (step.Result, error) {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > 2*reportTime {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-reportTime))
		defer cancel()
	}
	return do(s, ctx)
}

func (s *scope) held(problem *resource.Problem) step.Result {
	if problem.Transient {
		return step.Held(problem).After(step.PollAfter(s.Began()))
	}
	return step.Held(problem).After(refusedPause)
}

func (s *scope) save(ctx context.Context) error {
	// Saving decodes into what it is given, which would move the zones that a step points to.
	state := s.State
	state.Zones, state.Left = append([]clusterdns.ZoneState(nil), state.Zones...), append([]string(nil), state.Left...)
	return resource.SaveState(ctx, s.Store, s.Resource, state)
}

// apply brings some records in line, in one change.
func (s *scope) apply(ctx context.Context, server dnsprovider.Records, zone dnsprovider.Zone, have, wanted sets) error {
	remove, add := clusterdns.Changes(have, wanted)
	if len(remove)+len(add) == 0 {
		return nil
	}
	var said []string
	for _, set := range add {
		said = append(said, "set "+set.String())
	}
	for _, set := range remove {
		if _, replaced := dnsprovider.Pick(add, set.Name, set.Type); !replaced {
			said = append(said, "removed "+set.String())
		}
	}
	return s.write(strings.Join(said, "; "), func() error { return server.Change(ctx, zone, remove, add) })
}

// write makes one write to a server, and tells of it.
func (s *scope) write(what string, do func() error) error {
	if s.looking {
		return errDiffers
	}
	err := do()
	if err != nil && reasonOf(err) != v1alpha1.ReasonProgressing {
		s.unanswered = s.unanswered || reasonOf(err) == v1alpha1.ReasonDNSUnreachable
		return err
	}
	if s.Call.Operation == v1alpha1.OperationRepair {
		s.Event(corev1.EventTypeWarning, "DriftRepaired", "Repaired an outside change: %s.", what)
	} else {
		s.Log.Info("Changed DNS", "change", what)
	}
	return err
}

func read(ctx context.Context, server dnsprovider.Records, zone dnsprovider.Zone, names ...string) (have sets, _ error) {
	for _, name := range names {
		found, err := server.Read(ctx, zone, name)
		if err != nil {
			return nil, err
		}
		have = append(have, found...)
	}
	return have, nil
}
