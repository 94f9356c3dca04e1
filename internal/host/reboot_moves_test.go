package host

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var fullControls = redfish.Controls{FullCycle: redfish.Action{Target: "/cycle"}}

func TestMovesOfAGracefulABlindAndAFullCycle(t *testing.T) {
	const unread = redfish.Power("")
	var (
		begun    = Reboot{Stage: v1alpha1.RebootPoweringOff}
		asked    = Reboot{Stage: v1alpha1.RebootPoweringOff, CommandAt: start, ForceAt: at(300)}
		refused  = Reboot{Stage: v1alpha1.RebootPoweringOff, CommandAt: start, ForceAt: at(300), Refused: "Busy."}
		lost     = Reboot{Stage: v1alpha1.RebootPoweringOff, Commands: 1, CommandAt: start, UnreadSince: start}
		unseen   = Reboot{Stage: v1alpha1.RebootPoweringOn, Commands: 1, CommandAt: start, Unseen: true}
		rested   = Reboot{Stage: v1alpha1.RebootOff, Controls: fullControls}
		unwanted = func(r *Reading) { r.Wanted = false }
		silent   = func(r *Reading) { r.Reach = redfish.Unanswered }
		full     = func(r *Reading) { r.Full = true }
		after    = func(cycle FullCycle) Reboot {
			cycle.At = start
			return Reboot{Stage: v1alpha1.RebootOff, Controls: fullControls, Full: cycle}
		}
	)
	for name, test := range map[string]struct {
		reboot Reboot
		power  redfish.Power
		second int
		edit   func(*Reading)
		want   string
	}{
		"the operating system is asked first":        {begun, redfish.On, 0, nil, "PoweringOff GracefulShutdown"},
		"once":                                       {asked, redfish.On, 299, nil, "PoweringOff "},
		"unless the BMC refused":                     {refused, redfish.On, 60, nil, "PoweringOff GracefulShutdown"},
		"the power is cut when its time is up":       {asked, redfish.PoweringOff, 300, nil, "PoweringOff Off"},
		"but not after an abort, which waits it out": {asked, redfish.On, 479, unwanted, "PoweringOff "},
		"and then lets go":                           {asked, redfish.On, 480, unwanted, " "},
		"or sees the host off":                       {asked, redfish.Off, 10, unwanted, "Off "},

		"no power is cut without a read":       {begun, unread, 9999, nil, "PoweringOff "},
		"not even after a shutdown":            {asked, unread, 9999, nil, "PoweringOff "},
		"On needs none":                        {rested, unread, 0, nil, "PoweringOn On"},
		"a host that may be off gets its time": {lost, unread, 209, nil, "PoweringOff "},
		"and then On":                          {lost, unread, 210, nil, "PoweringOn On"},
		"later, if the BMC is silent":          {lost, unread, 299, silent, "PoweringOff "},
		"which proves no cycle":                {unseen, redfish.On, 1, nil, "  unserved"},

		"a full cycle follows the pause":          {rested, redfish.Off, 0, full, "Off FullPowerCycle"},
		"not if the cycle was called off":         {rested, redfish.Off, 0, func(r *Reading) { full(r); unwanted(r) }, "PoweringOn On"},
		"nor on a host that someone switched on":  {rested, redfish.On, 0, full, "  unserved"},
		"nor without a read":                      {rested, unread, 0, full, "Off "},
		"one that was refused is tried again":     {after(FullCycle{Tries: 2}), redfish.Off, 60, full, "Off FullPowerCycle"},
		"but keeps no host off":                   {after(FullCycle{Tries: 3}), redfish.Off, 0, full, "PoweringOn On"},
		"On waits for a BMC that has yet to go":   {after(FullCycle{Sent: true}), redfish.Off, 179, full, "Off "},
		"and not for one that is back":            {after(FullCycle{Sent: true, Away: true}), redfish.Off, 60, full, "PoweringOn On"},
		"a restart stands for a lost reply":       {after(FullCycle{Sent: true, Away: true}), redfish.On, 60, full, "On "},
		"with neither, a person decides":          {after(FullCycle{Sent: true}), redfish.On, 180, full, "  unserved"},
		"a BMC that stays up may still have done": {after(FullCycle{Sent: true, Taken: true}), redfish.On, 180, full, "On "},
	} {
		reading := Reading{Power: test.power, Now: at(test.second), Timing: timing, Wanted: true}
		reading.Timing.GracefulShutdownSeconds = 300
		if test.edit != nil {
			test.edit(&reading)
		}
		move := test.reboot.Advance(reading)
		got := fmt.Sprint(move.Next.Stage, " ", move.Command)
		if move.Next.Unserved != "" {
			got += " unserved"
		}
		assert.Equal(t, test.want, got, name)
	}
}

