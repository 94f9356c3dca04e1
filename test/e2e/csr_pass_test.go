package e2e

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

// The races of one pass are too short to hit through the binary. Here the pass
// runs against a real hosted API, and each race is played as it reads the DPU.
func TestCSRPassSurvivesWhatChangesUnderIt(t *testing.T) {
	f := csrFixture{newFixture(t).ReserveHosted()}
	server := f.Hosted()
	kubeconfig, err := os.ReadFile(server.Kubeconfig)
	require.NoError(t, err)
	cluster, err := hosted.NewClients(hosted.ModeKubeconfig).For("bridge", hosted.Access{Kubeconfig: kubeconfig})
	require.NoError(t, err)

	csrs := map[string]*kubelet.CSR{}
	live := map[string]func(dpf.DPUView) (*dpf.DPUView, error){
		"plain":    func(d dpf.DPUView) (*dpf.DPUView, error) { return &d, nil },
		"arrived":  func(d dpf.DPUView) (*dpf.DPUView, error) { d.Phase = dpf.PhaseClusterConfig; return &d, nil },
		"gone":     func(dpf.DPUView) (*dpf.DPUView, error) { return nil, nil },
		"deleting": func(d dpf.DPUView) (*dpf.DPUView, error) { d.Deleting = true; return &d, nil },
		"moved-on": func(d dpf.DPUView) (*dpf.DPUView, error) { d.Phase = "Error"; return &d, nil },
		"replaced": func(d dpf.DPUView) (*dpf.DPUView, error) {
			d.UID, d.Created = "new", d.Created.Add(time.Hour)
			return &d, nil
		},
		"unreadable": func(dpf.DPUView) (*dpf.DPUView, error) { return nil, errors.New("no answer") },
		"withdrawn": func(d dpf.DPUView) (*dpf.DPUView, error) {
			return &d, client.IgnoreNotFound(server.Client.Delete(f.Ctx, csrs[d.Name]))
		},
		"edited": func(d dpf.DPUView) (*dpf.DPUView, error) {
			return &d, server.Client.Patch(f.Ctx, csrs[d.Name], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`)))
		},
	}
	pass := approval.Pass{Cluster: cluster, DPUCluster: f.DPUClusterKey()}
	for name := range live {
		dpu := dpf.DPUView{Namespace: "dpf", Name: name, UID: types.UID(name), Created: time.Now(), Cluster: pass.DPUCluster, Phase: dpf.PhaseClusterConfig}
		if name == "arrived" {
			dpu.Phase = "Rebooting"
		}
		pass.DPUs = append(pass.DPUs, dpu)
		csrs[name] = f.send(kubelet.New(nil, name).BootstrapRequest())
	}
	pass.LiveDPU = func(_ context.Context, key types.NamespacedName) (*dpf.DPUView, error) {
		return live[key.Name](pass.DPUs[slices.IndexFunc(pass.DPUs, func(d dpf.DPUView) bool { return d.Name == key.Name })])
	}

	survey, err := approval.Look(f.Ctx, pass)
	require.NoError(t, err)
	explanation := survey.Explain("arrived")
	require.Len(t, explanation.Verdicts, 1)
	assert.Equal(t, "DPUNotJoining", explanation.Verdicts[0].Reason)
	assert.Empty(t, f.current(csrs["plain"]).Status.Conditions, "explaining writes nothing")

	var approved []string
	run := func() approval.Result {
		result, err := approval.Run(f.Ctx, pass)
		require.NoError(t, err)
		for _, a := range result.Approved {
			approved = append(approved, a.Node)
		}
		return result
	}
	assert.True(t, run().More, "a CSR that changed is left for the next pass")
	assert.NotContains(t, approved, "edited")
	run()
	last := run()
	assert.ElementsMatch(t, []string{"plain", "arrived", "edited"}, approved)
	assert.False(t, last.More)
	require.Len(t, last.Failed, 1)
	assert.Contains(t, last.Failed[0], "DPU dpf/unreadable could not be read: no answer")
	held := map[string]string{}
	for _, h := range last.HeldNewest {
		held[h.Node] = h.Reason
		assert.Empty(t, f.current(csrs[h.Node]).Status.Conditions)
	}
	assert.Equal(t, map[string]string{"gone": "UnknownDPU", "deleting": "DPUDeleting", "moved-on": "DPUNotJoining", "replaced": "OlderThanDPU"}, held)
}
