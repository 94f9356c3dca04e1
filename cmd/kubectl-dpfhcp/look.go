package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/manifest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

var (
	anyKind    []plugin.Handler
	bridgeOnly = []plugin.Handler{plugin.Bridge}
)

func (c *cli) status() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show how resources stand, and the next move",
		Long: `Show how resources stand, and the next move.

One gets its whole tree, as does a namespace's only bridge. Several get a row each, and -o wide adds columns.
The exit code is 0 if all that is shown is Ready, and 1 if not.`,
		Example: "  kubectl dpfhcp status -n dpu-clusters sample\n  kubectl dpfhcp status -n dpu-clusters host/worker-1\n  kubectl dpfhcp status -A -l site=east -o wide",
	}
	all := command.Flags().Bool("all", false, "List every DPU and host, and not only the first few")
	return c.listing(command, anyKind, func(ctx context.Context, session *plugin.Session, sel plugin.Selection) (*view.Report, error) {
		return session.Overview(ctx, sel, !c.wide, *all)
	})
}

func (c *cli) wait() *cobra.Command {
	command := &cobra.Command{
		Use:   "wait NAME...",
		Short: "Follow the steps until all are Ready, or gone",
		Long: `Follow the steps of some resources until all are Ready, or gone.

Progress goes to stderr. The exit code is 1 if one stays Stalled, and 3 after the timeout.`,
		Example: "  kubectl dpfhcp wait -n dpu-clusters sample\n  kubectl dpfhcp wait -n dpu-clusters sample --for=delete\n  kubectl dpfhcp wait -A --kind host -l rack=3",
	}
	var options plugin.WaitOptions
	goal := command.Flags().String("for", "ready", "What to wait for: ready or delete")
	command.Flags().DurationVar(&options.Timeout, "timeout", time.Hour, "How long to wait; 0 is for ever")
	command.Flags().DurationVar(&options.Patience, "stalled-timeout", 30*time.Second, "How long one may be Stalled; 0 gives up at once")
	completeWith(command, "for", cobra.FixedCompletions([]string{"ready", "delete"}, cobra.ShellCompDirectiveNoFileComp))
	return c.selecting(command, anyKind, func(ctx context.Context, session *plugin.Session, sel plugin.Selection) (*view.Report, error) {
		if options.Deletion = *goal == "delete"; !options.Deletion && *goal != "ready" {
			return nil, fmt.Errorf("--for takes ready or delete, not %q", *goal)
		}
		return session.WaitAll(ctx, sel, options)
	})
}

func (c *cli) why() *cobra.Command {
	return &cobra.Command{
		Use:   "why [BRIDGE] DPU",
		Short: "Say why a DPU has not joined",
		Long: `Say why a DPU has not joined: its host, its phase in DPF, its CSRs and the rule that holds them.

DPU is the name of a DPU or of its Node, a serial number, or a host. It is looked for in all namespaces.
A bridge alone stands for those of its DPUs that have not joined. The exit code is 0 if all have joined.`,
		Example:           "  kubectl dpfhcp why MT2400X00001\n  kubectl dpfhcp why worker-1\n  kubectl dpfhcp why -n dpu-clusters sample",
		Args:              arguments("DPU", "[DPU]"),
		ValidArgsFunction: c.completeDPUs,
		RunE: c.reporting(func(ctx context.Context, session *plugin.Session, args []string) (*view.Report, error) {
			if len(args) == 1 {
				return session.Why(ctx, nil, args[0])
			}
			within, err := session.Target(args[0], plugin.Bridge)
			if err != nil {
				return nil, err
			}
			return session.Why(ctx, &within, args[1])
		}),
	}
}

