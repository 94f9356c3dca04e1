package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

const (
	image         = "registry.example.com/bluefield:4.19.0"
	machineConfig = `{"spec":{"osImageURL":"` + image + `"}}`
)

func ignitionWith(source, compression string) string {
	return fmt.Sprintf(`{"ignition":{"version":"3.2.0"},"secret":"marker {{ .DPUUID }} @BLUEFIELD_IMAGE@","storage":{"files":[{"path":%q,"contents":{"source":%q,"compression":%q}}]}}`,
		machineConfigPath, source, compression)
}

func serve(t *testing.T, code int, body string) Source {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.URL.Path != "/ignition" || in.Header.Get("Authorization") != "Bearer bWFya2VyLXRva2Vu" {
			code = http.StatusUnauthorized
		}
		out.WriteHeader(code)
		_, _ = io.WriteString(out, body)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return Source{
		Endpoint: server.Listener.Addr().String(), Token: []byte("marker-token"), Image: image,
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
}

func TestEverySpellingOfAnEmbeddedFileIsRead(t *testing.T) {
	packed, err := Render(placeGzip, []byte(machineConfig), "")
	require.NoError(t, err)
	for name, body := range map[string]string{
		"escaped": ignitionWith("data:,"+url.PathEscape(machineConfig), ""),
		"base64":  ignitionWith("data:text/plain;charset=utf-8;base64,"+base64.StdEncoding.EncodeToString([]byte(machineConfig)), ""),
		"gzip":    ignitionWith("data:;base64,"+packed, "gzip"),
	} {
		ignition, problem := Fetch(t.Context(), serve(t, http.StatusOK, body))
		require.Nil(t, problem, name)
		require.Equal(t, body, string(ignition), name)
	}
}

func TestAnIgnitionThatWouldNotBootIsRefusedWithoutQuotingIt(t *testing.T) {
	for name, test := range map[string]struct {
		code               int
		body, reason, says string
	}{
		"not cached yet": {511, "marker", v1alpha1.ReasonIgnitionUnavailable, "HTTP 511"},
		"server error":   {500, "marker", v1alpha1.ReasonIgnitionUnavailable, "HTTP 500"},
		"not ignition":   {200, "marker", v1alpha1.ReasonIgnitionInvalid, "not an ignition config"},
		"no image":       {200, `{"ignition":{"version":"3.2.0"}}`, v1alpha1.ReasonIgnitionInvalid, "no BlueField image"},
		"damaged file":   {200, ignitionWith("data:,marker", "gzip"), v1alpha1.ReasonIgnitionInvalid, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			_, problem := Fetch(t.Context(), serve(t, test.code, test.body))
			require.NotNil(t, problem)
			require.Equal(t, test.reason, problem.Reason)
			require.Contains(t, problem.Message, test.says)
			require.NotContains(t, problem.Message, "marker")
		})
	}
}

func TestTheTokenGoesOnlyToAVerifiedServer(t *testing.T) {
	source := serve(t, http.StatusOK, ignitionWith("data:,"+machineConfig, ""))
	source.Endpoint = strings.Replace(source.Endpoint, "127.0.0.1", "localhost", 1)
	_, problem := Fetch(t.Context(), source)
	require.NotNil(t, problem)
	require.Contains(t, problem.Message, "was not given the token")
}

func TestDPFGetsItsPlaceholdersAndTheIgnitionUnharmed(t *testing.T) {
	ignition := []byte(ignitionWith("", ""))
	text := "{{ .DPUHostName }} " + placeGzip + " " + placePlain + " " + placeImage
	require.NoError(t, Check(text))
	rendered, err := Render(text, ignition, image)
	require.NoError(t, err)

	var out strings.Builder
	require.NoError(t, template.Must(template.New("").Parse(rendered)).Execute(&out, struct{ DPUHostName string }{"dpu-1"}))
	parts := strings.Fields(out.String())
	require.Equal(t, []string{"dpu-1", parts[1], base64.StdEncoding.EncodeToString(ignition), image}, parts)
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(parts[1])))
	require.NoError(t, err)
	unpacked, err := io.ReadAll(unpacker)
	require.NoError(t, err)
	require.Equal(t, ignition, unpacked)
}

func TestMistakesInATemplateAreFoundEarly(t *testing.T) {
	require.NoError(t, Check(placeGzip+" {{ .Kubeconfig | b64enc }} root@example.com"))
	require.ErrorContains(t, Check("{{ .DPUHostName }}"), "no place for the ignition")
	require.ErrorContains(t, Check("@IGNITION@"), "unknown placeholder @IGNITION@")
	require.EqualError(t, Check(placeGzip+"\n{{ $marker }}"), "DPF could not parse it as a Go template; correct the {{ ... }} at line 2")
}

func TestATemplateMustFitAConfigMap(t *testing.T) {
	noise := make([]byte, MaxSize/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, err := Render(placePlain, noise, image)
	require.NoError(t, err)
	_, err = Render(placePlain+"\n", noise, image)
	require.ErrorContains(t, err, "use "+placeGzip)
	_, err = Render(strings.Repeat(placePlain, 100), noise, image)
	require.ErrorIs(t, err, ErrTooLarge)
	require.ErrorContains(t, err, fmt.Sprint(100*MaxSize, " bytes"))
}
