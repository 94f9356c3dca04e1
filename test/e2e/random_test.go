package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/proxy"
)

const (
	sequencesPerSeed = 3
	movesPerSequence = 7
	// byHand marks a node selector as drift, which no generation asked for.
	byHand = "example.com/by-hand"
)

// game plays seeded moves against one bridge. The seed fixes the moves; how they interleave with the product varies.
type game struct {
	site
	random *rand.Rand
	vips   []string
	// validRelease and validVIP are what an invalid edit is taken back to.
	validRelease, validVIP string
}

func pick[T any](g *game, options ...T) T { return options[g.random.IntN(len(options))] }

var moves = map[string]func(*game){
	"change the release": func(g *game) {
		g.validRelease = pick(g, "4.19.0", "4.19.1", "4.19.2", "4.19.3")
		g.change(toRelease(g.validRelease))
	},
	"move the VIP": func(g *game) {
		g.validVIP = pick(g, g.vips...)
		g.change(toConfirmedVIP(g.validVIP))
	},
	"change the policy": func(g *game) { g.change(toPolicy(pick(g, v1alpha1.SingleReplica, v1alpha1.HighlyAvailable))) },
	"change the placement": func(g *game) {
		g.change(toNodes(pick(g, nil, controlPlaneNodes)), pick(g, toTolerate(), toTolerate("example.com/infra")))
	},
	"make an invalid edit": func(g *game) {
		g.change(pick(g, toRelease("4.17.0"), toRelease("4.19.99"), toVIP(multicastVIP)))
	},
	"rotate a Secret":      func(g *game) { pick(g, g.rotatePullSecret, g.rotateSSHKey)() },
	"break a Secret":       func(g *game) { g.breakSecret(pick(g, g.PullSecret, g.SSHKey)) },
	"renew the kubeconfig": func(g *game) { g.Lab.HyperShift.RenewKubeconfig(g.ClusterKey()) },
	"upset HyperShift": func(g *game) {
		g.behave(pick(g, []hypershift.Behavior{
			{Unavailable: true}, {Degraded: true}, {Frozen: true}, {HoldRollout: true}, {Blocked: "not upgradeable"}, {ReconcileError: "registry is down"},
		}...))
	},
	"hold MetalLB":       func(g *game) { g.Lab.MetalLB.Hold(g.ControlPlaneNamespace(), true) },
	"cut the hosted API": func(g *game) { g.Lab.Proxy.SetFault(net.JoinHostPort(g.validVIP, "6443"), proxy.Refuse) },
	"end the outages":    (*game).endOutages,
	"annotate a request": func(g *game) { g.annotateRequest(pick(g, v1alpha1.SignalAbort, v1alpha1.SignalRetry)) },
	"signal a request": func(g *game) {
		g.unlessClosed(g.Lab.Temporal.Client.SignalWorkflow(g.Ctx, g.WorkflowID(), "", pick(g, v1alpha1.SignalAbort, v1alpha1.SignalRetry), nil))
	},
	"terminate the workflow": func(g *game) {
		g.unlessClosed(g.Lab.Temporal.Client.TerminateWorkflow(g.Ctx, g.WorkflowID(), "", "a random move"))
	},
	"delete a part": func(g *game) {
		part := pick(g, [][4]string{
			{"metallb.io/v1beta1", "IPAddressPool", lab.MetalLBNamespace, "pool"},
			{"metallb.io/v1beta1", "L2Advertisement", lab.MetalLBNamespace, "advertisement"},
			{"coordination.k8s.io/v1", "Lease", lab.Namespace, "claim"},
			{"hypershift.openshift.io/v1beta1", "NodePool", g.Namespace, "node-pool"},
			{"v1", "ConfigMap", g.Namespace, "override"},
			{"v1", "Secret", g.Namespace, "pull-secret"},
			{"v1", "Secret", g.Namespace, "ssh-key"},
			{"v1", "Secret", g.Namespace, "kubeconfig"},
		}...)
		labels := lab.OwnedBy(g.Key())
		labels[v1alpha1.LabelComponent] = part[3]
		kind := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: part[0], Kind: part[1]}}
		require.NoError(g.T, g.Lab.Client.DeleteAllOf(g.Ctx, kind, client.InNamespace(part[2]), labels))
	},
	"edit a part": func(g *game) {
		if pick(g, true, false) {
			g.Patch(g.HostedCluster(), `{"spec":{"nodeSelector":{"`+byHand+`":""}}}`)
		} else {
			g.Patch(g.GetDPUCluster(), `{"spec":{"kubeconfig":null}}`)
		}
	},
}

func (g *game) unlessClosed(err error) {
	if closed := (*serviceerror.NotFound)(nil); !errors.As(err, &closed) {
		require.NoError(g.T, err)
	}
}

func (g *game) endOutages() {
	g.recover()
	g.Lab.MetalLB.Hold(g.ControlPlaneNamespace(), false)
	for _, vip := range g.vips {
		g.Lab.Proxy.SetFault(net.JoinHostPort(vip, "6443"), proxy.None)
	}
}

