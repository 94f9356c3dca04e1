package activities

import (
	"context"
	"crypto/rand"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

const etcdKeyBytes = 32

func (t *task) copySecrets(ctx context.Context) (step.Result, error) {
	for _, credential := range desired.Credentials {
		if err := t.copySecret(ctx, credential); err != nil {
			return step.Result{}, err
		}
	}
	err := t.makeEtcdKey(ctx)
	return t.done(), err
}

func (t *task) copySecret(ctx context.Context, credential desired.Credential) error {
	entry := credential.In(t.record)
	if entry.Foreign {
		return nil
	}
	live, err := t.Client.Get(ctx, kube.Secret, t.build.Local(entry.Name))
	if err != nil {
		return err
	}
	source, err := t.Client.Get(ctx, kube.Secret, t.build.Local(credential.Source(t.bridge)))
	if err != nil {
		return err
	}
	if content := survey.AppliedContent(t.bridge, t.record, credential, live, source); content != nil {
		_, err = t.apply(ctx, t.build.Copy(credential, content), live)
		return err
	}
	// The recorded content is gone. Where the cluster names that copy already, going on makes nothing worse.
	if cluster, _ := t.cluster(ctx); cluster != nil && (cluster.Spec.PullSecret.Name == entry.Name || cluster.Spec.SSHKey.Name == entry.Name) {
		return nil
	}
	if _, found := survey.ReadCredential(t.bridge, credential, source); found != nil {
		return halted(found)
	}
	return &halt{step.Waiting(v1alpha1.ReasonProgressing, "%s has changed again, and its newest content is used.", kube.Secret.Describe(kube.KeyOf(source)))}
}

// makeEtcdKey makes a key only while nothing can have been encrypted with an earlier one.
func (t *task) makeEtcdKey(ctx context.Context) error {
	if t.record.HostedClusterUID != "" {
		return nil
	}
	live, err := t.Client.Get(ctx, kube.Secret, t.build.Local(t.record.EtcdKey.Name))
	if err != nil {
		return err
	}
	if live == nil {
		cluster, err := t.Client.Find(ctx, kube.HostedCluster, owner.HostedClusterKey(t.bridge))
		if err != nil || cluster != nil {
			return err
		}
		if err := t.checkNamespaceFree(ctx); err != nil {
			return err
		}
	}
	key := make([]byte, etcdKeyBytes)
	if _, err := rand.Read(key); err != nil {
		return err
	}
	_, err = t.apply(ctx, t.build.EtcdKey(key), live)
	return err
}
