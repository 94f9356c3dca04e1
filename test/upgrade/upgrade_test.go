// Package upgrade has the binary of an earlier release leave resources in many states, and
// today's take them over on the same Temporal database. It knows the product only by its API.
package upgrade

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// The scenarios run side by side, each in a namespace of its own, and share one upgrade.
var scenarios = []struct {
	name string
	play func(*site)
	// busy allows the new release to write to the scenario's objects.
	busy bool
}{
	{name: "at rest with a joined DPU", play: joinedAtRest},
	{name: "at rest on a node port with unusual Secrets", play: nodePortAtRest},
	{name: "at rest on an x86_64 release", play: singleArchitectureAtRest},
	{name: "at rest after edits", play: editedAtRest},
	{name: "at rest after an adoption", play: adoptedAtRest},
	{name: "at rest with profiles and hosts", play: fleetAtRest},
	{name: "aborted", play: aborted},
	{name: "creating", play: creating, busy: true},
	{name: "upgrading", play: upgrading, busy: true},
	{name: "moving the VIP", play: movingTheVIP, busy: true},
	{name: "deleting", play: deleting, busy: true},
	{name: "rolling out", play: rollingOut, busy: true},
	{name: "power-cycling", play: powerCycling, busy: true},
}

// stage is a point at which every scenario waits for all the others.
type stage int

const (
	// prepared comes before what must happen just ahead of the upgrade.
	prepared stage = iota
	// upgraded is reached under the old release, and left under the new.
	upgraded
	// audited is reached once the new release has done its work, and left when its writes have been checked.
	audited
	stages
)

type barrier struct {
	arrivals sync.WaitGroup
	open     chan struct{}
}

func TestUpgrade(t *testing.T) {
	root, err := lab.ModuleRoot()
	require.NoError(t, err)
	old := oldRelease(t, root)

	// This has to cover a first build of the product.
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	l, err := lab.Start(ctx, lab.Options{WithoutCRDs: []lab.CRDGroup{lab.BridgeCRDs}})
	require.NoError(t, err)
	t.Cleanup(l.Stop)
	// The old release cannot create a cluster on an older HyperShift.
	require.NoError(t, l.UseHyperShift(ctx, lab.NewestHyperShift))
	dc, err := datacenter.Start(ctx, l, 0)
	require.NoError(t, err)
	// The old release takes no boot template over 128 KiB.
	dc.Ignition.AllSmall.Store(true)
	current := release{crds: filepath.Join(root, "deploy", "crds")}
	current.binary, err = l.ProductBinary(ctx)
	require.NoError(t, err)

	whole := &labtest.Fixture{T: t, Lab: l, Ctx: ctx, Bridge: lab.NewBridge("none", "none", "")}
	install := func(r release) *lab.Product {
		_, err := l.Run(ctx, nil, "kubectl", "apply", "--server-side", "--filename", r.crds)
		require.NoError(t, err)
		whole.Eventually(func() error { return checkServedCRDs(whole, r == current) })
		product, err := l.StartProduct(ctx, datacenter.WithProvisioning(lab.ProductOptions{
			Binary: r.binary, Chart: r.chart, Env: []string{dc.TrustCA()},
		}))
		require.NoError(t, err)
		return product
	}
	product := install(old)

	var barriers [stages]barrier
	for i := range barriers {
		barriers[i].open = make(chan struct{})
		barriers[i].arrivals.Add(len(scenarios))
	}
	var playing sync.WaitGroup
	busy := make([]string, len(scenarios))
	for i, scenario := range scenarios {
		s := &site{dc: dc, barriers: &barriers, stopped: ctx.Done()}
		playing.Go(func() {
			defer s.leave()
			t.Run(scenario.name, func(t *testing.T) {
				if s.Fixture = labtest.New(t, l); scenario.busy {
					busy[i] = s.Namespace
				}
				scenario.play(s)
				s.reach(audited)
			})
		})
	}
	defer playing.Wait()
	defer cancel()
	began := time.Now()
	await := func(at stage) {
		barriers[at].arrivals.Wait()
		t.Logf("stage %d of %d after %s", at+1, stages, time.Since(began).Round(time.Second))
	}

	await(prepared)
	close(barriers[prepared].open)
	await(upgraded)
	require.False(t, t.Failed(), "the old release did not get every scenario ready")

	// A kill leaves steps in flight, which the new release gets with the old one's payloads.
	product.Kill()
	takeover := time.Now()
	install(current)
	close(barriers[upgraded].open)

	await(audited)
	t.Run("only the busy were written to", func(t *testing.T) { checkWrites(t, l, takeover, busy) })
	close(barriers[audited].open)

	// Each scenario ends with the new release deleting all that the old one made.
	playing.Wait()
	checkRuns(whole)
}

// checkServedCRDs tells the releases' CRDs apart by fields that the old ones do not have.
func checkServedCRDs(f *labtest.Fixture, current bool) error {
	for _, kind := range []string{"DPFHCPBridge", "DPUProfile", "DPUHost"} {
		probe := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"warnings": []any{}}}}
		if !current || kind == "DPFHCPBridge" {
			probe.Object["spec"] = map[string]any{"virtualIPFrom": map[string]any{}}
		}
		probe.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		probe.SetNamespace(lab.Namespace)
		probe.SetName("probe")
		// The probe is invalid either way, but an unknown field is refused first.
		err := f.Lab.Client.Create(f.Ctx, probe, client.DryRunAll, client.FieldValidation("Strict"))
		want := "is invalid"
		if !current {
			want = `unknown field "spec.virtualIPFrom"`
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			return fmt.Errorf("the CRD of %s is not served yet: %w", kind, err)
		}
	}
	return nil
}
