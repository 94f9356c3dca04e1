package host

import "time"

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

// RetryPower is what a person's retry does to the login and the power cycle.
func (s *State) RetryPower() {
	s.Rejected = ""
	// That a command may be under way is not forgotten.
	s.Reboot.Commands = min(s.Reboot.Commands, 1)
}