func (c *cli) plan() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan (-f FILE | --delete NAME)",
		Short: "Show every problem and every change, and write nothing",
		Long: `Show every problem and every change that applying some files, or a deletion, would bring.

Secrets, DPUClusters and the image map in the same files count as applied. Nothing is written.
A Disruption line marks each reflash, reboot, restart or loss. The exit code is 1 if there is a problem.`,
		Example: "  kubectl dpfhcp plan -f images.yaml -f bridge.yaml\n  kubectl dpfhcp plan -n dpu-clusters --delete sample",
		Args:    arguments(),
	}
	var files resource.FilenameOptions
	command.Flags().StringSliceVarP(&files.Filenames, "filename", "f", nil, "File or directory to plan for; - is stdin")
	command.Flags().BoolVarP(&files.Recursive, "recursive", "R", false, "Read the directories under a directory too")
	deleted := command.Flags().String("delete", "", "Plan the deletion of this bridge, or of KIND/NAME")
	var options plugin.PlanOptions
	command.Flags().BoolVar(&options.ProblemsOnly, "problems-only", false, "Show only problems, disruptions and what could not be checked")
	command.Flags().BoolVar(&options.FailOnDisruption, "fail-on-disruption", false, "Exit with 1 for a disruption too")
	completeWith(command, "delete", c.completeNames())
	command.RunE = c.reporting(func(ctx context.Context, session *plugin.Session, _ []string) (*view.Report, error) {
		if (*deleted == "") == (len(files.Filenames) == 0) {
			return nil, errors.New("give either -f FILE or --delete NAME")
		}
		if *deleted != "" {
			target, err := session.Target(*deleted)
			if err != nil {
				return nil, err
			}
			return session.PlanDelete(ctx, target, options)
		}
		documents, err := manifest.Read(files, *c.kubectl.Namespace)
		if err != nil {
			return nil, err
		}
		return session.Plan(ctx, documents, options)
	})
	return command
}

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the prerequisites, the operator, and for leftovers",
		Long: `Check the prerequisites, the operator, and for objects whose bridge, profile or host is gone.

The exit code is 1 if there is a problem. A warning is none.`,
		Args: arguments(),
		RunE: c.reporting(func(ctx context.Context, session *plugin.Session, _ []string) (*view.Report, error) {
			return session.Doctor(ctx)
		}),
	}
}

func (c *cli) kubeconfig() *cobra.Command {
	command := &cobra.Command{
		Use:     "kubeconfig NAME",
		Short:   "Print the hosted cluster's admin kubeconfig",
		Example: "  (umask 077; kubectl dpfhcp kubeconfig -n dpu-clusters sample > sample.kubeconfig)",
	}
	return c.about(command, bridgeOnly, func(ctx context.Context, session *plugin.Session, target plugin.Target) (*view.Report, error) {
		content, err := session.Kubeconfig(ctx, target)
		if err == nil && c.output == "json" {
			content, err = yaml.YAMLToJSON(content)
		}
		if err == nil {
			_, err = os.Stdout.Write(content)
		}
		return nil, err
	})
}

func (c *cli) supportBundle() *cobra.Command {
	command := &cobra.Command{
		Use:   "support-bundle [FILE]",
		Short: "Save statuses, objects, events and logs, without secrets",
		Long: `Save statuses, objects, events and the operator's logs in a .tar.gz file, without secrets.

It covers every namespace, unless -n names one. An existing file is never replaced.`,
		Args: arguments("[FILE]"),
	}
	command.RunE = c.reporting(func(ctx context.Context, session *plugin.Session, args []string) (*view.Report, error) {
		var archive bytes.Buffer
		report, err := session.SupportBundle(ctx, *c.kubectl.Namespace, &archive)
		if err != nil {
			return nil, err
		}
		name := append(args, time.Now().UTC().Format("dpfhcp-support-20060102-150405.tar.gz"))[0]
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, fmt.Errorf("%w; give another file name", err)
		}
		_, err = archive.WriteTo(file)
		report.Summary = fmt.Sprintf("Wrote %s. Secrets are left out; names and addresses are not, so look before you share it.", name)
		return report, errors.Join(err, file.Close())
	})
	return command
}

func (c *cli) hosts() *cobra.Command {
	command := &cobra.Command{
		Use:     "hosts [PROFILE...]",
		Short:   "List the hosts, or those of some profiles",
		Example: "  kubectl dpfhcp hosts -n dpu-clusters\n  kubectl dpfhcp hosts -A -l rack=3 -o wide\n  kubectl dpfhcp hosts -n dpu-clusters host/worker-1 host/worker-2",
	}
	return c.listing(command, []plugin.Handler{plugin.Profile}, func(ctx context.Context, session *plugin.Session, sel plugin.Selection) (*view.Report, error) {
		switch rows, err := session.Hosts(ctx, sel); {
		case err != nil:
			return nil, err
		case c.output != "":
			return nil, view.Encode(os.Stdout, c.output, map[string]any{"items": rows})
		case len(rows) == 0 && !sel.AllNamespaces:
			fmt.Fprintf(os.Stderr, "No hosts found in namespace %s.\n", session.Namespace)
		case len(rows) == 0:
			fmt.Fprintln(os.Stderr, "No hosts found.")
		default:
			c.printer().Table(plugin.HostTable(rows, sel.AllNamespaces))
		}
		return nil, nil
	})
}
