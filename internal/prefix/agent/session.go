package agent

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/acquire"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// linkCheck is how often an interface is looked at. A socket whose interface was replaced only falls silent.
	linkCheck = 5 * time.Second
	// headStart is the time that a delegation gets before advertisements count, lest every start be a renumbering.
	headStart = 10 * time.Second
)

// session speaks the protocols of one prefix, in goroutines that never wait for Kubernetes.
type session struct {
	settings   string
	generation int64
	spec       prefixv1.DynamicPrefixSpec
	log        logr.Logger
	changed    func()
	cancel     context.CancelFunc
	running    sync.WaitGroup
	// again wakes the DHCPv6 client's timer.
	again chan struct{}

	lock     sync.Mutex
	base     prefixv1.AgentStatus
	client   acquire.Client
	listener acquire.Listener
	faults   map[prefixv1.Source]error
}

// settingsOf is all that calls for a new session when it changes. A retry does, and so skips the back-off.
func settingsOf(object *prefixv1.DynamicPrefix) string {
	text, _ := json.Marshal([]any{object.Spec.Acquisition, object.Spec.AllowedPrefixes, object.Annotations[v1alpha1.AnnotationRetry]}) // Plain fields cannot fail.
	return string(text)
}

// start goes on from a report. changed is called, and must not block, whenever the report may have changed.
func start(object *prefixv1.DynamicPrefix, from prefixv1.AgentStatus, log logr.Logger, changed func()) *session {
	s := &session{
		settings: settingsOf(object), generation: object.Generation, spec: object.Spec, log: log, changed: changed,
		again: make(chan struct{}, 1), base: from, faults: map[prefixv1.Source]error{},
	}
	// Only someone who edits the status can spoil these, and the server then takes us for another client.
	duid, _ := hex.DecodeString(from.DUID)
	server, _ := hex.DecodeString(from.ServerDUID)
	filter := prefix.Filter(object.Spec)
	s.client = acquire.Client{Identity: acquire.Identity{DUID: duid}, Filter: filter, Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	binary.BigEndian.PutUint32(s.client.IAID[:], uint32(from.IAID))
	if delegation := object.Spec.Acquisition.DHCPv6PD; delegation != nil {
		s.client.Hint = int(delegation.RequestedPrefixLength)
	}
	s.listener.Filter = filter
	s.client.Start(time.Now(), prefix.Reported(&from, prefixv1.SourceDHCPv6PD), server)
	s.listener.Start(time.Now(), prefix.Reported(&from, prefixv1.SourceRouterAdvertisement))
	s.follow(object)

	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	for _, source := range sources {
		if name := prefix.Interface(object.Spec, source); name != "" {
			s.running.Go(func() { s.keep(ctx, source, name) })
		}
	}
	return s
}

// stop closes the sockets, and gives the last report.
func (s *session) stop() prefixv1.AgentStatus {
	s.cancel()
	s.running.Wait()
	return s.report()
}

// follow takes in what the operator has decided.
func (s *session) follow(object *prefixv1.DynamicPrefix) {
	state, _ := resource.ReadState[prefix.State](object) // The operator reports one that cannot be read.
	if resource.Terminating(object) && state.Release == object.UID {
		s.release()
	}
	s.locked(func() { s.listener.InUse = state.Current.Prefix })
}

func (s *session) release() {
	s.locked(func() { s.client.Release(time.Now()) })
	select {
	case s.again <- struct{}{}:
	default:
	}
}

func (s *session) locked(do func()) {
	s.lock.Lock()
	defer s.lock.Unlock()
	do()
}

// keep runs one source, and opens its socket again whenever that fails.
func (s *session) keep(ctx context.Context, source prefixv1.Source, name string) {
	if source == prefixv1.SourceRouterAdvertisement && s.spec.Acquisition.DHCPv6PD != nil && len(prefix.Reported(&s.base, source)) == 0 && !sleep(ctx, headStart) {
		return
	}
	for again := false; ; again = true {
		opened, err := open(source, name)
		if s.setFault(source, err); err == nil {
			if again {
				s.restart(source)
			}
			s.setFault(source, s.serve(ctx, source, name, opened))
		}
		if !sleep(ctx, retryPause) {
			return
		}
	}
}

func (s *session) setFault(source prefixv1.Source, err error) {
	s.locked(func() {
		if err != nil && s.faults[source] == nil {
			s.log.Error(err, "Cannot use the interface; will retry", "source", source)
		}
		s.faults[source] = err
	})
	s.changed()
}

// restart asks anew, since a link that comes back may be another.
func (s *session) restart(source prefixv1.Source) {
	s.locked(func() {
		if source == prefixv1.SourceDHCPv6PD {
			s.client.Start(time.Now(), s.client.Prefixes(), s.client.Server())
		} else {
			s.listener.Start(time.Now(), s.listener.Prefixes())
		}
	})
}

// serve carries packets and keeps time until ctx ends or the socket fails.
func (s *session) serve(ctx context.Context, source prefixv1.Source, name string, opened *socket) error {
	again := s.again
	if source == prefixv1.SourceRouterAdvertisement {
		again = make(chan struct{}, 1)
	}
	failed := make(chan error, 1)
	go func() { failed <- s.receive(source, opened, again) }()
	defer opened.close() //nolint:errcheck // Nothing is left to flush.

	for checks := time.Tick(linkCheck); ; {
		next, err := s.tick(source, opened)
		if err != nil {
			return err
		}
		s.changed()
		var timer <-chan time.Time
		if !next.IsZero() {
			timer = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case <-timer:
		case <-again:
			// A flood is worked off in batches.
			if source == prefixv1.SourceRouterAdvertisement {
				s.changed()
				sleep(ctx, 100*time.Millisecond)
			}
		case <-checks:
			if _, now, err := findLink(name); err != nil {
				return err
			} else if now != opened.link {
				return errors.New("it was replaced, or has a new address")
			}
		}
	}
}

func (s *session) tick(source prefixv1.Source, opened *socket) (next time.Time, _ error) {
	var packet []byte
	var due bool
	s.locked(func() {
		if source == prefixv1.SourceDHCPv6PD {
			packet = s.client.Tick(time.Now())
			due, next = packet != nil, s.client.Next()
		} else {
			due, next = s.listener.Tick(time.Now()), s.listener.Next()
		}
	})
	if !due {
		return next, nil
	}
	return next, opened.send(packet)
}

func (s *session) receive(source prefixv1.Source, opened *socket, received chan<- struct{}) error {
	for buffer := make([]byte, 1<<16); ; {
		n, from, hopLimit, err := opened.read(buffer)
		if err != nil {
			return err
		}
		s.locked(func() {
			if source == prefixv1.SourceDHCPv6PD {
				s.client.Receive(time.Now(), buffer[:n])
			} else {
				s.listener.Receive(time.Now(), buffer[:n], from, hopLimit)
			}
		})
		select {
		case received <- struct{}{}:
		default:
		}
	}
}

// report gives what the session knows, as status would hold it.
func (s *session) report() prefixv1.AgentStatus {
	s.lock.Lock()
	defer s.lock.Unlock()
	report := s.base
	report.ServerDUID, report.Released, report.Problems = hex.EncodeToString(s.client.Server()), s.client.Released(), nil
	report.Prefixes = slices.Concat(shown(prefixv1.SourceDHCPv6PD, s.client.Prefixes()), shown(prefixv1.SourceRouterAdvertisement, s.listener.Prefixes()))

	warn := func(problem v1alpha1.Warning) {
		if !slices.Contains(report.Problems, problem) {
			report.Problems = append(report.Problems, problem)
		}
	}
	for _, source := range sources {
		if err := s.faults[source]; err != nil {
			warn(explain(err, report.Node, prefix.Interface(s.spec, source)))
		}
	}
	name := prefix.Interface(s.spec, prefixv1.SourceDHCPv6PD)
	if s.client.Overdue() {
		warn(v1alpha1.Warning{Reason: prefixv1.ReasonLeaseNotRenewed,
			Message: fmt.Sprintf("No DHCPv6 server on %q has extended the delegation. It is kept, and asked for, until it expires.", name)})
	}
	if refusal := s.client.Refusal(); refusal != "" {
		warn(v1alpha1.Warning{Reason: prefixv1.ReasonOfferRefused, Message: fmt.Sprintf("A DHCPv6 server on %q %s.", name, refusal)})
	}
	if refusal := s.listener.Refusal(); refusal != "" {
		warn(v1alpha1.Warning{Reason: prefixv1.ReasonOfferRefused, Message: "The router " + refusal + "."})
	}
	return report
}

// shown rounds as status does, and leaves out what has expired while a socket was closed.
func shown(source prefixv1.Source, known []acquire.Learned) (all []prefixv1.LearnedPrefix) {
	slices.SortFunc(known, func(a, b acquire.Learned) int { return a.Prefix.Compare(b.Prefix) })
	second := func(at time.Time) metav1.Time { return metav1.NewTime(at.Truncate(time.Second)) }
	for _, one := range known {
		learned := prefixv1.LearnedPrefix{
			Prefix: one.Prefix.String(), Source: source, Since: metav1.NewMicroTime(one.Since.Truncate(time.Microsecond)),
			RenewedAt: second(one.RenewedAt), PreferredUntil: second(one.PreferredUntil), ValidUntil: second(one.ValidUntil),
		}
		if one.Router != (netip.Addr{}) {
			learned.Router = one.Router.String()
		}
		if time.Now().Before(one.ValidUntil) {
			all = append(all, learned)
		}
	}
	return all
}

func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
