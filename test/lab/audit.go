package lab

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
- {level: Request, users: [%q]}
- {level: None}
`

// Request is one call that the product made to an API server.
type Request struct {
	Time time.Time
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is the plural name, such as hostedclusters.
	Resource, Subresource string
	Namespace, Name       string
	URI                   string
	Code                  int
	DryRun                bool
	// Body is the object or patch that was sent, as JSON.
	Body string
}

// IsWrite reports whether the request asked for a change, whether or not it was granted.
func (r Request) IsWrite() bool { return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) }

// Succeeded reports whether the server granted the request.
func (r Request) Succeeded() bool { return r.Code < http.StatusBadRequest }

// TookEffect reports whether the request was a write that the server carried out.
func (r Request) TookEffect() bool { return r.IsWrite() && r.Succeeded() && !r.DryRun }

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s (%d)", r.Verb, path.Join(r.Resource, r.Subresource), path.Join(r.Namespace, r.Name), r.Code)
}

// Audit reads an API server's audit log.
type Audit struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests []Request
	// writes repeats a small part of requests, for the tests that poll it.
	writes []Request
}

// Requests lists the product's requests so far, in order of arrival. The server
// logs a request just after it takes effect, so the very latest may be missing.
func (a *Audit) Requests() ([]Request, error) { return a.read(&a.requests) }

// Writes is Requests without the reads.
func (a *Audit) Writes() ([]Request, error) { return a.read(&a.writes) }

func (a *Audit) read(list *[]Request) ([]Request, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	file, err := os.Open(a.path)
	if err != nil {
		return nil, fmt.Errorf("the product's requests are unknown; start the lab without WithoutAudit: %w", err)
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		a.offset += int64(len(line))
		if err := a.add(line); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(*list, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return slices.Clone(*list), nil
}

func (a *Audit) add(line []byte) error {
	var event struct {
		Stage, Verb, RequestURI  string
		RequestReceivedTimestamp time.Time
		ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
		ResponseStatus           struct{ Code int }
		RequestObject            json.RawMessage
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return fmt.Errorf("read %s: %w", a.path, err)
	}
	// A watch is logged when it starts and again when it ends.
	if event.Verb == "watch" && event.Stage != "ResponseStarted" {
		return nil
	}
	ref := event.ObjectRef
	request := Request{
		Time: event.RequestReceivedTimestamp, Verb: event.Verb, URI: event.RequestURI,
		Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
		Code: event.ResponseStatus.Code, Body: string(event.RequestObject),
	}
	// A deletion carries its options in the body.
	request.DryRun = strings.Contains(request.URI, "dryRun=") || strings.HasPrefix(request.Verb, "delete") && strings.Contains(request.Body, `"dryRun":`)
	a.requests = append(a.requests, request)
	if request.IsWrite() {
		a.writes = append(a.writes, request)
	}
	return nil
}
