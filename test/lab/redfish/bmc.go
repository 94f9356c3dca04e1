// Package redfish stands in for a server's BMC. It keeps the awkward parts: the
// power state that it reports lags, an On that comes too soon is accepted and
// ignored, and a few wrong passwords lock the account.
package redfish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// User is the BMC's only account.
const User = "admin"

// LockAfter is how many failed logins in a row lock the account for good.
const LockAfter = 3

// The power states that the BMC reports, and the calls that a Hook sees.
const (
	On         = "On"
	Off        = "Off"
	PoweringOn = "PoweringOn"
	ForceOff   = "ForceOff"
	// GracefulShutdown presses the power button, which the operating system may ignore.
	GracefulShutdown = "GracefulShutdown"
	// FullPowerCycle is the call for any vendor's.
	FullPowerCycle = "FullPowerCycle"
	// Read is the call that reads the system, and with it the power state.
	Read = "Read"
	// LogOut is seen by Refuse alone.
	LogOut = "LogOut"
)

// Hook sees an authenticated Read or reset. It may block until ctx, the request's, ends.
// If it returns true the connection is cut without a reply.
type Hook func(ctx context.Context, call string) (cut bool)

// Behavior is how the BMC acts.
type Behavior struct {
	Password string
	// UUID is the system's. Start makes one up if it is empty.
	UUID string
	// Lag is how long the reported power state stays behind the real one.
	Lag time.Duration
	// Settle is how long after Off is first reported an On is still ignored.
	Settle time.Duration
	// IgnoreOns is how many more Ons are ignored, however late they come.
	IgnoreOns int
	// Unreachable cuts every connection.
	Unreachable bool
	// Silent accepts every connection, and answers no request.
	Silent bool
	// Delay is how long every request takes.
	Delay time.Duration
	// Refuse gives the HTTP status with which a call is turned down though its login is right, or 0.
	Refuse func(call string) int
	// SessionsOnly turns down basic authentication.
	SessionsOnly bool
	// Slashes redirects every path without a final slash to the one with it, as iLO 4 does.
	Slashes bool
	// Recent adds properties of recent schemas to the system, which some clients cannot decode.
	Recent bool
	// IgnoreShutdown is an operating system that does not follow the power button.
	IgnoreShutdown bool
	Vendor         Vendor
	// SharedChassis puts another system into the chassis.
	SharedChassis bool
	// NoChassisLinks leaves out which systems the chassis holds, as Redfish allows.
	NoChassisLinks bool
	// Restart is how long the BMC is away after a full power cycle.
	Restart time.Duration
	// Before runs ahead of a call's effect, and After between the effect and the reply.
	Before, After Hook
}

// Stats is what has happened to the server.
type Stats struct {
	// Power is what the BMC reports now.
	Power string
	// Powered says whether the server really has power.
	Powered bool
	// Cuts counts the times that the server lost power, and Boots the times that it came up.
	Cuts, Boots int
	// Shutdowns counts the cuts that the operating system made itself, and FullCycles those of the standby power.
	Shutdowns, FullCycles int
	// EarlyOns counts the Ons that were ignored because they came too soon.
	EarlyOns               int
	Requests, FailedLogins int
	OpenSessions           int
	// Hanging is how many callers are waiting for a silent BMC now.
	Hanging int
	Locked  bool
}

// BMC is one running BMC, of a server that starts with its power on.
type BMC struct {
	// Address is the host and port on loopback.
	Address string
	// OtherAddress leads to the same BMC, as a second name or network port does.
	OtherAddress string
	// Fingerprint is the SHA-256 of its certificate, in hex.
	Fingerprint string
	// Close stops the BMC.
	Close func()

	mu       sync.Mutex
	behavior Behavior
	stats    Stats
	// switched is when the power last came or went.
	switched time.Time
	// backAt is when a BMC that restarts answers again.
	backAt   time.Time
	booting  bool
	strikes  int
	sessions map[string]string
}

// Start serves Redfish on a free loopback port.
func Start(certificate tls.Certificate, behavior Behavior) (b *BMC, err error) {
	b = &BMC{behavior: behavior, stats: Stats{Powered: true}, sessions: map[string]string{}}
	b.behavior.UUID = cmp.Or(behavior.UUID, string(uuid.NewUUID()))
	b.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(certificate.Certificate[0]))
	var closeOne, closeOther func()
	if b.Address, closeOne, err = standin.ServeTLS(&tls.Config{Certificates: []tls.Certificate{certificate}}, b.handler()); err != nil {
		return nil, err
	}
	if b.OtherAddress, closeOther, err = standin.ServeTLS(&tls.Config{Certificates: []tls.Certificate{certificate}}, b.handler()); err != nil {
		closeOne()
		return nil, err
	}
	b.Close = func() {
		closeOne()
		closeOther()
	}
	return b, nil
}

// Set changes how the BMC acts.
func (b *BMC) Set(change func(*Behavior)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.behavior)
}

func (b *BMC) acts() Behavior {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.behavior
}

// Stats gives the state and the counts so far.
func (b *BMC) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.catchUp()
	b.stats.OpenSessions = len(b.sessions)
	return b.stats
}

// Boots counts the times that the server came up, and says whether it is up now.
func (b *BMC) Boots() (count int, up bool) {
	stats := b.Stats()
	return stats.Boots, stats.Powered && stats.Power == On
}

// Switch cuts or restores the power at once, as a person at the rack does.
func (b *BMC) Switch(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.catchUp()
	b.power(on)
	b.switched = time.Time{}
}

// catchUp lets the reported state follow the real one.
func (b *BMC) catchUp() {
	age, lag := time.Since(b.switched), b.behavior.Lag
	switch {
	case !b.stats.Powered && age < lag:
		b.stats.Power = On
	case !b.stats.Powered, b.booting && age < lag/2:
		b.stats.Power = Off
	case b.booting && age < lag:
		b.stats.Power = PoweringOn
	case b.booting:
		b.stats.Boots++
		b.stats.Power, b.booting = On, false
	default:
		b.stats.Power = On
	}
}

func (b *BMC) power(on bool) {
	if on == b.stats.Powered {
		return
	}
	if !on {
		b.stats.Cuts++
	}
	b.stats.Powered, b.booting, b.switched = on, on, time.Now()
}

var (
	resetTypes      = []string{On, ForceOff, GracefulShutdown, "ForceRestart", "PowerCycle"}
	errAlreadyThere = errors.New("the server is already in that power state")
)

// reset carries out one of resetTypes.
func (b *BMC) reset(kind string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.catchUp()
	switch {
	case kind == "ForceRestart" || kind == "PowerCycle":
		b.power(false)
		b.power(true)
	case (kind == On) == b.stats.Powered:
		return errAlreadyThere
	case kind == GracefulShutdown && b.behavior.IgnoreShutdown:
	case kind == GracefulShutdown:
		b.stats.Shutdowns++
		b.power(false)
	case kind != On:
		b.power(false)
	case time.Since(b.switched) < b.behavior.Lag+b.behavior.Settle:
		b.stats.EarlyOns++
	case b.behavior.IgnoreOns > 0:
		b.behavior.IgnoreOns--
	default:
		b.power(true)
	}
	return nil
}

// logIn checks a password and counts the failure.
func (b *BMC) logIn(user, password string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.stats.Locked && user == User && password == b.behavior.Password {
		b.strikes = 0
		return true
	}
	b.stats.FailedLogins++
	b.strikes++
	b.stats.Locked = b.stats.Locked || b.strikes >= LockAfter
	return false
}