// fix removes every cause for not being Ready, and touches nothing that is in order.
func (g *game) fix() {
	g.endOutages()
	g.change(toRelease(g.validRelease), toConfirmedVIP(g.validVIP))
	for _, secret := range []*corev1.Secret{g.PullSecret, g.SSHKey} {
		for _, value := range g.Secret(secret.Name).Data {
			if string(value) == brokenContent {
				g.writeSecret(secret)
			}
		}
	}
}

func (g *game) converge() {
	g.T.Helper()
	g.Eventually(func() error {
		bridge := g.WaitFor("Ready or an abort", func(b *v1alpha1.DPFHCPBridge) bool { return isReadyNow(b) || b.Status.Phase == v1alpha1.PhaseAborted })
		if !isReadyNow(bridge) {
			g.lookAgain()
			return errors.New("it was aborted")
		}
		return g.compare(bridge)
	})
}

func isReadyNow(b *v1alpha1.DPFHCPBridge) bool {
	return b.Status.ObservedGeneration == b.Generation && meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionReady)
}

// referee judges every version of the bridge until stop is called. written ticks for each.
func (g *game) referee() (written <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(g.Ctx)
	versions, err := g.Lab.Client.Watch(ctx, &v1alpha1.DPFHCPBridgeList{}, client.InNamespace(g.Namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: g.Bridge.ResourceVersion}})
	require.NoError(g.T, err)
	ticks, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for event := range versions.ResultChan() {
			if bridge, ok := event.Object.(*v1alpha1.DPFHCPBridge); ok {
				assert.NoError(g.T, labtest.CheckConventions(bridge.Generation, bridge.Status.Progress))
				if isReadyNow(bridge) {
					g.judgeReady(bridge)
				}
			}
			select {
			case ticks <- struct{}{}:
			default:
			}
		}
		assert.Error(g.T, ctx.Err(), "the watch ended early")
	}()
	return ticks, func() {
		cancel()
		<-done
	}
}

// judgeReady reads the cluster as it was at the very revision at which the bridge said Ready.
func (g *game) judgeReady(bridge *v1alpha1.DPFHCPBridge) {
	var clusters hyperv1.HostedClusterList
	var nodePools hyperv1.NodePoolList
	for _, list := range []client.ObjectList{&clusters, &nodePools} {
		assert.NoError(g.T, g.Lab.Client.List(g.Ctx, list, client.InNamespace(g.Namespace), &client.ListOptions{
			Raw: &metav1.ListOptions{ResourceVersion: bridge.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact},
		}))
	}
	when := fmt.Sprintf("Ready for generation %d at revision %s", bridge.Generation, bridge.ResourceVersion)
	if !assert.Len(g.T, clusters.Items, 1, when) {
		return
	}
	spec, hc := bridge.Spec, clusters.Items[0]
	delete(hc.Spec.NodeSelector, byHand)
	assert.Equal(g.T,
		fmt.Sprintln(spec.OCPReleaseImage, versionOf(spec.OCPReleaseImage), spec.MetalLBVirtualIP, spec.InfrastructureAvailabilityPolicy, spec.NodeSelector, spec.Tolerations),
		fmt.Sprintln(hc.Spec.Release.Image, hc.Status.Version.Desired.Version, hc.Status.ControlPlaneEndpoint.Host, hc.Spec.InfrastructureAvailabilityPolicy, hc.Spec.NodeSelector, hc.Spec.Tolerations),
		when)
	for _, nodePool := range nodePools.Items {
		assert.Equal(g.T, spec.OCPReleaseImage, nodePool.Spec.Release.Image, when)
	}
}

// yield lets the product write a random number of times, or go quiet, so that moves land at every step.
func (g *game) yield(written <-chan struct{}) {
	for range g.random.IntN(8) {
		select {
		case <-written:
		case <-time.After(150 * time.Millisecond):
			return
		}
	}
}

func TestRandomEditsOutagesSignalsAndDriftConverge(t *testing.T) {
	seeds := uint64(2)
	if os.Getenv("CHAOS") == "all" {
		seeds = 24
	}
	names := slices.Sorted(maps.Keys(moves))
	first := labtest.Seed(t)
	for i := range seeds {
		seed := first + i
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			g := &game{site: newSite(t), random: rand.New(rand.NewPCG(seed, 0)), validRelease: lab.Version}
			g.validVIP = g.Bridge.Spec.MetalLBVirtualIP
			g.vips = []string{g.validVIP, labtest.NewVIP(), labtest.NewVIP()}
			t.Cleanup(g.endOutages)
			// Every other game begins before the cluster was first available.
			g.behave(hypershift.Behavior{Unavailable: seed%2 == 1})
			g.Apply()
			written, stop := g.referee()
			defer stop()
			g.WaitFor("the HostedCluster", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.HostedClusterRef != nil })
			uid, key := g.HostedCluster().UID, g.etcdKey()

			for sequence := range sequencesPerSeed {
				for range movesPerSequence {
					name := pick(g, names...)
					t.Logf("sequence %d: %s", sequence, name)
					moves[name](g)
					g.yield(written)
				}
				g.fix()
				g.converge()
				require.Equal(t, uid, g.HostedCluster().UID, "the HostedCluster was made again")
				requireUntouched(g.Fixture, key)
			}
			g.JoinDPU()
			// An abort that is still on its way would hold the deletion.
			g.lookAgain()
		})
	}
}
