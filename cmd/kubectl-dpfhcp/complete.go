package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
)

// completeFrom asks the cluster, briefly: a shell waits for the answer.
func (c *cli) completeFrom(list func(context.Context, *plugin.Session, []string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		session, err := c.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), 5*time.Second)
		defer cancel()
		return slices.DeleteFunc(list(ctx, session, args), func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *cli) completeNames(kinds ...plugin.Handler) cobra.CompletionFunc {
	return c.completeFrom(func(ctx context.Context, session *plugin.Session, args []string) []string {
		if len(args) > 0 {
			return nil
		}
		return session.Names(ctx, kinds...)
	})
}

func (c *cli) completeDPUs(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return c.completeFrom(func(ctx context.Context, session *plugin.Session, args []string) []string {
		if len(args) == 0 {
			return session.Names(ctx, plugin.Bridge)
		}
		target, err := session.Target(args[0], plugin.Bridge)
		if err != nil || len(args) > 1 {
			return nil
		}
		return session.DPUNames(ctx, target)
	})(command, args, typed)
}

func (c *cli) completeFlags(root *cobra.Command) {
	completeWith(root, "output", cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp))
	completeWith(root, "namespace", c.completeFrom(func(ctx context.Context, session *plugin.Session, _ []string) []string {
		return session.Namespaces(ctx)
	}))
	completeWith(root, "context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.kubectl.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func completeWith(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}
