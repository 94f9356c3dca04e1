package histories

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// deployment publishes the boot template for a user's DPUDeployment, and takes it back.
func deployment(s scene) {
	sample, err := os.ReadFile(filepath.Join(s.Lab.Root, "deploy/samples/dpudeployment.yaml"))
	require.NoError(s.T, err)
	_, err = s.Lab.Run(s.Ctx, bytes.ReplaceAll(sample, []byte("sample"), []byte(s.Namespace)), "kubectl", "apply", "--filename", "-")
	require.NoError(s.T, err)
	s.Bridge.Spec.DPUDeploymentRef = &v1alpha1.ObjectReference{Namespace: lab.DPFNamespace, Name: s.Namespace}
	s.Up().Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DPUDeploymentRef = nil })
	s.WaitReady()
}
