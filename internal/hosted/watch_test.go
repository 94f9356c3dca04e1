package hosted

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

type fields = map[string]any

// script is an API with empty lists, whose Node watch sends what the test says.
type script struct {
	down            atomic.Bool
	lists, refusals atomic.Int32
	// opened gets the resource version of each Node watch. A nil event ends it.
	opened  chan string
	events  chan any
	changes chan struct{}
	cluster *Cluster
	// listedAt is the resource version that the last list asked for.
	listedAt atomic.Value
}

func watchScript(t *testing.T) *script {
	s := &script{opened: make(chan string, 100), events: make(chan any), changes: make(chan struct{}, 100)}
	_, s.cluster = serve(t, s.answer)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.cluster.Watch(ctx, func() { s.changes <- struct{}{} })
	}()
	t.Cleanup(func() { cancel(); next(t, done) })
	assert.Equal(t, "1", next(t, s.opened))
	next(t, s.changes)
	return s
}

func (s *script) answer(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.down.Load():
		s.refusals.Add(1)
		http.Error(w, "down", http.StatusServiceUnavailable)
	case r.FormValue("watch") == "":
		s.lists.Add(1)
		s.listedAt.Store(r.FormValue("resourceVersion"))
		send(w, fields{"metadata": fields{"resourceVersion": "1"}})
	case !strings.HasSuffix(r.URL.Path, "/nodes"):
		send(w, nil)
		<-r.Context().Done()
	default:
		send(w, nil)
		s.opened <- r.FormValue("resourceVersion")
		for {
			select {
			case <-r.Context().Done():
				return
			case event := <-s.events:
				if event == nil {
					return
				}
				send(w, event)
			}
		}
	}
}

func nodeEvent(kind watch.EventType, version string) fields {
	return fields{"type": kind, "object": fields{"apiVersion": "v1", "kind": "Node", "metadata": fields{"resourceVersion": version}}}
}

func TestAWatchThatTimesOutResumesSilently(t *testing.T) {
	t.Parallel()
	s := watchScript(t)
	s.events <- nodeEvent(watch.Bookmark, "7")
	// The server ends a watch once it has run for a while.
	time.AfterFunc(shortestWatch, func() { s.events <- nil })
	assert.Equal(t, "7", next(t, s.opened))
	assert.Empty(t, s.changes)
	assert.EqualValues(t, 2, s.lists.Load())

	s.events <- nodeEvent(watch.Added, "8")
	next(t, s.changes)
}

func TestAListIsAsNewAsWhatTheWatchReported(t *testing.T) {
	t.Parallel()
	s := watchScript(t)
	s.events <- nodeEvent(watch.Bookmark, "99")
	s.events <- nodeEvent(watch.Added, "10")
	next(t, s.changes)
	_, err := s.cluster.Nodes(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "10", s.listedAt.Load())

	s.down.Store(true)
	s.events <- nil
	next(t, s.changes)
	assert.Zero(t, s.cluster.nodesSeen.listOptions(), "without a watch, only a consistent list will do")
}

func TestAnExpiredVersionIsListedAgain(t *testing.T) {
	t.Parallel()
	s := watchScript(t)
	s.events <- fields{"type": watch.Error, "object": fields{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": http.StatusGone}}
	next(t, s.changes)
	assert.EqualValues(t, 4, s.lists.Load())
}

func TestAnOutageIsReportedOnceAtEachEnd(t *testing.T) {
	t.Parallel()
	s := watchScript(t)
	s.down.Store(true)
	s.events <- nil
	next(t, s.changes)
	assert.Eventually(t, func() bool { return s.refusals.Load() >= 4 }, time.Minute, 10*time.Millisecond)
	assert.Empty(t, s.changes)

	s.down.Store(false)
	next(t, s.changes)
	assert.Len(t, s.opened, 1)
}

func TestOnlySomeCSREventsAreChanges(t *testing.T) {
	request := func(uid types.UID, signer, user string, conditions ...certificatesv1.RequestConditionType) *certificatesv1.CertificateSigningRequest {
		c := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{UID: uid}}
		c.Spec.SignerName, c.Spec.Username = signer, user
		for _, kind := range conditions {
			c.Status.Conditions = append(c.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{Type: kind})
		}
		return c
	}
	const client, serving = certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.KubeletServingSignerName
	ours := csr.Verdict{CSR: request("a", client, ""), DPU: &dpf.DPUView{}}.Approved()
	seen := newFingerprints()
	for _, step := range []struct {
		what    string
		event   watch.EventType
		csr     *certificatesv1.CertificateSigningRequest
		matters bool
	}{
		{"a bootstrap CSR", watch.Added, request("a", client, ""), true},
		{"a new label on it", watch.Modified, request("a", client, ""), false},
		{"our approval", watch.Modified, ours, false},
		{"its certificate", watch.Modified, ours, false},
		{"its deletion, with nothing held", watch.Deleted, ours, false},
		{"a client renewal", watch.Added, request("b", client, "system:node:a"), false},
		{"another signer's", watch.Added, request("c", "example.com/signer", ""), false},
		{"a serving CSR", watch.Added, request("d", serving, ""), true},
		{"a person's approval", watch.Modified, request("d", serving, "", "Approved"), true},
		{"its certificate", watch.Modified, request("d", serving, "", "Approved"), false},
		{"another", watch.Added, request("e", serving, ""), true},
		{"its denial", watch.Modified, request("e", serving, "", "Denied"), true},
		{"another", watch.Added, request("f", client, ""), true},
		{"an approved key's deletion, with one held", watch.Deleted, ours, true},
		{"the held one's deletion", watch.Deleted, request("f", client, ""), true},
	} {
		assert.Equal(t, step.matters, seen.note(step.event, step.csr), step.what)
	}
	assert.Empty(t, seen.undecided)
}

func TestOnlySomeNodeEventsAreChanges(t *testing.T) {
	node := &corev1.Node{}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady}}
	seen := newFingerprints()
	assert.True(t, seen.note(watch.Added, node))
	for _, step := range []struct {
		what    string
		change  func()
		matters bool
	}{
		{"heartbeat", func() { node.Status.Conditions[0].LastHeartbeatTime = metav1.Now() }, false},
		{"label", func() { node.Labels = map[string]string{"a": "b"} }, false},
		{"readiness", func() { node.Status.Conditions[0].Status = corev1.ConditionTrue }, true},
		{"address", func() { node.Status.Addresses = []corev1.NodeAddress{{Address: "192.0.2.1"}} }, true},
		{"same address, decoded anew", func() { node.Status.Addresses[0].Address = strings.Clone("192.0.2.1") }, false},
		{"version", func() { node.Status.NodeInfo.KubeletVersion = "v1.33.0" }, true},
	} {
		step.change()
		assert.Equal(t, step.matters, seen.note(watch.Modified, node), step.what)
	}
	assert.True(t, seen.note(watch.Deleted, node))
	assert.Empty(t, seen.nodes)
}
