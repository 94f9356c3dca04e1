package host

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	surveyWidth = 16
	// surveyWait is how long an attempt waits for answers. The survey goes on without it.
	surveyWait  = 2 * time.Second
	surveyLimit = 2 * time.Minute
	// surveyRetry is how long it is taken for granted that a BMC does not answer.
	surveyRetry = 10 * time.Minute
)

// survey learns the UUIDs of the servers that an earlier release registered, without a write to their hosts.
type survey struct {
	lock    sync.Mutex
	answers map[string]*answer
	running chan struct{}
	// rejected holds the versions of Secrets that some BMC has turned down. They may share an account, which more tries would lock.
	rejected sync.Map
}

type answer struct {
	done chan struct{}
	// These are set before done is closed.
	uuid     string
	failedAt time.Time
}

// checkEarlierHosts gives a problem if a host that has no claim on its server's UUID has this system.
func (s *scope) checkEarlierHosts(ctx context.Context, system *redfish.System) error {
	hosts, err := resource.List[v1alpha1.DPUHost](ctx, s.Cache)
	if err != nil {
		return err
	}
	asked := map[*v1alpha1.DPUHost]*answer{}
	for _, other := range hosts {
		if other.UID != s.Host.UID && host.Unidentified(other, system.ID) {
			asked[other] = s.survey.ask(context.WithoutCancel(ctx), s.Client, other, s.Began())
		}
	}
	wait, cancel := context.WithTimeout(ctx, surveyWait)
	defer cancel()
	var problem *resource.Problem
	for other, answer := range asked {
		select {
		case <-answer.done:
		case <-wait.Done():
		}
		if !answer.known() {
			problem = resource.Transient(v1alpha1.ReasonProgressing, "Asking the BMCs of hosts from an earlier release whether one of them has this server.")
		} else if answer.uuid == system.UUID {
			return host.InUse(host.UUIDClaim(system.UUID), resource.Describe(other))
		}
	}
	return problem.Err()
}

func (a *answer) known() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// ask reads each BMC once. One that was silent is asked again for a host that came much later.
func (v *survey) ask(ctx context.Context, reader client.Reader, other *v1alpha1.DPUHost, came time.Time) *answer {
	v.lock.Lock()
	defer v.lock.Unlock()
	if v.answers == nil {
		v.answers, v.running = map[string]*answer{}, make(chan struct{}, surveyWidth)
	}
	key := fmt.Sprint(other.UID, host.Hardware(other))
	if last := v.answers[key]; last != nil && (!last.known() || last.failedAt.IsZero() || came.Sub(last.failedAt) < surveyRetry) {
		return last
	}
	next := &answer{done: make(chan struct{})}
	v.answers[key] = next
	go func() {
		v.running <- struct{}{}
		defer func() { <-v.running; close(next.done) }()
		ctx, cancel := context.WithTimeout(ctx, surveyLimit)
		defer cancel()
		if system := v.read(ctx, reader, other); system != nil {
			next.uuid = system.UUID
		} else {
			next.failedAt = time.Now()
		}
	}()
	return next
}

func (v *survey) read(ctx context.Context, reader client.Reader, other *v1alpha1.DPUHost) *redfish.System {
	secret, _ := resource.Get[corev1.Secret](ctx, reader, host.SecretKey(other))
	login, unusable := host.ReadLogin(*other.Spec.BMC, host.SecretKey(other), secret)
	if state, _ := host.ReadState(other); unusable != nil || state.Rejected == login.Version {
		return nil
	}
	version := resource.Digest(string(secret.UID), login.Username, login.Password)
	if _, rejected := v.rejected.Load(version); rejected {
		return nil
	}
	system, problem := redfish.Read(ctx, login.Access)
	if problem == nil {
		return system
	}
	if problem.Reason == v1alpha1.ReasonBMCLoginRejected {
		v.rejected.Store(version, true)
	}
	return nil
}
