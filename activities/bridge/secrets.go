package bridge

import (
	"context"
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const etcdKeyBytes = 32

func (s *scope) copySecrets(ctx context.Context) (step.Result, error) {
	for _, credential := range bridge.Credentials {
		if err := s.copySecret(ctx, credential); err != nil {
			return step.Result{}, err
		}
	}
	if err := s.copyTrustBundle(ctx); err != nil {
		return step.Result{}, err
	}
	err := s.makeEtcdKey(ctx)
	return s.done(), err
}

func (s *scope) copySecret(ctx context.Context, credential bridge.Credential) error {
	entry := credential.In(s.state)
	if entry.Foreign {
		return nil
	}
	// The digest vouches for the content, however old the cache's copy of it.
	cached, _ := resource.Get[corev1.Secret](ctx, s.Cache, s.build.Local(credential.Source(s.bridge)))
	if content := s.build.Content(credential, cached); content != nil {
		return s.ensure(ctx, s.build.Copy(credential, content))
	}

	live, err := s.secret(ctx, entry.Name)
	if err != nil {
		return err
	}
	source, err := s.secret(ctx, credential.Source(s.bridge))
	if err != nil {
		return err
	}
	if content := s.build.Content(credential, live, source); content != nil {
		_, err = s.apply(ctx, s.build.Copy(credential, content), live)
		return err
	}

	// The recorded content is gone. Where the cluster names that copy already, going on makes nothing worse.
	if cluster, _ := s.cluster(ctx); cluster != nil && credential.UsedBy(cluster) == entry.Name {
		return nil
	}
	if _, problem := credential.Read(s.bridge, source); problem != nil {
		return problem
	}
	return resource.Transient(v1alpha1.ReasonProgressing, "%s has changed again, and its newest content is used.", resource.Describe(source))
}

func (s *scope) copyTrustBundle(ctx context.Context) error {
	if !s.state.CopiesTrustBundle() {
		return nil
	}
	name := s.state.TrustBundle.Name
	live, err := resource.Get[corev1.ConfigMap](ctx, s.Client, s.build.Local(name))
	if err != nil {
		return err
	}
	source, err := resource.Get[corev1.ConfigMap](ctx, s.Client, bridge.TrustBundleKey(s.bridge))
	if err != nil {
		return err
	}
	if content := s.build.Certificates(live, source); content != nil {
		_, err = s.apply(ctx, s.build.TrustBundle(content), live)
		return err
	}
	if cluster, _ := s.cluster(ctx); cluster != nil && cluster.TrustBundleName() == name {
		return nil
	}
	return resource.Transient(v1alpha1.ReasonProgressing, "The certificates for %s have changed before they could be copied. The newest are used, once they are valid.",
		resource.Name[corev1.ConfigMap](s.build.Local(name)))
}

// makeEtcdKey makes a key only while nothing can have been encrypted with an earlier one.
func (s *scope) makeEtcdKey(ctx context.Context) error {
	if s.state.HostedClusterUID != "" {
		return nil
	}
	live, err := s.secret(ctx, s.state.EtcdKey.Name)
	if err != nil {
		return err
	}
	if live == nil {
		if cluster, err := s.findCluster(ctx); err != nil || cluster != nil {
			return err
		}
		if err := s.checkNamespaceFree(ctx); err != nil {
			return err
		}
	}

	key := make([]byte, etcdKeyBytes)
	if _, err := rand.Read(key); err != nil {
		return err
	}
	_, err = s.apply(ctx, s.build.EtcdKey(key), live)
	return err
}
