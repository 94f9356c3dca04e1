// Package provisioner stands in for DPF's provisioning controllers in zero-trust
// mode, and for the DPUs that they flash. A DPU boots only once its host has
// really been power-cycled, and is Ready only once its kubelet has joined.
//
// It leaves alone the DPUs that it did not make. What real DPF would let pass
// although it harms a host, it lets pass too, and records as a violation.
package provisioner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	prefix = "provisioning.dpu.nvidia.com/"
	// RebootAnnotation, on a DPUNode, asks for a power cycle until it is removed.
	RebootAnnotation = prefix + "dpunode-external-reboot-required"
	// HoldAnnotation, on a DPUNodeMaintenance, holds a host's DPUs until it is false.
	HoldAnnotation = prefix + "wait-for-external-nodeeffect"
	// TemplateLabel marks a ConfigMap as a bf.cfg template, which is under TemplateKey.
	TemplateLabel = prefix + "bfcfg-template"
	TemplateKey   = "BF_CFG_TEMPLATE"
	// DPUPassword is the root password of every DPU's BMC.
	DPUPassword = "example-dpu-password"

	fieldManager = "dpf-stand-in"
)

// ServiceGroupVersion holds DPUDeployment and the service kinds.
var ServiceGroupVersion = schema.GroupVersion{Group: "svc.dpu.nvidia.com", Version: "v1alpha1"}

// Provisioner is the stand-in.
type Provisioner struct {
	lab   *lab.Lab
	loop  *standin.Loop
	pause time.Duration
	// life ends the kubelets.
	life context.Context

	clusters, bfbs, flavors, sets, nodes, devices, holds, dpus *store
	deployments, serviceTemplates, serviceConfigurations       *store
	configMaps, secrets                                        *store

	mu    sync.Mutex
	cards map[string]*card
	// runs holds what is known of each DPU object, and servers of each DPUNode.
	runs    map[types.UID]*run
	servers map[types.UID]*server
	// allocated counts each DPUCluster's DPUs.
	allocated map[standin.Key]int
	// generations holds the last one of each DPUSet that its hosts were told of.
	generations map[types.UID]int64
	// held is what each DPUDeployment keeps from being deleted.
	held       map[types.UID][]dependency
	sources    map[string]*Source
	violations []Violation
	kubelets   int
}

// Start runs the stand-in until the lab stops. Each DPU spends at least pause in each phase.
// DPF is in zero-trust mode, unless it has a DPFOperatorConfig already.
func Start(ctx context.Context, l *lab.Lab, pause time.Duration) (*Provisioner, error) {
	if err := l.Client.Create(ctx, dpf.NewOperatorConfig(lab.DPFNamespace, true)); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	config := rest.CopyConfig(l.Management.Config)
	config.UserAgent = fieldManager
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	p := &Provisioner{
		lab: l, loop: standin.NewLoop("DPF provisioning", config), pause: pause, life: life,
		cards: map[string]*card{}, runs: map[types.UID]*run{}, servers: map[types.UID]*server{},
		allocated: map[standin.Key]int{}, sources: map[string]*Source{}, generations: map[types.UID]int64{}, held: map[types.UID][]dependency{},
	}
	p.watch()
	l.OnStop(end)
	stop, err := p.loop.Start(ctx, p.reconcile)
	if err != nil {
		return nil, err
	}
	l.OnStop(stop)
	return p, p.serveWebhook(ctx)
}

// The kinds of work that share the queue.
const (
	bfbWork        = "bfb"
	deploymentWork = "deployment"
	setWork        = "set"
	templateWork   = "template"
	hostWork       = "host"
)

func work(kind string, key standin.Key) standin.Key {
	return standin.Key{Namespace: key.Namespace, Name: kind + "/" + key.Name}
}

func beside(o *object, name string) standin.Key {
	return standin.Key{Namespace: o.GetNamespace(), Name: name}
}

func (p *Provisioner) reconcile(ctx context.Context, key standin.Key) error {
	kind, name, _ := strings.Cut(key.Name, "/")
	key.Name = name
	switch kind {
	case bfbWork:
		return p.reconcileBFB(ctx, key)
	case deploymentWork:
		return p.reconcileDeployment(ctx, key)
	case templateWork:
		return p.reconcileServiceTemplate(ctx, key)
	case setWork:
		return p.reconcileSet(ctx, key)
	default:
		return p.reconcileHost(ctx, key)
	}
}

