package provisioner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	rebooted = "Rebooted"
	// WaitingForReboot is the reason that marks a DPU as waiting for its host's power cycle.
	WaitingForReboot = "WaitingForManualPowerCycleOrReboot"
)

// server is what is remembered of a DPUNode. Only the worker that holds its key touches it.
type server struct {
	// asked is true from the reboot annotation's setting until its removal is seen.
	asked bool
}

// host is one pass over a DPUNode and all that hangs from it.
type host struct {
	*Provisioner
	*server
	node *object
}

func (p *Provisioner) reconcileHost(ctx context.Context, key standin.Key) error {
	node := p.nodes.get(key)
	if node == nil {
		return nil
	}
	if !p.nodes.protects(node) && !deleting(node) {
		return p.nodes.protect(ctx, node, true)
	}
	p.mu.Lock()
	if p.servers[node.GetUID()] == nil {
		p.servers[node.GetUID()] = &server{}
	}
	h := host{p, p.servers[node.GetUID()], node}
	p.mu.Unlock()

	errs := []error{h.syncDevices(ctx), p.syncDPUs(ctx, node)}
	// This comes before the DPUs move, so that an acknowledgement is judged by what its sender could see.
	errs = append(errs, h.syncReboot(ctx))
	for _, d := range h.ownDPUs() {
		errs = append(errs, d.advance(ctx))
	}
	errs = append(errs, h.syncHold(ctx))
	if deleting(node) {
		dpus := h.ownDPUs()
		for _, d := range dpus {
			p.violate(serialOf(d.object), "DPUNode %s was deleted before its DPUs were gone", key.Name)
		}
		errs = append(errs, p.nodes.protect(ctx, node, len(dpus) > 0 || p.holds.get(holdKey(node)) != nil))
	}
	return errors.Join(errs...)
}

func holdKey(node *object) standin.Key { return beside(node, node.GetName()+"-hold") }

// needsHold reports whether a DPU is between Node Effect and Node Effect Removal.
func (d dpu) needsHold() bool {
	return nested(d.object.Object, "spec", "nodeEffect", "hold") == true && d.requestor && !deleting(d.object)
}

// syncHold keeps the host's DPUNodeMaintenance for as long as a DPU needs it.
func (h host) syncHold(ctx context.Context) error {
	requestors := []any{}
	for _, d := range h.ownDPUs() {
		if d.needsHold() {
			requestors = append(requestors, d.object.GetName())
		}
	}
	key := holdKey(h.node)
	hold := h.holds.get(key)
	switch {
	case hold == nil && len(requestors) == 0:
		return nil
	case hold == nil:
		hold = newObject("DPUNodeMaintenance", h.node, key.Name, fields{
			"dpuNodeName": h.node.GetName(), "nodeEffect": fields{"hold": true}, "requestor": requestors,
		})
		hold.SetAnnotations(map[string]string{HoldAnnotation: "true"})
		return h.holds.create(ctx, hold)
	case deleting(hold):
		return h.holds.protect(ctx, hold, false)
	case len(requestors) == 0:
		return h.holds.remove(ctx, hold)
	case !slices.Equal(items(hold.Object, "spec", "requestor"), requestors):
		_, err := h.holds.merge(ctx, hold, fields{"spec": fields{"requestor": requestors}})
		return err
	}
	value, present := hold.GetAnnotations()[HoldAnnotation]
	if !present {
		return h.holds.annotate(ctx, hold, HoldAnnotation, "true")
	}
	if held, err := strconv.ParseBool(value); err != nil {
		h.violate("", "%s of DPUNodeMaintenance %s is %q, which is not a boolean", HoldAnnotation, key.Name, value)
	} else if !applied(hold) && slices.ContainsFunc(h.ownDPUs(), func(d dpu) bool { return d.card.behavior.TooManyUnavailable }) {
		return h.holds.report(ctx, hold, "NodeEffectApplied", false, "Pending", "not ready nodes exceed maxUnavailableDPUNodes: 51 > 50")
	} else if !held && !applied(hold) {
		return h.holds.report(ctx, hold, "NodeEffectApplied", true, "Success", "")
	}
	return nil
}

func applied(hold *object) bool {
	return hold != nil && !deleting(hold) && meta.IsStatusConditionTrue(conditionsOf(hold), "NodeEffectApplied")
}

// syncReboot asks for a power cycle, marks the DPUs that wait for it, and takes the annotation's removal on trust.
func (h host) syncReboot(ctx context.Context) error {
	var waiting []dpu
	installing := false
	for _, d := range h.ownDPUs() {
		phase := phaseOf(d.object)
		installing = installing || slices.Contains([]string{InitializeInterface, ConfigFirmware, PrepareBFB, Installing, Configuring}, phase)
		if phase == Rebooting && !d.acknowledged && !deleting(d.object) {
			waiting = append(waiting, d)
		}
	}
	if err := h.publishRebootMethod(ctx, waiting); err != nil {
		return err
	}
	_, present := h.node.GetAnnotations()[RebootAnnotation]
	switch {
	case h.asked && !present:
		h.asked = false
		if !slices.ContainsFunc(waiting, func(d dpu) bool { return !d.marked }) {
			h.acknowledge(waiting)
		}
		return h.reportReboot(ctx, false)
	case len(waiting) == 0 || installing:
		return nil
	case !present:
		if err := h.nodes.annotate(ctx, h.node, RebootAnnotation, "true"); err != nil {
			return err
		}
		h.asked = true
		return h.reportReboot(ctx, true)
	}
	h.asked = true
	for _, d := range waiting {
		if d.marked || d.card.behavior.Unmarked {
			continue
		}
		if err := d.publish(ctx, Rebooting, d.set(rebooted, false, WaitingForReboot, "")); err != nil {
			return err
		}
		d.marked, d.markedAt = true, time.Now()
		h.withCard(serialOf(d.object), func(c *card) { c.requests++ })
	}
	return nil
}

// publishRebootMethod names the strongest method of the DPUs that wait. It stays until the host has no DPU.
func (h host) publishRebootMethod(ctx context.Context, waiting []dpu) error {
	has, method := standin.Text(h.node, "status", "rebootMethod"), ""
	for _, d := range waiting {
		if asked := d.card.behavior.RebootMethod; method == "" || asked == "PowerCycle" {
			method = asked
		}
	}
	switch {
	case has != "" && len(h.ownDPUs()) == 0:
		return h.nodes.setStatus(ctx, h.node, fields{"rebootMethod": nil})
	case method != "" && method != has:
		return h.nodes.setStatus(ctx, h.node, fields{"rebootMethod": method})
	}
	return nil
}

func (h host) acknowledge(waiting []dpu) {
	for _, d := range waiting {
		d.acknowledged = true
		if !d.powerCycled() {
			h.violate(serialOf(d.object), "the reboot of DPU %s was acknowledged, but its host has not been off and up again since it was flashed", d.object.GetName())
		}
	}
}

func (h host) reportReboot(ctx context.Context, inProgress bool) error {
	return h.nodes.setStatus(ctx, h.node, fields{
		"conditions": condition(h.node, "DPUNodeRebootInProgress", inProgress, "Reboot", fmt.Sprint("reboot required: ", inProgress)),
	})
}
