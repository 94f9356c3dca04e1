package host

import (
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
)

// LoginForgotten is how long a BMC is taken to remember a failed login.
const LoginForgotten = 65 * time.Minute

// loginPauses follow the refusals of a round. The first is the caller's to choose. They allow two failures in any ten minutes,
// and four before a quiet hour, which stays under locks at three in ten minutes and at five with an hour's memory.
var loginPauses = [...]time.Duration{0, 11 * time.Minute, 30 * time.Minute, LoginForgotten}

// Refusals is how a BMC's account has fared. A BMC counts failures by account, whatever the password.
type Refusals struct {
	// Worked identifies the login that the BMC last took.
	Worked string `json:"worked,omitempty"`
	// Count is how many logins in a row it has turned down. At is when that last changed.
	Count int       `json:"count,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Answer is how it put the last refusal.
	Answer string `json:"answer,omitempty"`
	// Asked says that a person wants the rejected login tried once more.
	Asked bool `json:"asked,omitempty"`
}

// due is when one more failure would lock nothing.
func (r Refusals) due(first time.Duration) time.Time {
	if r.Count == 0 {
		return time.Time{}
	}
	return r.At.Add(max(first, loginPauses[(r.Count-1)%len(loginPauses)]))
}

// Try is a login that is about to be used.
type Try struct {
	Login
	// Spare says that it is the copy that was kept when the cycle began.
	Spare bool
}

// LoginDue says whether a login may be tried, and from when. One that has never worked waits for a person, unless the host may be off.
func (s *State) LoginDue(try Try, timing v1alpha1.HostTiming) (from time.Time, ever bool) {
	switch {
	case !try.Spare && try.Version != s.Rejected:
		return time.Time{}, true
	case s.Reboot.InFlight() || s.Refusals.Worked == try.Version:
		return s.Refusals.due(Seconds(timing.PowerRetrySeconds)), true
	}
	// A retry hastens nothing, since a person who sees no effect asks again and again.
	return s.Refusals.due(loginPauses[1]), s.Refusals.Asked && !try.Spare
}

// PrefersSpare says whether a cycle does better with its spare than with the user's login. If both fail, they take turns.
func (s *State) PrefersSpare(login Login) bool {
	usersTurn := s.Refusals.Asked || s.Refusals.Count > 0 && s.Refusals.Count%2 == 0
	return login.Version == s.Rejected && login.Version != s.Reboot.Spare && !usersTurn
}

// LoginTaken notes that the BMC has taken a login.
func (s *State) LoginTaken(try Try, now time.Time) {
	if s.Rejected == try.Version {
		s.Rejected, s.Refusals.Asked = "", false
	}
	if s.Refusals.Count > 0 {
		s.Refusals.Count, s.Refusals.At = 0, now
	}
	if s.Refusals.Worked = try.Version; !try.Spare {
		s.Refusals.Answer = ""
	}
}

// LoginRefused notes that the BMC has turned a login down.
func (s *State) LoginRefused(try Try, answer string, now time.Time) {
	count := s.Refusals.Count
	switch round := len(loginPauses); {
	case count == 0 && s.Rejected == try.Version:
		// Release 0.1.0 kept no count.
		count = 1
	case now.Sub(s.Refusals.At) >= LoginForgotten:
		count = (count + round - 1) / round * round
	}
	s.Refusals.Count, s.Refusals.At, s.Refusals.Answer = count+1, now, answer
	if !try.Spare {
		s.reject(try)
	}
}

// LoginRefusedElsewhere takes up what another host with the same BMC and account has met since this one last did.
func (s *State) LoginRefusedElsewhere(try Try, theirs Refusals, now time.Time) {
	if !theirs.At.After(s.Refusals.At) {
		return
	}
	s.Refusals.Count, s.Refusals.At, s.Refusals.Answer = theirs.Count, theirs.At, theirs.Answer
	if !try.Spare && s.Rejected != try.Version && now.Before(theirs.due(time.Minute)) {
		s.reject(try)
	}
}

func (s *State) reject(try Try) {
	// Release 0.1.0 did not note which login worked, but it learnt the system's name with one.
	if s.Refusals.Worked == "" && s.System != "" && s.Rejected == "" {
		s.Refusals.Worked = try.Version
	}
	s.Rejected, s.Refusals.Asked = try.Version, false
}

// RetryPower is what a person's retry does to the login and the power cycle. It forgets no refusal.
func (s *State) RetryPower() {
	s.Refusals.Asked = s.Rejected != ""
	// That a command may be under way is not forgotten.
	s.Reboot.Commands = min(s.Reboot.Commands, 1)
	s.Reboot.Unserved = ""
}

func accessTo(bmc v1alpha1.HostBMC, username, password string, bundle []byte) redfish.Access {
	return redfish.Access{
		Address: bmc.Address, ServerName: bmc.TLSServerName, SystemID: bmc.SystemID, Fingerprint: bmc.CertificateSHA256,
		Username: username, Password: password, CABundle: bundle,
		Session: bmc.Authentication == v1alpha1.BMCAuthenticationSession, Timeout: Seconds(bmc.TimeoutSeconds),
	}
}
