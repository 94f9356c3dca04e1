package pools

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// These name the DynamicPrefix and the pattern of an IPPool that we have made.
const (
	annotationMadeFor = "dpfhcp.io/prefix"
	annotationPattern = "dpfhcp.io/pattern"
)

// calicoName follows from the CIDR, which Calico never lets change.
func calicoName(pattern, cidr string) string {
	return strings.TrimRight(fmt.Sprintf("%.40s", pattern), ".-") + "-" + resource.Digest(pattern, cidr)
}

// made asks for the name too, since people copy annotations.
func (p *planner) made(pool client.Object) bool {
	annotations := pool.GetAnnotations()
	return annotations[annotationMadeFor] == p.Name && pool.GetName() == calicoName(annotations[annotationPattern], entriesOf(pool)[0])
}

// planCalico keeps one pool for each block of each pattern. A pattern itself is never written.
func (p *planner) planCalico(pools []client.Object) {
	wanted, spared, newest := map[string]bool{}, map[string]bool{}, map[string]netipx.IPRange{}
	for _, pattern := range pools {
		if p.made(pattern) || resource.Terminating(pattern) {
			continue
		}
		blocks, spare := p.blocks(pattern)
		for i, block := range blocks {
			cidr, isCIDR := block.Prefix()
			if !isCIDR || !spanOf(entriesOf(pattern)[0]).From().Is6() {
				p.refuse(pattern, "Calico takes one CIDR, so bind a subnet or an address range that is one, and give the pattern an IPv6 CIDR")
				spare = true
				break
			}
			if slices.ContainsFunc(blocks[:i], func(newer Block) bool { return newer.Overlaps(block.IPRange) }) {
				continue
			}
			if !block.Draining && !p.overlapsOthers(pattern, block.IPRange) {
				newest[pattern.GetName()] = block.IPRange
			}
			name := calicoName(pattern.GetName(), cidr.String())
			wanted[name] = true
			var live client.Object
			if at := slices.IndexFunc(pools, func(pool client.Object) bool { return pool.GetName() == name }); at >= 0 {
				live = pools[at]
			}
			spare = !p.planCalicoPool(pattern, live, cidr.String(), block.Draining) || spare
		}
		spared[pattern.GetName()] = spare
	}
	for _, pool := range pools {
		if !p.made(pool) || wanted[pool.GetName()] || p.OnlyAdd || resource.Terminating(pool) {
			continue
		}
		// One that is in the way of its successor goes first.
		if cidr, pattern := entriesOf(pool)[0], pool.GetAnnotations()[annotationPattern]; !spared[pattern] || !p.live(cidr) || newest[pattern].Overlaps(spanOf(cidr)) {
			p.out.Changes = append(p.out.Changes, Change{Pool: pool, Removed: []string{cidr}, Apply: func(ctx context.Context, writer client.Writer) error {
				return resource.Delete(ctx, writer, pool)
			}})
		}
	}
}

// overlapsOthers says that more than a pattern's own copies is in the way of a block.
func (p *planner) overlapsOthers(pattern client.Object, block netipx.IPRange) bool {
	return slices.ContainsFunc(p.taken[kindCalico], func(other holding) bool {
		return other.span.Overlaps(block) && (!p.made(other.pool) || other.pool.GetAnnotations()[annotationPattern] != pattern.GetName())
	})
}

// planCalicoPool gives one block's pool, which may be nil, the pattern's settings. A draining one is disabled, and so hands out no more.
// It is false if the pool is needed and cannot be had.
func (p *planner) planCalicoPool(pattern, live client.Object, cidr string, draining bool) bool {
	spec := maps.Clone(pattern.(untyped).spec())
	if spec["cidr"], spec["disabled"] = cidr, true; !draining {
		delete(spec, "disabled")
	}
	pool := &foreign[calico]{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Name: calicoName(pattern.GetName(), cidr), Annotations: map[string]string{annotationMadeFor: p.Name, annotationPattern: pattern.GetName()},
	}}
	switch {
	case live == nil && draining:
	case live == nil:
		if !p.take(pool, cidr) {
			return false
		}
		p.out.Changes = append(p.out.Changes, Change{Pool: pool, Added: []string{cidr}, Apply: func(ctx context.Context, writer client.Writer) error {
			_, err := resource.Create(ctx, writer, pool)
			return err
		}})
	case !p.made(live):
		p.out.Problems = append(p.out.Problems, resource.NameTaken(live, "this prefix"))
		return false
	case resource.Terminating(live):
		if !draining {
			p.out.Problems = append(p.out.Problems, resource.Transient(prefixv1.ReasonPoolNotUpdated, "%s is being deleted, and is made again once it is gone.", resource.HeldBy(live)))
		}
	default:
		has := live.(untyped).spec()
		// It cannot change either.
		if spec["blockSize"] = has["blockSize"]; spec["blockSize"] == nil {
			delete(spec, "blockSize")
		}
		if !reflect.DeepEqual(has, spec) {
			p.out.Changes = append(p.out.Changes, patch(live, nil, nil, func(pool client.Object) { pool.(*foreign[calico]).Spec = spec }))
		}
	}
	return true
}
