package lab

import (
	"context"
	"sync"
)

// standIns runs each stand-in, and MetalLB's controller, while its CRDs are installed and
// the API server is up. Restarting them is quicker than waiting out their informers' back-off.
type standIns struct {
	mu        sync.Mutex
	installed map[CRDGroup]bool
	stops     map[CRDGroup]func()
}

func (l *Lab) startStandIns(ctx context.Context, installed ...CRDGroup) error {
	s := &l.standIns
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.installed == nil {
		s.installed, s.stops = map[CRDGroup]bool{}, map[CRDGroup]func(){}
	}
	for _, group := range installed {
		s.installed[group] = true
	}
	for group, start := range map[CRDGroup]func(context.Context) (func(), error){
		HyperShiftCRDs: l.HyperShift.Start, MetalLBCRDs: l.startMetalLB, DPFCRDs: l.DPF.Start,
	} {
		if !s.installed[group] || s.stops[group] != nil {
			continue
		}
		stop, err := start(ctx)
		if err != nil {
			return err
		}
		s.stops[group] = stop
	}
	return nil
}

func (l *Lab) stopStandIns() {
	s := &l.standIns
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.stops {
		stop()
	}
	clear(s.stops)
}

// forgetStandIn stops the stand-in of a group whose CRDs were removed.
func (l *Lab) forgetStandIn(group CRDGroup) {
	s := &l.standIns
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.stops[group]; stop != nil {
		stop()
	}
	delete(s.stops, group)
	delete(s.installed, group)
}
