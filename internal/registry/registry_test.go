package registry

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	inmemory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

const password = "MARKED-password"

var (
	quiet = log.New(io.Discard, "", 0)
	basic = base64.StdEncoding.EncodeToString([]byte("user:" + password))
)

// server is a handler on loopback, with the access that suits it.
type server struct {
	*httptest.Server
	host   string
	access Access
}

func serve(t *testing.T, handler http.Handler) server {
	s := server{Server: httptest.NewUnstartedServer(handler)}
	s.Config.ErrorLog = quiet
	s.StartTLS()
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	s.access = Access{
		PullSecret: fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, s.host, basic), PullSecretName: "Secret site/pull",
		CAs: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}),
	}
	return s
}

func newRegistry() http.Handler { return inmemory.New(inmemory.Logger(quiet)) }

// push gives the image's name by digest.
func (s server) push(t *testing.T, tag string, image remote.Taggable) string {
	ref, err := name.NewTag(s.host + "/" + tag)
	require.NoError(t, err)
	require.NoError(t, remote.Push(ref, image, remote.WithTransport(s.Client().Transport)))
	digest, err := image.(partial.Describable).Digest()
	require.NoError(t, err)
	return ref.Digest(digest.String()).String()
}

func image(t *testing.T, version, architecture string) v1.Image {
	made, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{Labels: map[string]string{versionLabel: version}}})
	require.NoError(t, err)
	return made
}

func index(t *testing.T, version string, platforms ...string) (made v1.ImageIndex) {
	made = empty.Index
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		made = mutate.AppendManifests(made, mutate.IndexAddendum{
			Add: image(t, version, architecture), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: system, Architecture: architecture}},
		})
	}
	return made
}

func TestARepositoryIsAHostAndAPath(t *testing.T) {
	for repository, valid := range map[string]bool{
		"registry.example.com/rhcos": true, "registry.example.com:5000/a/b": true, "192.0.2.1/rhcos": true,
		"rhcos": false, "team/rhcos": false, "registry.example.com": false, "registry.example.com/rhcos/": false, "registry.example.com/RHCOS": false,
		"registry.example.com/rhcos:4.19": false, "https://user:" + password + "@registry.example.com/rhcos": false, " registry.example.com/rhcos": false,
	} {
		client, err := New(repository)
		assert.Equal(t, valid, client != nil && err == nil, repository)
		assert.NotContains(t, fmt.Sprint(err), password)
	}
	client, err := New("")
	assert.NoError(t, err)
	assert.Nil(t, client)
}

func TestAReleaseIsReadForItsVersionAndArchitectures(t *testing.T) {
	s := serve(t, newRegistry())
	for what, c := range map[string]struct {
		image remote.Taggable
		want  string
	}{
		"one architecture":    {image(t, "4.19.0", "amd64"), "{4.19.0 [amd64]}"},
		"several":             {index(t, "4.20.0-ec.1", "linux/s390x", "linux/arm64", "unknown/unknown", "linux/amd64"), "{4.20.0-ec.1 [amd64 arm64 s390x]}"},
		"several without Arm": {index(t, "4.19.0-multi", "linux/s390x", "linux/ppc64le"), "{4.19.0 [ppc64le s390x]}"},
		"an odd architecture": {image(t, "4.19.0", "arm64\n<b>"), "{4.19.0 []}"},
		"no version":          {image(t, "latest", "arm64"), v1alpha1.ReasonReleaseUnknown},
		"nothing that runs":   {index(t, "4.19.0", "unknown/unknown"), v1alpha1.ReasonReleaseUnknown},
	} {
		// The tag beside a digest counts for nothing.
		found, problem := new(Client).ReadRelease(t.Context(), s.access, strings.Replace(s.push(t, "release:any", c.image), "@", ":9.9.9@", 1))
		if got := fmt.Sprint(found); problem == nil {
			assert.Equal(t, c.want, got, what)
		} else {
			assert.Equal(t, c.want, problem.Reason, "%s: %s", what, problem)
		}
	}
}

