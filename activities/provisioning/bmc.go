package provisioning

import (
	"context"
	"encoding/base64"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/redfish"
)

func (r *hostRun) readLogin(ctx context.Context, bmc v1alpha1.HostBMC, key kube.Key) (host.Login, *provisioning.Fault, error) {
	secret, err := r.options.Client.Find(ctx, kube.Secret, key)
	login, fault := host.ReadLogin(bmc, key, secret)
	return login, fault, err
}

func (r *hostRun) specLogin(ctx context.Context) (host.Login, *provisioning.Fault, error) {
	bmc := *r.Host.Spec.BMC
	return r.readLogin(ctx, bmc, kube.Key{Namespace: r.Host.Namespace, Name: bmc.CredentialsSecretRef.Name})
}

// cycleLogin gives the login for a cycle in flight: the user's, which may have been corrected,
// or the spare if that is gone, or has been changed to one that the BMC does not know yet.
func (r *hostRun) cycleLogin(ctx context.Context) (login host.Login, fault *provisioning.Fault, err error) {
	reboot, now := r.Record.Reboot, r.Host.Spec.BMC
	if now != nil && now.Address == reboot.BMC.Address {
		login, fault, err = r.specLogin(ctx)
		login.SystemID = reboot.BMC.SystemID
		if err != nil || fault == nil && login.Version != r.Record.Rejected {
			return login, nil, err
		}
	} else {
		fault = provisioning.Blocked(v1alpha1.ReasonBMCUnsuitable, "The cycle began at BMC %s, for which no login is left; put that back in the spec.", reboot.BMC.Address)
	}
	spare, usable, err := r.spareLogin(ctx)
	if !usable {
		return login, fault, err
	}
	return spare, nil, nil
}

func (r *hostRun) spareLogin(ctx context.Context) (login host.Login, usable bool, err error) {
	login, fault, err := r.readLogin(ctx, r.Record.Reboot.BMC, r.spareLoginKey())
	login.Version = r.Record.Reboot.Spare
	return login, err == nil && fault == nil && login.Version != "", err
}

// reachInCycle is reach for a cycle in flight, which not even a spoilt CA may strand.
func (r *hostRun) reachInCycle(ctx, remote context.Context) (*redfish.System, host.Login, *provisioning.Fault, error) {
	login, fault, err := r.cycleLogin(ctx)
	if fault != nil || err != nil {
		return nil, login, fault, err
	}
	system, fault, err := r.reach(ctx, remote, login)
	if err != nil || fault == nil || fault.Reason != v1alpha1.ReasonBMCUntrusted {
		return system, login, fault, err
	}
	spare, usable, err := r.spareLogin(ctx)
	if !usable || spare.Secret == login.Secret {
		return nil, login, fault, err
	}
	system, fault, err = r.reach(ctx, remote, spare)
	return system, spare, fault, err
}

func (r *hostRun) spareLoginKey() kube.Key {
	return kube.Key{Namespace: r.options.Namespaces.Own, Name: objects.NodeName(r.Owner.Key) + "-bmc-login"}
}

// keepSpareLogin copies the login for the length of a cycle. Deleting a manifest takes the host
// and its Secret at the same moment, and the host must still be switched on again.
func (r *hostRun) keepSpareLogin(ctx context.Context, login host.Login) (*provisioning.Fault, error) {
	encode := base64.StdEncoding.EncodeToString
	data := map[string]any{host.UsernameKey: encode([]byte(login.Username)), host.PasswordKey: encode([]byte(login.Password))}
	if len(login.CABundle) > 0 {
		data[host.CAKey] = encode(login.CABundle)
	}
	spare, err := objects.Find(ctx, r.options.Client,
		desired.New(kube.Secret, r.spareLoginKey(), r.Owner.Labels(), map[string]any{"data": data}, desired.Path{"data"}))
	if err != nil {
		return nil, err
	}
	if spare.Live != nil && !r.Owner.Owns(spare.Live) {
		return provisioning.NameTaken(spare.Want, "this host"), nil
	}
	return r.apply(ctx, spare)
}

