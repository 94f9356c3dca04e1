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
	"slices"
	"strings"
)

const (
	machineConfigPath = "/etc/ignition-machine-config-encapsulated.json"
	servedConfigPath  = "/etc/mcs-machine-config-content.json"
	contentsPath      = "/etc/lab/contents.json"
)

// Contents is what a payload was made from.
type Contents struct {
	// Endpoint is the hosted API's host and port.
	Endpoint string
	Release  string
	// OSImage is the one that the first boot moves to. Find gives it only if both of the MachineConfig's copies name it.
	OSImage string `json:"-"`
	// PullSecret and SSHKey are the names of the HostedCluster's Secrets.
	PullSecret, SSHKey string
	// Credential stands for the join credential. It must reach no log or history.
	Credential string
}

// Credential starts every token and every Contents.Credential.
const Credential = "ignition-credential-"

// payload is laid out as the machine-config server's is: the rendered MachineConfig's own files, then that
// MachineConfig again in two files, once whole and once without its config. Both name the image.
func (c Contents) payload(b Behavior) ([]byte, error) {
	contents, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	image, _ := json.Marshal(c.OSImage)
	machineConfig := func(path, escapedConfig string) json.RawMessage {
		head := `{"apiVersion":"machineconfiguration.openshift.io/v1","kind":"MachineConfig","metadata":{"name":"rendered-worker"},"spec":{"osImageURL":` + string(image)
		return file(path, escape(head+`,"config":`)+escapedConfig+escape("}}"))
	}
	base := realBase()
	if b.Small {
		base = newBase(0, 0)
	}
	files := append(slices.Clip(base.files),
		file(contentsPath, escape(string(contents))),
		machineConfig(servedConfigPath, base.escaped), machineConfig(machineConfigPath, escape(`{"ignition":{"version":"3.2.0"}}`)))
	if b.Padding > 0 {
		files = append(files, file("/etc/lab/padding", noise(b.Padding)))
	}
	return config(files, base.units), nil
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
	texts := map[string][]byte{}
	for _, file := range config.Storage.Files {
		if slices.Contains([]string{contentsPath, machineConfigPath, servedConfigPath}, file.Path) {
			text, _ := url.PathUnescape(strings.TrimPrefix(file.Contents.Source, "data:,"))
			texts[file.Path] = []byte(text)
		}
	}
	var first, served struct{ Spec struct{ OSImageURL string } }
	if json.Unmarshal(texts[machineConfigPath], &first) == nil && json.Unmarshal(texts[servedConfigPath], &served) == nil && first == served {
		contents.OSImage = first.Spec.OSImageURL
	}
	found = json.Unmarshal(texts[contentsPath], &contents) == nil
	return contents, found
}
