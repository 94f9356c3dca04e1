// Package datacenter adds to a lab all that provisioning needs: DPF's provisioning
// controllers, an ignition server, and servers with BMCs and DPUs. All are stand-ins.
package datacenter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// HostPassword is that of every server's BMC until it is changed.
const HostPassword = "example-host-password"

// Datacenter is the running stand-ins.
type Datacenter struct {
	DPF      *provisioner.Provisioner
	Ignition *ignition.Server
	// CA signs every BMC's certificate.
	CA *lab.Authority

	lab     *lab.Lab
	caFile  string
	mu      sync.Mutex
	servers []*Server
}

// Server is one machine.
type Server struct {
	*redfish.BMC
	// Serials are those of its DPUs.
	Serials []string
}

// WithProvisioning turns provisioning on for a replica of the product.
func WithProvisioning(options lab.ProductOptions) lab.ProductOptions {
	options.Args = append(options.Args, "--provisioning")
	options.ChartValues = append(options.ChartValues, "provisioning.enabled=true")
	return options
}

// TrustCA is an entry for the product's environment that makes the BMCs' CA one of the system's roots.
func (d *Datacenter) TrustCA() string { return "SSL_CERT_FILE=" + d.caFile }

// Start runs the stand-ins until the lab stops. Each DPU spends at least pause in each phase.
func Start(ctx context.Context, l *lab.Lab, pause time.Duration) (d *Datacenter, err error) {
	d = &Datacenter{lab: l, caFile: filepath.Join(l.Dir, "bmc-ca.crt")}
	if d.CA, err = lab.NewAuthority("bmc-ca"); err != nil {
		return nil, err
	}
	if err := os.WriteFile(d.caFile, d.CA.PEM(), 0o600); err != nil {
		return nil, err
	}
	if d.Ignition, err = ignition.Start(ctx, l); err != nil {
		return nil, err
	}
	if err := provisioner.AddRebootMethod(ctx, l.Client); err != nil {
		return nil, err
	}
	if d.DPF, err = provisioner.Start(ctx, l, pause); err != nil {
		return nil, err
	}
	return d, nil
}

// AddServer racks a server whose BMC is on loopback, with DPUs whose serial numbers no other has.
func (d *Datacenter) AddServer(dpus int) (*Server, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	serials := make([]string, dpus)
	for i := range serials {
		serials[i] = fmt.Sprintf("MT%05dX%02d", len(d.servers)+1, i)
	}
	return d.rack("127.0.0.1", serials)
}

// AddServerWith is AddServer for DPUs whose serial numbers the caller chooses.
func (d *Datacenter) AddServerWith(serials ...string) (*Server, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rack("127.0.0.1", serials)
}

// AddSampleServers racks the servers of the sample hosts, whose BMCs the lab's proxy serves.
func (d *Datacenter) AddSampleServers() (servers []*Server, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, serials := range [][]string{{"MT0000X00011", "MT0000X00012"}, {"MT0000X00021"}} {
		address := fmt.Sprint("192.0.2.", 21+i)
		server, err := d.rack(address, serials)
		if err != nil {
			return nil, err
		}
		d.lab.Proxy.Route(address+":443", server.Address)
		servers = append(servers, server)
	}
	return servers, nil
}

func (d *Datacenter) rack(address string, serials []string) (*Server, error) {
	certificate, err := d.CA.Issue(address)
	if err != nil {
		return nil, err
	}
	bmc, err := redfish.Start(certificate, redfish.Behavior{Password: HostPassword, Lag: 300 * time.Millisecond, Settle: 500 * time.Millisecond})
	if err != nil {
		return nil, err
	}
	d.lab.OnStop(bmc.Close)
	for _, serial := range serials {
		d.DPF.Plug(serial, bmc)
	}
	server := &Server{BMC: bmc, Serials: serials}
	d.servers = append(d.servers, server)
	return server, nil
}

var dpuAddresses = struct {
	sync.Mutex
	of map[string]int
}{of: map[string]int{}}

// DPUAddress is an address for a DPU's BMC that no other has. Nothing dials it; the documentation networks are too small for a fleet.
func DPUAddress(serial string) string {
	dpuAddresses.Lock()
	defer dpuAddresses.Unlock()
	if _, known := dpuAddresses.of[serial]; !known {
		dpuAddresses.of[serial] = len(dpuAddresses.of)
	}
	return fmt.Sprintf("127.1.%d.%d", dpuAddresses.of[serial]/250, 1+dpuAddresses.of[serial]%250)
}
