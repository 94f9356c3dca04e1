// Package chart tests the packaged Helm chart on the lab. A cluster takes one release, so the tests run in turn.
package chart

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const (
	release  = "dpf-hcp-bridge"
	chartDir = "charts/dpf-hcp-bridge"
)

var (
	theLab   *lab.Lab
	packaged string
)

func TestMain(m *testing.M) {
	options := lab.Options{WithoutCRDs: []lab.CRDGroup{lab.BridgeCRDs}, WithoutImageMap: true, WithoutTemporal: true, WithoutAudit: true}
	os.Exit(labtest.Main(m, options, func(ctx context.Context, l *lab.Lab) error {
		theLab, packaged = l, filepath.Join(l.Dir, release+"-1.2.3.tgz")
		if _, err := l.Run(ctx, nil, "helm", "package", chartDir, "--version=1.2.3", "--app-version=1.2.3", "--destination", l.Dir); err != nil {
			return err
		}
		_, err := l.Run(ctx, nil, "kubectl", "label", "namespace", lab.Namespace, "pod-security.kubernetes.io/enforce=restricted")
		return err
	}))
}

// run also works in cleanups, when the test's own context has ended.
func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	out, err := theLab.Run(context.Background(), nil, tool, args...)
	require.NoError(t, err, out)
	return out
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "helm", append(args, "--namespace", lab.Namespace)...)
}

// install leaves nothing but the CRDs to the next test.
func install(t *testing.T, flags ...string) (notes string) {
	t.Helper()
	t.Cleanup(func() {
		helm(t, "uninstall", release, "--ignore-not-found")
		run(t, "kubectl", "delete", "configmap", lab.ImageMap, "--namespace", lab.Namespace, "--ignore-not-found")
	})
	notes = helm(t, append([]string{"install", release, packaged}, flags...)...)
	run(t, "kubectl", "wait", "--for=condition=Established", "--timeout", labtest.Timeout.String(), "crd", "--selector=app.kubernetes.io/name="+release)
	return notes
}

// read fills an object from the release's namespace.
func read[T client.Object](t *testing.T, name string, object T) T {
	t.Helper()
	require.NoError(t, theLab.Client.Get(t.Context(), client.ObjectKey{Namespace: lab.Namespace, Name: name}, object))
	return object
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.yaml")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
