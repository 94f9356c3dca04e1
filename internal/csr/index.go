package csr

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// policy is Facts, indexed so that no rule searches.
type policy struct {
	cluster          types.NamespacedName
	apiName          string
	apiIP            netip.Addr
	service, allowed []address.Range

	dpus  map[string]*dpf.DPUView
	nodes map[string]*node
	// readyAt lists the Ready nodes that report each IP.
	readyAt map[netip.Addr][]string
	// keys holds what has been approved for each DPU as it exists now.
	keys map[string]approvedKeys
	// lastAsked is when the newest bootstrap CSR for each DPU was made.
	lastAsked map[string]time.Time
	undecided []*request
}

type node struct {
	created time.Time
	ready   bool
	names   sets.Set[string]
	ips     sets.Set[netip.Addr]
}

type approvedKeys struct {
	// newest is the CSR that was made last.
	newest *request
	keys   sets.Set[string]
}

func index(facts Facts) (*policy, error) {
	p := &policy{
		cluster:   facts.DPUCluster,
		apiName:   canonical(facts.APIHost),
		dpus:      make(map[string]*dpf.DPUView, len(facts.DPUs)),
		nodes:     make(map[string]*node, len(facts.Nodes)),
		readyAt:   map[netip.Addr][]string{},
		keys:      map[string]approvedKeys{},
		lastAsked: map[string]time.Time{},
	}
	if ip, err := netip.ParseAddr(facts.APIHost); err == nil {
		p.apiIP = ip.Unmap()
	} else if ip, err := netip.ParseAddr(facts.VIP); err == nil {
		p.apiIP = ip.Unmap()
	}
	var err error
	if p.service, err = parseRanges(facts.ServiceNetworks); err != nil {
		return nil, fmt.Errorf("in the service network, %w", err)
	}
	if p.allowed, err = parseRanges(facts.AllowedNetworks); err != nil {
		return nil, fmt.Errorf("in spec.csrApproval.allowedNetworks, %w", err)
	}
	for i := range facts.DPUs {
		p.addDPU(&facts.DPUs[i])
	}
	for i := range facts.Nodes {
		p.addNode(&facts.Nodes[i])
	}
	p.addCSRs(facts.CSRs)
	return p, nil
}

func parseRanges(entries []string) ([]address.Range, error) {
	var ranges []address.Range
	for _, entry := range entries {
		r, err := address.ParseRange(entry)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

// addDPU keeps, of DPUs with one name in two namespaces, the one with the best
// claim to be this cluster's.
func (p *policy) addDPU(dpu *dpf.DPUView) {
	claim := func(d *dpf.DPUView) int {
		switch {
		case d.Cluster != p.cluster:
			return 0
		case d.Deleting:
			return 1
		}
		return 2
	}
	rival := p.dpus[dpu.Name]
	if rival == nil || cmp.Or(cmp.Compare(claim(dpu), claim(rival)), dpu.Created.Compare(rival.Created), cmp.Compare(dpu.Namespace, rival.Namespace)) > 0 {
		p.dpus[dpu.Name] = dpu
	}
}

func (p *policy) addNode(from *corev1.Node) {
	n := &node{created: from.CreationTimestamp.Time, ready: NodeReady(from), names: sets.Set[string]{}, ips: sets.Set[netip.Addr]{}}
	for _, reported := range from.Status.Addresses {
		// The kubelet too sorts its addresses by their form, whatever their type.
		if ip, err := netip.ParseAddr(reported.Address); err == nil {
			n.ips.Insert(ip.WithZone("").Unmap())
		} else {
			n.names.Insert(canonical(reported.Address))
		}
	}
	if n.ready {
		for ip := range n.ips {
			p.readyAt[ip] = append(p.readyAt[ip], from.Name)
		}
	}
	p.nodes[from.Name] = n
}

// NodeReady reports whether a Node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// addCSRs parses, of the CSRs that we approved, only those of a DPU that asks again.
// An hour's approvals would else be most of the work of a pass.
func (p *policy) addCSRs(csrs []certificatesv1.CertificateSigningRequest) {
	asking := sets.Set[types.UID]{}
	for i := range csrs {
		if !Awaits(&csrs[i]) {
			continue
		}
		r := p.read(&csrs[i])
		p.undecided = append(p.undecided, r)
		if r.kind == Bootstrap && r.dpu != nil {
			asking.Insert(r.dpu.UID)
			p.noteAsked(r)
		}
	}
	for i := range csrs {
		csr := &csrs[i]
		if !GrantsKey(csr) || ApprovedByUs(csr) && !asking.Has(approvedUID(csr)) {
			continue
		}
		if r := p.read(csr); r.dpu != nil {
			p.noteAsked(r)
			if p.approvedForThisDPU(r) {
				p.rememberKey(r)
			}
		}
	}
}

func (p *policy) noteAsked(r *request) {
	if r.csr.Spec.Username == bootstrapper && r.csr.CreationTimestamp.After(p.lastAsked[r.node]) {
		p.lastAsked[r.node] = r.csr.CreationTimestamp.Time
	}
}

// approvedForThisDPU tells a reprovisioned DPU from its predecessor of the same
// name. Our approvals name the DPU's UID; for a person's, only time can tell.
func (p *policy) approvedForThisDPU(r *request) bool {
	approval := condition(r.csr, certificatesv1.CertificateApproved)
	if approval.Reason == approvalReason {
		return approvedUID(r.csr) == r.dpu.UID
	}
	return followsDPU(p, r) == "" || approval.LastUpdateTime.After(r.dpu.Created)
}

func (p *policy) rememberKey(r *request) {
	if r.kind != Bootstrap {
		return
	}
	approved, known := p.keys[r.node]
	if !known {
		approved.keys = sets.Set[string]{}
	}
	if !known || byAge(r, approved.newest) > 0 {
		approved.newest = r
	}
	approved.keys.Insert(r.key())
	p.keys[r.node] = approved
}

func (p *policy) isSecondKey(r *request) bool {
	approved, known := p.keys[r.node]
	return r.kind == Bootstrap && known && !approved.keys.Has(r.key())
}

// isOvertaken counts whole seconds: an approval changes the resource version that breaks ties.
func (p *policy) isOvertaken(r *request) bool {
	return p.isSecondKey(r) && r.csr.CreationTimestamp.Before(&p.keys[r.node].newest.csr.CreationTimestamp)
}

// approvedCSR names the CSR that holds the place of a second key.
func (p *policy) approvedCSR(r *request) string { return Printable(p.keys[r.node].newest.csr.Name) }

func nameOf(dpu *dpf.DPUView) string { return dpu.Namespace + "/" + dpu.Name }
