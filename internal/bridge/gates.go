package bridge

// gateInputs say when a change may begin.
type gateInputs struct{}

// GateState is what is remembered of that.
type GateState struct{}

func (l loading) loadGates(*State) {}

// applyGates holds the chosen operation, if it may not run now.
func (p *planner) applyGates() {}
