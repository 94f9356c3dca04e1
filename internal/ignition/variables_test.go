package ignition

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

func TestWhatDPFIsSureToFailOnIsNamed(t *testing.T) {
	data := &bfcfg.LaterData{Data: dataFor(t, BuiltIn{ZeroTrust: true})}
	for text, says := range map[string]string{
		"marker\n{{ .KubeadmJoinCMD }}":                                  "line 2 uses .KubeadmJoinCMD, which DPF has not had since 26.4",
		"{{ range .PFs }}{{ end }}":                                      ".PFs, which DPF has not had",
		"{{ .DPUHostname | b64enc }}":                                    ".DPUHostname, which DPF does not fill in; it has .BFBRegistryURL, ",
		`{{ printf "marker" (upper $.Serial) }}`:                         ".Serial",
		"{{ if eq .DpuMode `marker` }}{{ end }}":                         ".DpuMode",
		"{{ if .RedfishInterface }}\n\n{{ .SFNum }}{{ end }}":            "line 3 uses .SFNum",
		"{{ if not .OOBNetwork }}{{ else }}{{ .Sysctl }}{{ end }}":       ".Sysctl",
		"{{ with .DPUName }}{{ $.Sysctl }}{{ end }}":                     ".Sysctl",
		"{{ define `a` }}\n{{ .Sysctl }}{{ end }}\n{{ template `a` . }}": "line 2 uses .Sysctl",
		"marker\n{{ if false }}{{ .DPUFlavorYAML | toYaml }}{{ end }}":   "line 2 calls toYaml, which is not a function",
		"{{ `marker` `marker":                                            "at line 1",
		"{{ .DPUName 'marker' }}":                                        "at line 1",
	} {
		err := Check(text + placeGzip)
		if assert.ErrorContains(t, err, says, text) {
			assert.NotContains(t, err.Error(), "marker")
		}
		_, err = bfcfg.Render(text, data, nil)
		assert.Error(t, err, "DPF fails on %s", text)
	}
}

func TestEveryVariableOfDPFIsKnown(t *testing.T) {
	assert.NoError(t, Check(placeGzip+"{{ .DPUType }}{{ .SpiffeMode }}"))
	for _, field := range reflect.VisibleFields(reflect.TypeFor[bfcfg.LaterData]()) {
		if !field.Anonymous {
			assert.NoError(t, Check(placeGzip+"{{ ."+field.Name+" | toJson }}"))
		}
	}
}

func TestATemplateThatDPFCanRenderIsNeverRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	value := func() string {
		return pick(".", "$", ".DPUName", ".RedfishInterface", ".UbuntuPassword", ".ConfigFiles", "$.DPUUID", ".Path", ".SFNum", "$.Gone", "(dict)", "false",
			"not .OOBNetwork", "(or .DPUName .Gone)", "(and .UbuntuPassword .Gone)", "(dict `Gone` 1).Gone", "(dict `Gone` .DPUName | toJson)")
	}
	var block func(depth int) string
	block = func(depth int) string {
		if depth == 0 || random.IntN(3) == 0 {
			return pick("text", "{{ "+value()+" }}", "{{ $x := "+value()+" }}", "{{ template `a` "+value()+" }}", "{{ template `a` }}", "{{/* .Gone */}}")
		}
		return "{{ " + pick("if ", "with ", "range ") + value() + " }}" + block(depth-1) + pick("", "{{ else }}"+block(depth-1)) + "{{ end }}"
	}
	data := dataFor(t, BuiltIn{ZeroTrust: true, Flavor: spec(t, "configFiles: [{path: /etc/a}]")})
	rendered, refused := 0, 0
	for range 1000 {
		text := "{{ define `a` }}" + strings.ReplaceAll(block(1), "template `a`", "print") + "{{ end }}" + block(3) + placeGzip
		_, failure := bfcfg.Render(text, &data, nil)
		if err := Check(text); failure == nil {
			rendered++
			require.NoError(t, err, text)
		} else if err != nil {
			refused++
		}
	}
	assert.Greater(t, rendered, 100)
	assert.Greater(t, refused, 100)
}

func TestCheckingRunsNothing(t *testing.T) {
	assert.NoError(t, Check(placeGzip+"{{ fail `ran` }}{{ define `a` }}{{ template `a` . }}{{ end }}{{ template `a` . }}"))
}
