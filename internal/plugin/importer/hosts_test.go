package importer

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func sample(t testing.TB) string {
	text, err := os.ReadFile("../../../deploy/samples/provisioning/hosts.csv")
	require.NoError(t, err)
	return string(text)
}

func TestTheSampleGivesTwoHosts(t *testing.T) {
	result, err := Hosts(sample(t), Defaults{Namespace: "site"})
	require.NoError(t, err)
	require.Len(t, result.Objects, 2)
	first := result.Objects[0].(*v1alpha1.DPUHost)
	assert.Equal(t, "site/worker-1", first.Namespace+"/"+first.Name)
	assert.Equal(t, v1alpha1.DPUHostSpec{
		ProfileRef: v1alpha1.LocalObjectReference{Name: "sample"},
		BMC:        &v1alpha1.HostBMC{Address: "https://192.0.2.21", CredentialsSecretRef: v1alpha1.LocalObjectReference{Name: "host-bmc"}},
		DPUs:       []v1alpha1.HostDPU{{SerialNumber: "MT0000X00011", BMCAddress: "198.51.100.11"}, {SerialNumber: "MT0000X00012", BMCAddress: "198.51.100.12"}},
	}, first.Spec)
	assert.Empty(t, result.Notes)
}

func TestASheetAsPeopleSaveItGivesTheSameHosts(t *testing.T) {
	clean := sample(t)
	want, err := Hosts(clean, Defaults{})
	require.NoError(t, err)
	header, _, _ := strings.Cut(clean, "\n")
	for form, saved := range map[string]string{
		"semicolons and Excel's hint": "sep=;\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(clean),
		"tabs":                        strings.ReplaceAll(clean, ",", "\t"),
		"an old Mac":                  strings.ReplaceAll(clean, "\n", "\r"),
		"a title and empty rows":      "Rack 4,,,,,\n,,,,,\n" + clean + ",,,,,\n\n",
		"padding":                     strings.ReplaceAll(clean, ",", "\u00a0 , "),
		"other titles":                strings.Replace(clean, header, "Hostname,Host BMC IP,Credentials,DPU_Profile,Serial No.,BMC address", 1),
		"a repeated header":           strings.Replace(clean, "worker-2", header+"\nworker-2", 1),
		"merged cells":                strings.Replace(clean, "worker-1,192.0.2.21,host-bmc,sample,MT0000X00012", ",,,,MT0000X00012", 1),
		"cells kept as text":          strings.NewReplacer("MT0000X00011", `="MT0000X00011"`, "MT0000X00012", "'MT0000X00012").Replace(clean),
		"capitals and a URL":          strings.NewReplacer("worker", "WORKER", "192.0.2.22", "HTTPS://192.0.2.22/").Replace(clean),
		"a column of remarks":         strings.ReplaceAll(clean, "\n", ",\"two\nlines, 19\"\" rack\"\n"),
	} {
		got, err := Hosts(saved, Defaults{})
		require.NoError(t, err, form)
		assert.Equal(t, want.Objects, got.Objects, form)
	}
}

func TestAFaultIsNamedByItsRowAndColumn(t *testing.T) {
	for want, edit := range map[string][]string{
		`row 3, column E (serial): "1.23E+11" is not a serial number`:              {"MT0000X00012", "1.23E+11"},
		`row 4, column E (serial): "mt0000x00011" is in row 2 too`:                 {"MT0000X00021", "mt0000x00011"},
		`row 4, column F (dpu bmc): "198.51.100.021" is not an IPv4 address`:       {"100.21", "100.021"},
		`row 4, column F (dpu bmc): it is empty`:                                   {"198.51.100.21", ""},
		`row 4, column B (host bmc): "https://192.0.2.21" is in row 2 too`:         {"2.22", "2.21"},
		`row 4, column B (host bmc): "http://192.0.2.22" is not a BMC's address`:   {"192.0.2.22", "http://192.0.2.22"},
		`row 4, column B (host bmc): "192.0.2.256" is not a BMC's address`:         {"2.22", "2.256"},
		`row 4, column A (host): "worker 2" is not a name`:                         {"worker-2", "worker 2"},
		`row 4, column A (host): it is empty`:                                      {"worker-2", ""},
		`row 3, column D (profile): "other" differs from "sample", which row 2`:    {"sample,MT0000X00012", "other,MT0000X00012"},
		`row 4, column G: the header has no title for it`:                          {"100.21", "100.21,stray"},
		`row 4 has a quotation mark that is not closed`:                            {"worker-2", `"worker-2`},
		`row 1, column D (serial no): means the same as column C`:                  {"bmc secret,profile,serial", "serial,serial no,other"},
		`row 1, the header, has no column "dpu bmc"`:                               {"dpu bmc", "remark"},
		`the header has no column "profile"; add it, or give --profile`:            {"profile", "remark"},
		`row 1, column B (bmc ip): may be the host's BMC or the DPU's`:             {"host bmc", "bmc ip", "dpu bmc", "remark"},
		`no row has the titles host, serial and dpu bmc; give the sheet a header `: {"host,", "machine,"},
	} {
		_, err := Hosts(strings.NewReplacer(edit...).Replace(sample(t)), Defaults{})
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "\n", "one fault is said once")
		}
	}
}

func TestEveryFaultIsToldAtOnceByTheRowThatASpreadsheetShows(t *testing.T) {
	_, err := Hosts("sep=,\nhost,serial,dpu bmc,reboot,remark\na,S 1,192.0.2.1,manual,\"two\nlines\"\n\nb,S2,none,manual,\n", Defaults{Profile: "p"})
	assert.Regexp(t, `^row 2, column B .*\nrow 4, column C .*$`, err)
}

func TestNoDPUIsLostWhateverTheOrderOfRowsAndColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rows, want := [][]string{{"host", "serial", "dpu bmc", "reboot", "remark"}}, map[string][]v1alpha1.HostDPU{}
		for i := range 1 + random.IntN(maxDPUs) {
			name, dpu := fmt.Sprint("host-", random.IntN(5)), v1alpha1.HostDPU{SerialNumber: fmt.Sprint("MT", i), BMCAddress: fmt.Sprint("192.0.2.", i+1)}
			want[name] = append(want[name], dpu)
			rows = append(rows, []string{name, dpu.SerialNumber, dpu.BMCAddress, "Manual", []string{"", `a,b;c|"d"`, "one\ntwo", "é\t"}[random.IntN(4)]})
		}
		var text strings.Builder
		writer, order := csv.NewWriter(&text), random.Perm(5)
		writer.Comma, writer.UseCRLF = []rune(",;\t|")[random.IntN(4)], random.IntN(2) == 0
		for _, cells := range rows {
			require.NoError(t, writer.Write([]string{cells[order[0]], cells[order[1]], cells[order[2]], cells[order[3]], cells[order[4]]}))
		}
		writer.Flush()

		result, err := Hosts(text.String(), Defaults{Profile: "p"})
		require.NoError(t, err, text.String())
		got := map[string][]v1alpha1.HostDPU{}
		for _, object := range result.Objects {
			got[object.GetName()] = object.(*v1alpha1.DPUHost).Spec.DPUs
		}
		require.Equal(t, want, got, text.String())
	}
}

func FuzzHosts(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text string) {
		if result, err := Hosts(text, Defaults{}); err == nil {
			require.NotEmpty(t, result.Objects)
		}
	})
}
