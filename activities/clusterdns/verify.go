package clusterdns

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// stage is how far an operation has come.
type stage int

const (
	stageInputs stage = iota
	stageIntent
	stageAPI
	stageZones
	stageRecords
	stageDelegation
	stageAnswers
)

// answers holds what is wrong with the servers' answers for each part.
type answers struct{ api, records, delegation *resource.Problem }

// ask tries what the stages before one have written. The private zones cannot be asked from here.
func (s *scope) ask(ctx context.Context, before stage) (found answers) {
	p, err := s.openParent(ctx, s.State.ParentZone)
	if err != nil {
		problem, _ := errors.AsType[*resource.Problem](err)
		problem = cmp.Or(problem, resource.Transient(v1alpha1.ReasonDNSUnreachable, "The parent's zone cannot be read: %s.", err))
		return answers{problem, problem, problem}
	}
	asker, public := s.settings.Asker, s.State.Zone(clusterdns.Public)
	found.api, _ = asker.Check(ctx, p.zone.NameServers, s.APIRecords()...)
	if before > stageRecords {
		present := slices.DeleteFunc(s.Records(public), func(set dnsprovider.RecordSet) bool { return len(set.Values) == 0 })
		found.records, _ = asker.Check(ctx, public.NameServers, present...)
	}
	if before > stageDelegation {
		found.delegation, _ = asker.Check(ctx, p.zone.NameServers, s.Delegation())
	}
	return found
}

// heldAt gives each part its condition, for a step that a problem holds. However long that lasts, the API's record is kept in repair.
func (s *scope) heldAt(ctx context.Context, at stage, problem *resource.Problem) step.Result {
	var found answers
	switch {
	case at == stageAnswers:
		// The step has shown what it found.
		return s.held(problem)
	case at > stageAPI:
		found = s.ask(ctx, at)
	}
	if found.api != nil && errors.Is(s.look(ctx, (*scope).publishAPIRecord), errDiffers) {
		return step.Superseded()
	}
	if s.show(at, problem, found); cmp.Or(found.api, found.records) != nil {
		return step.Held(problem).After(step.PollAfter(s.Began()))
	}
	return s.held(problem)
}

func (s *scope) show(at stage, problem *resource.Problem, found answers) {
	s.run.Report(func(object *v1alpha1.ClusterDNS) {
		// A part whose stage is still to come stays as it is.
		part := func(condition string, own stage, answer *resource.Problem) {
			switch {
			case at > own:
				s.Snapshot.Show(object, condition, answer)
			case at == own:
				s.Snapshot.Show(object, condition, problem)
			}
		}
		part(v1alpha1.ConditionDNSZonesCreated, stageZones, nil)
		part(v1alpha1.ConditionDNSRecordsReady, stageRecords, resource.Join(found.api, found.records))
		part(v1alpha1.ConditionHypershiftLocalRecordsReady, stageRecords, nil)
		// A delegation to servers that do not answer leads nowhere.
		part(v1alpha1.ConditionDNSDelegationReady, stageDelegation, resource.Join(found.delegation, found.records))
		switch {
		case at == stageAPI:
			s.Snapshot.Show(object, v1alpha1.ConditionDNSRecordsReady, problem)
		case at > stageAPI && found.api == nil:
			object.Status.APIAddresses = s.APIAddresses()
		}
	})
}

func (s *scope) verify(ctx context.Context) (step.Result, error) {
	found := s.ask(ctx, stageAnswers)
	if problem := resource.Join(found.api, found.records, found.delegation); problem != nil {
		// Something may have been undone since it was written.
		if err := s.compare(ctx); errors.Is(err, errDiffers) || errors.Is(err, step.ErrSuperseded) {
			return step.Superseded(), nil
		}
		s.show(stageAnswers, nil, found)
		return step.Result{}, problem
	}
	s.State.Synced, s.State.CheckedAt, s.State.Drifted = s.Goal(), s.Now, false
	return step.Done("The authoritative servers give every record."), s.save(ctx)
}

// compare goes through the steps that write, without writing.
func (s *scope) compare(ctx context.Context) error {
	return s.look(ctx, (*scope).publishAPIRecord, (*scope).createZones, (*scope).writeRecords, (*scope).delegate)
}

func (s *scope) look(ctx context.Context, steps ...action) error {
	s.looking = true
	defer func() { s.looking = false }()
	for _, do := range steps {
		if _, err := do(s, ctx); err != nil {
			return err
		}
	}
	return nil
}

// check leaves whatever it finds to a repair, so that a resource that is in order stays Ready throughout.
func (s *scope) check(ctx context.Context) (step.Result, error) {
	err := s.compare(ctx)
	if err != nil && reasonOf(err) == "" && !errors.Is(err, errDiffers) && !errors.Is(err, step.ErrSuperseded) {
		return step.Result{}, err
	}
	claims, unread := s.Claims(s.State.ParentZone).Check(ctx, s.Client, clusterdns.ClaimOn(s.State.Domain))
	if unread != nil {
		return step.Result{}, unread
	}
	if s.State.CheckedAt, s.State.Drifted = s.Now, err != nil || !claims[0].Held || s.ask(ctx, stageAnswers) != (answers{}); s.State.Drifted {
		return step.Done("The servers differ from the spec, or cannot be read."), s.save(ctx)
	}
	return step.Done("The servers are as the spec says."), s.save(ctx)
}
