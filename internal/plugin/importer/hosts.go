package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Defaults stand in for what the input does not say.
type Defaults struct {
	Namespace, Profile, BMCSecret, EtcdStorageClass string
	// Adopt is for clusters that exist already.
	Adopt bool
}

// Result is the manifests, and what a person should know about them.
type Result struct {
	Objects []client.Object
	Notes   []string
}

// These are the CRD's rules, so that a fault is named by its cell.
const maxDPUs = 16

var (
	serialNumber = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9]{0,28}[a-zA-Z0-9])?$`)
	bmcURL       = regexp.MustCompile(`^https://([a-z0-9]([-a-z0-9.]*[a-z0-9])?|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?$`)
	digitsOnly   = regexp.MustCompile(`^https://[0-9.]+(:|$)`)
	systemID     = regexp.MustCompile(`^[a-zA-Z0-9][-a-zA-Z0-9._:]*$`)
	fingerprint  = regexp.MustCompile(`^([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2}$`)

	// ofHost are the columns that every row of a host must agree on.
	ofHost = []column{colProfile, colBMC, colSecret, colSystem, colFingerprint, colMaintenance, colReboot}
)

// server is one host's rows.
type server struct {
	object *v1alpha1.DPUHost
	first  row
	values map[column]string
	// from is the row that gave each value, good or bad.
	from map[column]int
}

type hostReader struct {
	*sheet
	Defaults
	servers []*server
	byName  map[client.ObjectKey]*server
	// seen is the row that first had a serial number or a BMC.
	seen map[string]int
}

// Hosts reads a spreadsheet with a row for each DPU. Its error names the row and the column of every fault.
func Hosts(text string, defaults Defaults) (Result, error) {
	s, err := readSheet(text)
	if err != nil {
		return Result{}, err
	}
	h := &hostReader{sheet: s, Defaults: defaults, byName: map[client.ObjectKey]*server{}, seen: map[string]int{}}
	var last *server
	for _, r := range s.rows {
		last = h.read(r, last)
	}
	var objects []client.Object
	for _, one := range h.servers {
		h.finish(one)
		objects = append(objects, one.object)
	}
	if len(objects)+len(s.faults) == 0 {
		return Result{}, fmt.Errorf("no row follows the header in row %d", s.header.number)
	}
	return Result{objects, s.notes}, errors.Join(s.faults...)
}

// value gives a cell as the manifest spells it. It is "" for one that is empty, or at fault.
func (h *hostReader) value(r row, c column) string {
	cell := h.cell(r, c)
	if cell == "" {
		return ""
	}
	value, wanted := normalize(c, cell)
	if wanted != "" {
		h.fault(r, h.at[c], "%.80q is not %s", cell, wanted)
		return ""
	}
	return value
}

// normalize gives a cell's value, or else what it would have to be.
func normalize(c column, cell string) (value, wanted string) {
	unless := func(valid bool, value, wanted string) (string, string) {
		if valid {
			return value, ""
		}
		return "", wanted
	}
	oneOf := func(words ...string) (string, string) {
		at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, cell) })
		return unless(at >= 0, words[max(at, 0)], strings.Join(words, " or "))
	}
	switch lower := strings.ToLower(cell); c {
	case colSerial:
		return unless(serialNumber.MatchString(cell), cell, "a serial number: up to 30 letters, digits and dashes, in a cell that is formatted as text")
	case colDPUBMC:
		address, err := netip.ParseAddr(cell)
		return unless(err == nil && address.Is4(), cell, "an IPv4 address such as 198.51.100.11, without leading zeros")
	case colBMC:
		if address, err := netip.ParseAddr(cell); err == nil && address.Is6() {
			lower = "[" + lower + "]"
		}
		link := "https://" + strings.TrimSuffix(strings.TrimPrefix(lower, "https://"), "/")
		name, _, _ := strings.Cut(strings.TrimPrefix(link, "https://"), ":")
		_, err := netip.ParseAddr(name)
		return unless(bmcURL.MatchString(link) && (err == nil || !digitsOnly.MatchString(link)), link, "a BMC's address, such as 192.0.2.21 or https://bmc.example.com, without a path")
	case colSystem:
		return unless(systemID.MatchString(cell), cell, "a Redfish system's ID, such as System.Embedded.1")
	case colFingerprint:
		return unless(fingerprint.MatchString(cell), cell, "64 hexadecimal digits")
	case colMaintenance:
		return oneOf(string(v1alpha1.MaintenanceAutomatic), string(v1alpha1.MaintenanceManual))
	case colReboot:
		return oneOf(string(v1alpha1.RebootRedfish), string(v1alpha1.RebootManual))
	case colNamespace:
		return unless(len(validation.IsDNS1123Label(lower)) == 0, lower, "a namespace's name: letters, digits and dashes")
	default:
		return unless(len(validation.IsDNS1123Subdomain(lower)) == 0 && (c != colHost || len(lower) <= 63), lower, "a name: up to 63 letters, digits, dashes and dots")
	}
}

