package provisioner

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// A DPU's phases, in the order of a Redfish installation.
const (
	Initializing        = "Initializing"
	Pending             = "Pending"
	NodeEffect          = "Node Effect"
	InitializeInterface = "Initialize Interface"
	ConfigFirmware      = "Config FW Parameters"
	PrepareBFB          = "Prepare BFB"
	Installing          = dpf.PhaseInstalling
	Configuring         = "DPU Config"
	Rebooting           = "Rebooting"
	ClusterConfig       = dpf.PhaseClusterConfig
	NodeEffectRemoval   = dpf.PhaseNodeEffectRemoval
	Ready               = dpf.PhaseReady
	Error               = "Error"
	Deleting            = "Deleting"
)

// InstallFailure is the message of a DPU that Behavior.FailAt sent to Error.
const InstallFailure = "the BMC answered 400: an update is already in progress"

const passwordSecret = "bmc-shared-password"

// run is what is remembered of one DPU object. Only the worker that holds its host's key touches it.
type run struct {
	conditions []metav1.Condition
	entered    time.Time
	cluster    standin.Key
	// requestor is true while the DPU wants the node effect.
	requestor bool
	flash     Flash
	// boots is the host's count when the DPU last came to need a reboot.
	boots, reboots       int
	marked, acknowledged bool
	markedAt             time.Time
	// halt stops the kubelet, once there is one, and joined is set by it.
	halt   context.CancelFunc
	joined atomic.Bool
}

// dpu is one DPU in one pass over its host.
type dpu struct {
	host
	*run
	object *object
	card   card
}

func (h host) ownDPUs() (dpus []dpu) {
	for _, o := range h.dpus.indexed("node", h.node.GetName()) {
		h.mu.Lock()
		if h.runs[o.GetUID()] == nil {
			h.runs[o.GetUID()] = &run{}
		}
		r := h.runs[o.GetUID()]
		h.mu.Unlock()
		dpus = append(dpus, dpu{h, r, o, h.Provisioner.card(serialOf(o))})
	}
	return dpus
}

// set returns the DPU's conditions with one changed.
func (d dpu) set(kind string, status bool, reason, message string) []metav1.Condition {
	conditions := slices.Clone(d.conditions)
	meta.SetStatusCondition(&conditions, metav1.Condition{Type: kind, Status: conditionStatus(status), Reason: reason, Message: message})
	return conditions
}

func (d dpu) publish(ctx context.Context, phase string, conditions []metav1.Condition) error {
	moved := phase != phaseOf(d.object)
	if !moved && slices.Equal(conditions, d.conditions) {
		return nil
	}
	if err := d.dpus.setStatus(ctx, d.object, fields{"phase": phase, "conditions": conditions}); err != nil {
		return err
	}
	if d.conditions = conditions; moved {
		d.entered = time.Now()
	}
	return nil
}

func (d dpu) later(delay time.Duration) {
	d.loop.EnqueueAfter(work(hostWork, standin.KeyOf(d.node)), delay)
}

// advance takes one step. Each write brings the host back for the next.
func (d dpu) advance(ctx context.Context) error {
	phase, behavior := phaseOf(d.object), d.card.behavior
	switch left := d.pause - time.Since(d.entered); {
	case deleting(d.object):
		return d.tearDown(ctx)
	case phase == Error:
		return nil
	case phase == behavior.FailAt:
		return d.publish(ctx, Error, d.set("OSInstalled", false, "FailToInstall", InstallFailure))
	case phase == behavior.StopAt:
		return nil
	case left > 0:
		d.later(left)
		return nil
	case phase == Initializing:
		return d.allocate(ctx)
	}
	next, conditions := d.next(phase)
	return d.publish(ctx, next, conditions)
}

// next decides the phase after this one, which is the same while the DPU waits.
func (d dpu) next(phase string) (string, []metav1.Condition) {
	// step leads on unless there is a reason to wait.
	step := func(kind string, done bool, reason, next string) (string, []metav1.Condition) {
		if !done {
			return phase, d.set(kind, false, reason, "")
		}
		return next, d.set(kind, true, kind, "")
	}
	hold, behavior := d.holds.get(holdKey(d.node)), d.card.behavior
	switch phase {
	case Pending:
		if behavior.TooManyInstalls {
			// DPF never takes this condition back.
			return Pending, d.set(Pending, false, "MaxDPUParallelInstallationsLimitReached", "50 DPUs are being installed")
		}
		flavor := d.flavors.get(beside(d.object, standin.Text(d.object, "spec", "dpuFlavor")))
		return step("BFBReady", flavor != nil && d.bfbReady(d.bfbKey()), "BFBIsNotReady", NodeEffect)
	case NodeEffect:
		if effect, _ := nested(d.object.Object, "spec", "nodeEffect").(fields); effect["hold"] != true && effect["noEffect"] != true {
			return Error, d.set("NodeEffectReady", false, "Unsupported", "this node effect needs a Kubernetes Node")
		}
		d.requestor = true
		return step("NodeEffectReady", !d.needsHold() || applied(hold) || behavior.IgnoreHold, "NodeEffectInProgress", InitializeInterface)
	case InitializeInterface:
		return step("InterfaceInitialized", d.reachable(), "FailedToCreateClient", ConfigFirmware)
	case ConfigFirmware:
		return step("FWConfigured", true, "", PrepareBFB)
	case PrepareBFB:
		if behavior.RenderError != "" {
			return PrepareBFB, d.set("BFBPrepared", false, "FailedToGenerateBFConfig", behavior.RenderError)
		}
		return d.prepare()
	case Installing:
		if silent := d.agentSilent(); silent != nil {
			return phase, silent
		}
		if d.reboots == 0 {
			d.withCard(serialOf(d.object), func(c *card) { c.flashes = append(c.flashes, d.flash) })
		}
		return step("OSInstalled", true, "", Configuring)
	case Configuring:
		return d.configure()
	case Rebooting:
		if !d.acknowledged {
			return phase, d.conditions
		}
		if d.reboots++; d.reboots <= behavior.ExtraReboots {
			return step(rebooted, true, "", InitializeInterface)
		}
		return step(rebooted, true, "", ClusterConfig)
	case ClusterConfig:
		d.boot()
		return step("DPUClusterReady", d.joined.Load(), "NodeNotFound", NodeEffectRemoval)
	case NodeEffectRemoval:
		if d.requestor = false; hold != nil {
			return phase, d.conditions
		}
	}
	if behavior.NodeDown {
		return Ready, d.set(Ready, false, "NodeNotReady", "")
	}
	return Ready, d.set(Ready, true, "DPUReady", "")
}

