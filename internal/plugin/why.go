package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// hostedPatience is short, because the hosted API is often out of a workstation's reach, and the bridge's status will do.
const hostedPatience = 10 * time.Second

// inquiry follows one DPU along the way by which it joins.
type inquiry struct {
	*tree
	name string
	// cause is the first thing found in the way.
	cause string
	// host and dpu are nil where there is none.
	host *instance
	dpu  *dpf.DPU
	// survey looks into the hosted cluster, once for all its DPUs.
	survey func() (*approval.Survey, error)
}

// inquire puts the answers for some DPUs into one report.
func (s *Session) inquire(ctx context.Context, d *directory, subjects []subject) *view.Report {
	surveys := map[resource.Key]func() (*approval.Survey, error){}
	whole, joined := &view.Report{Result: view.Yes}, 0
	for _, one := range subjects {
		q := &inquiry{tree: &tree{Session: s, instance: one.bridge}, name: one.name, host: d.hostOf(one.name)}
		var report *view.Report
		if one.bridge == nil {
			report = q.withoutBridge(one, d.unread)
		} else {
			if surveys[q.Key] == nil {
				surveys[q.Key] = sync.OnceValues(func() (*approval.Survey, error) { return q.look(ctx) })
			}
			q.survey = surveys[q.Key]
			report = q.answer(ctx, d)
		}
		if len(subjects) == 1 {
			return report
		}
		report.Items[0].Message = report.Summary
		whole.Items, whole.Next = append(whole.Items, report.Items...), distinct(append(whole.Next, report.Next...))
		if report.Result == view.Yes {
			joined++
		} else if whole.Result != view.No {
			whole.Result = report.Result
		}
	}
	whole.Summary = fmt.Sprintf("%d of these %d joined.", joined, len(subjects))
	return whole
}

func (q *inquiry) withoutBridge(one subject, unread []view.Line) *view.Report {
	q.root = view.Line{State: view.Failed, Subject: "DPU " + q.name}
	q.askHost()
	if len(unread) > 0 && !one.unassigned {
		q.root.State = view.Unknown
		q.root.Add(unread...)
		return &view.Report{Result: view.Incomplete, Items: []view.Line{q.root}, Summary: "Nothing that could be read leads to its bridge.", Next: q.moves}
	}
	q.root.Add(view.Say(view.Failed, "Bridge", "%s", one.lost))
	return &view.Report{Result: view.No, Items: []view.Line{q.root}, Summary: "It has no bridge to join.", Next: q.moves}
}

func (q *inquiry) answer(ctx context.Context, d *directory) *view.Report {
	q.askBridge()
	q.askDNS(ctx)
	q.root.Add(slices.DeleteFunc(slices.Clone(d.unread), func(line view.Line) bool { return line.Subject != "Hosts" })...)
	q.askHost()
	q.askDPF(ctx)
	joined, known := q.askHostedCluster()

	q.root.Subject = fmt.Sprintf("DPU %s of bridge %s", q.name, q.Key)
	report := &view.Report{Result: view.No, Next: q.moves}
	switch {
	case joined:
		q.root.State, report.Result, report.Next = view.OK, view.Yes, nil
		report.Summary = "It has joined."
		if view.Worst(q.root.Items...) != view.OK && q.cause != "" {
			report.Summary += " But: " + q.cause
		}
	case q.cause != "":
		if q.root.State, report.Summary = view.Worst(q.root.Items...), "It has not joined. "+q.cause; q.root.State == view.OK {
			q.root.State = view.Warning
		}
	case !known:
		q.root.State, report.Result, report.Summary = view.Unknown, view.Incomplete, "Nothing that could be read is in its way."
	default:
		q.root.State, report.Summary = view.Working, "It has not joined yet, and nothing is in its way."
	}
	report.Items = []view.Line{q.root}
	return report
}

func (q *inquiry) blame(format string, args ...any) {
	q.cause = cmp.Or(q.cause, fmt.Sprintf(format, args...))
}

