package host

import (
	"context"
	"sync"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
)

// logins lets the hosts of one chassis, which share a BMC and an account, try a doubtful login once between them.
type logins struct {
	lock sync.Mutex
	// busy has a channel for each login that is being tried, which is closed afterwards.
	busy    map[string]chan struct{}
	refused map[string]host.Refusals
}

// turn waits until no other host is trying a login. If ctx ends first, mine is false.
func (l *logins) turn(ctx context.Context, version string) (done func(), mine bool) {
	for {
		l.lock.Lock()
		if l.busy == nil {
			l.busy = map[string]chan struct{}{}
		}
		other := l.busy[version]
		if other == nil {
			l.busy[version] = make(chan struct{})
		}
		l.lock.Unlock()
		if other == nil {
			return func() {
				l.lock.Lock()
				defer l.lock.Unlock()
				close(l.busy[version])
				delete(l.busy, version)
			}, true
		}
		select {
		case <-ctx.Done():
			return func() {}, false
		case <-other:
		}
	}
}

// refusals gives what any host of this replica last met with a login.
func (l *logins) refusals(version string) host.Refusals {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.refused[version]
}

func (l *logins) note(version string, refusals host.Refusals) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if refusals.Count == 0 {
		delete(l.refused, version)
		return
	}
	if l.refused == nil {
		l.refused = map[string]host.Refusals{}
	}
	l.refused[version] = refusals
	time.AfterFunc(host.LoginForgotten, func() {
		l.lock.Lock()
		defer l.lock.Unlock()
		if l.refused[version].At.Equal(refusals.At) {
			delete(l.refused, version)
		}
	})
}
