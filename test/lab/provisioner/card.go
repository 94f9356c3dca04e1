package provisioner

import (
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Power is the server that a DPU sits in.
type Power interface {
	// Boots counts the times that the server came up, and says whether it is up now.
	Boots() (count int, up bool)
}

// Behavior is how one DPU is treated. The zero value needs one reboot and then joins.
type Behavior struct {
	// StopAt is a phase that the DPU does not leave. In OS Installing that holds its deletion too.
	StopAt string
	// FailAt is a phase from which the DPU goes to Error.
	FailAt string
	// NoReboot skips Rebooting, and ExtraReboots repeats it, as a switch from NIC mode does.
	NoReboot     bool
	ExtraReboots int
	// RebootMethod is what the DPU's agent asks for, such as SystemLevelReset or PowerCycle. Without it the DPUNode names none.
	RebootMethod string
	// IgnoreHold leaves Node Effect without a release.
	IgnoreHold bool
	// Unmarked withholds the mark that says that the DPU waits for the reboot.
	Unmarked bool
	// Linger keeps a deleted DPU, with the phase that it had.
	Linger bool
	// SilentBMC and OtherPassword keep DPF out of the DPU's own BMC while it initializes the DPUDevice.
	SilentBMC, OtherPassword bool
	// TooManyInstalls keeps the DPU in Pending, and TooManyUnavailable keeps its released hold from being applied.
	TooManyInstalls, TooManyUnavailable bool
	// RenderError keeps the DPU in Prepare BFB.
	RenderError string
	// ClusterGone fails the deletion of the DPU's Node.
	ClusterGone bool
	// NodeDown makes the Ready condition False while the phase stays Ready.
	NodeDown bool
}

// Flash is one installation on a DPU.
type Flash struct {
	// URL is the BFB's, and Flavor the DPUFlavor's name.
	URL, Flavor string
	// Config is the rendered bf.cfg, and Ignition what it carries.
	Config   string
	Ignition ignition.Contents
}

type card struct {
	power    Power
	behavior Behavior
	flashes  []Flash
	requests int
	resets   int
}

// Plug puts a DPU into a server. DPF cannot reach one that is in none. The serial is the one
// that the DPU's BMC gives: like DPF, the stand-in takes up no DPUDevice that has it in another case.
func (p *Provisioner) Plug(serial string, power Power) {
	p.withCard(serial, func(c *card) { c.power = power })
	p.wake(serial)
}

// Set changes how a DPU is treated, before or after it is registered.
func (p *Provisioner) Set(serial string, change func(*Behavior)) {
	p.withCard(serial, func(c *card) { change(&c.behavior) })
	p.wake(serial)
}

// Flashes lists a DPU's installations, oldest first.
func (p *Provisioner) Flashes(serial string) []Flash { return slices.Clone(p.card(serial).flashes) }

// RebootRequests counts the requests that a DPU has waited for.
func (p *Provisioner) RebootRequests(serial string) int { return p.card(serial).requests }

// Objects are DPF's objects of one DPU, as the stand-in last saw them. They must not be changed, and any may be nil.
type Objects struct{ Device, Node, Hold, DPU *object }

// Objects finds the objects of a DPU.
func (p *Provisioner) Objects(serial string) (found Objects) {
	for _, found.Device = range p.devices.indexed("serial", serial) {
		for _, found.Node = range p.nodes.indexed("device", found.Device.GetName()) {
			found.Hold = p.holds.get(holdKey(found.Node))
			found.DPU = p.dpus.get(beside(found.Node, found.Node.GetName()+"-"+found.Device.GetName()))
		}
	}
	return found
}

func (p *Provisioner) wake(serial string) {
	if node := p.Objects(serial).Node; node != nil {
		p.loop.Enqueue(work(hostWork, standin.KeyOf(node)))
	}
}

func (p *Provisioner) card(serial string) (copied card) {
	p.withCard(serial, func(c *card) { copied = *c })
	return copied
}

func (p *Provisioner) withCard(serial string, use func(*card)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cards[serial] == nil {
		p.cards[serial] = &card{}
	}
	use(p.cards[serial])
}
