package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
)

const (
	secondSite    = "second-site"
	secondCluster = "second"
	dpuPhasePause = 300 * time.Millisecond
)

var siteSamples = []string{
	sample, "deploy/samples/provisioning/inputs.yaml", "deploy/samples/provisioning/profile.yaml", "deploy/samples/provisioning/hosts.yaml",
}

func (d *demo) siteManifest() string { return filepath.Join(d.lab.Dir, secondSite+".yaml") }

// writeSite joins the samples into one manifest, with a namespace, a cluster name and a VIP that the first bridge does not have.
func (d *demo) writeSite() error {
	var parts []string
	for _, name := range siteSamples {
		text, err := os.ReadFile(filepath.Join(d.lab.Root, name))
		if err != nil {
			return err
		}
		parts = append(parts, string(text))
	}
	moved := strings.NewReplacer(d.bridge.Namespace, secondSite, d.bridge.Spec.MetalLBVirtualIP, "192.0.2.20",
		"clusterName: "+d.bridge.Spec.ClusterName, "clusterName: "+secondCluster)
	return os.WriteFile(d.siteManifest(), []byte(moved.Replace(strings.Join(parts, "---\n"))), 0o600)
}

func (d *demo) provision(ctx context.Context) error {
	hosted, _, err := d.lab.ReserveHosted(ctx)
	if err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: secondSite, Name: d.bridge.Name}
	d.lab.HyperShift.Set(client.ObjectKey{Namespace: secondSite, Name: secondCluster}, func(b *hypershift.Behavior) { b.Hosted = hosted.Index })
	servers, err := d.datacenter.AddSampleServers()
	if err != nil {
		return err
	}
	if err := d.writeSite(); err != nil {
		return err
	}
	say("The manifest holds the samples: a bridge, a profile and two hosts.")
	if err := d.kubectl(ctx, "apply", "-f", d.siteManifest()); err != nil {
		return err
	}

	err = followUntilReady(ctx, d, key, &v1alpha1.DPFHCPBridge{}, &v1alpha1.DPFHCPBridgeList{}, func(b *v1alpha1.DPFHCPBridge) v1alpha1.Progress { return b.Status.Progress })
	if err != nil {
		return err
	}
	err = followUntilReady(ctx, d, key, &v1alpha1.DPUProfile{}, &v1alpha1.DPUProfileList{}, func(p *v1alpha1.DPUProfile) v1alpha1.Progress { return p.Status.Progress })
	if err != nil {
		return err
	}
	for i, server := range servers {
		key.Name = fmt.Sprint("worker-", i+1)
		err = followUntilReady(ctx, d, key, &v1alpha1.DPUHost{}, &v1alpha1.DPUHostList{}, func(h *v1alpha1.DPUHost) v1alpha1.Progress { return h.Status.Progress })
		if err != nil {
			return err
		}
		if err := checkBooted(ctx, hosted, key.Name, server); err != nil {
			return err
		}
	}
	if err := d.kubectl(ctx, "get", "dpuhosts", "-n", secondSite); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "nodes", "--kubeconfig", hosted.Kubeconfig)
}

func followUntilReady[T client.Object](ctx context.Context, d *demo, key client.ObjectKey, object T, list client.ObjectList, progress func(T) v1alpha1.Progress) error {
	if err := d.lab.Client.Get(ctx, key, object); err != nil {
		return err
	}
	kind, err := d.lab.Client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	say("%s %s", kind.Kind, key)
	return follow(ctx, d, list, object, func(now T) (v1alpha1.Progress, bool) {
		return progress(now), isReady(now.GetGeneration(), progress(now))
	})
}

// checkBooted asks the BMC and the hosted cluster, not the product.
func checkBooted(ctx context.Context, hosted *lab.Hosted, host string, server *datacenter.Server) error {
	var nodes corev1.NodeList
	if err := hosted.Client.List(ctx, &nodes); err != nil {
		return err
	}
	for _, serial := range server.Serials {
		if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return strings.HasSuffix(node.Name, strings.ToLower(serial)) }) {
			return fmt.Errorf("DPU %s of %s is not a Node", serial, host)
		}
	}
	if stats := server.Stats(); stats.Cuts != 1 || !stats.Powered {
		return fmt.Errorf("%s lost power %d times and is now %s; want once, and On", host, stats.Cuts, stats.Power)
	}
	say("The BMC of %s saw one power cycle, and each of its DPUs is a Node.", host)
	return nil
}

func (d *demo) deprovision(ctx context.Context) error {
	say("Each has its own deletion protection, which is unset first.")
	err := d.kubectl(ctx, "patch", "-n", secondSite, "dpfbridge/"+d.bridge.Name, "dpuprofile/"+d.bridge.Name, "dpuhost/worker-1", "dpuhost/worker-2",
		"--type=merge", "-p", `{"spec":{"deletionProtection":false}}`)
	if err != nil {
		return err
	}
	say("The bridge waits for its profile, and the profile for its hosts.")
	if err := d.kubectl(ctx, "delete", "dpfbridge,dpuprofile,dpuhost", "--all", "-n", secondSite); err != nil {
		return err
	}
	left, err := d.lab.Run(ctx, nil, "kubectl", "get", "dpunodes,dpudevices,dpusets,dpuflavors,bfbs", "-n", lab.DPFNamespace, "-o", "name")
	if err != nil || left != "" {
		return errors.Join(fmt.Errorf("left behind: %s", left), err)
	}
	if violations := d.datacenter.DPF.TakeViolations(); len(violations) > 0 {
		return fmt.Errorf("DPF was mistreated: %v", violations)
	}
	say("DPF holds nothing of the site any more.")
	return nil
}
