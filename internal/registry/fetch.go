package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

const (
	// Timeout is the limit on one look-up. The mirrors and the source share it, so that a silent one leaves the others time.
	Timeout = 25 * time.Second
	// maxBody is the largest manifest that registries have to take. A release's configuration is far smaller.
	maxBody = 4 << 20
)

// Access is what a bridge brings to a registry.
type Access struct {
	// PullSecret is a cleaned .dockerconfigjson, and PullSecretName how messages call its Secret.
	PullSecret     []byte
	PullSecretName string
	// CAs are trusted beside the system's.
	CAs     []byte
	Mirrors []Mirror
}

// fetch gives an image's manifest to read, from the first place where both succeed. If there is none, the problem tells of each,
// under the reason of the first: at a disconnected site, the source is never reached.
func (a Access) fetch(ctx context.Context, image string, read func(*remote.Descriptor) error) *resource.Problem {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return resource.Blocked(v1alpha1.ReasonImageNotFound, "%s cannot be looked up, as no image can have that name. Check spec.ocpReleaseImage.", image)
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	places := locations(named.Name(), a.Mirrors)
	var first *resource.Problem
	for i, place := range places {
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(places)-i))
		problem := a.fetchFrom(share, place, strings.TrimPrefix(named.String(), named.Name()), read)
		cancel()
		switch {
		case problem == nil:
			return nil
		case first == nil:
			first = problem
		default:
			first.Message += " " + problem.Message
		}
	}
	return first
}

var errNoImage = errors.New("the answer is no manifest")

// fetchFrom takes the tag or digest with its separator.
func (a Access) fetchFrom(ctx context.Context, repository, identifier string, read func(*remote.Descriptor) error) *resource.Problem {
	image := repository + identifier
	ref, err := name.ParseReference(image, name.StrictValidation)
	if err != nil {
		return resource.Blocked(v1alpha1.ReasonImageNotFound, "%s cannot be looked up, as no image can have that name. Check spec.imageContentSources.", image)
	}
	login, auth := credentials.LoginFor(a.PullSecret, repository), authn.Anonymous
	if login != (credentials.Login{}) {
		auth = authn.FromConfig(authn.AuthConfig{Username: login.User, Password: login.Password, IdentityToken: login.IdentityToken})
	}
	connections := https.Transport(a.CAs)
	defer connections.CloseIdleConnections()

	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(guarded{connections}),
		remote.WithUserAgent(resource.FieldManager+"/"+version.Version),
		// The workflow tries again.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if err == nil && !found.MediaType.IsImage() && !found.MediaType.IsIndex() {
		err = errNoImage
	}
	if err == nil {
		err = read(found)
	}
	if err == nil {
		return nil
	}
	return a.explain(err, image, auth != authn.Anonymous)
}

// explain quotes nothing that the server sent, which could be an echo of the login.
func (a Access) explain(err error, image string, loggedIn bool) *resource.Problem {
	host, _, _ := strings.Cut(image, "/")
	unreachable := func(why string) *resource.Problem {
		return resource.Transient(v1alpha1.ReasonRegistryUnreachable, "%s cannot be asked for %s: %s. It is asked again.", host, image, why)
	}
	answer, answered := errors.AsType[*transport.Error](err)
	switch {
	case https.Untrusted(err) != "":
		return resource.Blocked(v1alpha1.ReasonRegistryUntrusted,
			"%s cannot be asked for %s, as its certificate is not trusted (%.200s). Put its CA into the bundle of spec.additionalTrustBundleRef.", host, image, https.Untrusted(err))
	case !answered && (errors.As(err, new(*url.Error)) || errors.Is(err, context.DeadlineExceeded)):
		return unreachable(https.Unanswered(err))
	case !answered:
		return unreachable("its answer cannot be used")
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		if !loggedIn {
			return resource.Blocked(v1alpha1.ReasonRegistryDenied, "%s denies access to %s, for which %s has no login. Add one.", host, image, a.PullSecretName)
		}
		return resource.Blocked(v1alpha1.ReasonRegistryDenied,
			"%s denies access to %s with the login in %s. Check that login, and the repository's name.", host, image, a.PullSecretName)
	case answer.StatusCode == http.StatusNotFound && answer.Request != nil && aboutContent(answer.Request.URL.Path):
		return resource.Blocked(v1alpha1.ReasonImageNotFound, "%s does not exist. Push or mirror it there, or choose another release.", image)
	default:
		return unreachable(fmt.Sprintf("it answered with HTTP status %d", answer.StatusCode))
	}
}

// aboutContent tells an image that is missing from a server that is no registry.
func aboutContent(path string) bool {
	return strings.Contains(path, "/manifests/") || strings.Contains(path, "/blobs/")
}

// guarded bounds what is read, and refuses plain HTTP, to which the library would fall back, login and all, for a private address.
type guarded struct{ next http.RoundTripper }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errors.New("only HTTPS is used")
	}
	response, err := g.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBody)
	}
	return response, err
}
