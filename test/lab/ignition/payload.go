package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	machineConfigPath = "/etc/ignition-machine-config-encapsulated.json"
	contentsPath      = "/etc/lab/contents.json"
)

// Contents is what a payload was made from.
type Contents struct {
	// Endpoint is the hosted API's host and port.
	Endpoint string
	Release  string
	OSImage  string
	// PullSecret and SSHKey are the names of the HostedCluster's Secrets.
	PullSecret, SSHKey string
	// Credential stands for the join credential. It must reach no log or history.
	Credential string
}

// Credential starts every token and every Contents.Credential.
const Credential = "ignition-credential-"

func (c Contents) payload(padding string) ([]byte, error) {
	file := func(path, text string) standin.Fields {
		return standin.Fields{"path": path, "mode": 0o600, "overwrite": true, "contents": standin.Fields{"source": "data:," + url.PathEscape(text)}}
	}
	machineConfig, err := json.Marshal(standin.Fields{
		"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig",
		"metadata": standin.Fields{"name": "rendered-worker"}, "spec": standin.Fields{"osImageURL": c.OSImage},
	})
	if err != nil {
		return nil, err
	}
	contents, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return json.Marshal(standin.Fields{
		"ignition": standin.Fields{"version": "3.2.0"},
		"storage": standin.Fields{"files": []standin.Fields{
			file(machineConfigPath, string(machineConfig)), file(contentsPath, string(contents)),
			// Real payloads are larger than DPF's limit until they are compressed.
			file("/etc/lab/padding", strings.Repeat("filler", 30_000)+padding),
		}},
		"systemd": standin.Fields{"units": []standin.Fields{
			// Real units hold Go template syntax, which DPF must never see.
			{"name": "probe.service", "contents": "[Service]\nExecStart=/usr/bin/podman inspect --format '{{.State.Running}}' probe\n"},
		}},
	})
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{200,}={0,2}`)

// Find unpacks the payload that a bf.cfg carries in base64, compressed or not.
func Find(config []byte) (Contents, error) {
	for _, run := range base64Run.FindAll(config, -1) {
		data, err := base64.StdEncoding.DecodeString(string(run))
		if err != nil {
			continue
		}
		if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			if data, err = io.ReadAll(reader); err != nil {
				return Contents{}, err
			}
		}
		if contents, found := parse(data); found {
			return contents, nil
		}
	}
	return Contents{}, errors.New("the bf.cfg carries no ignition of a hosted cluster")
}

func parse(payload []byte) (contents Contents, found bool) {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	if json.Unmarshal(payload, &config) != nil {
		return contents, false
	}
	for _, file := range config.Storage.Files {
		if file.Path == contentsPath {
			text, err := url.PathUnescape(strings.TrimPrefix(file.Contents.Source, "data:,"))
			found = err == nil && json.Unmarshal([]byte(text), &contents) == nil
		}
	}
	return contents, found
}
