package host

import (
	"strings"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
)

// silencePatience is how long a BMC that answers nothing is given to show whether the host went off.
const silencePatience = 5 * time.Minute

// Reading is what a power cycle acts on.
type Reading struct {
	// Power is empty if it could not be read. Reach then says how far the read got.
	Power  redfish.Power
	Reach  redfish.Reach
	Now    time.Time
	Timing v1alpha1.HostTiming
	// Wanted says that nothing speaks against switching the host off.
	Wanted bool
	// Full says that a full power cycle is needed and allowed.
	Full bool
}

// Move is the next thing to do in a power cycle.
type Move struct {
	// Next is to be stored before Command, if there is one, is sent. It has no stage if the cycle is called off, or fell short.
	Next    Reboot
	Command redfish.Power
	// Ignored says that the host does not follow the commands.
	Ignored bool
}

// Advance decides the next move. A cycle only goes forward: once the host has been seen off, it is never switched off again.
// Power is cut only after a clean read, and restored without one.
func (r Reboot) Advance(reading Reading) Move {
	patience := Seconds(reading.Timing.PowerRetrySeconds)
	// A cycle that is called off is no longer watched, so its ForceOff gets all the time that three would have had.
	givingUp := r.Stage == v1alpha1.RebootPoweringOff && !reading.Wanted
	if givingUp || reading.Power == redfish.PoweringOn || reading.Power == redfish.PoweringOff {
		patience *= MaxCommands
	}
	// Until it is overdue, the last command may still take effect, even if its answer was lost.
	overdue := r.Commands == 0 || !reading.Now.Before(r.CommandAt.Add(patience))
	if givingUp && reading.Now.Before(r.ForceAt.Add(patience)) {
		overdue = false
	}
	switch r.Stage {
	case v1alpha1.RebootPoweringOff:
		return r.towardsOff(reading, overdue)
	case v1alpha1.RebootOff, v1alpha1.RebootPoweringOn:
		return r.towardsOn(reading, overdue)
	default:
		return Move{Next: r}
	}
}

func (r Reboot) towardsOff(reading Reading, overdue bool) Move {
	switch {
	case !reading.Wanted && !r.Told():
		return Move{}
	case reading.Power == "":
		return r.unread(reading)
	}
	r.UnreadSince = time.Time{}
	retryAt, grace := r.CommandAt.Add(Seconds(reading.Timing.PowerRetrySeconds)), Seconds(reading.Timing.GracefulShutdownSeconds)
	switch {
	case reading.Power == redfish.Off:
		r.OnAt = reading.Now.Add(Seconds(reading.Timing.PowerOffSeconds))
		if r.Commands > 1 && retryAt.After(r.OnAt) {
			// A slow BMC may have the repeat still in its queue.
			r.OnAt = retryAt
		}
		r.Stage, r.Commands, r.CommandAt, r.ForceAt, r.Refused = v1alpha1.RebootOff, 0, time.Time{}, time.Time{}, ""
		return Move{Next: r}
	case !r.Told() && grace > 0:
		r.ForceAt = reading.Now.Add(grace)
		return r.send(redfish.Shutdown, reading)
	case reading.Now.Before(r.ForceAt) && reading.Wanted && r.Refused != "" && !reading.Now.Before(retryAt):
		return r.send(redfish.Shutdown, reading)
	case reading.Now.Before(r.ForceAt) || !overdue:
		return Move{Next: r}
	case !reading.Wanted && reading.Power != redfish.PoweringOff:
		return Move{}
	case !reading.Wanted || r.Commands >= MaxCommands:
		return Move{Next: r, Ignored: true}
	}
	r.Commands++
	return r.send(redfish.Off, reading)
}

func (r Reboot) send(command redfish.Power, reading Reading) Move {
	r.CommandAt, r.Refused, r.Rejections = reading.Now, "", 0
	return Move{Next: r, Command: command}
}

