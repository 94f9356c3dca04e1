// Package clouddns stands in for Google Cloud DNS, its name servers and Google's token services. Paths, fields and paging follow
// dns-api.json in google.golang.org/api. Every list has short pages, and a change shows in DNS only some time after it is done.
package clouddns

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	api "google.golang.org/api/dns/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

const (
	// PlatformProject has nameservers.CloudZone.
	PlatformProject = "platform"
	// TokenPrefix begins every token that is given out.
	TokenPrefix = "ya29.lab-"

	pageSize     = 2
	maxDeletions = 100
	lag          = 200 * time.Millisecond
)

// Behavior varies one project.
type Behavior struct {
	// Pending has changes applied only some time after they are accepted.
	Pending bool
	// Fail, if set, is asked about each request, and may give an error to answer with.
	Fail func(*http.Request) *Error
}

// Error is an answer in Google's form.
type Error struct {
	Status int
	Reason string
}

// Google is the stand-in.
type Google struct {
	// URL serves all three APIs.
	URL string

	mu        sync.Mutex
	projects  map[string]*project
	providers map[string]*provider
	tokens    map[string]identity
}

type project struct {
	Behavior
	zones map[string]*zone
}

type zone struct {
	api.ManagedZone
	// served is what the name servers have of sets.
	sets, served []*api.ResourceRecordSet
	// busy says that a change is pending.
	busy bool
}

// Start returns a running stand-in, which ends with the lab.
func Start(l *lab.Lab, servers *nameservers.Servers) (*Google, error) {
	g := &Google{projects: map[string]*project{}, providers: map[string]*provider{}, tokens: map[string]identity{}}
	g.project(PlatformProject).add(api.ManagedZone{Name: "a-private-twin", DnsName: nameservers.CloudZone + ".", Visibility: "private"}, "")
	g.project(PlatformProject).add(api.ManagedZone{Name: "north-1", DnsName: nameservers.CloudZone + ".", Visibility: "public"}, nameservers.CloudParent)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/token", g.exchange)
	mux.HandleFunc("POST /v1/projects/-/serviceAccounts/{call}", g.impersonate)
	const zones = " /dns/v1/projects/{project}/managedZones"
	for pattern, handle := range map[string]handler{
		"GET" + zones: listZones, "POST" + zones: createZone,
		"GET" + zones + "/{zone}": getZone, "PATCH" + zones + "/{zone}": patchZone, "DELETE" + zones + "/{zone}": deleteZone,
		"GET" + zones + "/{zone}/rrsets": listSets, "POST" + zones + "/{zone}/changes": g.change,
	} {
		mux.HandleFunc(pattern, g.serve(handle))
	}
	server := httptest.NewServer(mux)
	l.OnStop(server.Close)
	g.URL = server.URL
	for _, name := range []string{nameservers.CloudParent, nameservers.Cloud} {
		if err := g.serveDNS(l, name, servers.Address(name)); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Flags point the product here.
func (g *Google) Flags() []string {
	return []string{"--google-dns-url=" + g.URL, "--google-sts-url=" + g.URL, "--google-iam-url=" + g.URL}
}

// Set changes how a project behaves.
func (g *Google) Set(name string, behavior Behavior) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.project(name).Behavior = behavior
}

// Zones gives a project's zones by ID, each as lines of name, type and value.
func (g *Google) Zones(name string) map[string][]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	zones := map[string][]string{}
	for id, z := range g.project(name).zones {
		for _, set := range z.sets {
			for _, value := range set.Rrdatas {
				zones[id] = append(zones[id], set.Name+" "+set.Type+" "+value)
			}
		}
	}
	return zones
}

// Add puts another's record into a zone.
func (g *Google) Add(name, id string, set api.ResourceRecordSet) {
	g.mu.Lock()
	defer g.mu.Unlock()
	z := g.project(name).zones[id]
	z.sets = append(slices.Clone(z.sets), &set)
	z.served = z.sets
}

func (g *Google) project(name string) *project {
	if g.projects[name] == nil {
		g.projects[name] = &project{zones: map[string]*zone{}}
	}
	return g.projects[name]
}

// handler gives an answer or an *Error. Its zone is nil if the path names none.
type handler func(*http.Request, *project, *zone) any

func (g *Google) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		p, id := g.project(r.PathValue("project")), r.PathValue("zone")
		var injected *Error
		if p.Fail != nil {
			injected = p.Fail(r)
		}
		switch who, known := g.tokens[bearer(r)]; {
		case !known:
			reply(w, &Error{http.StatusUnauthorized, "authError"})
		case who.project != r.PathValue("project"):
			reply(w, &Error{http.StatusForbidden, "forbidden"})
		case injected != nil:
			reply(w, injected)
		case id != "" && p.zones[id] == nil:
			reply(w, &Error{http.StatusNotFound, "notFound"})
		default:
			reply(w, handle(r, p, p.zones[id]))
		}
	}
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

type fields = map[string]any

func reply(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	if failure, failed := answer.(*Error); failed {
		w.WriteHeader(failure.Status)
		answer = fields{"error": fields{"code": failure.Status, "message": "It is " + failure.Reason, "errors": []fields{{"domain": "global", "reason": failure.Reason}}}}
	}
	_ = json.NewEncoder(w).Encode(answer) //nolint:errchkjson // The client may be gone.
}

// page gives the part of a list that a request asks for, and the token of the next.
func page[T any](r *http.Request, all []T) ([]T, string) {
	from, _ := strconv.Atoi(r.URL.Query().Get("pageToken"))
	if from+pageSize >= len(all) {
		return all[min(from, len(all)):], ""
	}
	return all[from : from+pageSize], strconv.Itoa(from + pageSize)
}
