package nameservers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
)

// The keys of PowerDNS.
const (
	ClusterKey = "key-of-the-clusters"
	ParentKey  = "key-of-the-platform"
)

// PowerDNS is one server, and an administrator's way to its API.
type PowerDNS struct {
	URL       string
	name, key string
}

type fields = map[string]any

func (s *Servers) startPowerDNS(ctx context.Context, name, key string) (*PowerDNS, error) {
	ports, err := s.lab.ReservePorts(1)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--no-config", "--daemon=no", "--guardian=no", "--write-pid=no", "--disable-syslog", "--socket-dir=DIR",
		"--launch=lmdb", "--lmdb-filename=DIR/zones", "--lmdb-shards=1", "--lmdb-sync-mode=nosync",
		"--local-address=" + ipOf(name), "--local-port=" + s.Port, "--distributor-threads=1",
		// It would ask its makers for news.
		"--security-poll-suffix=",
		"--api=yes", "--api-key=" + key, "--webserver-address=127.0.0.1", "--webserver-port=" + ports[0], "--webserver-loglevel=none",
	}
	// One that make tools has unpacked looks for its backend where the package would have put it.
	if unpacked, _ := filepath.Glob(filepath.Join(s.lab.ToolDir(), "../debian-pdns-*/usr/lib/*/pdns")); len(unpacked) > 0 {
		args = append(args, "--module-dir="+unpacked[0])
	}
	process, err := s.launch(name, "pdns_server", nil, args...)
	if err != nil {
		return nil, err
	}
	p := &PowerDNS{URL: "http://127.0.0.1:" + ports[0], name: name, key: key}
	return p, process.Await(ctx, func(ctx context.Context) error { return p.call(ctx, http.MethodGet, "", nil, nil) })
}

// CreateZone makes a zone for an account.
func (p *PowerDNS) CreateZone(ctx context.Context, zone, account string) error {
	soa := fields{"name": zone + ".", "type": "SOA", "ttl": 1, "records": []fields{{"content": p.name + ". hostmaster.example.com. 1 3600 600 86400 1"}}}
	return p.call(ctx, http.MethodPost, "", fields{"name": zone + ".", "kind": "Native", "account": account, "nameservers": []string{p.name + "."}, "rrsets": []fields{soa}}, nil)
}

// DeleteZone deletes a zone with all that is in it.
func (p *PowerDNS) DeleteZone(ctx context.Context, zone string) error {
	return p.call(ctx, http.MethodDelete, "/"+zone+".", nil, nil)
}

// Set replaces a record set, or with no value deletes it.
func (p *PowerDNS) Set(ctx context.Context, zone, name, recordType string, values ...string) error {
	records := []fields{}
	for _, value := range values {
		records = append(records, fields{"content": value})
	}
	set := fields{"name": name + ".", "type": recordType, "ttl": 1, "changetype": "REPLACE", "records": records}
	return p.call(ctx, http.MethodPatch, "/"+zone+".", fields{"rrsets": []fields{set}}, nil)
}

// Zones names all zones.
func (p *PowerDNS) Zones(ctx context.Context) (names []string, _ error) {
	var zones []struct{ Name string }
	err := p.call(ctx, http.MethodGet, "?dnssec=false", nil, &zones)
	for _, zone := range zones {
		names = append(names, zone.Name)
	}
	return names, err
}

// Records gives a zone as lines of name, type and value.
func (p *PowerDNS) Records(ctx context.Context, zone string) (lines []string, _ error) {
	var found struct {
		RRsets []struct {
			Name, Type string
			Records    []struct{ Content string }
		}
	}
	err := p.call(ctx, http.MethodGet, "/"+zone+".", nil, &found)
	for _, set := range found.RRsets {
		for _, record := range set.Records {
			lines = append(lines, set.Name+" "+set.Type+" "+record.Content)
		}
	}
	return lines, err
}

func (p *PowerDNS) call(ctx context.Context, method, path string, body, into any) error {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body) // Plain fields cannot fail.
	}
	request, err := http.NewRequestWithContext(ctx, method, p.URL+"/api/v1/servers/localhost/zones"+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	request.Header.Set("X-API-Key", p.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s: %s", method, request.URL, response.Status, answer)
	case err != nil || into == nil:
		return err
	}
	return json.Unmarshal(answer, into)
}
