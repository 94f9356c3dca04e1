// Package csr decides which kubelet CSRs of a hosted cluster come from its
// DPUs. It reads nothing and writes nothing. A CSR is approved or held with a
// reason, and never denied: what is wrong now may be right in a minute.
package csr

import (
	"cmp"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

// Facts is everything that the policy looks at.
type Facts struct {
	DPUCluster types.NamespacedName
	// DPUs are those of the namespaces that count, whichever cluster they name.
	DPUs  []dpf.DPUView
	Nodes []corev1.Node
	// CSRs are all that the hosted cluster has, decided ones too.
	CSRs []certificatesv1.CertificateSigningRequest
	// APIHost is the hosted API's IP or DNS name.
	APIHost string
	// VIP is the address behind that name, if it is one.
	VIP             string
	ServiceNetworks []string
	// AllowedNetworks bounds the IPs of serving certificates; empty allows any.
	AllowedNetworks []string
}

// Verdict is the policy's answer to one CSR.
type Verdict struct {
	CSR  *certificatesv1.CertificateSigningRequest
	Kind Kind
	// Node is the node that the CSR speaks for; empty if it names no valid one.
	Node string
	// DPU is this cluster's DPU of that name, or nil.
	DPU *dpf.DPUView
	// Reason names the first rule that the CSR breaks, and Message gives the fault
	// and the next move. Both are empty for a CSR to approve.
	Reason, Message string
	// Warning is set when a DPU's name is asked for with a second key: on the CSR
	// that is held for it, and on the one that is approved in its place.
	Warning string
}

// Judgement sorts the undecided CSRs of a cluster.
type Judgement struct {
	// Approve gives each DPU a turn before any has a second, oldest first. Among
	// one DPU's bootstrap CSRs the newest has the first turn.
	Approve []Verdict
	// Held is newest first.
	Held []Verdict
	// More says that the limit left CSRs unjudged which may deserve approval.
	More bool
}

// A rule returns nothing for a CSR that keeps it, and else a sentence with the
// fault and the next move. It may rely on the rules before it.
type rule struct {
	reason string
	// only is empty for a rule that binds both kinds.
	only  Kind
	check func(*policy, *request) string
}

// screening is cheap, and is applied to every CSR.
var screening = []rule{
	{"MalformedRequest", "", parses},
	{"WrongSubject", "", hasNodeSubject},
	{"WrongRequester", "", comesFromKubelet},
	{"WrongGroups", "", hasKubeletGroups},
	{"WrongUsages", "", hasKubeletUsages},
	{"WeakKey", "", hasSoundKey},
	{"CARequested", "", asksForNoCA},
	{"UnexpectedSAN", Bootstrap, hasNoSAN},
	{"UnsupportedSAN", Serving, hasOnlyHostSANs},
	{"MissingSAN", Serving, hasSomeSAN},

	{"UnknownDPU", "", namesDPU},
	{"DPUOfOtherCluster", "", dpuIsOurs},
	{"DPUDeleting", "", dpuStays},

	{"OlderThanDPU", Bootstrap, followsDPU},
	{"Superseded", Bootstrap, isStillAwaited},
	{"NodeSilent", Bootstrap, isNoRejoin},
	{"DPUNotJoining", Bootstrap, dpuIsJoining},
	{"NodeExists", Bootstrap, nameIsFree},

	{"NodeMissing", Serving, nodeExists},
	{"SANNotOnNode", Serving, sansAreOnNode},
	{"ForeignName", Serving, namesAreItsOwn},
	{"ReservedIP", Serving, ipsAreNotReserved},
	{"IPOfOtherNode", Serving, ipsAreNotAnothers},
	{"IPNotAllowed", Serving, ipsAreAllowed},
}

// admission depends on what was approved just before, or is costly, and so is
// applied in turn, only as far as the limit.
var admission = []rule{
	{"Superseded", Bootstrap, isStillAwaited},
	{"SecondKey", Bootstrap, hasTheOnlyKey},
	{"BadSignature", "", isSigned},
}

// Judge applies the policy to every CSR that awaits it, and chooses at most limit
// to approve. It fails only for a network that does not parse.
func Judge(facts Facts, limit int) (Judgement, error) {
	p, err := index(facts)
	if err != nil {
		return Judgement{}, err
	}
	var out Judgement
	var screened []*request
	var held []hold
	for _, r := range p.undecided {
		if h, broken := p.apply(screening, r); broken {
			held = append(held, h)
		} else {
			screened = append(screened, r)
		}
	}
	for _, r := range inTurns(screened) {
		if len(out.Approve) >= limit && !p.isSecondKey(r) {
			out.More = true
		} else if h, broken := p.apply(admission, r); broken {
			held = append(held, h)
		} else {
			p.rememberKey(r)
			out.Approve = append(out.Approve, p.verdict(r))
		}
	}
	slices.SortFunc(held, func(a, b hold) int { return byAge(b.request, a.request) })
	warned := map[string]string{}
	for _, h := range held {
		v := p.verdict(h.request)
		v.Reason, v.Message, v.Warning = h.reason, h.message, p.warning(h.request)
		out.Held = append(out.Held, v)
		warned[v.Node] = cmp.Or(v.Warning, warned[v.Node])
	}
	for i, v := range out.Approve {
		if v.Kind == Bootstrap {
			out.Approve[i].Warning = warned[v.Node]
		}
	}
	return out, nil
}

type hold struct {
	*request
	reason, message string
}

func (p *policy) apply(rules []rule, r *request) (hold, bool) {
	for _, rule := range rules {
		if rule.only != "" && rule.only != r.kind {
			continue
		}
		if message := rule.check(p, r); message != "" {
			return hold{r, rule.reason, message}, true
		}
	}
	return hold{}, false
}

func (p *policy) verdict(r *request) Verdict {
	v := Verdict{CSR: r.csr, Kind: r.kind, Node: r.node}
	if r.dpu != nil && r.dpu.Cluster == p.cluster {
		v.DPU = r.dpu
	}
	return v
}

// warning does not depend on the rule that holds the CSR: an impostor who won the
// race has a Node by the time the real DPU asks.
func (p *policy) warning(r *request) string {
	if !p.isSecondKey(r) || r.csr.Spec.Username != bootstrapper || followsDPU(p, r) != "" || p.hasTimedOut(r) {
		return ""
	}
	second, order := Printable(r.csr.Name), "after CSR "+p.approvedCSR(r)+" was approved"
	if p.isOvertaken(r) {
		second, order = p.approvedCSR(r), "and goes before the older CSR "+Printable(r.csr.Name)
	}
	return fmt.Sprintf("CSR %s asks to join as DPU %s with a second key, %s; if the DPU's kubelet did not restart, someone else holds the bootstrap token, so check that Node %s is the real DPU",
		second, nameOf(r.dpu), order, r.node)
}

// inTurns orders requests so that one node with thousands delays no other. A
// kubelet waits only for its last bootstrap CSR, so those take turns newest first.
func inTurns(requests []*request) []*request {
	slices.SortFunc(requests, byAge)
	type asker struct {
		node string
		kind Kind
	}
	asked := map[asker]int{}
	turn := make(map[*request]int, len(requests))
	for _, r := range requests {
		turn[r] = asked[asker{r.node, r.kind}]
		asked[asker{r.node, r.kind}]++
	}
	for _, r := range requests {
		if r.kind == Bootstrap {
			turn[r] = asked[asker{r.node, r.kind}] - 1 - turn[r]
		}
	}
	slices.SortStableFunc(requests, func(a, b *request) int { return cmp.Compare(turn[a], turn[b]) })
	return requests
}

// byAge puts the older CSR first. Timestamps count whole seconds, so resource
// versions break ties: two passes that overlap then agree on the order.
func byAge(a, b *request) int {
	x, y := a.csr, b.csr
	return cmp.Or(
		x.CreationTimestamp.Compare(y.CreationTimestamp.Time),
		cmp.Compare(len(x.ResourceVersion), len(y.ResourceVersion)),
		cmp.Compare(x.ResourceVersion, y.ResourceVersion),
		cmp.Compare(x.Name, y.Name),
	)
}
