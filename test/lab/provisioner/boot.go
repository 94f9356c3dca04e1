package provisioner

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"text/template"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	configLimit = 128 << 10
	retryPause  = 200 * time.Millisecond
)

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

// prepare renders the DPU's bf.cfg from the only template that matches.
func (d dpu) prepare() (string, []metav1.Condition) {
	const kind = "BFBPrepared"
	flavor := beside(d.object, standin.Text(d.object, "spec", "dpuFlavor"))
	templates := d.configMaps.indexed("template", fmt.Sprint([]standin.Key{d.cluster, d.bfbKey(), flavor}))
	bfb := d.bfbs.get(d.bfbKey())
	if len(templates) > 1 {
		d.violate(serialOf(d.object), "%d bf.cfg templates match DPU %s", len(templates), d.object.GetName())
	}
	if len(templates) != 1 || bfb == nil {
		return PrepareBFB, d.set(kind, false, "FailedToGenerateBFConfig", fmt.Sprintf("want one bf.cfg template, found %d", len(templates)))
	}
	config, err := d.render(standin.Text(templates[0], "data", TemplateKey))
	if err == nil {
		d.flash = Flash{URL: standin.Text(bfb, "spec", "url"), Flavor: flavor.Name, Config: string(config)}
		d.flash.Ignition, err = ignition.Find(config)
	}
	if err != nil {
		d.violate(serialOf(d.object), "the bf.cfg template %s is unusable: %v", templates[0].GetName(), err)
		return Error, d.set(kind, false, "FailedToGenerateBFConfig", err.Error())
	}
	return Installing, d.set(kind, true, kind, "")
}

func (d dpu) render(text string) ([]byte, error) {
	// DPF offers all of sprig.
	parsed, err := template.New("bf.cfg").Option("missingkey=error").Funcs(template.FuncMap{
		"b64enc": func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"indent": func(n int, s string) string {
			return strings.Repeat(" ", n) + strings.ReplaceAll(s, "\n", "\n"+strings.Repeat(" ", n))
		},
	}).Parse(text)
	if err != nil {
		return nil, err
	}
	var config bytes.Buffer
	err = parsed.Execute(&config, map[string]string{
		"DPUHostName": d.object.GetName(), "DPUName": d.object.GetName(), "DPUNamespace": d.object.GetNamespace(),
		"DPUUID": string(d.object.GetUID()), "BootstrapKubeconfig": "kind: Config", "KubeadmJoinCMD": "kubeadm join",
	})
	if err == nil && config.Len() > configLimit {
		err = fmt.Errorf("bf.cfg has %d bytes, and the limit is %d", config.Len(), configLimit)
	}
	return config.Bytes(), err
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
