package provisioner

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const retryPause = 200 * time.Millisecond

// templateIndex is what a template ConfigMap is for: its cluster, BFB and flavor.
func templateIndex(configMap *object) []string {
	if standin.Text(configMap, "metadata", "labels", TemplateLabel) != "true" {
		return nil
	}
	var keys []standin.Key
	for _, kind := range []string{"cluster", "bfb", "dpuflavor"} {
		annotations, start := configMap.GetAnnotations(), TemplateLabel+"-"+kind
		keys = append(keys, standin.Key{Namespace: annotations[start+"-namespace"], Name: annotations[start+"-name"]})
	}
	return []string{fmt.Sprint(keys)}
}

// prepare renders the DPU's bf.cfg from the only template that matches. Whatever goes wrong, it is tried again without end.
func (d dpu) prepare() (string, []metav1.Condition) {
	const kind = "BFBPrepared"
	failed := func(err error) (string, []metav1.Condition) {
		return PrepareBFB, d.set(kind, false, "FailedToGenerateBFConfig", "failed to generate bf.cfg: "+err.Error())
	}
	flavorKey := beside(d.object, standin.Text(d.object, "spec", "dpuFlavor"))
	templates := d.configMaps.indexed("template", fmt.Sprint([]standin.Key{d.cluster, d.bfbKey(), flavorKey}))
	bfb, flavor := d.bfbs.get(d.bfbKey()), d.flavors.get(flavorKey)
	if len(templates) > 1 {
		d.violate(serialOf(d.object), "%d bf.cfg templates match DPU %s", len(templates), d.object.GetName())
	}
	if len(templates) != 1 || bfb == nil || flavor == nil {
		return failed(fmt.Errorf("want one bf.cfg template, found %d", len(templates)))
	}
	data, err := d.variables(flavor)
	if err != nil {
		d.later(retryPause)
		return failed(err)
	}
	config, err := bfcfg.Render(standin.Text(templates[0], "data", TemplateKey), data, flavor.GetAnnotations())
	if err != nil {
		return failed(err)
	}
	d.flash = Flash{URL: standin.Text(bfb, "spec", "url"), Flavor: flavorKey.Name, Config: string(config)}
	if d.flash.Ignition, err = ignition.Find(config); err != nil {
		// DPF does not look into the file, and would flash it.
		d.violate(serialOf(d.object), "the bf.cfg template %s is unusable: %v", templates[0].GetName(), err)
	}
	return Installing, d.set(kind, true, kind, "")
}

// variables reads the mode and the MTU afresh, as DPF does.
func (d dpu) variables(flavor *object) (bfcfg.Data, error) {
	configs := &unstructured.UnstructuredList{}
	configs.SetAPIVersion("operator.dpu.nvidia.com/v1alpha1")
	configs.SetKind("DPFOperatorConfigList")
	if err := d.lab.Client.List(d.life, configs); err != nil && !meta.IsNoMatchError(err) {
		return bfcfg.Data{}, err
	}
	redfish, mtu := true, int64(0)
	for _, config := range configs.Items {
		redfish = nested(config.Object, "spec", "provisioningController", "installInterface", "installViaRedfish") != nil
		mtu, _ = nested(config.Object, "spec", "networking", "controlPlaneMTU").(int64)
	}
	return bfcfg.NewData(d.object.GetNamespace(), d.object.GetName(), string(d.object.GetUID()), flavor.Object, redfish, int(mtu))
}

// agentSilent gives the conditions of a DPU whose bf.cfg never starts the DPU agent, and nil for any other.
// DPF leaves OS Installing only once it has heard from that agent.
func (d dpu) agentSilent() []metav1.Condition {
	err := bfcfg.Boots([]byte(d.flash.Config))
	if err == nil {
		return nil
	}
	klog.InfoS("A DPU does not come up", "dpu", d.object.GetName(), "err", err)
	return d.set("OSInstalled", false, "OSNotRunning", "Waiting for DPU OS to finish booting and start dpu-agent")
}

// boot starts the DPU's kubelet once the host has been power-cycled. It keeps trying
// to join at the endpoint that its ignition names, whatever has happened to that since.
func (d dpu) boot() {
	if d.halt != nil {
		return
	}
	if !d.powerCycled() {
		d.later(retryPause)
		return
	}
	d.mu.Lock()
	d.kubelets++
	ip := fmt.Sprintf("2001:db8:d::%x", d.kubelets)
	d.mu.Unlock()
	ctx, halt := context.WithCancel(d.life)
	d.halt = halt
	cluster, endpoint := d.cluster, d.flash.Ignition.Endpoint
	join := func() error {
		config, err := d.hostedConfig(cluster, endpoint)
		if err != nil {
			return err
		}
		node := kubelet.New(config, d.object.GetName(), ip)
		if err := node.Bootstrap(ctx); err != nil {
			return err
		}
		if err := node.Register(ctx); err != nil {
			return err
		}
		d.joined.Store(true)
		d.later(0)
		_, err = node.SendServing(ctx)
		return err
	}
	go func() {
		_ = wait.PollUntilContextCancel(ctx, retryPause, true, func(context.Context) (bool, error) {
			err := join()
			if err != nil {
				klog.InfoS("A kubelet did not join", "dpu", d.object.GetName(), "err", err)
			}
			return err == nil, nil
		})
	}()
}

// hostedConfig reads a DPUCluster's kubeconfig afresh, and points it at whatever
// serves an endpoint: the kubeconfig's own, if none is given.
func (p *Provisioner) hostedConfig(key standin.Key, endpoint string) (*rest.Config, error) {
	var secret *object
	if cluster := p.clusters.get(key); cluster != nil {
		secret = p.secrets.get(beside(cluster, standin.Text(cluster, "spec", "kubeconfig")))
	}
	if secret == nil {
		return nil, fmt.Errorf("DPUCluster %s has no kubeconfig", key)
	}
	data, err := base64.StdEncoding.DecodeString(standin.Text(secret, "data", "super-admin.conf"))
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	if err != nil {
		return nil, err
	}
	if server, err := url.Parse(config.Host); err == nil && endpoint == "" {
		endpoint = server.Host
	}
	target := p.lab.Proxy.Target(endpoint)
	if target == "" {
		return nil, fmt.Errorf("no route to %s", endpoint)
	}
	config.Host = "https://" + target
	return config, nil
}

// deleteNode is skipped only for a DPU that has no cluster, or whose DPUCluster is gone.
func (d dpu) deleteNode(ctx context.Context) error {
	if d.clusters.get(d.cluster) == nil {
		return nil
	}
	config, err := d.hostedConfig(d.cluster, "")
	if err != nil {
		return err
	}
	api, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(api.Nodes().Delete(ctx, d.object.GetName(), metav1.DeleteOptions{}))
}