// unread switches on a host that was told to go off and cannot be seen, once it has had the time to do so and to rest.
func (r Reboot) unread(reading Reading) Move {
	if !r.Told() {
		return Move{Next: r}
	}
	if r.UnreadSince.IsZero() {
		r.UnreadSince = reading.Now
	}
	patience := MaxCommands*Seconds(reading.Timing.PowerRetrySeconds) + Seconds(reading.Timing.PowerOffSeconds)
	if reading.Reach != redfish.Answered {
		patience = max(patience, silencePatience)
	}
	if reading.Reach == redfish.Unconnected || reading.Now.Before(r.UnreadSince.Add(patience)) || reading.Now.Before(r.ForceAt.Add(patience)) {
		return Move{Next: r}
	}
	r.Stage, r.Commands, r.Unseen = v1alpha1.RebootPoweringOn, 1, true
	return r.send(redfish.On, reading)
}

func (r Reboot) towardsOn(reading Reading, overdue bool) Move {
	if reading.Now.Before(r.OnAt) {
		return Move{Next: r}
	}
	if r.Stage == v1alpha1.RebootOff {
		move, over := r.cycleFully(reading)
		if r = move.Next; !over {
			return move
		}
	}
	if reading.Power == redfish.Off {
		r.Unseen = false
	}
	switch {
	case reading.Power == redfish.On:
		return Move{Next: r.end(reading)}
	case !overdue || reading.Reach == redfish.Unconnected:
		return Move{Next: r, Ignored: r.Commands > MaxCommands}
	}
	// A command counts as ignored only if the host is seen not to follow it.
	if r.Stage = v1alpha1.RebootPoweringOn; reading.Power != "" || r.Commands == 0 {
		r.Commands++
	}
	move := r.send(redfish.On, reading)
	move.Ignored = r.Commands > MaxCommands
	return move
}

// cycleFully makes the next move of a full power cycle. over says that the host is to be switched on, whatever came of it.
func (r Reboot) cycleFully(reading Reading) (_ Move, over bool) {
	full, pause := &r.Full, Seconds(reading.Timing.PowerRetrySeconds)
	switch {
	case full.Sent:
		// A BMC answers for a while before the power goes, and an On in that time would be undone.
		if full.Away = full.Away || reading.Reach != redfish.Answered; !full.Away {
			pause *= MaxCommands
		}
		return Move{Next: r}, !reading.Now.Before(full.At.Add(pause))
	case !reading.Full || !reading.Wanted || r.Controls.FullCycle.Target == "" || reading.Power == redfish.On || full.Tries >= MaxCommands:
		return Move{Next: r}, true
	case reading.Now.Before(full.At.Add(pause)):
		return Move{Next: r}, false
	}
	full.Tries, full.At = full.Tries+1, reading.Now
	if reading.Power != redfish.Off {
		full.Refused = "The BMC did not show the host as off."
		return Move{Next: r}, false
	}
	full.Sent, full.Refused = true, ""
	return Move{Next: r, Command: redfish.FullCycle}, false
}

// end gives what is kept of a cycle once the host is on.
func (r Reboot) end(reading Reading) Reboot {
	ended := Reboot{Request: r.Request}
	switch {
	case r.Unseen:
		ended.Unserved = "The host is not known to have been off, because its BMC could not be read."
	case r.Full.Sent && !r.Full.Taken && !r.Full.Away:
		ended.Unserved = "The BMC neither confirmed the full power cycle nor was seen to restart. " + r.Full.Refused
	case reading.Full && !r.Full.Sent:
		ended.Unserved = "The host was switched off and on, without the full power cycle. " + r.Full.Refused
	default:
		ended.Stage = v1alpha1.RebootOn
	}
	ended.Unserved = strings.TrimSpace(ended.Unserved)
	return ended
}

// Answered gives what is to be stored once the move's command has been sent. before is the reboot that the move came from.
func (m Move) Answered(before Reboot, fault *redfish.Fault) Reboot {
	next := m.Next
	switch {
	case m.Command == redfish.FullCycle && fault == nil:
		next.Full.Taken = true
	case m.Command == redfish.FullCycle:
		next.Full.Sent, next.Full.Refused = !fault.NoEffect, fault.Problem.Message
	case fault.Is(v1alpha1.ReasonBMCLoginRejected):
		// The command had no effect, and is due again as soon as the login is.
		next = before
		next.Rejections++
	case fault != nil && fault.Reach != redfish.Unanswered:
		next.Refused = fault.Problem.Message
	}
	return next
}
