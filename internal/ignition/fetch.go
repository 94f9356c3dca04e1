package ignition

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// maxIgnition is far beyond what could be packed into a bf.cfg.
	maxIgnition = 16 << 20
	// machineConfigPath holds the MachineConfig to which a node moves on first boot.
	machineConfigPath = "/etc/ignition-machine-config-encapsulated.json"
)

// Source is where a hosted cluster serves its ignition.
type Source struct {
	// Endpoint is a host, with or without a port.
	Endpoint  string
	CA, Token []byte
	// Image is the BlueField image that the ignition must carry.
	Image string
	// Advice is added to the message while the server has no payload.
	Advice string
}

// Fetch downloads the ignition and checks it. The result holds credentials.
func Fetch(ctx context.Context, source Source) ([]byte, *resource.Problem) {
	address := (&url.URL{Scheme: "https", Host: source.Endpoint, Path: "/ignition"}).String()
	unavailable := func(format string, args ...any) ([]byte, *resource.Problem) {
		return nil, resource.Transient(v1alpha1.ReasonIgnitionUnavailable, "The ignition server %s "+format, append([]any{address}, args...)...)
	}
	client := https.Client(source.CA, "")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if client == nil || len(source.CA) == 0 || err != nil {
		return unavailable("has no usable address or CA yet; HyperShift provides both.")
	}
	request.Header.Set("Authorization", "Bearer "+base64.StdEncoding.EncodeToString(source.Token))
	response, err := client.Do(request)
	if why := https.Untrusted(err); why != "" {
		return unavailable("shows a certificate that its CA does not vouch for (%s), and was not given the token; check what answers at that address.", why)
	}
	if err != nil {
		return unavailable("cannot be reached: %s. It is tried again; check the route to it.", https.Unanswered(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNetworkAuthenticationRequired:
		return unavailable("has not built the payload for the NodePool's token yet (HTTP 511); it is asked again.%s", strings.TrimRight(" "+source.Advice, " "))
	default:
		return unavailable("answered HTTP %d; it is asked again.", response.StatusCode)
	}
	ignition, err := io.ReadAll(io.LimitReader(response.Body, maxIgnition))
	if err != nil {
		return unavailable("broke off its answer; it is asked again.")
	}
	image, err := osImage(ignition)
	switch {
	case err != nil:
		return nil, resource.Blocked(v1alpha1.ReasonIgnitionInvalid, "The answer of %s is not used: %s. Check the NodePool's conditions.", address, err)
	case image != source.Image:
		return nil, resource.Blocked(v1alpha1.ReasonIgnitionInvalid,
			"The ignition from %s installs %.300q, not the BlueField image %s, and would not boot a DPU. Check that no other MachineConfig of the NodePool sets osImageURL.",
			address, image, source.Image)
	}
	return ignition, nil
}

// osImage gives the operating system image that an ignition installs. No error quotes the ignition.
func osImage(ignition []byte) (string, error) {
	var config struct {
		Ignition struct{ Version string }
		Storage  struct {
			Files []struct {
				Path     string
				Contents struct{ Source, Compression string }
			}
		}
	}
	if json.Unmarshal(ignition, &config) != nil || config.Ignition.Version == "" {
		return "", errors.New("it is not an ignition config")
	}
	for _, file := range config.Storage.Files {
		if file.Path != machineConfigPath {
			continue
		}
		var machineConfig struct{ Spec struct{ OSImageURL string } }
		content, err := fileContent(file.Contents.Source, file.Contents.Compression)
		if err != nil || json.Unmarshal(content, &machineConfig) != nil {
			return "", errors.New("its " + machineConfigPath + " cannot be read")
		}
		return machineConfig.Spec.OSImageURL, nil
	}
	return "", errors.New("it has no " + machineConfigPath + ", and so no BlueField image")
}

// fileContent decodes the data: URL in which ignition embeds a file.
func fileContent(source, compression string) ([]byte, error) {
	header, data, found := strings.Cut(source, ",")
	if !found || !strings.HasPrefix(header, "data:") {
		return nil, errors.New("not a data URL")
	}
	data, err := url.PathUnescape(data)
	if err != nil {
		return nil, err
	}
	var reader io.Reader = bytes.NewBufferString(data)
	if strings.HasSuffix(header, ";base64") {
		reader = base64.NewDecoder(base64.StdEncoding, reader)
	}
	if compression == "gzip" {
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(reader, maxIgnition))
}
