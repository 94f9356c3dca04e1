package lab

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
)

const registryUser = "user"

// Registry is a real image registry, Distribution, behind a CA of its own and a login.
type Registry struct {
	*Process
	// Address is its host and port, with which the names of its images begin.
	Address  string
	CA       []byte
	Password string

	transport *http.Transport
}

// StartRegistry starts an empty registry.
func (l *Lab) StartRegistry(ctx context.Context) (*Registry, error) {
	ports, err := l.ReservePorts(1)
	if err != nil {
		return nil, err
	}
	ca, err := newCA("registry-ca")
	if err != nil {
		return nil, err
	}
	serving, err := ca.issueServing()
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.cert)
	r := &Registry{
		Address: loopback(ports[0]), CA: ca.certPEM, Password: rand.Text(),
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(r.Password), bcrypt.MinCost)
	if err != nil {
		return nil, err
	}

	dir := l.path("registry-" + ports[0])
	err = os.Mkdir(dir, 0o700)
	for file, content := range map[string][]byte{
		"tls.crt": serving.certPEM, "tls.key": serving.keyPEM, "htpasswd": fmt.Appendf(nil, "%s:%s\n", registryUser, hash),
		"config.yaml": fmt.Appendf(nil, `version: 0.1
storage: {filesystem: {rootdirectory: "%[1]s/data"}}
auth: {htpasswd: {realm: lab, path: "%[1]s/htpasswd"}}
http: {addr: "%[2]s", tls: {certificate: "%[1]s/tls.crt", key: "%[1]s/tls.key"}}
`, dir, r.Address),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), content, 0o600))
	}
	if err != nil {
		return nil, err
	}
	// From version 3 on it would send traces.
	r.Process, err = l.newServer(filepath.Base(dir), "docker-registry", []string{"serve", filepath.Join(dir, "config.yaml")}, "OTEL_TRACES_EXPORTER=none")
	if err != nil {
		return nil, err
	}
	return r, r.Start(ctx)
}

// Start runs the registry, with the images that it had, and waits until it answers.
func (r *Registry) Start(ctx context.Context) error {
	if err := r.Launch(); err != nil {
		return err
	}
	return r.Await(ctx, answersOK(&http.Client{Transport: r.transport}, "https://"+r.Address+"/"))
}

// Freeze makes the registry take connections and never answer, until it is killed.
func (r *Registry) Freeze() error { return r.lastRun().process.Signal(syscall.SIGSTOP) }

// Logins is the data of a pull secret with a password for the registry.
func (r *Registry) Logins(password string) map[string][]byte {
	auth := base64.StdEncoding.EncodeToString([]byte(registryUser + ":" + password))
	return map[string][]byte{corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, r.Address, auth)}
}

// Access is what a client needs to trust the registry and log in.
func (r *Registry) Access(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithTransport(r.transport), remote.WithAuth(&authn.Basic{Username: registryUser, Password: r.Password})}
}

// Push stores a new image as PATH:TAG, and gives its name by digest. Several architectures make an index, and a version makes it a release.
func (r *Registry) Push(ctx context.Context, image, version string, architectures ...string) (string, error) {
	tag, err := name.NewTag(r.Address + "/" + image)
	if err != nil {
		return "", err
	}
	var index v1.ImageIndex = empty.Index
	var pushed interface {
		remote.Taggable
		Digest() (v1.Hash, error)
	}
	for _, architecture := range architectures {
		one, err := newImage(version, architecture)
		if err != nil {
			return "", err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: one, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}})
		if pushed = index; len(architectures) == 1 {
			pushed = one
		}
	}
	if err := remote.Push(tag, pushed, r.Access(ctx)...); err != nil {
		return "", err
	}
	digest, err := pushed.Digest()
	return tag.Digest(digest.String()).String(), err
}

func newImage(version, architecture string) (v1.Image, error) {
	layer, err := random.Layer(64, "application/vnd.docker.image.rootfs.diff.tar.gzip")
	if err != nil {
		return nil, err
	}
	config := &v1.ConfigFile{OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}}
	if version != "" {
		config.Config.Labels = map[string]string{"io.openshift.release": version}
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
