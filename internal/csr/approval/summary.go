package approval

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/release"
)

const (
	maxHeldShown = 20
	maxNotJoined = 20
	maxWarnings  = 5
	maxVersions  = 10
)

// A node writes its own version, so it could write anything.
var plainVersion = regexp.MustCompile(`^[A-Za-z0-9.+_-]{1,64}$`)

// summarize describes the cluster for status. held is newest first.
func summarize(facts csr.Facts, held []csr.Verdict) Result {
	result := Result{Held: len(held), HeldNewest: newestHeld(held), Warnings: warnings(held)}
	expected := sets.Set[string]{}
	for _, dpu := range facts.DPUs {
		if dpu.Cluster == facts.DPUCluster && !dpu.Deleting {
			expected.Insert(dpu.Name)
		}
	}
	result.Expected = len(expected)
	versions := sets.Set[string]{}
	for i := range facts.Nodes {
		node := &facts.Nodes[i]
		if !expected.Has(node.Name) || !csr.NodeReady(node) {
			continue
		}
		result.Joined++
		expected.Delete(node.Name)
		if version := node.Status.NodeInfo.KubeletVersion; plainVersion.MatchString(version) {
			versions.Insert(version)
		}
	}
	if len(versions) > 0 {
		result.NodeVersions = release.Sorted(sets.List(versions))[:min(len(versions), maxVersions)]
	}
	if len(expected) > 0 {
		result.NotJoined = sets.List(expected)[:min(len(expected), maxNotJoined)]
	}
	return result
}

func newestHeld(held []csr.Verdict) []v1alpha1.HeldCSR {
	var known, strangers []v1alpha1.HeldCSR
	for _, verdict := range held {
		list := &strangers
		if verdict.DPU != nil {
			list = &known
		}
		if len(*list) < maxHeldShown {
			*list = append(*list, v1alpha1.HeldCSR{
				Name:    csr.Printable(verdict.CSR.Name),
				Node:    verdict.Node,
				Reason:  verdict.Reason,
				Message: verdict.Message,
				Created: verdict.CSR.CreationTimestamp,
			})
		}
	}
	shown := slices.Concat(known, strangers)
	return shown[:min(len(shown), maxHeldShown)]
}

// warnings gives one for each DPU, about its oldest second key, so that an asker
// who keeps trying does not make a new warning each time.
func warnings(held []csr.Verdict) []string {
	var out []string
	warned := sets.Set[string]{}
	for _, verdict := range slices.Backward(held) {
		if verdict.Warning != "" && !warned.Has(verdict.Node) {
			warned.Insert(verdict.Node)
			out = append(out, verdict.Warning)
		}
	}
	return out[max(0, len(out)-maxWarnings):]
}
