// Command kubectl-dpfhcp is the kubectl plugin that explains and steers bridges, profiles and hosts.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/kinds"
)

const (
	exitError       = 2
	exitInterrupted = 130
)

var exitCodes = map[view.Result]int{view.Yes: 0, view.No: 1, view.TimedOut: 3, view.Incomplete: 4}

// cli holds the flags that every command has.
type cli struct {
	kubectl   *genericclioptions.ConfigFlags
	overrides resource.Namespaces
	// output is json, yaml or "".
	output   string
	wide     bool
	exitCode int
}

func main() {
	// client-go's warnings would only repeat what a report says.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C also ends what does not heed the context, such as a credential helper.
	context.AfterFunc(ctx, stop)
	c := &cli{kubectl: genericclioptions.NewConfigFlags(true)}
	root := c.root()
	// kubectl asks a program of this name for completions, so a link to this one serves.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	switch err := root.ExecuteContext(ctx); {
	case ctx.Err() != nil:
		c.exitCode = exitInterrupted
	case err != nil:
		for i, line := range strings.Split(strings.TrimSpace(explain(err)), "\n") {
			if i == 0 {
				line = "error: " + line
			}
			fmt.Fprintln(os.Stderr, view.Clean(line))
		}
		c.exitCode = exitError
	}
	stop()
	os.Exit(c.exitCode)
}

func explain(err error) string {
	var unreachable *url.Error
	if errors.As(err, &unreachable) {
		if address, invalid := url.Parse(unreachable.URL); invalid == nil {
			return fmt.Sprintf("cannot reach the cluster at %s (%s); check kubectl's context, or give --kubeconfig", address.Host, unreachable.Err)
		}
	}
	return view.Plain(err.Error())
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-dpfhcp",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl dpfhcp"},
		Short:       "Explain and steer hosted clusters for DPUs",
		Long: `Explain and steer hosted clusters for DPUs.

NAME is a bridge. Where other kinds are taken, write profile/NAME, host/NAME, policy/NAME, dns/NAME or prefix/NAME.

Exit codes: 0 yes, 1 no, 2 error, 3 timed out, 4 not everything could be read.`,
		Example: `  kubectl dpfhcp doctor
  kubectl dpfhcp plan -f bridge.yaml
  kubectl apply -f bridge.yaml
  kubectl dpfhcp wait -n dpu-clusters sample
  kubectl dpfhcp status -n dpu-clusters sample`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	c.kubectl.AddFlags(flags)
	flags.StringVarP(&c.output, "output", "o", "", "Print json or yaml, for scripts; or wide, for more columns")
	flags.StringVar(&c.overrides.Own, "operator-namespace", "", "Namespace of the operator (default: that of its Deployment)")
	flags.StringVar(&c.overrides.MetalLB, "metallb-namespace", "", "Namespace of MetalLB (default: the operator's setting)")
	flags.StringVar(&c.overrides.DPF, "dpf-namespace", "", "Namespace of DPF (default: the operator's setting)")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if c.wide = c.output == "wide"; c.wide {
			c.output = ""
		}
		if c.output != "" && c.output != "json" && c.output != "yaml" {
			return fmt.Errorf("-o takes json, yaml or wide, not %q", c.output)
		}
		return nil
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Look:", c.status(), c.wait(), c.why(), c.plan(), c.doctor(), c.kubeconfig(), c.supportBundle())
	group("Steer:", c.retry(), c.abort())
	group("Provision:", c.hosts(), c.rollout(), c.reprovision(), c.pause(), c.resume(), c.allowMaintenance(), c.confirmReboot(), c.forceDelete())
	group("Write manifests:", c.importFile(), c.adopt())
	root.AddCommand(c.version(), options(root))
	// As in kubectl, some twenty connection flags would bury each command's own.
	root.SetUsageTemplate(usageTemplate)
	c.completeFlags(root)
	return root
}

const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{- if .HasExample}}

Examples:
{{.Example}}{{end}}
{{- $commands := .Commands}}{{range $group := .Groups}}

{{.Title}}{{range $commands}}{{if eq .GroupID $group.ID}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}
{{- if .HasAvailableSubCommands}}

Other:{{range $commands}}{{if and (eq .GroupID "") .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{- else if .HasAvailableLocalFlags}}

Flags:
{{.LocalFlags.FlagUsagesWrapped 100 | trimTrailingWhitespaces}}{{end}}

Every command takes -n, -o json|yaml|wide and kubectl's other flags: see "kubectl dpfhcp options".
`

func options(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use: "options", Short: "List the flags that every command takes", Args: arguments(),
		Run: func(*cobra.Command, []string) { fmt.Print(root.PersistentFlags().FlagUsagesWrapped(100)) },
	}
}

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			if c.output != "" {
				return view.Encode(os.Stdout, c.output, map[string]string{"version": version.String()})
			}
			_, err := fmt.Println("kubectl-dpfhcp", version.String())
			return err
		},
	}
}

// arguments checks the number of arguments. One in brackets may be left out.
func arguments(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("%q is one argument too many; usage: %s", args[len(names)], command.UseLine())
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing; usage: %s", names[len(args)], command.UseLine())
		}
		return nil
	}
}

func (c *cli) connect() (*plugin.Session, error) {
	loader := c.kubectl.ToRawKubeConfigLoader()
	// With no configuration at all, kubectl's loader would try localhost.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *c.kubectl.APIServer == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, fmt.Errorf("no cluster is configured; set %s, or give --kubeconfig", clientcmd.RecommendedConfigPathEnvVar)
	}
	config, err := c.kubectl.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-dpfhcp/" + version.Version
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	settings := plugin.Options{Kinds: kinds.ForPlugin(kinds.All), Namespace: namespace, Overrides: c.overrides, Progress: view.NewPrinter(os.Stderr).Progress}
	for _, flag := range [][2]string{{"kubeconfig", *c.kubectl.KubeConfig}, {"context", *c.kubectl.Context}, {"cluster", *c.kubectl.ClusterName}, {"server", *c.kubectl.APIServer}} {
		if flag[1] != "" {
			settings.ClusterFlags = append(settings.ClusterFlags, "--"+flag[0]+"="+flag[1])
		}
	}
	return plugin.Connect(config, settings)
}

type runFunc = func(*cobra.Command, []string) error

// reporting makes a command that prints a report, whose result is the exit code.
func (c *cli) reporting(ask func(context.Context, *plugin.Session, []string) (*view.Report, error)) runFunc {
	return func(command *cobra.Command, args []string) error {
		session, err := c.connect()
		if err != nil {
			return err
		}
		report, err := ask(command.Context(), session, args)
		if err != nil || report == nil {
			return err
		}
		c.exitCode = exitCodes[report.Result]
		if c.output != "" {
			return view.Encode(os.Stdout, c.output, report)
		}
		c.printer().Report(report)
		return nil
	}
}

func (c *cli) printer() view.Printer {
	printer := view.NewPrinter(os.Stdout)
	printer.Wide = c.wide
	return printer
}

// about is reporting for a command whose first argument names a resource.
func (c *cli) about(command *cobra.Command, allowed []plugin.Handler, ask func(context.Context, *plugin.Session, plugin.Target) (*view.Report, error)) *cobra.Command {
	command.Args = arguments(strings.Fields(command.Use)[1:]...)
	command.ValidArgsFunction = c.completeNames(allowed...)
	command.RunE = c.reporting(func(ctx context.Context, session *plugin.Session, args []string) (*view.Report, error) {
		target, err := session.Target(args[0], allowed...)
		if err != nil {
			return nil, err
		}
		return ask(ctx, session, target)
	})
	return command
}
