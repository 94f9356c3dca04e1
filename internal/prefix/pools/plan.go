package pools

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"go4.org/netipx"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Binding is the part of a prefix that a pool asks for. With neither name, it is the whole.
type Binding struct {
	Subnet, AddressRange string
	// Allocates is false for a kind that only names addresses, and hands none out.
	Allocates bool
}

// Block is a binding's part of one prefix.
type Block struct {
	netipx.IPRange
	Draining bool
}

// Goal is what one DynamicPrefix wants of the pools.
type Goal struct {
	Name string
	// Prefixes are those that pools may have. If there are none, all our entries go.
	Prefixes []netip.Prefix
	// Blocks gives a binding's blocks, the newest first. Its error says why there can be none of the current prefix.
	Blocks func(Binding) ([]Block, error)
	// OnlyAdd leaves what is no longer wanted for a later step.
	OnlyAdd bool
}

// Change is one write.
type Change struct {
	// Pool is the object as it was seen, or as it is to be made.
	Pool           client.Object
	Added, Removed []string
	// Apply fails with a conflict if the pool has changed since it was seen.
	Apply func(context.Context, client.Writer) error
}

// Plan is what it takes to reach a goal.
type Plan struct {
	Changes []Change
	// Bound are the pools that name the prefix.
	Bound []client.Object
	// Problems each keep one pool from following, and Unread a whole kind.
	Problems, Unread []*resource.Problem
	// Stranded are MetalLB's pools that keep entries which should go, because they have no others.
	Stranded []string
}

type planner struct {
	Goal
	out Plan
	// taken is what the pools of each kind hold, or are about to.
	taken map[string][]holding
}

type holding struct {
	pool client.Object
	span netipx.IPRange
	// ours says that this DynamicPrefix put it there.
	ours bool
}

// Plan works out the changes. It reads and writes nothing.
func (inventory Inventory) Plan(goal Goal) Plan {
	p := &planner{Goal: goal, taken: map[string][]holding{}, out: Plan{Unread: inventory.unread}}
	var calicoPools []client.Object
	for _, pool := range inventory.pools {
		recorded := recordOf(pool)[goal.Name]
		for _, entry := range entriesOf(pool) {
			p.taken[kindOf(pool)] = append(p.taken[kindOf(pool)], holding{pool, spanOf(entry), slices.Contains(recorded, entry)})
		}
	}
	for _, pool := range inventory.pools {
		switch {
		case kindOf(pool) == kindCalico:
			calicoPools = append(calicoPools, pool)
		case slices.Contains(Concerned(pool), goal.Name) && !resource.Terminating(pool):
			p.planEntries(pool)
		}
	}
	p.planCalico(calicoPools)
	return p.out
}

// blocks gives what a pool is bound to. spare says that its binding is at fault, which must not cost it entries that still work.
func (p *planner) blocks(pool client.Object) (blocks []Block, spare bool) {
	annotations := pool.GetAnnotations()
	if annotations[prefixv1.AnnotationName] != p.Name {
		return nil, false
	}
	p.out.Bound = append(p.out.Bound, pool)
	binding := Binding{annotations[prefixv1.AnnotationSubnet], annotations[prefixv1.AnnotationAddressRange], kindOf(pool) != kindCiliumGroup}
	switch {
	case pool.GetLabels()[v1alpha1.LabelBridgeUID] != "":
		p.refuse(pool, "it belongs to a bridge; set that bridge's spec.virtualIPFrom instead")
		return nil, false
	case binding.Subnet != "" && binding.AddressRange != "":
		p.refuse(pool, fmt.Sprintf("it has both %s and %s; remove one", prefixv1.AnnotationSubnet, prefixv1.AnnotationAddressRange))
		return nil, true
	}
	blocks, err := p.Blocks(binding)
	if err != nil {
		p.refuse(pool, err.Error())
	}
	return blocks, err != nil
}

func (p *planner) refuse(pool client.Object, why string) {
	p.out.Problems = append(p.out.Problems, resource.Blocked(prefixv1.ReasonBindingInvalid, "%s cannot follow the prefix: %s.", resource.Describe(pool), why))
}

// live says that an entry lies in a prefix that pools may still have.
func (p *planner) live(entry string) bool {
	return slices.ContainsFunc(p.Prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(spanOf(entry).From()) })
}

// take reserves a new entry for a pool, unless it overlaps another's. One overlap would stop MetalLB for the whole cluster.
func (p *planner) take(pool client.Object, entry string) bool {
	kind, span := kindOf(pool), spanOf(entry)
	if kind == kindCiliumGroup {
		return true
	}
	for _, other := range p.taken[kind] {
		if other.span.Overlaps(span) && (other.pool != pool || !other.ours) {
			p.out.Problems = append(p.out.Problems, resource.Blocked(prefixv1.ReasonPoolOverlap,
				"%s does not get %s, which overlaps an entry of %s. Give each pool a subnet or address range of its own.", resource.Describe(pool), entry, resource.Describe(other.pool)))
			return false
		}
	}
	p.taken[kind] = append(p.taken[kind], holding{pool, span, true})
	return true
}

// planEntries is for the kinds that hold a list.
func (p *planner) planEntries(pool client.Object) {
	kind, have, recorded := kindOf(pool), entriesOf(pool), recordOf(pool)[p.Name]
	isOurs := func(entry string) bool { return slices.Contains(recorded, entry) && spanOf(entry).From().Is6() }
	var wanted []string
	fits := func(entry string) bool {
		return !slices.ContainsFunc(wanted, func(newer string) bool {
			return newer == entry || kind != kindCiliumGroup && spanOf(newer).Overlaps(spanOf(entry))
		})
	}

	blocks, spare := p.blocks(pool)
	for _, block := range blocks {
		for _, entry := range spell(kind, block.IPRange) {
			// An entry that the user has written stays the user's. A pool that never had a draining block has nothing to drain.
			switch had := slices.Contains(have, entry); {
			case !fits(entry), !isOurs(entry) && (had || block.Draining && kind != kindCiliumGroup):
			case had || p.take(pool, entry):
				wanted = append(wanted, entry)
			default:
				spare = true
			}
		}
	}
	for _, entry := range have {
		if isOurs(entry) && fits(entry) && (p.OnlyAdd || spare && p.live(entry)) {
			wanted = append(wanted, entry)
		}
	}

	// Allocators go through the list in order, so the newest of ours comes first.
	at := slices.IndexFunc(have, isOurs)
	if at < 0 {
		at = len(have)
	}
	entries := slices.Insert(slices.DeleteFunc(slices.Clone(have), isOurs), at, wanted...)
	if kind == kindMetalLB && len(entries) == 0 && len(have) > 0 {
		p.out.Stranded = append(p.out.Stranded, resource.Describe(pool))
		entries, wanted = have[:1], have[:1]
	}
	if slices.Equal(entries, have) && slices.Equal(wanted, recorded) {
		return
	}
	p.out.Changes = append(p.out.Changes, patch(pool, without(entries, have), without(have, entries), func(pool client.Object) {
		setEntries(pool, entries)
		setRecord(pool, p.Name, wanted)
	}))
}

func patch(pool client.Object, added, removed []string, edit func(client.Object)) Change {
	return Change{Pool: pool, Added: added, Removed: removed, Apply: func(ctx context.Context, writer client.Writer) error {
		_, err := resource.Patch(ctx, writer, pool, edit)
		return err
	}}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}
