package chaos

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const marker = "planted0secret0marker"

// Parsers quote their input when they fail, so each input comes broken first.
func TestNoSecretLeaks(t *testing.T) {
	replica := startInstead(t, "--log-level=debug")
	var mu sync.Mutex
	written := map[string][]byte{}
	t.Cleanup(proxy.OnWrite(func(w *faultproxy.Write) {
		mu.Lock()
		defer mu.Unlock()
		written[w.Resource] = append(written[w.Resource], w.Body...)
	}))
	s := newSite(t)
	var refused sync.Map
	s.inject(func(w *faultproxy.Write, at point) {
		if _, again := refused.LoadOrStore(at, true); !again && w.Resource == "secrets" {
			w.Refuse(http.StatusInternalServerError)
			return
		}
		s.forward(w)
	})

	feedBrokenSecrets(s)
	feedBrokenKubeconfig(s)
	s.JoinDPU()
	rotate.start(s)
	rotate.requireEndState(s)
	admin, err := clientcmd.RESTConfigFromKubeConfig(s.Kubeconfig().Data["admin.conf"])
	require.NoError(t, err)
	s.Delete()
	s.requireGone()
	s.WaitWorkflow(s.WorkflowID(), enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)

	secrets := map[string][]byte{
		"the marker":      []byte(marker),
		"the etcd key":    s.etcdKey,
		"the admin's key": bytes.Split(admin.KeyData, []byte("\n"))[1],
	}
	places := map[string][]byte{"the log": []byte(replica.Log()), "the metrics": fetch(t, replica.MetricsURL), "the histories": allHistories(s)}
	mu.Lock()
	defer mu.Unlock()
	for resource, bodies := range written {
		if resource != "secrets" {
			places["writes to "+resource] = bodies
		}
	}
	for _, place := range []string{"the log", "the histories", "writes to events", "writes to dpfhcpbridges"} {
		require.True(t, holds(places[place], []byte(s.Namespace)), "%s must tell of the bridge", place)
	}
	for name, secret := range secrets {
		require.True(t, holds(written["secrets"], secret), "the search must find %s where it belongs", name)
		for place, content := range places {
			assert.False(t, holds(content, secret), "%s is in %s", name, place)
		}
	}
}

func feedBrokenSecrets(s *site) {
	pullSecret := string(lab.NewPullSecret(s.Namespace, marker).Data[corev1.DockerConfigJsonKey])
	sshKey := string(bytes.TrimSpace(s.SSHKey.Data["id_rsa.pub"])) + "-" + marker + "\n"
	s.SSHKey.Data["id_rsa.pub"] = []byte(marker)
	s.Apply()
	for _, broken := range [][2]string{
		{`{"auths": ` + marker, "-----BEGIN OPENSSH PRIVATE KEY-----\n" + marker + "\n-----END OPENSSH PRIVATE KEY-----\n"},
		{`{"auths": {"registry.example.com": {"auth": "` + marker + `"}}}`, "ssh-ed25519 " + marker},
		{base64.StdEncoding.EncodeToString([]byte(pullSecret)), base64.StdEncoding.EncodeToString([]byte(sshKey))},
	} {
		s.setSecret(s.PullSecret, broken[0])
		s.setSecret(s.SSHKey, broken[1])
		// A new generation shows that this content has been judged.
		s.touch()
		s.WaitFalse(v1alpha1.ConditionSecretsValid, "", s.PullSecret.Name, s.SSHKey.Name)
	}
	s.HyperShift(func(b *hypershift.Behavior) {
		b.EditKubeconfig = func(config *clientcmdapi.Config) {
			config.AuthInfos["admin"].Exec = &clientcmdapi.ExecConfig{Command: marker, Args: []string{marker}}
		}
	})
	s.setSecret(s.PullSecret, pullSecret)
	s.setSecret(s.SSHKey, sshKey)
}

// feedBrokenKubeconfig lets the bridge see the kubeconfig that it must refuse, and then a good one.
func feedBrokenKubeconfig(s *site) {
	s.WaitCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, "", "exec")
	s.HyperShift(func(b *hypershift.Behavior) { b.EditKubeconfig = nil })
	s.Lab.HyperShift.RenewKubeconfig(s.ClusterKey())
	s.WaitReady()
}

// setSecret replaces the one value of a Secret.
func (s *site) setSecret(secret *corev1.Secret, value string) {
	s.T.Helper()
	for key := range secret.Data {
		s.Patch(secret.DeepCopy(), fmt.Sprintf(`{"stringData":{%q:%q}}`, key, value))
	}
}

// allHistories is every run of the bridge's workflows in wire form, in which payloads are plain.
func allHistories(s *site) (all []byte) {
	s.T.Helper()
	var runs *workflowservice.ListWorkflowExecutionsResponse
	s.Eventually(func() (err error) {
		runs, err = theLab.Temporal.Client.ListWorkflow(s.Ctx, &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("WorkflowId STARTS_WITH %q", s.WorkflowID()),
		})
		if err == nil && len(runs.GetExecutions()) < 2 {
			return fmt.Errorf("only %d runs are listed", len(runs.GetExecutions()))
		}
		return err
	})
	for _, run := range runs.GetExecutions() {
		events := theLab.Temporal.Client.GetWorkflowHistory(s.Ctx, run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(s.T, err)
			all, err = proto.MarshalOptions{}.MarshalAppend(all, event)
			require.NoError(s.T, err)
		}
	}
	return all
}

func fetch(t *testing.T, url string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return body
}

// holds finds a secret as it is, or under two layers of base64, like a password in a pull secret in a Secret.
func holds(content, secret []byte) bool { return holdsEncoded(content, secret, 2) }

func holdsEncoded(content, secret []byte, layers int) bool {
	if bytes.Contains(content, secret) {
		return true
	}
	// Base64 takes three bytes at a time, and a group can begin at any of the secret's first three.
	for skip := 0; skip < 3 && layers > 0; skip++ {
		groups := secret[skip:]
		if holdsEncoded(content, base64.StdEncoding.AppendEncode(nil, groups[:len(groups)/3*3]), layers-1) {
			return true
		}
	}
	return false
}
