// Package rollout chooses which members of a fleet are disrupted next.
package rollout

// Standing is how one member stands in a rollout.
type Standing struct {
	// Due says that it lacks what is being rolled out.
	Due   bool
	Ready bool
	// HasTurn says that the rollout has told it to begin. Failed counts only then.
	HasTurn, Failed bool
	// Disrupted says that it is out of service, for whatever reason.
	Disrupted           bool
	Paused, Terminating bool
}

// Judge knows how members stand in one rollout.
type Judge[T any] interface {
	Standing(T) Standing
}

// Round is how a rollout stands. Each list is in the order of the members given.
type Round[T any] struct {
	// Start are the members whose turn has come.
	Start []T
	// Failed and Running have had their turn.
	Failed, Running []T
	// Queued have not.
	Queued []T
	// Away are disrupted for a reason of their own, and count against maxUnavailable.
	Away []T
	// Paused are left out.
	Paused []T
	// PausedInTurn are those of Running that cannot finish until they are resumed.
	PausedInTurn []T
}

// Over says that no member is left to wait for.
func (r Round[T]) Over() bool { return len(r.Start)+len(r.Failed)+len(r.Running)+len(r.Queued) == 0 }

// Choose picks the members that go next. It picks none while one has failed.
func Choose[T any](judge Judge[T], members []T, maxUnavailable int) Round[T] {
	var round Round[T]
	var down, up []T
	for _, member := range members {
		switch is := judge.Standing(member); {
		case is.Terminating && is.HasTurn:
			// Its disruption lasts until it is gone.
			round.Running = append(round.Running, member)
		case is.Terminating, is.Ready && !is.Due:
		case is.HasTurn && is.Failed:
			round.Failed = append(round.Failed, member)
		case is.HasTurn:
			if round.Running = append(round.Running, member); is.Paused {
				round.PausedInTurn = append(round.PausedInTurn, member)
			}
		case is.Paused:
			if is.Due {
				round.Paused = append(round.Paused, member)
			}
		case is.Due && is.Disrupted:
			down = append(down, member)
		case is.Due:
			up = append(up, member)
		case is.Disrupted:
			round.Away = append(round.Away, member)
		}
	}
	// Members that are down already go first. Those that stay down take up the room of healthy ones.
	room := 0
	if len(round.Failed) == 0 {
		room = max(0, maxUnavailable-len(round.Running))
	}
	starting := min(room, len(down))
	if starting == len(down) {
		starting += min(len(up), max(0, room-len(down)-len(round.Away)))
	}
	queue := append(down, up...)
	round.Start, round.Queued = queue[:starting], queue[starting:]
	return round
}