func (q *inquiry) askBridge() {
	line := view.Say(view.OK, "Bridge", "CSR approval is active.")
	if !q.holds(v1alpha1.ConditionCSRApprovalActive) || q.unattended() {
		line = q.brief("Bridge", q.instance)
		q.blame("The bridge is not approving CSRs.")
		q.moves = append(q.moves, q.suggest("Start with the bridge:", q.Key.Namespace, "status", q.word()))
	}
	q.root.Add(line)
}

func (q *inquiry) askHost() {
	host := q.host
	if host == nil {
		return
	}
	line := q.brief(host.word(), host)
	q.root.Add(line)
	switch bmc := host.condition(v1alpha1.ConditionBMCReachable); {
	case bmc.Status == metav1.ConditionFalse && !host.ready():
		if !strings.Contains(line.Message, withoutCommand(bmc.Message)) {
			q.root.Add(view.Line{State: view.Failed, Subject: "BMC", Reason: bmc.Reason, Message: bmc.Message})
		}
		q.blame("Its host's BMC cannot be used.")
	case host.stalled():
		q.blame("Its host is waiting for a person.")
	case host.unattended() || !host.holds(v1alpha1.ConditionRegistered):
		q.blame("DPF has not been told of its host yet; the host's line says why.")
	default:
		return
	}
	if host.state() == view.Warning {
		q.moves = append(q.moves, q.nextMoves(host)...)
	} else {
		q.moves = append(q.moves, q.suggest("Start with the host:", host.Key.Namespace, "status", host.word()))
	}
}

func (q *inquiry) askDPF(ctx context.Context) {
	ours := bridge.DPUClusterKey(q.bridge())
	nearby, err := q.loader(ctx, q.client).NearbyDPUs(ctx, q.bridge())
	for _, dpu := range nearby {
		if dpu.Name == q.name && (q.dpu == nil || dpu.Cluster == ours) && err == nil {
			q.dpu, err = resource.Get[dpf.DPU](ctx, q.client, resource.Key{Namespace: dpu.Namespace, Name: dpu.Name})
		}
	}
	if err != nil {
		q.root.Add(unreadable("DPF", err))
		return
	}
	if q.dpu == nil {
		q.root.Add(q.missingDPU(ctx, nearby))
		return
	}
	dpu, name := q.dpu.View(), resource.Describe(q.dpu)
	line := view.Say(view.Working, "DPF", "%s is in phase %q.", name, dpu.Phase)
	switch {
	case dpu.Deleting:
		line.Message = resource.HeldBy(q.dpu) + " is being deleted."
		q.blame("DPF is deleting it. If it is being reprovisioned, a new DPU of the same name follows.")
	case dpu.Cluster != ours && dpu.Cluster != (resource.Key{}):
		line.State, line.Message = view.Failed, fmt.Sprintf("%s belongs to DPUCluster %s, and this bridge serves %s.", name, dpu.Cluster, ours)
		q.blame("DPF gave it to another cluster. Ask that cluster's bridge, or have DPF provision it for this one.")
	case dpu.Phase == dpf.PhaseError:
		line.State = view.Failed
		q.blame("DPF failed to provision it. Fix what DPF reports, then have it provisioned again.")
	case dpu.Cluster != ours:
		q.blame("DPF has not assigned it to a DPUCluster yet, which it does once one is Ready and has room.")
	case dpu.Phase == dpf.PhaseReady || dpu.Phase == dpf.PhaseClusterConfig:
		line.State = view.OK
	default:
		q.blame("DPF is still provisioning it. It may join in phase %q.", dpf.PhaseClusterConfig)
	}
	if problem := q.dpu.Problem(); problem != "" && !q.dpu.Ready() {
		line.Message += " DPF says: " + sentence(problem)
	}
	q.root.Add(line)
}