func TestALoginIsExchangedForAToken(t *testing.T) {
	images := newRegistry()
	pushed := serve(t, images).push(t, "os:4.19.0", image(t, "", "arm64"))
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch given := r.Header.Get("Authorization"); {
		case r.URL.Path == "/token" && given == "Basic "+basic && r.FormValue("scope") == "repository:os:pull":
			fmt.Fprint(w, `{"token":"granted"}`)
		case given == "Bearer granted":
			images.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	client := &Client{repository: s.host + "/os"}
	pinned, problem := client.Pin(t.Context(), s.access, "4.19.0")
	require.Nil(t, problem)
	assert.Equal(t, s.host+pushed[strings.Index(pushed, "/"):], pinned)

	_, problem = client.Pin(t.Context(), Access{CAs: s.access.CAs}, "4.19.0")
	require.NotNil(t, problem)
	assert.Equal(t, v1alpha1.ReasonRegistryDenied, problem.Reason)
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestFaultsAreToldApartAndNoServerIsQuoted(t *testing.T) {
	// answering asks for a login, and then echoes it under a status.
	answering := func(status int, kind string, repeats int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v2/" {
				w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			w.Header().Set("Content-Type", kind)
			w.WriteHeader(status)
			fmt.Fprint(w, strings.Repeat(r.Header.Get("Authorization")+password, repeats))
		}
	}
	const manifest = "application/vnd.oci.image.manifest.v1+json"
	for what, c := range map[string]struct {
		handler      http.HandlerFunc
		change       func(*server)
		reason, says string
	}{
		"no such tag":     {answering(404, "", 1), nil, v1alpha1.ReasonImageNotFound, "/os:4.19.0 does not exist"},
		"a wrong login":   {answering(401, "", 1), nil, v1alpha1.ReasonRegistryDenied, "with the login in Secret site/pull"},
		"no login":        {answering(403, "", 1), func(s *server) { s.access.PullSecret = nil }, v1alpha1.ReasonRegistryDenied, "Secret site/pull has no login"},
		"another CA":      {answering(200, manifest, 1), func(s *server) { s.access.CAs = nil }, v1alpha1.ReasonRegistryUntrusted, "unknown authority"},
		"a rate limit":    {answering(429, "", 1), nil, v1alpha1.ReasonRegistryUnreachable, "status 429"},
		"an outage":       {answering(503, "", 1), nil, v1alpha1.ReasonRegistryUnreachable, "status 503"},
		"no registry":     {http.NotFound, nil, v1alpha1.ReasonRegistryUnreachable, "status 404"},
		"a web page":      {answering(200, "text/html", 1), nil, v1alpha1.ReasonRegistryUnreachable, "cannot be used"},
		"a huge manifest": {answering(200, manifest, maxBody/len(password)), nil, v1alpha1.ReasonRegistryUnreachable, "cannot be used"},
		"nothing there":   {http.NotFound, func(s *server) { s.Close() }, v1alpha1.ReasonRegistryUnreachable, "connection refused"},
	} {
		s := serve(t, c.handler)
		if c.change != nil {
			c.change(&s)
		}
		_, problem := (&Client{repository: s.host + "/os"}).Pin(t.Context(), s.access, "4.19.0")
		require.NotNil(t, problem, what)
		assert.Equal(t, c.reason, problem.Reason, what)
		assert.Equal(t, c.reason == v1alpha1.ReasonRegistryUnreachable, problem.Transient, what)
		assert.Contains(t, problem.Message, c.says, what)
		assert.NotContains(t, problem.Message, password, what)
		assert.NotContains(t, problem.Message, basic, what)
	}
}

func TestPlainHTTPIsNeverUsed(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for in the clear", r.URL) }))
	defer plain.Close()
	_, problem := (&Client{repository: plain.Listener.Addr().String() + "/os"}).Pin(t.Context(), Access{}, "4.19.0")
	require.NotNil(t, problem)
	assert.Contains(t, problem.Message, "plain HTTP")
}

func TestAMirrorAnswersForItsSource(t *testing.T) {
	source, mirror := serve(t, http.HandlerFunc(silent)), serve(t, newRegistry())
	_, digest, _ := strings.Cut(mirror.push(t, "copy/os:4.19.0", image(t, "", "arm64")), "@")
	client, access := &Client{repository: source.host + "/os"}, mirror.access
	access.Mirrors = []Mirror{{Source: source.host, Mirrors: []string{mirror.host + "/empty", mirror.host + "/copy"}}}

	pinned, problem := client.Pin(t.Context(), access, "4.19.0")
	require.Nil(t, problem)
	assert.Equal(t, source.host+"/os@"+digest, pinned)

	source.Close()
	_, problem = client.Pin(t.Context(), access, "4.19.1")
	require.NotNil(t, problem)
	assert.Equal(t, v1alpha1.ReasonImageNotFound, problem.Reason)
	assert.Regexp(t, `/empty/os:4.19.1 does not exist.*/copy/os:4.19.1 does not exist.*connection refused`, problem.Message)
}

func TestASilentRegistryIsUnreachable(t *testing.T) {
	s := serve(t, http.HandlerFunc(silent))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, problem := (&Client{repository: s.host + "/os"}).Pin(ctx, s.access, "4.19.0")
	require.NotNil(t, problem)
	assert.Equal(t, v1alpha1.ReasonRegistryUnreachable, problem.Reason)
	assert.Contains(t, problem.Message, "did not answer in time")
}