// Requests, replies and reads are lost, commands are refused, and the process dies, all at random for the first hour.
func TestAFullCycleHappensAtMostOnceAndIsClaimedOnlyIfItDid(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		reboot, times := Reboot{Stage: v1alpha1.RebootPoweringOff, Controls: fullControls}, timing
		times.GracefulShutdownSeconds = int32(random.IntN(2)) * 120
		power, cuts, fullCycles, goneFrom, goneUntil := redfish.On, 0, 0, 0, 0
		for second := 0; reboot.Stage != "" && reboot.Stage != v1alpha1.RebootOn; second += 1 + random.IntN(10) {
			require.Less(t, second, 3*3600, "seed %d: the cycle never ends", seed)
			unlucky := func() bool { return second < 3600 && random.IntN(4) == 0 }
			reading := Reading{Power: power, Now: at(second), Timing: times, Wanted: true, Full: true}
			gone := second >= goneFrom && second < goneUntil
			if gone {
				reading.Power, reading.Reach = "", redfish.Unanswered
			} else if unlucky() {
				reading.Power = ""
			}
			move := reboot.Advance(reading)
			if move.Ignored && move.Command == "" {
				move.Next.Commands = 1 // A person retries.
			}
			before := reboot
			if reboot = move.Next; move.Command == "" || gone || unlucky() {
				continue
			}
			if unlucky() {
				reboot = move.Answered(before, &redfish.Fault{NoEffect: true, Problem: resource.Transient(v1alpha1.ReasonBMCUnreachable, "Busy.")})
				continue
			}
			switch {
			case move.Command == redfish.FullCycle:
				require.Equal(t, redfish.Off, power, "seed %d", seed)
				fullCycles, goneFrom = fullCycles+1, second+random.IntN(40)
				goneUntil = goneFrom + 30 + random.IntN(400)
			case move.Command == redfish.On:
				require.GreaterOrEqual(t, second, goneUntil, "seed %d: the power goes after On", seed)
				power = redfish.On
			case power == redfish.On:
				power, cuts = redfish.Off, cuts+1
			}
			if !unlucky() {
				reboot = move.Answered(before, nil)
			}
		}
		require.Equal(t, redfish.On, power, "seed %d", seed)
		require.Equal(t, 1, cuts, "seed %d", seed)
		require.Equal(t, fullCycles == 1, reboot.Stage == v1alpha1.RebootOn, "seed %d: %d full cycles, yet %+v", seed, fullCycles, reboot)
		require.LessOrEqual(t, fullCycles, 1, "seed %d", seed)
		outcomes[string(reboot.Stage)]++
	}
	assert.Len(t, outcomes, 2, "some cycles fall short, and others do not")
}

func TestTheNewSettingsLeaveAnOldBMCsTextAlone(t *testing.T) {
	text, err := json.Marshal(v1alpha1.HostBMC{Address: "https://192.0.2.21", CredentialsSecretRef: v1alpha1.LocalObjectReference{Name: "bmc"}})
	require.NoError(t, err)
	assert.Equal(t, `{"address":"https://192.0.2.21","credentialsSecretRef":{"name":"bmc"}}`, string(text), "Hardware digests it") //nolint:testifylint // The order counts.
}
