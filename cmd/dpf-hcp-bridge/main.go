// Command dpf-hcp-bridge gives NVIDIA DPUs a HyperShift control plane.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

func main() {
	root := &cobra.Command{
		Use:          "dpf-hcp-bridge",
		Short:        "Give NVIDIA DPUs a HyperShift control plane",
		SilenceUsage: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(runCommand(), agentCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), version.String())
			return err
		},
	})
	if root.ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