func (d dpu) bfbKey() standin.Key { return beside(d.object, standin.Text(d.object, "spec", "bfb")) }

// reachable reports whether DPF could log in to the DPU's own BMC.
func (d dpu) reachable() bool {
	device := d.devices.get(beside(d.object, standin.Text(d.object, "spec", "dpuDeviceName")))
	secret := d.secrets.get(beside(d.object, passwordSecret))
	return d.card.power != nil && device != nil && standin.Text(device, "spec", "bmcIp") != "" &&
		secret != nil && standin.Text(secret, "data", "password") == base64.StdEncoding.EncodeToString([]byte(DPUPassword))
}

func (d dpu) configure() (string, []metav1.Condition) {
	switch {
	case time.Since(d.markedAt) < time.Second:
		// Transition times count whole seconds, and no real DPU asks twice within one.
		d.later(time.Second - time.Since(d.markedAt))
		return Configuring, d.conditions
	case d.card.behavior.NoReboot:
		d.boots = -1
		return ClusterConfig, d.conditions
	case nested(d.node.Object, "spec", "nodeRebootMethod", "external") == nil:
		return Error, d.set(rebooted, false, "UnsupportedRebootMethod", "a Redfish installation cannot use the host agent")
	}
	d.boots, _ = d.card.power.Boots()
	d.marked, d.acknowledged = false, false
	return Rebooting, d.conditions
}

func (d dpu) powerCycled() bool {
	boots, up := d.card.power.Boots()
	return up && boots > d.boots
}

// allocate picks the fullest DPUCluster that is Ready, has room and is selected.
func (d dpu) allocate(ctx context.Context) error {
	if d.cluster.Name == "" {
		d.reserve()
	}
	if d.cluster.Name == "" {
		return d.publish(ctx, Initializing, d.set("Initialized", false, "DPUClusterNotAllocated", ""))
	}
	_, err := d.dpus.merge(ctx, d.object, fields{"spec": fields{"cluster": fields{"namespace": d.cluster.Namespace, "name": d.cluster.Name}}})
	if err != nil {
		return err
	}
	return d.publish(ctx, Pending, d.set("Initialized", true, "Initialized", ""))
}

func (d dpu) reserve() {
	clusters := d.clusters.list()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, cluster := range clusters {
		key := standin.KeyOf(cluster)
		room, _ := nested(cluster.Object, "spec", "maxNodes").(int64)
		eligible := phaseOf(cluster) == Ready && !deleting(cluster) && d.allocated[key] < int(room) &&
			matches(nested(d.object.Object, "spec", "cluster", "selector"), cluster)
		if eligible && (d.cluster.Name == "" || d.allocated[key] > d.allocated[d.cluster]) {
			d.cluster = key
		}
	}
	if d.cluster.Name != "" {
		d.allocated[d.cluster]++
	}
}

// tearDown lets a deleted DPU go once its Node is deleted.
func (d dpu) tearDown(ctx context.Context) error {
	behavior := d.card.behavior
	if behavior.Linger || behavior.StopAt == Installing && phaseOf(d.object) == Installing {
		return nil
	}
	if d.halt != nil {
		d.halt()
	}
	if phaseOf(d.object) != Deleting {
		return d.publish(ctx, Deleting, d.conditions)
	}
	if device := d.devices.get(beside(d.object, standin.Text(d.object, "spec", "dpuDeviceName"))); device != nil {
		if err := d.devices.protect(ctx, device, false); err != nil {
			return err
		}
	}
	err := errors.New("the cluster does not answer")
	if !behavior.ClusterGone {
		err = d.deleteNode(ctx)
	}
	if err != nil {
		d.later(time.Second)
		return d.publish(ctx, Deleting, d.set(Deleting, false, "DeleteNodeError", err.Error()))
	}
	d.mu.Lock()
	d.allocated[d.cluster]--
	d.cluster = standin.Key{}
	d.mu.Unlock()
	return d.dpus.protect(ctx, d.object, false)
}
