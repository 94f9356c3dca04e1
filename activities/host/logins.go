package host

import (
	"context"
	"sync"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// rejectionShared is how long one host's rejection stands for the others. It is short, because a retry clears it in one replica only.
const rejectionShared = time.Minute

// logins lets the hosts of one chassis, which share a BMC and an account, try a wrong password once between them.
type logins struct {
	lock  sync.Mutex
	tries map[string]*loginTry
}

// loginTry is one in progress, or one that was rejected.
type loginTry struct {
	done chan struct{}
	// problem is set before done is closed, and only for a rejection.
	problem *resource.Problem
}

func (l *logins) read(ctx context.Context, login host.Login) (*redfish.System, *resource.Problem) {
	try, mine := l.begin(login.Version)
	for ; !mine; try, mine = l.begin(login.Version) {
		select {
		case <-ctx.Done():
			return nil, resource.Transient(v1alpha1.ReasonBMCUnreachable, "BMC %s has yet to answer another host; check the address and the route.", login.Address)
		case <-try.done:
		}
		if try.problem != nil {
			return nil, try.problem
		}
	}
	defer close(try.done)
	system, problem := redfish.Read(ctx, login.Access)
	if problem != nil && problem.Reason == v1alpha1.ReasonBMCLoginRejected {
		try.problem = problem
		time.AfterFunc(rejectionShared, func() { l.end(login.Version, try) })
	} else {
		l.end(login.Version, try)
	}
	return system, problem
}

func (l *logins) begin(version string) (try *loginTry, mine bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if try = l.tries[version]; try != nil {
		return try, false
	}
	if l.tries == nil {
		l.tries = map[string]*loginTry{}
	}
	l.tries[version] = &loginTry{done: make(chan struct{})}
	return l.tries[version], true
}

// end forgets one try at a login or, given nil, whichever there is.
func (l *logins) end(version string, try *loginTry) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if try == nil || l.tries[version] == try {
		delete(l.tries, version)
	}
}