func (r *hostRun) dropSpareLogin(ctx context.Context) error {
	spare, err := r.options.Client.Find(ctx, kube.Secret, r.spareLoginKey())
	if !r.Owner.Owns(spare) {
		return err
	}
	return r.options.Client.Delete(ctx, kube.Secret, spare)
}

// reach reads the system, unless the BMC has turned this very login down before.
// remote bounds the talk with the BMC, and must outlast any command to the system.
func (r *hostRun) reach(ctx, remote context.Context, login host.Login) (*redfish.System, *provisioning.Fault, error) {
	var system *redfish.System
	fault := &provisioning.Fault{Reason: v1alpha1.ReasonBMCLoginRejected}
	switch {
	case r.Record.Rejected == login.Version:
	case r.Record.Reboot.InFlight():
		// A host that may be off goes by no other's experience.
		system, fault = redfish.Read(remote, login.Access)
	default:
		system, fault = r.logins.read(remote, login)
	}
	fault, err := r.noteAnswer(ctx, login, fault)
	return system, fault, err
}

// noteAnswer shows how the BMC answered, and remembers a login that it turned down.
func (r *hostRun) noteAnswer(ctx context.Context, login host.Login, fault *provisioning.Fault) (*provisioning.Fault, error) {
	var err error
	if fault != nil && fault.Reason == v1alpha1.ReasonBMCLoginRejected {
		fault = provisioning.Blocked(fault.Reason,
			"BMC %s rejected the login in %s, or does not let that user control power. So as not to lock the account, "+
				"it is not tried again until that Secret changes or you retry this host.", login.Address, kube.Secret.Describe(login.Secret))
		err = r.rememberRejection(ctx, login)
	}
	r.show(v1alpha1.ConditionBMCReachable, fault, "BMC "+login.Address+" answered when it was last needed.")
	return fault, err
}

// rememberRejection gets past a conflict by itself, because repeating the step would try the password again.
func (r *hostRun) rememberRejection(ctx context.Context, login host.Login) error {
	reject := func(record *host.Record) {
		if record.Reboot.Spare == login.Version {
			record.Reboot.Spare = ""
		}
		if login.Secret != r.spareLoginKey() {
			record.Rejected = login.Version
		}
	}
	err := r.save(ctx, reject)
	if !kube.IsRace(err) {
		return err
	}
	fresh, found, _ := r.Activities.Hosts.Get(ctx, r.Owner.Key)
	if !found || fresh.UID != r.Host.UID {
		return err
	}
	if record, damaged := provisioning.ReadRecord[host.Record](objects.HostKind, fresh); damaged == nil {
		reject(&record)
		// The conflict is passed on whatever comes of this.
		_ = r.Activities.Hosts.Annotate(ctx, fresh, v1alpha1.AnnotationApplied, provisioning.FormatRecord(fresh, record))
	}
	return err
}

// reachOwnSystem reads the system that the spec names, and makes sure that no other host has it under another spelling.
func (r *hostRun) reachOwnSystem(ctx context.Context) (*redfish.System, host.Login, *provisioning.Fault, error) {
	login, fault, err := r.specLogin(ctx)
	if fault != nil || err != nil {
		return nil, login, fault, err
	}
	remote, cancel := context.WithTimeout(ctx, remoteTime)
	defer cancel()
	system, fault, err := r.reach(ctx, remote, login)
	if fault != nil || err != nil {
		return nil, login, fault, err
	}
	take, fault, err := r.check(ctx, host.SystemClaim(login.Address, system.ID))
	if fault == nil && err == nil {
		err = take()
	}
	if fault == nil && err == nil {
		err = r.save(ctx, func(record *host.Record) { record.System = system.ID })
	}
	return system, login, fault, err
}

// haltAtBMC ends a step that could not use the BMC, and has it asked again if that may help.
func (r *hostRun) haltAtBMC(fault *provisioning.Fault, err error) (step.Result, error) {
	result, err := haltOn(fault, err)
	switch result.Reason {
	case v1alpha1.ReasonBMCUnreachable, v1alpha1.ReasonBMCUntrusted, v1alpha1.ReasonBMCUnsuitable:
		result = result.After(pollAfter(stepBegan(&r.Host.Status.Progress, r.Call)))
	}
	return result, err
}