func (q *inquiry) missingDPU(ctx context.Context, nearby []dpf.DPUView) view.Line {
	if q.host != nil {
		q.blame("DPF has not made a DPU object for it yet. It does once it has reached the DPU's own BMC, and it is the host's turn.")
		return view.Say(view.Pending, "DPF", "It has no DPU object yet.")
	}
	namespaces := slices.Compact([]string{q.bridge().Spec.DPUClusterRef.Namespace, q.operator(ctx).namespaces.DPF})
	line := view.Say(view.Failed, "DPF", "No DPU has this name in namespace %s.", strings.Join(namespaces, " or "))
	everywhere, _ := resource.List[dpf.DPU](ctx, q.client) // Only for a hint.
	if at := slices.IndexFunc(everywhere, func(dpu *dpf.DPU) bool { return dpu.GetName() == q.name }); at >= 0 {
		q.blame("Its DPU object is in namespace %s, where the operator does not look. Set the chart's dpfNamespace to that.", everywhere[at].GetNamespace())
		return line
	}
	var names []string
	for _, dpu := range nearby {
		if dpu.Cluster == bridge.DPUClusterKey(q.bridge()) {
			names = append(names, dpu.Name)
		}
	}
	if len(names) > 0 {
		line.Message += " This cluster's DPUs are " + resource.Few(names) + "."
	}
	q.blame("Only a DPU that DPF knows may join. Check the name, which is also its hostname, and that a DPUSet selects it.")
	return line
}

// askHostedCluster judges the DPU's CSRs live if it can, and otherwise goes by the bridge's status.
func (q *inquiry) askHostedCluster() (hasJoined, known bool) {
	if q.bridge().Status.KubeconfigSecretRef == nil {
		return false, true
	}
	survey, err := q.survey()
	if err != nil {
		line := unreadable("Hosted API", err)
		line.Message += " The CSRs are as the bridge last reported them."
		q.root.Add(line)
		var held []view.Line
		for _, request := range cmp.Or(q.bridge().Status.CSRs, &v1alpha1.CSRsStatus{}).Newest {
			if request.Node == q.name {
				held = append(held, q.heldCSR(request.Name, "", request.Created, request.Reason, request.Message))
			} else if csr.Resembles(request.Node, q.name) {
				held = append(held, q.nearMiss(request.Name, request.Node, request.Created, request.Reason))
			}
		}
		q.root.Add(few(held, listed, "CSR", "")...)
		if q.dpu == nil || q.dpu.View().Deleting || q.dpu.View().Cluster != bridge.DPUClusterKey(q.bridge()) {
			return false, false
		}
		hasJoined, known = joined(q.bridge().Status.DPUs, q.name)
		if known && !hasJoined {
			q.root.Add(view.Say(view.Warning, "Node", "The bridge counts it as missing or not Ready."))
			q.blame("It has no Ready Node. Check that the DPU is up, and that it can reach %s.", q.bridge().Status.Endpoint)
		}
		return hasJoined, known
	}

	found := survey.Explain(q.name)
	var csrs []view.Line
	for _, verdict := range found.Verdicts {
		if verdict.Reason == "" {
			csrs = append(csrs, view.Say(view.Working, "CSR "+csr.Printable(verdict.CSR.Name), "It breaks no rule, and is about to be approved."))
			continue
		}
		line := q.heldCSR(verdict.CSR.Name, verdict.Kind, verdict.CSR.CreationTimestamp, verdict.Reason, verdict.Message)
		if verdict.Warning != "" {
			line.Add(view.Say(view.Warning, "Second key", "%s", sentence(verdict.Warning)))
		}
		csrs = append(csrs, line)
	}
	for _, miss := range found.NearMisses {
		csrs = append(csrs, q.nearMiss(miss.CSR.Name, csr.Asker(miss.CSR), miss.CSR.CreationTimestamp, miss.Reason))
	}
	// One from before a reflash says nothing of this DPU.
	if decided := found.Decided; decided != nil && found.Node == nil && (q.dpu == nil || !decided.CreationTimestamp.Before(&q.dpu.CreationTimestamp)) {
		csrs = append(csrs, q.decidedCSR(decided))
	}
	if len(csrs) == 0 && found.Node == nil {
		csrs = append(csrs, view.Say(view.Pending, "CSRs", "None is pending in its name. Kubernetes removes an approved one after an hour."))
		q.blame("No request from its kubelet is pending. Check that the DPU has booted, that its hostname is %s, and that it can reach %s.", q.name, q.bridge().Status.Endpoint)
	}
	q.root.Add(few(csrs, listed, "CSR", "")...)
	node := q.nodeLine(found.Node)
	q.root.Add(node)
	return node.State == view.OK && (q.dpu == nil && view.Count(view.Failed, q.root.Items...) == 0 || q.dpu != nil && q.dpu.View().Cluster == bridge.DPUClusterKey(q.bridge())), true
}

