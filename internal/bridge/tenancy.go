package bridge

// tenancyInputs say what the bridge may claim.
type tenancyInputs struct{}

func (l loading) loadTenancy(*State) {}
