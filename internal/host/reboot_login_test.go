package host

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestWhenARejectedLoginIsTriedAgain(t *testing.T) {
	const never = -1
	old, fresh, spare := Try{Login: Login{Version: "old"}}, Try{Login: Login{Version: "new"}}, Try{Login{Version: "old"}, true}
	worked, off := State{Refusals: Refusals{Worked: "old"}}, Reboot{Stage: v1alpha1.RebootOff}
	for name, test := range map[string]struct {
		state    State
		refusals int
		retry    bool
		try      Try
		after    time.Duration
	}{
		"one that never worked waits for a person": {State{}, 1, false, old, never},
		"who gets one try when it is safe":         {State{}, 1, true, old, 11 * time.Minute},
		"and the next ones later":                  {State{}, 3, true, old, 30 * time.Minute},
		"a retry hastens nothing":                  {worked, 1, true, old, time.Minute},
		"one that worked is soon tried again":      {worked, 1, false, old, time.Minute},
		"and then seldom":                          {worked, 4, false, old, LoginForgotten},
		"so is one that worked for release 0.1.0":  {State{System: "1"}, 1, false, old, time.Minute},
		"and any, while the host may be off":       {State{Reboot: off}, 1, false, old, time.Minute},
		"even if release 0.1.0 had given it up":    {State{Reboot: off, Rejected: "old"}, 0, false, old, 0},
		"a corrected one is tried at once":         {worked, 3, false, fresh, 0},
		"the spare is for the same account":        {State{Reboot: off}, 2, false, spare, 11 * time.Minute},
	} {
		for range test.refusals {
			test.state.LoginRefused(old, "No.", start)
		}
		if test.retry {
			test.state.RetryPower()
		}
		from, ever := test.state.LoginDue(test.try, timing)
		after := max(from.Sub(start), 0)
		if !ever {
			after = never
		}
		assert.Equal(t, test.after, after, name)
	}
}

// Each of the hosts is off, so none gives up. They share the account, and a person who retries them at random.
func TestLoginsAreNeverGivenUpAndLockNoAccount(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		hosts := make([]State, 1+random.IntN(4))
		for i := range hosts {
			hosts[i] = State{Reboot: Reboot{Stage: v1alpha1.RebootOff, Spare: "old"}, Refusals: Refusals{Worked: "old"}}
		}
		// The Secret of a single host may have been changed to another wrong password.
		users := Login{Version: "old"}
		if len(hosts) == 1 && seed%2 == 0 {
			users.Version = "new"
		}
		var failures []time.Time
		var shared Refusals
		tried := map[string]bool{}
		for second := 0; second < 24*3600; second += 1 + random.IntN(60) {
			state, now := &hosts[random.IntN(len(hosts))], at(second)
			if random.IntN(10) == 0 {
				state.RetryPower()
			}
			try := Try{Login: users}
			if state.PrefersSpare(users) {
				try = Try{Login{Version: "old"}, true}
			}
			state.LoginRefusedElsewhere(try, shared, now)
			if from, ever := state.LoginDue(try, timing); ever && !now.Before(from) {
				state.LoginRefused(try, "No.", now)
				shared, failures, tried[try.Version] = state.Refusals, append(failures, now), true
			}
		}
		require.True(t, tried[users.Version], "seed %d", seed)
		require.Less(t, at(24*3600).Sub(failures[len(failures)-1]), 80*time.Minute, "seed %d", seed)
		remembered := 0
		for i, failure := range failures {
			if remembered++; i > 0 && failure.Sub(failures[i-1]) > time.Hour {
				remembered = 1
			}
			require.Less(t, remembered, 5, "seed %d", seed)
			require.True(t, i < 2 || failure.Sub(failures[i-2]) > 10*time.Minute, "seed %d: three failures in ten minutes", seed)
		}
	}
}

func TestASuccessEndsThePauses(t *testing.T) {
	try, state := Try{Login: Login{Version: "old"}}, State{}
	for range 3 {
		state.LoginRefused(try, "No.", start)
	}
	stale := state.Refusals
	state.LoginTaken(try, at(1))
	state.LoginRefusedElsewhere(try, stale, at(2))
	state.LoginRefused(try, "No.", at(3))
	from, ever := state.LoginDue(try, timing)
	assert.True(t, ever)
	assert.Equal(t, at(63), from)
}
