package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// storeTime is kept back from an attempt's time, to store what came of the talk with the BMC.
const storeTime = 5 * time.Second

// reasonOf gives the reason of an error that is a problem, or "".
func reasonOf(err error) string {
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return problem.Reason
	}
	return ""
}

func (s *scope) readLogin(ctx context.Context, bmc v1alpha1.HostBMC, key resource.Key) (host.Login, error) {
	secret, err := resource.Get[corev1.Secret](ctx, s.Client, key)
	login, problem := host.ReadLogin(bmc, key, secret)
	return login, cmp.Or(err, problem.Err())
}

func (s *scope) specLogin(ctx context.Context) (host.Login, error) {
	return s.readLogin(ctx, *s.Host.Spec.BMC, host.SecretKey(s.Host))
}

// cycleLogin gives the login for a cycle in flight: the user's, which may have been corrected,
// or the spare if that is gone, or has been changed to one that the BMC does not know yet.
func (s *scope) cycleLogin(ctx context.Context) (users host.Try, unusable error) {
	reboot, now := s.State.Reboot, s.Host.Spec.BMC
	if now != nil && now.Address == reboot.BMC.Address {
		users.Login, unusable = s.specLogin(ctx)
		users.SystemID = reboot.BMC.SystemID
		if reasonOf(unusable) == "" && (unusable != nil || !s.State.PrefersSpare(users.Login)) {
			return users, unusable
		}
	} else {
		unusable = resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "The cycle began at BMC %s, for which no login is left; put that back in the spec.", reboot.BMC.Address)
	}
	spare, usable, err := s.spareLogin(ctx)
	if !usable {
		return users, cmp.Or(err, unusable)
	}
	return spare, nil
}

func (s *scope) spareLogin(ctx context.Context) (_ host.Try, usable bool, _ error) {
	login, err := s.readLogin(ctx, s.State.Reboot.BMC, s.SpareLoginKey())
	if reasonOf(err) != "" {
		return host.Try{}, false, nil
	}
	login.Version = s.State.Reboot.Spare
	return host.Try{Login: login, Spare: true}, err == nil && login.Version != "", err
}

func (s *scope) dropSpareLogin(ctx context.Context) error {
	spare, err := resource.Get[corev1.Secret](ctx, s.Client, s.SpareLoginKey())
	if err == nil {
		_, err = s.writer().Delete(ctx, spare)
	}
	return err
}

// talk is one attempt's talk with the BMC.
type talk struct {
	client *redfish.Client
	try    host.Try
	// system is what the first read showed, or else fault is why it failed.
	system *redfish.System
	fault  *redfish.Fault
}

// close may be called on a talk that never began.
func (t *talk) close(ctx context.Context) {
	if t.client != nil {
		t.client.Close(ctx)
	}
}

// bmcTime bounds requests to a BMC by what is left of the attempt.
func bmcTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-storeTime))
	}
	return context.WithCancel(ctx)
}

// reach reads the system, unless trying the login now could lock its account. The talk must be closed, whatever the error.
func (s *scope) reach(ctx context.Context, try host.Try, known redfish.Controls) (t talk, _ error) {
	remote, cancel := bmcTime(ctx)
	defer cancel()
	waiting, stop := context.WithTimeout(remote, cmp.Or(try.Timeout, redfish.DefaultTimeout))
	defer stop()
	done, mine := s.logins.turn(waiting, try.Version)
	defer done()
	// A host that may be off does not wait for another for long.
	if !mine && !s.State.Reboot.InFlight() {
		return t, s.show(try, resource.Transient(v1alpha1.ReasonBMCUnreachable, "BMC %s has yet to answer another host; check the address and the route.", try.Address))
	}

	if err := s.saveRefusal(ctx, func(state *host.State) { state.LoginRefusedElsewhere(try, s.logins.refusals(try.Version), time.Now()) }); err != nil {
		return t, err
	}
	if from, ever := s.State.LoginDue(try, s.Host.Spec.Timing); !ever || time.Now().Before(from) {
		return t, s.rejection(try)
	}
	t = talk{client: redfish.NewClient(try.Access, known), try: try}
	if t.system, t.fault = t.client.Read(remote); t.fault != nil {
		return t, s.noteFault(ctx, try, t.fault)
	}
	s.logins.note(try.Version, host.Refusals{})
	return t, cmp.Or(s.show(try, nil), s.save(ctx, func(state *host.State) { state.LoginTaken(try, time.Now()) }))
}

// reachInCycle is reach for a cycle in flight, which not even a spoilt CA may strand.
func (s *scope) reachInCycle(ctx context.Context) (talk, error) {
	// Release 0.1.0 stored no controls.
	known := cmp.Or(s.State.Reboot.Controls, redfish.UsualControls(s.State.Reboot.BMC.SystemID))
	try, err := s.cycleLogin(ctx)
	if err != nil {
		return talk{}, err
	}
	t, untrusted := s.reach(ctx, try, known)
	if try.Spare || reasonOf(untrusted) != v1alpha1.ReasonBMCUntrusted {
		return t, untrusted
	}
	spare, usable, err := s.spareLogin(ctx)
	if !usable {
		return t, cmp.Or(err, untrusted)
	}
	t.close(ctx)
	return s.reach(ctx, spare, known)
}

