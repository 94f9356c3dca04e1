// Command demo runs the sample manifest on the lab and shows what happens.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// A chapter is one part of the story. Each finds the lab as the one before left it.
type chapter struct {
	title string
	run   func(*demo, context.Context) error
}

var (
	chapters = []chapter{
		{"Apply the sample", (*demo).create},
		{"Three DPUs boot and ask to join", (*demo).join},
		{"Upgrade to " + upgradeVersion, (*demo).upgrade},
		{"One apply takes a second site from nothing to booted DPUs", (*demo).provision},
		{"Give the cluster its names in DNS", (*demo).publish},
	}
	// finale runs only with --once.
	finale = []chapter{
		{"Delete its names", (*demo).unpublish},
		{"Delete the second site", (*demo).deprovision},
		{"Delete the bridge", (*demo).remove},
	}
)

// chapterTimeout has to cover a slow machine, and a first build of the product.
const chapterTimeout = 10 * time.Minute

type demo struct {
	lab        *lab.Lab
	product    *lab.Product
	datacenter *datacenter.Datacenter
	dns        *nameservers.Servers
	// bridge is the sample's, as last read.
	bridge *v1alpha1.DPFHCPBridge
}

func main() {
	once := flag.Bool("once", false, "go on to delete the bridge, and exit 0 only if all of it worked")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "demo: unexpected argument %q; the only option is --once\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *once)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted && *once:
		fmt.Fprintln(os.Stderr, "demo: interrupted")
		os.Exit(1)
	case err != nil && !interrupted:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, once bool) error {
	d := &demo{}
	defer func() {
		if d.lab != nil {
			d.lab.Stop()
			fmt.Println("\nThe lab has stopped.")
		}
	}()
	story := append([]chapter{{"Start the lab", (*demo).start}}, chapters...)
	if once {
		story = append(story, finale...)
	}
	for _, c := range story {
		fmt.Printf("\n== %s\n", c.title)
		chapterCtx, cancel := context.WithTimeout(ctx, chapterTimeout)
		err := c.run(d, chapterCtx)
		cancel()
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
	}
	if !once {
		if err := d.invite(ctx); err != nil {
			return err
		}
		<-ctx.Done()
	}
	return nil
}

func (d *demo) start(ctx context.Context) (err error) {
	say("Real: etcd, kube-apiserver, kube-controller-manager, MetalLB's controller, BIND, PowerDNS, Temporal and dpf-hcp-bridge.")
	say("Stand-ins: HyperShift, DPF, the ignition server, the servers' BMCs and the DPUs' kubelets.")
	d.lab, err = lab.Start(ctx, lab.Options{
		WithoutImageMap: true, WithoutAudit: true,
		Delays: hypershift.Delays{Provision: 3 * time.Second, Rollout: 3 * time.Second, Deletion: 2 * time.Second},
	})
	if err != nil {
		return err
	}
	if d.datacenter, err = datacenter.Start(ctx, d.lab, dpuPhasePause); err != nil {
		return err
	}
	if d.dns, err = nameservers.Start(ctx, d.lab); err != nil {
		return err
	}
	say("Building dpf-hcp-bridge and starting it with the chart's RBAC.")
	options := d.dns.WithDNS(datacenter.WithProvisioning(lab.ProductOptions{Env: []string{d.datacenter.TrustCA()}}))
	if d.product, err = d.lab.StartProduct(ctx, options); err != nil {
		return err
	}
	if _, err := d.lab.SharedHosted(ctx); err != nil {
		return err
	}
	say("Temporal UI: %s", d.lab.Temporal.UIURL)
	return nil
}

func (d *demo) invite(ctx context.Context) error {
	plugin, err := d.lab.Build(ctx, "kubectl-dpfhcp")
	if err != nil {
		return err
	}
	fmt.Printf(`
== Your turn
   export KUBECONFIG=%s PATH=%s:%s:"$PATH" HTTPS_PROXY=%s
   kubectl dpfhcp status --all-namespaces
   kubectl dpfhcp status --namespace %s %s
   kubectl dpfhcp hosts --all-namespaces
   kubectl dpfhcp plan --namespace %[5]s --delete %[6]s
   kubectl get dpfbridge,dpuprofile,dpuhost,hostedcluster,ipaddresspool,dpucluster,dpu --all-namespaces

   The bridge's timeline: %s

   Ctrl-C stops the lab and removes its files.
`, d.lab.Management.Kubeconfig, d.lab.ToolDir(), filepath.Dir(plugin), d.lab.Proxy.URL, d.bridge.Namespace, d.bridge.Name, d.bridge.Status.Workflow.URL)
	return nil
}
