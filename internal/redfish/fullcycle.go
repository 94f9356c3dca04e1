package redfish

import (
	"context"
	"net/http"
	"path"
	"slices"
)

// maxChassis bounds the search. A system's own chassis comes first.
const maxChassis = 2

// vendorCycles are the vendors' own actions that cycle the standby power, each with its reset type.
var vendorCycles = []struct{ action, resetType string }{
	{"#DellOemChassis.ExtendedReset", "PowerCycle"},
	{"#HpeComputerSystemExt.SystemReset", "AuxCycle"},
	{"#LenovoComputerSystem.SystemReset", "ACPowerCycle"},
	{"#NvidiaChassis.AuxPowerReset", "AuxPowerCycle"},
	{"#OemSystemExtensions.Reset", "ACCycle"}, // Supermicro
}

// FindFullCycle sets Controls.FullCycle, if the BMC offers one for a system that was just read. Nothing is guessed from a vendor's name.
func (c *Client) FindFullCycle(ctx context.Context, system *System) *Fault {
	own := system.document
	reset := own.Actions.Reset
	if len(reset.ResetTypes) == 0 && reset.Info != "" {
		var info struct {
			Parameters []struct {
				Name            string
				AllowableValues []string
			}
		}
		if fault := c.getIfThere(ctx, reset.Info, &info); fault != nil {
			return fault
		}
		for _, parameter := range info.Parameters {
			if parameter.Name == "ResetType" {
				reset.ResetTypes = parameter.AllowableValues
			}
		}
	}
	found := own.vendorCycle()
	if slices.Contains(reset.ResetTypes, string(FullCycle)) {
		found = Action{reset.Target, string(FullCycle)}
	}

	for _, at := range own.Links.Chassis[:min(len(own.Links.Chassis), maxChassis)] {
		if found.Target != "" {
			break
		}
		var chassis document
		if fault := c.getIfThere(ctx, at.Path, &chassis); fault != nil {
			return fault
		}
		// A chassis's action would cut the power of every server in it, and one that lists none may hold any.
		if held := chassis.Links.ComputerSystems; len(held) == 1 && path.Base(held[0].Path) == system.ID {
			found = chassis.vendorCycle()
		}
	}
	c.Controls.FullCycle = found
	return nil
}

func (c *Client) getIfThere(ctx context.Context, at string, into any) *Fault {
	if fault := c.get(ctx, at, into); fault != nil && fault.status != http.StatusNotFound {
		return fault
	}
	return nil
}

func (d document) vendorCycle() Action {
	for _, vendor := range vendorCycles {
		for _, offered := range []offer{d.Actions.Oem[vendor.action], d.Oem.Hpe.Actions[vendor.action]} {
			if offered.Target != "" && offered.allows(vendor.resetType) {
				return Action{offered.Target, vendor.resetType}
			}
		}
	}
	return Action{}
}
