package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

type selectingFunc = func(context.Context, *plugin.Session, plugin.Selection) (*view.Report, error)

// listing is reporting for a command that takes names, -l and -A.
func (c *cli) listing(command *cobra.Command, allowed []plugin.Handler, ask selectingFunc) *cobra.Command {
	sel, flags := plugin.Selection{Allowed: allowed}, command.Flags()
	flags.StringVarP(&sel.Labels, "selector", "l", "", "Choose by labels, such as site=east")
	flags.BoolVarP(&sel.AllNamespaces, "all-namespaces", "A", false, "Look in all namespaces")
	if len(allowed) != 1 {
		flags.StringVar(&sel.Kind, "kind", "", "Kind of the bare names, and of what -l and -A choose, such as host")
	}
	command.Args = cobra.ArbitraryArgs
	command.ValidArgsFunction = c.completeFrom(func(ctx context.Context, session *plugin.Session, _ []string) []string {
		return session.Names(ctx, allowed...)
	})
	command.RunE = c.reporting(func(ctx context.Context, session *plugin.Session, args []string) (*view.Report, error) {
		// An unset variable in a script must not widen the choice to everything.
		if sel.Names = args; strings.TrimSpace(sel.Labels) == "" && flags.Changed("selector") {
			return nil, errors.New("-l is empty; give a selector, or leave the flag out")
		}
		return ask(ctx, session, sel)
	})
	return command
}

// selecting is listing for a command that has to be told what to act on.
func (c *cli) selecting(command *cobra.Command, allowed []plugin.Handler, ask selectingFunc) *cobra.Command {
	return c.listing(command, allowed, func(ctx context.Context, session *plugin.Session, sel plugin.Selection) (*view.Report, error) {
		if len(sel.Names) == 0 && sel.Labels == "" && !sel.AllNamespaces {
			return nil, fmt.Errorf("a name, -l or -A is missing; usage: %s", command.UseLine())
		}
		return ask(ctx, session, sel)
	})
}
