package main

import (
	"go.temporal.io/sdk/worker"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities"
	provisioningsteps "github.com/dpfhcpbridge/dpf-hcp-bridge/activities/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metrics"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
	provisioningwatcher "github.com/dpfhcpbridge/dpf-hcp-bridge/watcher/provisioning"
	provisioningworkflows "github.com/dpfhcpbridge/dpf-hcp-bridge/workflows/provisioning"
)

// addProvisioning adds profiles and hosts to a process that has bridges. Without it, nothing of theirs runs or is watched.
func (p *process) addProvisioning(bridgeSteps *activities.Bridge, bridges *watcher.Bridges) {
	steps := provisioningsteps.New(provisioningsteps.Options{
		Client: p.surveyor.Client, Events: p.events, Log: p.log, Namespaces: p.namespaces, RequestTimeout: p.requestTimeout,
	})
	bridgeSteps.Dependents = steps.ProfilesOf
	p.registrations = append(p.registrations, func(w worker.Worker) {
		provisioningworkflows.Register(w)
		steps.Register(w)
	})
	fleet := provisioningwatcher.New(provisioningwatcher.Options{
		Source: p.source, Bridges: bridges, Profiles: steps.Profiles, Hosts: steps.Hosts, Namespaces: p.namespaces,
	})
	p.watchers = append(p.watchers, fleet.Run)
	metrics.WatchFleet(fleet.All)
}
