// Package bfcfg renders a bf.cfg template as DPF does, and reads the result as RHCOS on a BlueField does.
package bfcfg

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

const (
	// Limit is the largest bf.cfg, unless the flavor has the annotation SkipSizeCheck.
	Limit         = 128 << 10
	SkipSizeCheck = "provisioning.dpu.nvidia.com/skip-bfcfg-size-check"
)

// Data holds the variables of DPF 26.4. It is a struct there too, so any other name is an error.
type Data struct {
	DPUHostName, DPUName, DPUNamespace, DPUUID  string
	KubeadmSecretName, KubeadmSecretNamespace   string
	BootstrapKubeconfig, DPUAgentRepoURL        string
	DPUFlavorYAML, OVSRawScript, UbuntuPassword string
	BFGCFGParams                                []string
	ConfigFiles                                 []File
	OOBNetwork, RedfishInterface                bool
	ControlPlaneMTU                             int
}

// File is one of a flavor's configFiles.
type File struct {
	Path, Content, Permissions string
	IsAppend                   bool
}

// LaterData adds the variables of later releases, whose registry serves only HTTPS.
type LaterData struct {
	Data
	BFBRegistryURL, CATrustBundle string
}

// NewData gives the variables for a DPU. The flavor is the whole DPUFlavor.
func NewData(namespace, name, uid string, flavor map[string]any, zeroTrust bool, mtu int) (Data, error) {
	text, err := yaml.Marshal(flavor)
	if err != nil {
		return Data{}, err
	}
	var read struct {
		Spec struct {
			OVS             struct{ RawConfigScript string }
			BFCfgParameters []string
			ConfigFiles     []struct{ Path, Raw, Permissions, Operation string }
		}
	}
	err = yaml.Unmarshal(text, &read)
	data := Data{
		DPUHostName: name, DPUName: name, DPUNamespace: namespace, DPUUID: uid, KubeadmSecretName: name + "-kubeadm-join", KubeadmSecretNamespace: namespace,
		DPUFlavorYAML: string(text), OVSRawScript: read.Spec.OVS.RawConfigScript, BFGCFGParams: read.Spec.BFCfgParameters,
		OOBNetwork: zeroTrust, RedfishInterface: zeroTrust, ControlPlaneMTU: cmp.Or(mtu, 1500),
		DPUAgentRepoURL: "http://[fe80::1%25tmfifo_net0]:11029/deb",
	}
	if zeroTrust {
		data.DPUAgentRepoURL, data.BootstrapKubeconfig = "http://bfb-registry.example.com:8080/deb", kubeconfig(uid)
	}
	for _, file := range read.Spec.ConfigFiles {
		data.ConfigFiles = append(data.ConfigFiles, File{Path: file.Path, Content: file.Raw, Permissions: file.Permissions, IsAppend: file.Operation == "append"})
	}
	return data, err
}

// kubeconfig is as large as one for OpenShift, whose CA bundle has six RSA certificates.
func kubeconfig(uid string) string {
	random := rand.NewChaCha8(sha256.Sum256([]byte(uid)))
	var bundle []byte
	for range 6 {
		certificate := make([]byte, 880)
		_, _ = random.Read(certificate)
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: default, cluster: {server: "https://192.0.2.1:6443", certificate-authority-data: %s}}]
users: [{name: default, user: {token: sample.%016x}}]
contexts: [{name: default, context: {cluster: default, user: default}}]
current-context: default
`, base64.StdEncoding.EncodeToString(bundle), random.Uint64())
}

// Render fills a template in. The annotations are the flavor's.
func Render(text string, data any, annotations map[string]string) ([]byte, error) {
	parsed, err := template.New("").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		return nil, err
	}
	var config bytes.Buffer
	if err := parsed.Execute(&config, data); err != nil {
		return nil, err
	}
	if _, skip := annotations[SkipSizeCheck]; !skip && config.Len() > Limit {
		return nil, fmt.Errorf("bf.cfg size (%d) exceeds the maximum limit (%d)", config.Len(), Limit)
	}
	return config.Bytes(), nil
}
