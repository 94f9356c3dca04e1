package ignition

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxIgnition is far beyond what could be packed into a bf.cfg.
const maxIgnition = 16 << 20

// Source is where a hosted cluster serves its ignition.
type Source struct {
	// Endpoint is a host, with or without a port.
	Endpoint  string
	CA, Token []byte
	// Image is the BlueField image that the ignition is to install.
	Image string
	// Advice is added to the message while the server has no payload.
	Advice string
}

// Fetch downloads the ignition, and sees to it that it installs the source's image. The result holds credentials.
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
	if ignition, err = withOSImage(ignition, source.Image); err != nil {
		return nil, resource.Blocked(v1alpha1.ReasonIgnitionInvalid, "The answer of %s is not used: %s. Check the NodePool's conditions.", address, err)
	}
	return ignition, nil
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
