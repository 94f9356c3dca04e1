package redfish

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"time"
)

// Vendor says where a BMC offers a full power cycle. The places are those of real BMCs' documents.
type Vendor string

// The vendors. Without one, the BMC offers none.
const (
	// Standard lists FullPowerCycle among the system's reset types, in an ActionInfo as OpenBMC does.
	Standard   Vendor = "Standard"
	Dell       Vendor = "Dell"
	HPE        Vendor = "HPE"
	Lenovo     Vendor = "Lenovo"
	Supermicro Vendor = "Supermicro"
	NVIDIA     Vendor = "NVIDIA"
)

const (
	chassisPath    = rootPath + "/Chassis/" + SystemID
	actionInfoPath = systemPath + "/ResetActionInfo"
)

type oemAction struct{ name, target, resetType string }

var oemActions = map[Vendor]oemAction{
	Dell:       {"#DellOemChassis.ExtendedReset", chassisPath + "/Actions/Oem/DellOemChassis.ExtendedReset", "PowerCycle"},
	NVIDIA:     {"#NvidiaChassis.AuxPowerReset", chassisPath + "/Actions/Oem/NvidiaChassis.AuxPowerReset", "AuxPowerCycle"},
	HPE:        {"#HpeComputerSystemExt.SystemReset", systemPath + "/Actions/Oem/Hpe/HpeComputerSystemExt.SystemReset", "AuxCycle"},
	Lenovo:     {"#LenovoComputerSystem.SystemReset", systemPath + "/Actions/Oem/LenovoComputerSystem.SystemReset", "ACPowerCycle"},
	Supermicro: {"#OemSystemExtensions.Reset", systemPath + "/Actions/Oem/OemSystemExtensions.Reset", "ACCycle"},
}

func (v Vendor) offer() fields {
	action := oemActions[v]
	if v == Supermicro || v == NVIDIA {
		return fields{action.name: fields{"target": action.target}}
	}
	return fields{action.name: fields{"target": action.target, allowable: []string{action.resetType}}}
}

// systemActions gives the parts of a system's document that offer actions.
func (v Vendor) systemActions() fields {
	reset := fields{"target": resetPath, allowable: resetTypes}
	actions := fields{"#ComputerSystem.Reset": reset}
	switch v {
	case Standard:
		delete(reset, allowable)
		reset["@Redfish.ActionInfo"] = actionInfoPath
	case Lenovo, Supermicro:
		actions["Oem"] = v.offer()
	case HPE:
		return fields{"Actions": actions, "Oem": fields{"Hpe": fields{"Actions": v.offer()}}}
	}
	return fields{"Actions": actions}
}

func (b *BMC) serveVendors(mux *http.ServeMux) {
	mux.HandleFunc("GET "+actionInfoPath, b.guarded(document(fields{
		"@odata.id": actionInfoPath, "@odata.type": "#ActionInfo.v1_1_2.ActionInfo", "Id": "ResetActionInfo", "Name": "Reset Action Info",
		"Parameters": []fields{{"Name": "ResetType", "Required": true, "DataType": "String", "AllowableValues": append([]string{FullPowerCycle}, resetTypes...)}},
	})))
	mux.HandleFunc("GET "+chassisPath, b.guarded(b.readChassis))
	for vendor, action := range oemActions {
		mux.HandleFunc("POST "+action.target, b.guarded(func(w http.ResponseWriter, r *http.Request) {
			var asked map[string]string
			switch {
			case b.acts().Vendor != vendor:
				http.NotFound(w, r)
			case json.NewDecoder(r.Body).Decode(&asked) != nil || !maps.Equal(asked, map[string]string{"ResetType": action.resetType}):
				refuse(w, http.StatusBadRequest, "ResetType is not one of the allowable values")
			default:
				b.command(w, r, FullPowerCycle, b.cycleFully)
			}
		}))
	}
}

func (b *BMC) readChassis(w http.ResponseWriter, _ *http.Request) {
	behavior, systems := b.acts(), []fields{link(systemPath)}
	if behavior.SharedChassis {
		systems = append(systems, link(systemsPath+"/Neighbour"))
	}
	chassis := fields{
		"@odata.id": chassisPath, "@odata.type": "#Chassis.v1_14_0.Chassis", "Id": SystemID, "Name": "Chassis", "ChassisType": "RackMount",
		"Links": fields{"ComputerSystems": systems},
	}
	if behavior.NoChassisLinks {
		delete(chassis, "Links")
	}
	if behavior.Vendor == Dell || behavior.Vendor == NVIDIA {
		chassis["Actions"] = fields{"Oem": behavior.Vendor.offer()}
	}
	reply(w, http.StatusOK, chassis)
}

// cycleFully cuts the standby power. The BMC goes with it, and so do its sessions. The server stays off.
func (b *BMC) cycleFully() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stats.Powered {
		return errors.New("the server must be off first")
	}
	b.stats.FullCycles++
	b.backAt = time.Now().Add(b.behavior.Restart)
	clear(b.sessions)
	return nil
}
