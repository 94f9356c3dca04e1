package host

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/redfish"
)

// The keys of a BMC's credentials Secret.
const (
	UsernameKey = "username"
	PasswordKey = "password"
	CAKey       = "ca.crt"
)

// The kinds of thing that a host claims.
const (
	ClaimBMC    = "bmc"
	claimSerial = "serial"
)

// Login is how to get into a host's BMC.
type Login struct {
	redfish.Access
	Secret kube.Key
	// Version changes with the login and the address, and not when a tool merely touches the Secret.
	// It is salted with the Secret's UID, so a reader of the host cannot test guesses against it.
	Version string
}

// ReadLogin reads a BMC's credentials from their Secret, which is nil if it does not exist.
func ReadLogin(bmc v1alpha1.HostBMC, key kube.Key, secret *kube.Object) (Login, *provisioning.Fault) {
	username, noUsername := provisioning.SecretValue(key, secret, UsernameKey)
	password, noPassword := provisioning.SecretValue(key, secret, PasswordKey)
	if fault := provisioning.Join(noUsername, noPassword); fault != nil {
		return Login{}, fault
	}
	bundle := []byte(bmc.CABundle)
	if len(bundle) == 0 {
		bundle = kube.SecretData(secret)[CAKey]
	}
	return Login{
		Access: redfish.Access{
			Address: bmc.Address, ServerName: bmc.TLSServerName, SystemID: bmc.SystemID,
			Username: username, Password: password, CABundle: bundle,
		},
		Secret:  key,
		Version: owner.Digest(string(secret.GetUID()), username, password, endpoint(bmc.Address)),
	}, nil
}

// UsesBMC says that the host is power-cycled through its BMC.
func (w *World) UsesBMC() bool {
	return w.Host.Spec.Reboot != v1alpha1.RebootManual && w.Host.Spec.BMC != nil
}

// Validate gives everything that keeps the host from being registered, short of its claims and its BMC's answer.
func (w *World) Validate(ctx context.Context, client *kube.Client) (*provisioning.Fault, error) {
	var faults []*provisioning.Fault
	if w.UsesBMC() {
		key := kube.Key{Namespace: w.Host.Namespace, Name: w.Host.Spec.BMC.CredentialsSecretRef.Name}
		secret, err := client.Find(ctx, kube.Secret, key)
		if err != nil {
			return nil, err
		}
		_, fault := ReadLogin(*w.Host.Spec.BMC, key, secret)
		faults = append(faults, fault)
	}
	if w.Node.Live != nil && !w.Owner.Owns(w.Node.Live) {
		faults = append(faults, provisioning.NameTaken(w.Node.Want, "this host"))
	}
	var devices []*kube.Object
	if slices.ContainsFunc(w.Devices, func(device objects.Item) bool { return device.Live == nil }) {
		// DPF's discovery, or a person, may have registered a DPU under another name.
		strangers, err := client.List(ctx, objects.Device, w.Node.Want.Key().Namespace, "!"+v1alpha1.LabelHostName)
		if err != nil {
			return nil, err
		}
		devices = strangers
	}
	for _, device := range w.Devices {
		if device.Live != nil && !w.Owner.Owns(device.Live) {
			devices = append(devices, device.Live)
		}
	}
	for _, device := range devices {
		faults = append(faults, w.rivalDevice(device))
	}
	// A host that is registered has no need of the profile to correct an address.
	if _, unpublished := w.Published(); unpublished != nil && (w.Profile == nil || w.Profile.Status.Published == nil || w.Node.Live == nil) {
		faults = append(faults, unpublished)
	}
	return provisioning.Join(faults...), nil
}

func (w *World) rivalDevice(device *kube.Object) *provisioning.Fault {
	for i, dpu := range w.Host.Spec.DPUs {
		if strings.EqualFold(kube.Text(device, "spec", "serialNumber"), dpu.SerialNumber) {
			rival := objects.Device.Describe(kube.KeyOf(device))
			if key, made := objects.HostOf(device.GetLabels()); made {
				rival = objects.HostKind.Describe(key) + ", through " + rival
			}
			return InUse(claim.Claim{Kind: claimSerial, Thing: dpu.SerialNumber}, rival)
		}
		if w.Devices[i].Want.Key().Name == device.GetName() {
			return provisioning.NameTaken(w.Devices[i].Want, "this host")
		}
	}
	return nil
}

// Claims lists the hardware that the host's spec names, in the order in which all hosts take it.
func (w *World) Claims() []claim.Claim {
	var claims []claim.Claim
	for _, dpu := range w.Host.Spec.DPUs {
		claims = append(claims, claim.Claim{Kind: claimSerial, Thing: strings.ToUpper(dpu.SerialNumber)})
	}
	slices.SortFunc(claims, func(a, b claim.Claim) int { return strings.Compare(a.Thing, b.Thing) })
	if bmc := w.Host.Spec.BMC; bmc != nil {
		claims = append(claims, SystemClaim(bmc.Address, bmc.SystemID))
	}
	return claims
}

// Holder is the host as a contender. A claim whose host is gone is free.
func (w *World) Holder(client *kube.Client) claim.Holder {
	return claim.Holder{
		Identity: w.Owner.Key.String(), Labels: w.Owner.Labels(), Holds: w.Owner.Owns,
		Rival: func(ctx context.Context, lease *kube.Object) (string, error) {
			key, made := objects.HostOf(lease.GetLabels())
			if !made {
				return "the unlabelled " + kube.Lease.Describe(kube.KeyOf(lease)), nil
			}
			rival, err := client.Find(ctx, objects.HostKind, key)
			if rival == nil {
				return "", err
			}
			return objects.HostKind.Describe(key), nil
		},
	}
}

// SystemClaim is the claim on one system of a BMC, or on its only one.
func SystemClaim(address, system string) claim.Claim {
	return claim.Claim{Kind: ClaimBMC, Thing: strings.TrimSuffix(endpoint(address)+"/"+system, "/")}
}

// InUse tells of hardware that another has.
func InUse(wanted claim.Claim, rival string) *provisioning.Fault {
	if wanted.Kind == ClaimBMC {
		return provisioning.Blocked(v1alpha1.ReasonBMCInUse, "BMC %s belongs to %s; correct bmc in one of the two, or delete one.", wanted.Thing, rival)
	}
	return provisioning.Blocked(v1alpha1.ReasonSerialNumberInUse, "Serial number %s belongs to %s; delete the one of the two that is wrong.", wanted.Thing, rival)
}

// endpoint gives one spelling for all the ways to write a BMC's address.
func endpoint(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	name, port := strings.ToLower(parsed.Hostname()), parsed.Port()
	if ip, err := netip.ParseAddr(name); err == nil {
		name = ip.Unmap().String()
	}
	if port == "" {
		port = "443"
	}
	return net.JoinHostPort(name, port)
}