func (s *scope) show(try host.Try, problem *resource.Problem) error {
	s.Show(v1alpha1.ConditionBMCReachable, problem, "BMC "+try.Address+" answered when it was last needed.")
	return problem.Err()
}

// noteFault shows how a request failed, and remembers a login that was turned down.
func (s *scope) noteFault(ctx context.Context, try host.Try, fault *redfish.Fault) error {
	if !fault.Is(v1alpha1.ReasonBMCLoginRejected) {
		return s.show(try, fault.Problem)
	}
	now := time.Now()
	refuse := func(state *host.State) { state.LoginRefused(try, fault.Problem.Message, now) }
	// The replica's memory comes first, as it holds even if the state cannot be saved.
	after := s.State
	refuse(&after)
	s.logins.note(try.Version, after.Refusals)
	if err := s.saveRefusal(ctx, refuse); err != nil {
		return err
	}
	return s.rejection(try)
}

// saveRefusal gets past a conflict by itself, because repeating the step could try the password again.
func (s *scope) saveRefusal(ctx context.Context, change func(*host.State)) error {
	err := s.save(ctx, change)
	if !resource.IsRace(err) {
		return err
	}
	fresh := s.Resource.DeepCopy()
	if exists, _ := s.Store.Refresh(ctx, fresh); !exists {
		return err
	}
	if state, damaged := host.ReadState(fresh); damaged == nil {
		change(&state)
		// The conflict is passed on whatever comes of this.
		_ = resource.SaveState(ctx, s.Store, fresh, state)
	}
	return err
}

// pausedLogin is a rejection that is to be tried again.
type pausedLogin struct {
	*resource.Problem
	until time.Time
}

func (p pausedLogin) Unwrap() error { return p.Problem }

// rejection tells of a login that was turned down, and of what happens next.
func (s *scope) rejection(try host.Try) error {
	refusals, which := s.State.Refusals, "the login in "+resource.Name[corev1.Secret](try.Secret)
	if try.Spare {
		which = "the login with which the cycle began"
	}
	problem := resource.Blocked(v1alpha1.ReasonBMCLoginRejected, "%s It rejects %s, or does not let that user control power. So as not to lock the account, it is ",
		cmp.Or(refusals.Answer, "BMC "+try.Address+" answered."), which)
	from, ever := s.State.LoginDue(try, s.Host.Spec.Timing)
	if !ever {
		problem.Message += "not tried again until that Secret changes or you retry this host."
		return s.show(try, problem)
	}
	problem.Message += "tried again at " + from.UTC().Format(time.RFC3339) + ", or as soon as the host's Secret changes."
	// Healthy BMCs refuse a good login now and then.
	problem.Transient = (refusals.Worked == try.Version || s.State.Reboot.InFlight()) && refusals.Count == 1 && s.State.Reboot.Rejections < 2
	_ = s.show(try, problem)
	return pausedLogin{problem, from}
}

// reachOwnSystem reads the system that the spec names, and makes sure that no other host has it under another name.
func (s *scope) reachOwnSystem(ctx context.Context) (*redfish.System, host.Login, error) {
	t, err := s.openOwnSystem(ctx)
	t.close(ctx)
	return t.system, t.try.Login, err
}

// openOwnSystem is reachOwnSystem for a caller that has more to ask. The talk must be closed, whatever the error.
func (s *scope) openOwnSystem(ctx context.Context) (talk, error) {
	login, err := s.specLogin(ctx)
	if err != nil {
		return talk{}, err
	}
	t, err := s.reach(ctx, host.Try{Login: login}, redfish.Controls{})
	if err != nil {
		return t, err
	}
	if fault := t.client.Check(t.system, s.Host.Spec.Timing.GracefulShutdownSeconds > 0); fault != nil {
		return t, s.show(t.try, fault.Problem)
	}
	return t, s.claimSystem(ctx, t.system)
}

// heldAtBMC ends a step that could not use the BMC, and has it asked again if that may help.
func (s *scope) heldAtBMC(err error) (step.Result, error) {
	problem, ok := errors.AsType[*resource.Problem](err)
	if !ok {
		return step.Result{}, err
	}
	if paused, ok := errors.AsType[pausedLogin](err); ok {
		return step.Held(problem).After(max(time.Until(paused.until), time.Millisecond)), nil
	}
	switch problem.Reason {
	case v1alpha1.ReasonBMCUnreachable, v1alpha1.ReasonBMCUntrusted, v1alpha1.ReasonBMCUnsuitable:
		return step.Held(problem).After(step.PollAfter(s.Began())), nil
	}
	return step.Held(problem), nil
}
