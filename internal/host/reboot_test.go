package host

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
)

var (
	start  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	timing = v1alpha1.HostTiming{PowerOffSeconds: 30, PowerRetrySeconds: 60, ErrorRetrySeconds: 600}
)

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

// server follows commands late, shows its state later still, and ignores an On that comes too soon.
type server struct {
	delay, lag int
	// states has the true state for each second so far.
	states   []redfish.Power
	queued   map[int]redfish.Power
	offSince int
	cycles   int
}

func (s *server) tick() (shown redfish.Power) {
	now, state := len(s.states), s.states[len(s.states)-1]
	switch command := s.queued[now]; {
	case command == redfish.Off && state == redfish.On:
		state, s.offSince = redfish.Off, now
		s.cycles++
	case command == redfish.On && now-s.offSince >= 20:
		state = redfish.On
	}
	s.states = append(s.states, state)
	return s.states[max(0, now-s.lag)]
}

func TestACycleHappensOnceAndEndsOnWhateverIsLost(t *testing.T) {
	finished := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &server{delay: 1 + random.IntN(25), lag: random.IntN(25), states: []redfish.Power{redfish.On}, queued: map[int]redfish.Power{}}
		reboot, losses, wantedUntil := Reboot{Stage: v1alpha1.RebootPoweringOff}, MaxCommands-1, random.IntN(400)
		for len(s.states) < 2000 {
			shown := s.tick()
			now := len(s.states) - 1
			if random.IntN(4) != 0 {
				continue // The process is down, or the BMC does not answer.
			}
			move := reboot.Advance(Reading{Power: shown, Now: at(now), Timing: timing, Wanted: now < wantedUntil})
			reboot = move.Next
			switch {
			case move.Command == "":
			case losses > 0 && random.IntN(3) == 0:
				losses-- // The process dies between the record and the command.
			default:
				s.queued[now+s.delay] = move.Command
			}
		}
		label := fmt.Sprint("seed ", seed)
		require.Equal(t, redfish.On, s.states[len(s.states)-1], label)
		if reboot.Stage == "" {
			require.Zero(t, s.cycles, label)
			continue
		}
		require.Equal(t, v1alpha1.RebootOn, reboot.Stage, label)
		require.Equal(t, 1, s.cycles, label)
		finished++
	}
	require.Greater(t, finished, 2000)
	require.Less(t, finished, 3000, "some cycles are called off")
}

func TestPowerOnIsTriedForHoursAndNeverGoesBackToOff(t *testing.T) {
	const hours = 12
	pause, retry := int(timing.PowerOffSeconds), int(timing.PowerRetrySeconds)
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		reboot := Reboot{Stage: v1alpha1.RebootPoweringOff, Commands: 1, CommandAt: start}.
			Advance(Reading{Power: redfish.Off, Now: start, Timing: timing, Wanted: true}).Next
		// The host never comes up. A BMC that lags may still show it on during the pause.
		shown := []redfish.Power{redfish.Off, redfish.PoweringOn, redfish.PoweringOff, redfish.On}
		due, second := pause, 1
		for ; second < hours*3600; second++ {
			if second == pause {
				shown = shown[:3]
			}
			move := reboot.Advance(Reading{Power: shown[random.IntN(len(shown))], Now: at(second), Timing: timing, Wanted: random.IntN(2) == 0})
			reboot = move.Next
			switch {
			case move.Command == redfish.Off, reboot.Stage != v1alpha1.RebootOff && reboot.Stage != v1alpha1.RebootPoweringOn:
				t.Fatalf("seed %d, second %d: the cycle goes to stage %q with the command %q", seed, second, reboot.Stage, move.Command)
			case move.Command == redfish.On && second < due:
				t.Fatalf("seed %d: On is sent at second %d, and is not due until %d", seed, second, due)
			case move.Command == redfish.On:
				due = second + retry
			case second >= due+(MaxCommands-1)*retry:
				t.Fatalf("seed %d, second %d: On has been due since %d", seed, second, due)
			}
		}
		require.Equal(t, v1alpha1.RebootOn, reboot.Advance(Reading{Power: redfish.On, Now: at(second), Timing: timing}).Next.Stage)
	}
}

func TestEachMoveOfACycle(t *testing.T) {
	off := func(commands int) Reboot {
		return Reboot{Stage: v1alpha1.RebootPoweringOff, Commands: commands, CommandAt: start}
	}
	on := func(commands int) Reboot {
		return Reboot{Stage: v1alpha1.RebootPoweringOn, Commands: commands, CommandAt: start}
	}
	resting := Reboot{Stage: v1alpha1.RebootOff, OnAt: at(30)}
	for name, test := range map[string]struct {
		reboot   Reboot
		power    redfish.Power
		second   int
		unwanted bool
		want     string
	}{
		"a host that is off already is not told":      {off(0), redfish.Off, 0, false, "Off  false"},
		"one that we never touched is left off":       {off(0), redfish.Off, 0, true, "  false"},
		"a lagging On does not end the cycle":         {off(1), redfish.On, 59, false, "PoweringOff  false"},
		"a command that may land is waited for":       {off(1), redfish.On, 179, true, "PoweringOff  false"},
		"but not for ever":                            {off(1), redfish.On, 180, true, "  false"},
		"a lost command is sent again":                {off(1), redfish.On, 60, false, "PoweringOff Off false"},
		"but not to a host that is on its way":        {off(1), redfish.PoweringOff, 60, false, "PoweringOff  false"},
		"a host on its way down is never let go":      {off(1), redfish.PoweringOff, 999, true, "PoweringOff  true"},
		"another owner of the power is not fought":    {off(MaxCommands), redfish.On, 60, false, "PoweringOff  true"},
		"On waits for the pause":                      {resting, redfish.Off, 29, false, "Off  false"},
		"a stale On during the pause counts for none": {resting, redfish.On, 29, false, "Off  false"},
		"On follows even if nobody wants the cycle":   {resting, redfish.Off, 30, true, "PoweringOn On false"},
		"On is never given up":                        {on(99), redfish.Off, 60, true, "PoweringOn On true"},
		"On ends the cycle":                           {on(1), redfish.On, 1, false, "On  false"},
	} {
		move := test.reboot.Advance(Reading{Power: test.power, Now: at(test.second), Timing: timing, Wanted: !test.unwanted})
		require.Equal(t, test.want, fmt.Sprintf("%s %s %t", move.Next.Stage, move.Command, move.Ignored), name)
	}
}

func TestARepeatedOffIsWaitedOutBeforeOn(t *testing.T) {
	reboot := Reboot{Stage: v1alpha1.RebootPoweringOff, Commands: 2, CommandAt: start}
	require.Equal(t, at(60), reboot.Advance(Reading{Power: redfish.Off, Now: at(1), Timing: timing}).Next.OnAt)
}