// read adds a row to its host, and gives that. above is the host of the row before, or nil.
func (h *hostReader) read(r row, above *server) *server {
	if at := slices.IndexFunc(r.cells[min(len(r.cells), len(h.header.cells)):], func(cell string) bool { return cell != "" }); at >= 0 {
		h.fault(r, len(h.header.cells)+at, "the header has no title for it; put quotes round a cell that holds the separator")
		return nil
	}
	one := h.serverOf(r, above)
	dpu := v1alpha1.HostDPU{SerialNumber: h.value(r, colSerial), BMCAddress: h.value(r, colDPUBMC)}
	for _, c := range []column{colSerial, colDPUBMC} {
		if h.cell(r, c) == "" {
			h.fault(r, h.at[c], "it is empty")
		}
	}
	h.claim(r, colSerial, "serial "+strings.ToUpper(dpu.SerialNumber), dpu.SerialNumber)
	h.claim(r, colDPUBMC, "https://"+dpu.BMCAddress, dpu.BMCAddress)
	for _, c := range ofHost {
		switch value := h.value(r, c); {
		case one == nil || h.cell(r, c) == "":
		case one.from[c] == 0:
			one.values[c], one.from[c] = value, r.number
		case value != "" && one.values[c] != "" && value != one.values[c]:
			h.fault(r, h.at[c], "%q differs from %q, which row %d gives for the same host", value, one.values[c], one.from[c])
		}
	}
	if one != nil {
		if one.object.Spec.DPUs = append(one.object.Spec.DPUs, dpu); len(one.object.Spec.DPUs) == maxDPUs+1 {
			h.fault(r, h.at[colHost], "a host has at most %d DPUs", maxDPUs)
		}
	}
	return one
}

func (h *hostReader) serverOf(r row, above *server) *server {
	if h.cell(r, colHost) == "" {
		// Cells that were merged over a host's rows are saved in its first row alone.
		if above == nil || slices.ContainsFunc(append(slices.Clone(ofHost), colNamespace), func(c column) bool { return h.cell(r, c) != "" }) {
			h.fault(r, h.at[colHost], "it is empty")
			return nil
		}
		h.notes = append(h.notes, fmt.Sprintf("Row %d names no host, so its DPU goes to %s, as in the row above.", r.number, above.object.Name))
		return above
	}
	key := client.ObjectKey{Namespace: cmp.Or(h.value(r, colNamespace), h.Namespace), Name: h.value(r, colHost)}
	if above != nil && above.object.Name == key.Name && h.cell(r, colNamespace) == "" {
		return above
	}
	if key.Name != "" && h.byName[key] == nil {
		object := &v1alpha1.DPUHost{}
		object.Namespace, object.Name = key.Namespace, key.Name
		h.byName[key] = &server{object: object, first: r, values: map[column]string{}, from: map[column]int{}}
		h.servers = append(h.servers, h.byName[key])
	}
	return h.byName[key]
}

func (h *hostReader) claim(r row, c column, key, value string) {
	if first, taken := h.seen[key]; taken && value != "" {
		h.fault(r, h.at[c], "%q is in row %d too", value, first)
	} else {
		h.seen[key] = r.number
	}
}

func (h *hostReader) finish(one *server) {
	spec, values := &one.object.Spec, one.values
	need := func(c column, fallback, remedy string) string {
		if missing := fmt.Errorf("the header has no column %q; add it, or %s", c, remedy); one.from[c] != 0 || fallback != "" {
			return cmp.Or(values[c], fallback)
		} else if h.has(c) {
			h.fault(one.first, h.at[c], "it is empty; fill it in, or %s", remedy)
		} else if !slices.ContainsFunc(h.faults, func(told error) bool { return told.Error() == missing.Error() }) {
			h.faults = append(h.faults, missing)
		}
		return ""
	}
	spec.ProfileRef.Name = need(colProfile, h.Profile, "give --profile")
	spec.Maintenance, spec.Reboot = v1alpha1.MaintenancePolicy(values[colMaintenance]), v1alpha1.RebootMethod(values[colReboot])
	if spec.Reboot == v1alpha1.RebootManual && values[colBMC] == "" {
		return
	}
	spec.BMC = &v1alpha1.HostBMC{Address: need(colBMC, "", "set the column reboot to Manual"), SystemID: values[colSystem], CertificateSHA256: values[colFingerprint]}
	spec.BMC.CredentialsSecretRef.Name = need(colSecret, h.BMCSecret, "give --bmc-secret")
	h.claim(one.first, colBMC, strings.TrimSpace(spec.BMC.Address+" "+spec.BMC.SystemID), spec.BMC.Address)
}
