package ignition

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	prefix         = "hypershift.openshift.io/"
	releaseOSImage = "registry.example.com/rhel-coreos:release"
	lingersFor     = 2 * time.Hour
)

var (
	hostedClusters = hyperv1.GroupVersion.WithResource("hostedclusters")
	nodePools      = hyperv1.GroupVersion.WithResource("nodepools")
	secrets        = corev1.SchemeGroupVersion.WithResource("secrets")
)

type cluster struct {
	key               standin.Key
	uid               types.UID
	genuine, impostor tls.Certificate
	// tokens and newest are guarded by the server.
	tokens map[string]*token
	newest *token
	// current is each NodePool's token.
	current map[string]*token
}

type token struct {
	value, secret string
	rotations     int
	contents      Contents
	requests      int
}

func hostName(key standin.Key) string {
	return "ignition." + hypershift.ControlPlaneNamespace(key) + ".apps.example.com"
}

// noise is text of about this many bytes after compression, the same on every call.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(data)
	return base64.RawURLEncoding.EncodeToString(data)
}

func (s *Server) watch(ctx context.Context) (stop func(), err error) {
	s.loop = standin.NewLoop("ignition", s.lab.Management.Config)
	s.hostedClusters = s.loop.Watch(hostedClusters, s.loop.EnqueueSelf)
	s.nodePools = s.loop.Watch(nodePools, func(pool *unstructured.Unstructured, _ bool) {
		s.loop.Enqueue(standin.Key{Namespace: pool.GetNamespace(), Name: standin.Text(pool, "spec", "clusterName")})
	})
	return s.loop.Start(ctx, s.reconcile)
}

func (s *Server) reconcile(ctx context.Context, key standin.Key) error {
	s.mu.Lock()
	_, named := s.behaviors[key]
	s.mu.Unlock()
	hc := s.hostedClusters.Get(key)
	if hc == nil || s.choosy && !named || hc.GetDeletionTimestamp() != nil || standin.Text(hc, "status", "controlPlaneEndpoint", "host") == "" {
		return nil
	}
	c, err := s.expose(ctx, hc)
	if err != nil {
		return err
	}
	var errs []error
	for _, pool := range s.nodePools.In(key.Namespace) {
		if standin.Text(pool, "spec", "clusterName") == key.Name && pool.GetDeletionTimestamp() == nil && hypershift.Accepted(pool) {
			errs = append(errs, s.syncToken(ctx, c, hc, pool))
		}
	}
	return errors.Join(errs...)
}

// expose gives a cluster its CA and its endpoint, once.
func (s *Server) expose(ctx context.Context, hc *unstructured.Unstructured) (*cluster, error) {
	key := standin.KeyOf(hc)
	host := hostName(key)
	s.mu.Lock()
	c := s.clusters[host]
	s.mu.Unlock()
	if c == nil || c.uid != hc.GetUID() {
		c = &cluster{key: key, uid: hc.GetUID(), tokens: map[string]*token{}, current: map[string]*token{}}
		_, impostor, err := newIdentity(host)
		if err != nil {
			return nil, err
		}
		ca, genuine, err := newIdentity(host)
		if err != nil {
			return nil, err
		}
		c.genuine, c.impostor = genuine, impostor
		if err := s.putSecret(ctx, c, "ignition-server-ca-cert", nil, map[string][]byte{corev1.TLSCertKey: ca}); err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.clusters[host] = c
		s.mu.Unlock()
		s.lab.Proxy.Route(host+":443", s.address)
	}
	if standin.Text(hc, "status", "ignitionEndpoint") == host {
		return c, nil
	}
	_, err := s.loop.Merge(ctx, hostedClusters, key, standin.Fields{"status": standin.Fields{"ignitionEndpoint": host}}, "status")
	return c, err
}

func newIdentity(host string) (ca []byte, _ tls.Certificate, _ error) {
	authority, err := lab.NewAuthority("ignition-root-ca")
	if err != nil {
		return nil, tls.Certificate{}, err
	}
	certificate, err := authority.Issue(host)
	return authority.PEM(), certificate, err
}

func (s *Server) putSecret(ctx context.Context, c *cluster, name string, annotations map[string]string, data map[string][]byte) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: hypershift.ControlPlaneNamespace(c.key), Name: name, Annotations: annotations}, Data: data,
	}
	if err := s.lab.Client.Update(ctx, secret); client.IgnoreNotFound(err) != nil || err == nil {
		return err
	}
	return s.lab.Client.Create(ctx, secret)
}