func (p *Provisioner) watch() {
	enqueue := func(kind string, o *object, name string) { p.loop.Enqueue(work(kind, beside(o, name))) }
	all := func(kind string, s *store) {
		for _, o := range s.list() {
			enqueue(kind, o, o.GetName())
		}
	}
	// Only DPUs in these phases wait for something that hosts share.
	wakeWaiting := func(*object) {
		for _, phase := range []string{Initializing, Pending, InitializeInterface, PrepareBFB} {
			for _, dpu := range p.dpus.indexed("phase", phase) {
				enqueue(hostWork, dpu, nodeOf(dpu))
			}
		}
	}
	wakeDeployments := func(*object) { all(deploymentWork, p.deployments) }
	provisioning, service := dpf.GroupVersion.WithResource, ServiceGroupVersion.WithResource

	p.clusters = p.newStore(provisioning("dpuclusters"), "", nil, func(o *object) {
		wakeWaiting(o)
		for _, dpu := range p.dpus.indexed("cluster", standin.KeyOf(o).String()) {
			enqueue(hostWork, dpu, nodeOf(dpu))
		}
	})
	p.flavors = p.newStore(provisioning("dpuflavors"), "", nil, func(o *object) { wakeWaiting(o); wakeDeployments(o) })
	p.serviceTemplates = p.newStore(service("dpuservicetemplates"), deploymentFinalizer, nil, func(o *object) {
		enqueue(templateWork, o, o.GetName())
		wakeDeployments(o)
	})
	p.serviceConfigurations = p.newStore(service("dpuserviceconfigurations"), deploymentFinalizer, nil, wakeDeployments)
	p.deployments = p.newStore(service("dpudeployments"), deploymentFinalizer, nil, func(o *object) {
		enqueue(deploymentWork, o, o.GetName())
	})
	p.secrets = p.newStore(corev1.SchemeGroupVersion.WithResource("secrets"), "", nil, func(o *object) {
		if o.GetName() == passwordSecret {
			wakeWaiting(o)
		}
	})
	p.configMaps = p.newStore(corev1.SchemeGroupVersion.WithResource("configmaps"), "", indexes{"template": templateIndex}, func(o *object) {
		if templateIndex(o) != nil {
			wakeWaiting(o)
		}
	})
	p.bfbs = p.newStore(provisioning("bfbs"), prefix+"bfb-protection", nil, func(o *object) {
		enqueue(bfbWork, o, o.GetName())
		wakeWaiting(o)
		wakeDeployments(o)
	})
	p.sets = p.newStore(provisioning("dpusets"), prefix+"dpuset-protection", nil, func(o *object) {
		enqueue(setWork, o, o.GetName())
		all(bfbWork, p.bfbs)
		wakeDeployments(o)
	})
	p.nodes = p.newStore(provisioning("dpunodes"), prefix+"dpunode-protection", indexes{"device": devicesOf}, func(o *object) {
		enqueue(hostWork, o, o.GetName())
	})
	p.devices = p.newStore(provisioning("dpudevices"), prefix+"dpudevice-protection", indexes{"serial": field("spec", "serialNumber")}, func(o *object) {
		for _, node := range p.nodes.indexed("device", o.GetName()) {
			enqueue(hostWork, node, node.GetName())
		}
	})
	p.holds = p.newStore(provisioning("dpunodemaintenances"), prefix+"dpunodemaintenance-protection", nil, func(o *object) {
		enqueue(hostWork, o, nodeOf(o))
	})
	p.dpus = p.newStore(provisioning("dpus"), prefix+"dpu-protection", indexes{
		"node": field("metadata", "labels", nodeLabel), "set": field("metadata", "labels", setLabel),
		"bfb": field("spec", "bfb"), "flavor": field("spec", "dpuFlavor"), "phase": field("status", "phase"),
		"cluster": func(dpu *object) []string { return []string{clusterOf(dpu).String()} },
	}, func(o *object) {
		if setOf(o) == "" {
			return
		}
		p.checkStatusWriters(o)
		enqueue(hostWork, o, nodeOf(o))
		if deleting(o) {
			enqueue(setWork, o, setOf(o))
			enqueue(bfbWork, o, standin.Text(o, "spec", "bfb"))
		}
	})
}

// Violation is something that a careful orchestrator never does.
type Violation struct {
	// Serial is that of the DPU concerned, if there is one.
	Serial string
	Text   string
}

func (p *Provisioner) violate(serial, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if v := (Violation{serial, fmt.Sprintf(format, args...)}); !slices.Contains(p.violations, v) {
		p.violations = append(p.violations, v)
	}
}

// TakeViolations returns and forgets the violations that concern some DPUs, or all if none is named.
func (p *Provisioner) TakeViolations(serials ...string) (taken []Violation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.violations = slices.DeleteFunc(p.violations, func(v Violation) bool {
		wanted := len(serials) == 0 || slices.Contains(serials, v.Serial)
		if wanted {
			taken = append(taken, v)
		}
		return wanted
	})
	return taken
}

func (p *Provisioner) checkStatusWriters(dpu *object) {
	for _, entry := range dpu.GetManagedFields() {
		if entry.Subresource == "status" && entry.Manager != fieldManager {
			p.violate(serialOf(dpu), "%s wrote the status of DPU %s", entry.Manager, dpu.GetName())
		}
	}
}
