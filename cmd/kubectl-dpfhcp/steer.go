package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

var (
	hostOnly = []plugin.Handler{plugin.Host}
	pausable = []plugin.Handler{plugin.Host, plugin.Bridge}
)

// request makes a command that asks the operator for something, and waits until that is acknowledged.
func (c *cli) request(use, short string, kinds []plugin.Handler, send func(plugin.Request, context.Context) (*view.Report, error)) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Long: short + ".\n\nIt waits until the operator has acknowledged the request."}
	timeout := command.Flags().Duration("timeout", time.Minute, "How long to wait for the acknowledgement; 0 is for ever")
	return c.about(command, kinds, func(ctx context.Context, session *plugin.Session, target plugin.Target) (*view.Report, error) {
		return send(plugin.Request{Session: session, Target: target, Timeout: *timeout, Confirm: confirmer(ctx, command)}, ctx)
	})
}

// fleetRequest is request for a command that takes several names, -l and -A.
func (c *cli) fleetRequest(use, short string, kinds []plugin.Handler, send func(plugin.Request, context.Context) (*view.Report, error)) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Long: short + ".\n\nIt waits until the operator has acknowledged each request."}
	timeout := command.Flags().Duration("timeout", time.Minute, "How long to wait for the acknowledgements; 0 is for ever")
	return c.selecting(command, kinds, func(ctx context.Context, session *plugin.Session, sel plugin.Selection) (*view.Report, error) {
		return plugin.Request{Session: session, Timeout: *timeout, Confirm: confirmer(ctx, command)}.SendAll(ctx, sel, send)
	})
}

func disruptive(command *cobra.Command) *cobra.Command {
	command.Flags().BoolP("yes", "y", false, "Do not ask first")
	return command
}

// confirmer asks only for a disruptive command that lacks --yes.
func confirmer(ctx context.Context, command *cobra.Command) func(string) error {
	return func(warning string) error {
		if yes := command.Flags().Lookup("yes"); yes == nil || yes.Value.String() == "true" {
			return nil
		}
		return confirm(ctx, warning)
	}
}

func confirm(ctx context.Context, warning string) error {
	view.NewPrinter(os.Stderr).Text(warning)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("there is no terminal to ask on; add --yes to go on")
	}
	fmt.Fprint(os.Stderr, "Go on? [y/N] ")
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("not confirmed, so nothing was asked for")
}

func (c *cli) retry() *cobra.Command {
	return c.fleetRequest("retry NAME...", "Skip the back-off, and lift an abort", anyKind, plugin.Request.Retry)
}

func (c *cli) abort() *cobra.Command {
	return c.request("abort NAME", "Hold the running operation at its next step, with no rollback", anyKind, plugin.Request.Abort)
}

func (c *cli) rollout() *cobra.Command {
	return disruptive(c.request("rollout PROFILE", "Reflash a profile's outdated hosts, a few at a time", []plugin.Handler{plugin.Profile}, plugin.Request.Rollout))
}

func (c *cli) reprovision() *cobra.Command {
	var serial string
	command := c.request("reprovision HOST", "Reflash a host's DPUs, or one of them", hostOnly,
		func(request plugin.Request, ctx context.Context) (*view.Report, error) {
			return request.Reprovision(ctx, serial)
		})
	command.Flags().StringVar(&serial, "dpu", "", "Serial number of the only DPU to reflash")
	command.PreRunE = func(*cobra.Command, []string) error {
		// An unset variable in a script must not widen the request to every DPU.
		if serial == "" && command.Flags().Changed("dpu") {
			return errors.New("--dpu is empty; give a serial number, or leave the flag out to reflash every DPU")
		}
		return nil
	}
	return disruptive(command)
}

func (c *cli) pause() *cobra.Command {
	return c.fleetRequest("pause HOST...", "Stop all work on hosts, or on bridge/NAME", pausable,
		func(request plugin.Request, ctx context.Context) (*view.Report, error) {
			return request.SetPaused(ctx, true)
		})
}

func (c *cli) resume() *cobra.Command {
	return disruptive(c.fleetRequest("resume HOST...", "Let work on paused hosts, or on bridge/NAME, go on", pausable,
		func(request plugin.Request, ctx context.Context) (*view.Report, error) {
			return request.SetPaused(ctx, false)
		}))
}

func (c *cli) allowMaintenance() *cobra.Command {
	return c.request("allow-maintenance HOST", "Allow the one disruption that a host is waiting for", hostOnly, plugin.Request.AllowMaintenance)
}

func (c *cli) confirmReboot() *cobra.Command {
	return c.request("confirm-reboot HOST", "Say that you have power-cycled a host, and that it is on", hostOnly, plugin.Request.ConfirmReboot)
}

func (c *cli) forceDelete() *cobra.Command {
	return disruptive(c.request("force-delete HOST", "Delete a host even if DPF cannot clean up after its DPUs", hostOnly, plugin.Request.ForceDelete))
}