// syncToken writes the token of a NodePool's present inputs, and only then names it on the NodePool.
func (s *Server) syncToken(ctx context.Context, c *cluster, hc, pool *unstructured.Unstructured) error {
	contents, rawConfig, err := s.contents(ctx, hc, pool)
	if err != nil {
		return err
	}
	s.mu.Lock()
	behavior := s.behaviors[c.key]
	s.mu.Unlock()
	version, hashed := standin.Text(pool, "status", "version"), contents
	hashed.Release = version
	hash := fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, hashed)))
	name := "token-" + pool.GetName() + "-" + hash

	if old := c.current[pool.GetName()]; old == nil || old.secret != name || old.rotations != behavior.rotations {
		next := &token{value: Credential + rand.Text(), secret: name, rotations: behavior.rotations, contents: contents}
		data := map[string][]byte{"token": []byte(next.value), "release": []byte(contents.Release), "release-version": []byte(version), "config": pack(rawConfig)}
		if old != nil && old.secret == name {
			next.contents, data["release"], data["old_token"] = old.contents, []byte(old.contents.Release), []byte(old.value)
		} else if old != nil {
			expiry := standin.Fields{prefix + "ignition-token-expiration-timestamp": time.Now().Add(lingersFor).Format(time.RFC3339)}
			key := standin.Key{Namespace: hypershift.ControlPlaneNamespace(c.key), Name: old.secret}
			if _, err := s.loop.Merge(ctx, secrets, key, standin.Fields{"metadata": standin.Fields{"annotations": expiry}}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		s.mu.Lock()
		c.tokens[next.value], c.newest = next, next
		s.mu.Unlock()
		err := s.putSecret(ctx, c, name, map[string]string{
			prefix + "ignition-config":            "true",
			prefix + "nodePool":                   standin.KeyOf(pool).String(),
			prefix + "last-token-generation-time": time.Now().Add(-behavior.TokenAge).Format(time.RFC3339Nano),
		}, data)
		if err != nil {
			return err
		}
		c.current[pool.GetName()] = next
	}
	const versionKey = prefix + "nodePoolCurrentConfigVersion"
	if pool.GetAnnotations()[versionKey] == hash {
		return nil
	}
	_, err = s.loop.Merge(ctx, nodePools, standin.KeyOf(pool), standin.Fields{"metadata": standin.Fields{"annotations": standin.Fields{versionKey: hash}}})
	return client.IgnoreNotFound(err)
}

// pack is how a token's Secret holds the NodePool's config.
func pack(text string) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly) // The level is valid, and a buffer takes every write.
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

func (s *Server) contents(ctx context.Context, hc, pool *unstructured.Unstructured) (_ Contents, rawConfig string, _ error) {
	port, _, _ := unstructured.NestedInt64(hc.Object, "status", "controlPlaneEndpoint", "port")
	contents := Contents{
		Endpoint: net.JoinHostPort(standin.Text(hc, "status", "controlPlaneEndpoint", "host"), fmt.Sprint(port)),
		Release:  standin.Text(pool, "spec", "release", "image"), OSImage: releaseOSImage,
		PullSecret: standin.Text(hc, "spec", "pullSecret", "name"), SSHKey: standin.Text(hc, "spec", "sshKey", "name"),
		Credential: Credential + string(hc.GetUID()),
	}
	refs, _, _ := unstructured.NestedSlice(pool.Object, "spec", "config")
	for _, ref := range refs {
		var configMap corev1.ConfigMap
		key := standin.Key{Namespace: pool.GetNamespace(), Name: fmt.Sprint(ref.(standin.Fields)["name"])}
		if err := s.lab.Client.Get(ctx, key, &configMap); err != nil {
			return contents, "", err
		}
		var machineConfig struct{ Spec struct{ OSImageURL string } }
		if err := yaml.Unmarshal([]byte(configMap.Data["config"]), &machineConfig); err != nil {
			return contents, "", err
		}
		rawConfig += configMap.Data["config"] + "---\n"
		if image := machineConfig.Spec.OSImageURL; image != "" {
			contents.OSImage = image
		}
	}
	return contents, rawConfig, nil
}
