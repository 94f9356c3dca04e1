package host

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The keys of a BMC's credentials Secret.
const (
	usernameKey = "username"
	passwordKey = "password"
	caKey       = "ca.crt"
)

// Login is how to get into a host's BMC.
type Login struct {
	redfish.Access
	Secret resource.Key
	// Version changes with the login and the address, and not when a tool merely touches the Secret.
	// It is salted with the Secret's UID, so a reader of the host cannot test guesses against it.
	Version string
}

// ReadLogin reads a BMC's credentials from their Secret, which is nil if it does not exist.
func ReadLogin(bmc v1alpha1.HostBMC, key resource.Key, secret *corev1.Secret) (Login, *resource.Problem) {
	username, noUsername := credentials.Value(key, secret, usernameKey)
	password, noPassword := credentials.Value(key, secret, passwordKey)
	if problem := resource.Join(noUsername, noPassword); problem != nil {
		return Login{}, problem
	}
	bundle := []byte(bmc.CABundle)
	if len(bundle) == 0 {
		bundle = secret.Data[caKey]
	}
	return Login{
		Access:  accessTo(bmc, username, password, bundle),
		Secret:  key,
		Version: resource.Digest(string(secret.GetUID()), username, password, endpoint(bmc.Address)),
	}, nil
}

// UsesBMC says that the host is power-cycled through its BMC.
func (s *Snapshot) UsesBMC() bool {
	return s.Host.Spec.Reboot != v1alpha1.RebootManual && s.Host.Spec.BMC != nil
}

// Validate gives everything that keeps the host from being registered, short of its claims and its BMC's answer.
func (s *Snapshot) Validate(inputs Inputs) *resource.Problem {
	problems := []*resource.Problem{s.notAllowed(inputs.Kept...)}
	if s.UsesBMC() {
		_, problem := ReadLogin(*s.Host.Spec.BMC, SecretKey(s.Host), inputs.Secret)
		problems = append(problems, problem)
	}
	if s.Node != nil && !s.Owner.Owns(s.Node) {
		problems = append(problems, NameTaken(s.Node))
	}
	for _, device := range slices.Concat(inputs.Unlabelled, s.Devices) {
		if device != nil && !s.Owner.Owns(device) {
			problems = append(problems, s.foreignDevice(device))
		}
	}
	if len(s.NodeLabelChanges()) > 0 {
		problems = append(problems, s.CheckNodeLabels())
	}
	// A host that is registered has no need of the profile to correct an address.
	if _, unpublished := s.Published(); s.Profile == nil || s.Profile.Status.Published == nil || s.Node == nil {
		problems = append(problems, unpublished)
	}
	return resource.Join(problems...)
}

func (s *Snapshot) foreignDevice(device *dpf.DPUDevice) *resource.Problem {
	for _, dpu := range s.Host.Spec.DPUs {
		if strings.EqualFold(device.Spec.SerialNumber, dpu.SerialNumber) {
			holder := resource.Describe(device)
			if key, made := Noun.OwnerOf(device); made {
				holder = resource.Name[v1alpha1.DPUHost](key) + ", through " + holder
			}
			return InUse(resource.Claim{Kind: claimSerial, Key: dpu.SerialNumber}, holder)
		}
		if deviceName(dpu.SerialNumber) == device.Name {
			return NameTaken(device)
		}
	}
	return nil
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
