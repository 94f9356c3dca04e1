package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr/approval"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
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
	dpu   *dpf.DPU
}

// Why says why a DPU, given by name or serial number, has not joined. The result is Yes if it has.
func (s *Session) Why(ctx context.Context, target Target, name string) (*view.Report, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	q := &inquiry{tree: &tree{Session: s, instance: r}, name: name}
	q.askBridge()
	q.askDNS(ctx)
	q.askHost(ctx)
	q.askDPF(ctx)
	joined, known := q.askHostedCluster(ctx)

	q.root.Subject = fmt.Sprintf("DPU %s of bridge %s", q.name, r.Key)
	report := &view.Report{Result: view.No, Next: q.moves}
	switch {
	case joined:
		q.root.State, report.Result, report.Next = view.OK, view.Yes, nil
		report.Summary = "It has joined."
		if view.Worst(q.root.Items...) != view.OK && q.cause != "" {
			report.Summary += " But: " + q.cause
		}
	case q.cause != "":
		q.root.State, report.Summary = view.Worst(q.root.Items...), "It has not joined. "+q.cause
	case !known:
		q.root.State, report.Result, report.Summary = view.Unknown, view.Incomplete, "Nothing that could be read is in its way."
	default:
		q.root.State, report.Summary = view.Working, "It has not joined yet, and nothing is in its way."
	}
	report.Items = []view.Line{q.root}
	return report, nil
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

// askHost also turns a serial number into the DPU's name.
func (q *inquiry) askHost(ctx context.Context) {
	hosts, err := q.list(ctx, q.kind(Host), q.Key.Namespace)
	if err != nil && q.operator(ctx).serves(q.kind(Host)) {
		q.root.Add(unreadable("Host", err))
	}
	for _, one := range hosts {
		for _, dpu := range one.host().Spec.DPUs {
			name := host.DPUName(one.Key, dpu.SerialNumber)
			if name != q.name && !strings.EqualFold(dpu.SerialNumber, q.name) {
				continue
			}
			q.name = name
			q.root.Add(q.brief(one.word(), one))
			if one.stalled() {
				q.blame("Its host is waiting for a person.")
				q.moves = append(q.moves, q.nextMoves(one)...)
			}
			return
		}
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
func (q *inquiry) askHostedCluster(ctx context.Context) (joined, known bool) {
	if q.bridge().Status.KubeconfigSecretRef == nil {
		return false, true
	}
	found, err := q.explain(ctx)
	if err != nil {
		line := unreadable("Hosted API", err)
		line.Message += " The CSRs are as the bridge last reported them."
		q.root.Add(line)
		var held []view.Line
		for _, request := range cmp.Or(q.bridge().Status.CSRs, &v1alpha1.CSRsStatus{}).Newest {
			if request.Node == q.name {
				held = append(held, q.heldCSR(request.Name, "", request.Created, request.Reason, request.Message))
			}
		}
		q.root.Add(few(held, listed, "CSR", "")...)
		return q.dpu.Ready() && q.dpu.View().Cluster == bridge.DPUClusterKey(q.bridge()), false
	}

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
	if len(csrs) == 0 && found.Node == nil {
		csrs = append(csrs, view.Say(view.Pending, "CSRs", "None is pending in its name."))
		q.blame("No request from its kubelet is pending. Check that the DPU has booted, that its hostname is %s, and that it can reach %s.", q.name, q.bridge().Status.Endpoint)
	}
	q.root.Add(few(csrs, listed, "CSR", "")...)
	node := q.nodeLine(found.Node)
	q.root.Add(node)
	return node.State == view.OK && (q.dpu == nil && view.Count(view.Failed, q.root.Items...) == 0 || q.dpu != nil && q.dpu.View().Cluster == bridge.DPUClusterKey(q.bridge())), true
}

func (q *inquiry) explain(ctx context.Context) (approval.Explanation, error) {
	ctx, cancel := context.WithTimeout(ctx, hostedPatience)
	defer cancel()
	loader := q.loader(ctx, q.client)
	connection, err := loader.Connect(ctx, q.bridge())
	if err != nil {
		return approval.Explanation{}, err
	}
	pass, err := loader.ApprovalPass(ctx, q.client, q.bridge(), connection)
	if err != nil {
		return approval.Explanation{}, err
	}
	return approval.Explain(ctx, pass, q.name)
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