func (q *inquiry) look(ctx context.Context) (*approval.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, hostedPatience)
	defer cancel()
	loader := q.loader(ctx, q.client)
	connection, err := loader.Connect(ctx, q.bridge())
	if err != nil {
		return nil, err
	}
	pass, err := loader.ApprovalPass(ctx, q.client, q.bridge(), connection)
	if err != nil {
		return nil, err
	}
	return approval.Look(ctx, pass)
}

func (q *inquiry) nearMiss(name, asker string, created metav1.Time, reason string) view.Line {
	q.blame("A kubelet asks as %.80q, which is not the DPU's name. Make the DPU's hostname exactly %s: check what DHCP or reverse DNS gives it, and restart its kubelet.", asker, q.name)
	return view.Line{State: view.Failed, Subject: "CSR " + csr.Printable(name), Reason: reason, Message: fmt.Sprintf("Held for %s. It asks as %.80q.", q.since(created.Time), asker)}
}

// firstCall is ample for a kubelet to register once it has its certificate.
const firstCall = 2 * time.Minute

// decidedCSR is for a DPU whose request was answered, and that has no Node.
func (q *inquiry) decidedCSR(request *certificatesv1.CertificateSigningRequest) view.Line {
	decision := csr.Decision(request)
	when := cmp.Or(decision.LastUpdateTime.Time, request.CreationTimestamp.Time)
	line := view.Say(view.Failed, "CSR "+csr.Printable(request.Name), "%s %s ago.", decision.Type, q.since(when))
	switch {
	case decision.Type != certificatesv1.CertificateApproved:
		q.blame("Its CSR was refused, and not by the bridge, which only approves. Find out why, and restart the DPU's kubelet to have it ask again.")
	case len(request.Status.Certificate) == 0:
		line.State, line.Message = view.Warning, line.Message+" No certificate has been issued."
		q.blame("Its CSR was approved, but not signed. Check kube-controller-manager in Namespace %s.", bridge.ControlPlaneNamespace(q.bridge()))
	default:
		if line.State = view.Warning; q.now().Sub(when) < firstCall {
			line.State = view.Working
		}
		q.blame("Its CSR was approved %s ago, and no Node has registered since. If that lasts, read the DPU's log with journalctl -u kubelet, and check its clock and its route to %s.",
			q.since(when), q.bridge().Status.Endpoint)
	}
	return line
}

func (q *inquiry) heldCSR(name string, kind csr.Kind, created metav1.Time, reason, message string) view.Line {
	q.blame("Its %s is held by the rule %s, and the line above says what to do.", strings.TrimSpace(strings.ToLower(string(kind))+" CSR"), reason)
	return view.Line{State: view.Failed, Subject: "CSR " + csr.Printable(name), Reason: reason, Message: fmt.Sprintf("Held for %s. %s", q.since(created.Time), sentence(message))}
}

func (q *inquiry) nodeLine(node *corev1.Node) view.Line {
	if node == nil {
		return view.Say(view.Pending, "Node", "None has its name.")
	}
	why := "Its kubelet has reported nothing."
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return view.Say(view.OK, "Node", "Ready, and registered %s ago.", q.since(node.CreationTimestamp.Time))
		} else if condition.Type == corev1.NodeReady && condition.Reason+condition.Message != "" {
			why = fmt.Sprintf("Its condition says: %.300s", sentence(strings.Trim(condition.Reason+": "+condition.Message, ": ")))
		}
	}
	q.blame("Its Node is not Ready. Check that the DPU is up, and that DPF has brought up its network.")
	return view.Say(view.Warning, "Node", "Registered %s ago, but not Ready. %s", q.since(node.CreationTimestamp.Time), why)
}

// DPUNames lists a bridge's DPUs, for completion.
func (s *Session) DPUNames(ctx context.Context, target Target) []string {
	r, _ := s.find(ctx, target)
	if r == nil {
		return nil
	}
	dpus, _ := s.assignedDPUs(ctx, r.bridge())
	names := make([]string, len(dpus))
	for i, dpu := range dpus {
		names[i] = dpu.Name
	}
	return names
}
