package network

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Delegation is what Kea hands out. Times are in seconds.
type Delegation struct {
	// Only the first /56 of Pool is delegated, since each offer that is not taken up would move Kea on to the next.
	Pool                     string
	T1, T2, Preferred, Valid int
}

// Delegate starts Kea, or has it read a new configuration. With another pool, it answers the next Renew with a new prefix and withdraws the old.
func (k *Link) Delegate(ctx context.Context, d Delegation) error {
	pool, err := netip.ParsePrefix(d.Pool)
	if err != nil {
		return err
	}
	type object = map[string]any
	address := pool.Addr().As16()
	config, err := json.Marshal(object{"Dhcp6": object{
		"interfaces-config": object{"interfaces": []string{bridge}, "service-sockets-max-retries": 100, "service-sockets-retry-wait-time": 100},
		"lease-database":    object{"type": "memfile", "persist": false},
		"server-id":         object{"type": "EN", "enterprise-id": 32473, "identifier": "01020304", "persist": false},
		"renew-timer":       d.T1, "rebind-timer": d.T2, "preferred-lifetime": d.Preferred, "valid-lifetime": d.Valid,
		"subnet6": []object{{
			"id": 1 + int(address[4])<<8 + int(address[5]), "subnet": d.Pool, "interface": bridge,
			"pd-pools": []object{{"prefix": pool.Addr().String(), "prefix-len": 56, "delegated-len": 56}},
		}},
		"loggers": []object{{"name": "kea-dhcp6", "severity": "INFO", "output_options": []object{{"output": "stdout"}}}},
	}})
	if err != nil {
		return err
	}
	path := filepath.Join(k.dir, "kea.json")
	if k.Kea == nil {
		k.Kea = k.process("kea", []string{"KEA_PIDFILE_DIR=" + k.dir, "KEA_LOCKFILE_DIR=" + k.dir}, k.router.enter(k.tool("kea-dhcp6"), "-c", path)...)
	}
	return configure(ctx, k.Kea, path, config, "DHCP6_STARTED", "DHCP6_DYNAMIC_RECONFIGURATION_SUCCESS")
}

// Advertised is a prefix that radvd advertises. Times are in seconds.
type Advertised struct {
	Prefix           string
	Preferred, Valid int
}

// Advertise starts radvd, or has it read a new configuration.
func (k *Link) Advertise(ctx context.Context, prefixes ...Advertised) error {
	// It is no default router, which must not matter.
	config := fmt.Appendf(nil, "interface %s { AdvSendAdvert on; MinRtrAdvInterval 3; MaxRtrAdvInterval 4; AdvDefaultLifetime 0;\n", bridge)
	for _, one := range prefixes {
		config = fmt.Appendf(config, "prefix %s { AdvPreferredLifetime %d; AdvValidLifetime %d; };\n", one.Prefix, one.Preferred, one.Valid)
	}
	path := filepath.Join(k.dir, "radvd.conf")
	if k.Radvd == nil {
		k.Radvd = k.process("radvd", nil, k.router.enter(k.tool("radvd"), "--nodaemon", "--logmethod=stderr", "--config="+path, "--pidfile="+path+".pid")...)
	}
	return configure(ctx, k.Radvd, path, append(config, "};\n"...), "started", "resuming normal operation")
}

// configure waits until a server has logged that it has started, or has taken a new configuration.
func configure(ctx context.Context, server *lab.Process, path string, config []byte, started, reloaded string) error {
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return err
	}
	known, sign, act := len(server.Log()), started, server.Launch
	if server.Running() {
		sign, act = reloaded, func() error { return server.Signal(syscall.SIGHUP) }
	}
	if err := act(); err != nil {
		return err
	}
	return server.Await(ctx, func(context.Context) error {
		if !strings.Contains(server.Log()[known:], sign) {
			return errors.New("it has not logged " + sign)
		}
		return nil
	})
}
