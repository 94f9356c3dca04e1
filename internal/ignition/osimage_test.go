package ignition

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnotherImageIsReplacedInBothCopiesAndAllElseStays(t *testing.T) {
	const payload = `{"ignition":{"version":"3.2.0"},"newer":12345678901234567890,"storage":{"links":[{"path":"/etc/l"}],"files":[
		{"path":"/etc/other","contents":{"source":"data:,x86%%20<&>"}},
		{"path":"/etc/mcs-machine-config-content.json","mode":420,"contents":%s},
		{"path":"/etc/ignition-machine-config-encapsulated.json","mode":384,"overwrite":true,"contents":%s}]}}`
	rendered := func(image string) string {
		return `{"kind":"MachineConfig","spec":{"fips":false,"kernelArguments":["a=100% +ü"],` + image + `"size":12345678901234567890}}`
	}
	escaped := func(text string) string { return fmt.Sprintf(`{"source":%q}`, "data:,"+url.PathEscape(text)) }
	right, wrong := rendered(`"osImageURL":"`+image+`",`), rendered(`"osImageURL":"x86",`)
	packed, err := Render(placeGzip, []byte(wrong), "")
	require.NoError(t, err)

	for name, contents := range map[string][2]string{
		"in both":             {escaped(wrong), escaped(wrong)},
		"in the served copy":  {escaped(wrong), escaped(right)},
		"none at all":         {escaped(rendered("")), escaped(rendered(""))},
		"packed, with a hash": {`{"source":"data:;base64,` + packed + `","compression":"gzip","verification":{"hash":"sha512-00"}}`, escaped(wrong)},
		"in base64":           {escaped(wrong), `{"source":"data:;base64,` + base64.StdEncoding.EncodeToString([]byte(wrong)) + `"}`},
	} {
		fetched, problem := Fetch(t.Context(), serve(t, http.StatusOK, fmt.Sprintf(payload, contents[0], contents[1])))
		require.Nil(t, problem, name)
		require.JSONEq(t, fmt.Sprintf(payload, escaped(right), escaped(right)), string(fetched), name)
		require.Contains(t, string(fetched), `"newer":12345678901234567890`, name)
	}
}

func TestAdviceGoesWithAPayloadThatIsNotBuilt(t *testing.T) {
	source := serve(t, http.StatusNetworkAuthenticationRequired, "")
	source.Advice = "Delete 100% of it."
	_, problem := Fetch(t.Context(), source)
	require.NotNil(t, problem)
	require.Contains(t, problem.Message, "it is asked again. Delete 100% of it.")
}
