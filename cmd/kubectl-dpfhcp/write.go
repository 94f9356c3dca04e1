package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/importer"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/manifest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

func (c *cli) importFile() *cobra.Command {
	var defaults importer.Defaults
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Print DPUHosts for a spreadsheet, or bridges for DPFHCPProvisioners",
		Long: `Print DPUHosts for a spreadsheet, or bridges for Red Hat's DPFHCPProvisioner manifests. - is stdin.

A spreadsheet is saved as CSV, with a row for each DPU and these titles, in any order:
  host, serial, dpu bmc      always
  host bmc, bmc secret       unless reboot is Manual
  profile                    unless --profile is given
  namespace, maintenance, reboot, system id, certificate sha256

It needs no cluster. With any fault it prints no manifest, and names each fault's row and column.`,
		Example: "  kubectl dpfhcp import hosts.csv -n dpu-clusters --profile sample --bmc-secret host-bmc > hosts.yaml\n  kubectl dpfhcp import provisioner.yaml --adopt > bridge.yaml",
		Args:    arguments("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			defaults.Namespace = *c.kubectl.Namespace
			result, err := importFrom(args[0], defaults)
			if err != nil {
				return err
			}
			return c.printManifests(result.Objects, result.Notes)
		},
	}
	flags := command.Flags()
	flags.StringVar(&defaults.Profile, "profile", "", "DPUProfile of the hosts whose row names none")
	flags.StringVar(&defaults.BMCSecret, "bmc-secret", "", "Secret with the BMC's login, for the hosts whose row names none")
	flags.StringVar(&defaults.EtcdStorageClass, "etcd-storage-class", "", "StorageClass for the DPFHCPProvisioners that name none")
	flags.BoolVar(&defaults.Adopt, "adopt", false, "Make the bridges take over the DPFHCPProvisioners' running clusters")
	return command
}

func importFrom(name string, defaults importer.Defaults) (result importer.Result, err error) {
	var raw []byte
	if name == "-" {
		raw, err = io.ReadAll(os.Stdin)
	} else {
		raw, err = os.ReadFile(name)
	}
	if err != nil {
		return result, err
	}
	content := text.Decode(raw)
	if !strings.Contains(content, "apiVersion") {
		return importer.Hosts(content, defaults)
	}
	documents, err := manifest.Parse(content, name, defaults.Namespace)
	if err != nil {
		return result, err
	}
	return importer.Provisioners(documents, defaults)
}

func (c *cli) adopt() *cobra.Command {
	var options plugin.AdoptOptions
	command := &cobra.Command{
		Use:   "adopt HOSTEDCLUSTER --print",
		Short: "Print the bridge that takes over a HostedCluster",
		Long: `Print the bridge that takes over a HostedCluster. Nothing is written.

What would stand in its way goes to stderr.`,
		Example: "  kubectl dpfhcp adopt -n dpu-clusters prod --print > bridge.yaml",
		Args:    arguments("HOSTEDCLUSTER"),
	}
	printing := command.Flags().Bool("print", false, "Print the bridge; applying it is left to you")
	dpuCluster := command.Flags().String("dpu-cluster", "", "NAMESPACE/NAME of the DPUCluster (default: the one whose kubeconfig leads to the cluster)")
	command.Flags().StringVar(&options.EtcdStorageClass, "etcd-storage-class", "", "StorageClass of its etcd, if the HostedCluster names none")
	command.RunE = c.reporting(func(ctx context.Context, session *plugin.Session, args []string) (*view.Report, error) {
		if !*printing {
			return nil, errors.New("adopt only prints a bridge, for you to read and apply; add --print")
		}
		namespace, name, _ := strings.Cut(*dpuCluster, "/")
		if options.DPUCluster = (resource.Key{Namespace: namespace, Name: name}); *dpuCluster != "" && (name == "" || namespace == "") {
			return nil, fmt.Errorf("--dpu-cluster takes NAMESPACE/NAME, not %q", *dpuCluster)
		}
		bridge, notes, err := session.Adoption(ctx, args[0], options)
		if err != nil {
			return nil, err
		}
		return nil, c.printManifests([]client.Object{bridge}, notes)
	})
	return command
}

// printManifests keeps stdout fit for kubectl apply.
func (c *cli) printManifests(objects []client.Object, notes []string) error {
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "note:", view.Clean(note))
	}
	for _, object := range objects {
		object.GetObjectKind().SetGroupVersionKind(resource.KindOf(object))
	}
	if c.output == "json" {
		return view.Encode(os.Stdout, c.output, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	for _, object := range objects {
		fmt.Println("---")
		if err := view.Encode(os.Stdout, "yaml", object); err != nil {
			return err
		}
	}
	return nil
}
