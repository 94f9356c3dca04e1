package host

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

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
func (s *scope) cycleLogin(ctx context.Context) (login host.Login, unusable error) {
	reboot, now := s.State.Reboot, s.Host.Spec.BMC
	if now != nil && now.Address == reboot.BMC.Address {
		login, unusable = s.specLogin(ctx)
		login.SystemID = reboot.BMC.SystemID
		if reasonOf(unusable) == "" && (unusable != nil || login.Version != s.State.Rejected) {
			return login, unusable
		}
	} else {
		unusable = resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "The cycle began at BMC %s, for which no login is left; put that back in the spec.", reboot.BMC.Address)
	}
	spare, usable, err := s.spareLogin(ctx)
	if !usable {
		return login, cmp.Or(err, unusable)
	}
	return spare, nil
}

func (s *scope) spareLogin(ctx context.Context) (login host.Login, usable bool, err error) {
	if login, err = s.readLogin(ctx, s.State.Reboot.BMC, s.SpareLoginKey()); reasonOf(err) != "" {
		return login, false, nil
	}
	login.Version = s.State.Reboot.Spare
	return login, err == nil && login.Version != "", err
}

// reachInCycle is reach for a cycle in flight, which not even a spoilt CA may strand.
func (s *scope) reachInCycle(ctx, remote context.Context) (*redfish.System, host.Login, error) {
	login, err := s.cycleLogin(ctx)
	if err != nil {
		return nil, login, err
	}
	system, untrusted := s.reach(ctx, remote, login)
	if reasonOf(untrusted) != v1alpha1.ReasonBMCUntrusted {
		return system, login, untrusted
	}
	spare, usable, err := s.spareLogin(ctx)
	if !usable || spare.Secret == login.Secret {
		return nil, login, cmp.Or(err, untrusted)
	}
	system, err = s.reach(ctx, remote, spare)
	return system, spare, err
}

func (s *scope) dropSpareLogin(ctx context.Context) error {
	spare, err := resource.Get[corev1.Secret](ctx, s.Client, s.SpareLoginKey())
	if err == nil {
		_, err = s.writer().Delete(ctx, spare)
	}
	return err
}

// reach reads the system, unless the BMC has turned this very login down before.
// remote bounds the talk with the BMC, and must outlast any command to the system.
func (s *scope) reach(ctx, remote context.Context, login host.Login) (*redfish.System, error) {
	var system *redfish.System
	problem := &resource.Problem{Reason: v1alpha1.ReasonBMCLoginRejected}
	switch {
	case s.State.Rejected == login.Version:
	case s.State.Reboot.InFlight():
		// A host that may be off waits for no other, and goes by no other's experience.
		system, problem = redfish.Read(remote, login.Access)
	default:
		system, problem = s.logins.read(remote, login)
	}
	return system, s.noteAnswer(ctx, login, problem)
}

// noteAnswer shows how the BMC answered, and remembers a login that it turned down.
func (s *scope) noteAnswer(ctx context.Context, login host.Login, problem *resource.Problem) (err error) {
	if problem != nil && problem.Reason == v1alpha1.ReasonBMCLoginRejected {
		problem = resource.Blocked(problem.Reason,
			"BMC %s rejected the login in %s, or does not let that user control power. So as not to lock the account, "+
				"it is not tried again until that Secret changes or you retry this host.", login.Address, resource.Name[corev1.Secret](login.Secret))
		err = s.rememberRejection(ctx, login)
	}
	s.Show(v1alpha1.ConditionBMCReachable, problem, "BMC "+login.Address+" answered when it was last needed.")
	return cmp.Or(err, problem.Err())
}

// rememberRejection gets past a conflict by itself, because repeating the step would try the password again.
func (s *scope) rememberRejection(ctx context.Context, login host.Login) error {
	reject := func(state *host.State) {
		if state.Reboot.Spare == login.Version {
			state.Reboot.Spare = ""
		}
		if login.Secret != s.SpareLoginKey() {
			state.Rejected = login.Version
		}
	}
	err := s.save(ctx, reject)
	if !resource.IsRace(err) {
		return err
	}
	fresh := s.Resource.DeepCopy()
	if exists, _ := s.Store.Refresh(ctx, fresh); !exists {
		return err
	}
	if state, damaged := host.ReadState(fresh); damaged == nil {
		reject(&state)
		// The conflict is passed on whatever comes of this.
		_ = resource.SaveState(ctx, s.Store, fresh, state)
	}
	return err
}

// reachOwnSystem reads the system that the spec names, and makes sure that no other host has it under another spelling.
func (s *scope) reachOwnSystem(ctx context.Context) (*redfish.System, host.Login, error) {
	login, err := s.specLogin(ctx)
	if err != nil {
		return nil, login, err
	}
	remote, cancel := context.WithTimeout(ctx, remoteTime)
	defer cancel()
	system, err := s.reach(ctx, remote, login)
	if err != nil {
		return nil, login, err
	}
	free, err := s.checkClaims(ctx, host.SystemClaim(login.Address, system.ID))
	if err == nil {
		err = s.Claims().Take(ctx, s.Client, free...)
	}
	if err == nil {
		err = s.save(ctx, func(state *host.State) { state.System = system.ID })
	}
	return system, login, err
}

// heldAtBMC ends a step that could not use the BMC, and has it asked again if that may help.
func (s *scope) heldAtBMC(err error) (step.Result, error) {
	problem, ok := errors.AsType[*resource.Problem](err)
	if !ok {
		return step.Result{}, err
	}
	switch problem.Reason {
	case v1alpha1.ReasonBMCUnreachable, v1alpha1.ReasonBMCUntrusted, v1alpha1.ReasonBMCUnsuitable:
		return step.Held(problem).After(step.PollAfter(s.Began())), nil
	}
	return step.Held(problem), nil
}
