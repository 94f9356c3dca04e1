package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// onWindows is a text as Notepad saves it: with a byte-order mark, CRLF and a blank line at the end.
func onWindows(text []byte) []byte {
	return slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(append(slices.Clone(text), "\n\n"...), []byte("\n"), []byte("\r\n")))
}

func TestTheSampleWorksWithKubectlEvenWhenSavedOnWindows(t *testing.T) {
	f := newFixture(t)
	sample, err := os.ReadFile(filepath.Join(theLab.Root, "deploy/samples/bridge.yaml"))
	require.NoError(t, err)
	kubectl := func(stdin []byte, args ...string) string {
		out, err := theLab.Run(f.Ctx, stdin, "kubectl", append(args, "--namespace", f.Namespace)...)
		require.NoError(t, err)
		return out
	}
	kubectl(onWindows(bytes.ReplaceAll(sample, []byte("dpu-clusters"), []byte(f.Namespace))), "apply", "--filename", "-")
	f.Bridge = labtest.Read(f, client.ObjectKey{Namespace: f.Namespace, Name: "sample"}, &v1alpha1.DPFHCPBridge{})
	f.WaitReady()

	table := kubectl(nil, "get", "dpfbridge")
	assert.Regexp(t, `NAME +PHASE +READY +STEP +VERSION +ENDPOINT +DPUS +AGE\n`, table)
	assert.Regexp(t, `sample +Ready +True +4\.19\.0 +https://192\.0\.2\.10:6443 +0 `, table)
}

func TestSecretsSavedOnWindowsAreCleaned(t *testing.T) {
	f := newFixture(t)
	pullSecret, sshKey := maps.Clone(f.PullSecret.Data), maps.Clone(f.SSHKey.Data)
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, pullSecret[corev1.DockerConfigJsonKey], "", "\t"))
	f.PullSecret.Data[corev1.DockerConfigJsonKey] = onWindows(indented.Bytes())
	f.SSHKey.Data["id_rsa.pub"] = onWindows(sshKey["id_rsa.pub"])

	spec := f.Up().HostedCluster().Spec
	assert.Equal(t, pullSecret, f.Secret(spec.PullSecret.Name).Data)
	assert.Equal(t, sshKey, f.Secret(spec.SSHKey.Name).Data)
}
