package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// fleet describes each member in words. A member is its letter.
type fleet []string

func (f fleet) Standing(member rune) Standing {
	is := func(word string) bool { return strings.Contains(f[member-'a'], word) }
	return Standing{Due: is("due"), Ready: is("ready"), HasTurn: is("turn"), Failed: is("failed"), Disrupted: is("down"), Paused: is("paused"), Terminating: is("deleted")}
}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		name    string
		limit   int
		members fleet
		want    string
	}{
		{"as many as the limit", 2, fleet{"due ready", "ready", "due ready", "due ready"}, "start ac queued d"},
		{"a turn counts before the member shows it", 1, fleet{"due ready turn", "due ready"}, "running a queued b"},
		{"and until it is ready", 1, fleet{"turn down", "due ready"}, "running a queued b"},
		{"then the next goes", 1, fleet{"turn ready", "due ready"}, "start b"},
		{"a lowered limit starts none", 1, fleet{"turn", "turn", "due ready"}, "running ab queued c"},
		{"a failure stops all", 3, fleet{"turn failed", "due ready", "due down"}, "failed a queued cb"},
		{"one without a turn does not", 1, fleet{"due failed"}, "start a"},
		{"a member that is down anyway takes up room", 1, fleet{"down", "due ready"}, "queued b away a"},
		{"and goes first if it is due", 1, fleet{"due ready", "due down", "due down"}, "start b queued ca"},
		{"even with others away", 1, fleet{"down", "due down"}, "start b away a"},
		{"a paused member is left out", 1, fleet{"due ready paused", "turn ready"}, "paused a over"},
		{"one paused in its turn is not", 1, fleet{"turn down paused", "due ready"}, "running a queued b stuck a"},
		{"one deleted in its turn keeps its place", 1, fleet{"turn deleted", "due ready"}, "running a queued b"},
		{"whatever else it shows", 2, fleet{"turn deleted ready failed paused", "due ready"}, "start b running a"},
		{"one deleted before is left out", 1, fleet{"due ready deleted"}, "over"},
	} {
		round := Choose(test.members, []rune("abcd")[:len(test.members)], test.limit)
		var got []string
		for i, list := range [][]rune{round.Start, round.Failed, round.Running, round.Queued, round.Away, round.Paused, round.PausedInTurn} {
			if len(list) > 0 {
				got = append(got, fmt.Sprint(strings.Fields("start failed running queued away paused stuck")[i], " ", string(list)))
			}
		}
		if round.Over() {
			got = append(got, "over")
		}
		assert.Equal(t, test.want, strings.Join(got, " "), test.name)
	}
}
