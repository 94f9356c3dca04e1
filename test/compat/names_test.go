package compat

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// longName is cut short in every derived name, in some of them just after a dash.
const longName = "a-name-that-is-far-too-long.for-what-is-derived-from-it"

func metadata(name string, annotations map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "site", Name: name, UID: "11111111-1111-4111-8111-111111111111", Generation: 7,
		Annotations: annotations, Finalizers: []string{"dpfhcp.io/cleanup"},
	}
}

func newBridge(t *testing.T) *v1alpha1.DPFHCPBridge {
	return &v1alpha1.DPFHCPBridge{
		TypeMeta:   metav1.TypeMeta{APIVersion: "dpfhcp.io/v1alpha1", Kind: "DPFHCPBridge"},
		ObjectMeta: metadata("example", map[string]string{"dpfhcp.io/applied": string(golden(t, "applied-bridge"))}),
		Spec: v1alpha1.DPFHCPBridgeSpec{
			ClusterName: "a-cluster-with-a-longer-name", DPUClusterRef: v1alpha1.ObjectReference{Namespace: "dpf", Name: "dpus"},
		},
	}
}

// describe gives what an object is found and known by.
func describe(object metav1.Object) facts {
	return facts{"name": object.GetNamespace() + "/" + object.GetName(), "labels": object.GetLabels(), "annotations": object.GetAnnotations()}
}

// A copy's name follows from its content, and a new name restarts the control plane.
func TestABridgesNames(t *testing.T) {
	const (
		pullSecret = `{"note":"<a&b>","auths":{"registry.example.com":{"email":"","auth":"dXNlcjpwYXNzd29yZA=="}}}`
		sshKey     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g admin@example.com"
	)
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text + "\r\n")
			require.NoError(t, err)
			return saved
		}
	}
	for name, save := range map[string]func(string) string{
		"plain":                      func(text string) string { return text },
		"a byte-order mark and CRLF": func(text string) string { return "\ufeff\r\n" + text + "\r\n\r\n" },
		"stray spaces and no padding": func(text string) string {
			return strings.NewReplacer(" ", "  ", `":`, `": `, "==", " ").Replace(text)
		},
		"UTF-16, little-endian": utf16(unicode.LittleEndian),
		"UTF-16, big-endian":    utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			secret := map[string][]byte{".dockerconfigjson": []byte(save(pullSecret)), "id_rsa.pub": []byte(save(sshKey))}
			checkFacts(t, "names-bridge", bridgeNames(t, newBridge(t), secret, "198.51.100.10", "2001:db8::10"))
		})
	}
}

// A new revision would mark every host outdated.
func TestAProfilesNames(t *testing.T) {
	const template = "hostname={{ .DPUHostName }}\nignition=@IGNITION_GZIP_BASE64@\n"
	names := func(name, template, spec string) facts {
		profile := &v1alpha1.DPUProfile{ObjectMeta: metadata(name, nil)}
		require.NoError(t, json.Unmarshal([]byte(spec), &profile.Spec))
		return profileNames(t, profile, template, "0123456789ab")
	}
	checkFacts(t, "names-profile", facts{
		"bare": names("example", template, `{"bfb": {"url": "https://images.example.com/os.bfb"}}`),
		"with services": names(longName, template, `{
			"bfb": {"url": "https://images.example.com/os.bfb?a=1&b=2"},
			"flavor": {"sysctl": {"parameters": ["net.ipv4.ip_forward=1"]}, "ovs": {"rawConfigScript": "true && echo <ok> é"}},
			"services": [{
				"name": "router", "chart": {"repoURL": "oci://charts.example.com", "name": "router", "version": "1.0.0"},
				"values": {"ratio": 0.5, "whole": 1.0, "bytes": 9007199254740993, "none": null},
				"interfaces": [{"name": "p0_if", "network": "fabric"}], "configuration": {"configPorts": {"serviceType": "None"}}
			}, {
				"name": "plain", "chart": {"repoURL": "oci://charts.example.com", "name": "plain", "version": "2.0.0"}, "values": {}
			}],
			"chains": [{"ports": [{"service": {"name": "router", "interface": "p0_if"}}]}]
		}`),
	})
}

// A new hardware digest would register every host again.
func TestAHostsNames(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: metadata("bmc", nil), Data: map[string][]byte{"username": []byte("\ufeffadmin"), "password": []byte(" pass word \r\n")}}
	names := func(name, spec string) facts {
		host := &v1alpha1.DPUHost{ObjectMeta: metadata(name, nil)}
		require.NoError(t, json.Unmarshal([]byte(spec), &host.Spec))
		return hostNames(t, host, secret)
	}
	checkFacts(t, "names-host", facts{
		"usual": names("example", `{
			"reboot": "Redfish", "bmc": {"address": "https://BMC.example.com", "credentialsSecretRef": {"name": "bmc"}},
			"dpus": [{"serialNumber": "MT0000X00011", "bmcAddress": "203.0.113.1"}]
		}`),
		"every field": names(longName, `{
			"reboot": "Redfish",
			"bmc": {
				"address": "https://[2001:DB8:0::21]:8443", "credentialsSecretRef": {"name": "bmc"},
				"caBundle": "a bundle", "tlsServerName": "bmc.example.com", "systemID": "System.1"
			},
			"dpus": [{"serialNumber": "mt0000x00022", "bmcAddress": "203.0.113.2"}, {"serialNumber": "MT0000X00021", "bmcAddress": "203.0.113.3"}]
		}`),
		"manual": names("manual", `{"reboot": "Manual", "dpus": [{"serialNumber": "MT0000X00031", "bmcAddress": "203.0.113.4"}]}`),
	})
}

func TestStoredWords(t *testing.T) {
	words := constants()
	words["operations"] = []v1alpha1.OperationType{
		v1alpha1.OperationCreate, v1alpha1.OperationAdopt, v1alpha1.OperationRestore, v1alpha1.OperationUpdate, v1alpha1.OperationUpgrade,
		v1alpha1.OperationRepair, v1alpha1.OperationDelete, v1alpha1.OperationObserve, v1alpha1.OperationPublish, v1alpha1.OperationRollout,
		v1alpha1.OperationPrune, v1alpha1.OperationRegister, v1alpha1.OperationMaintenance, v1alpha1.OperationProvision,
		v1alpha1.OperationPowerCycle, v1alpha1.OperationManualReboot, v1alpha1.OperationReprovision, v1alpha1.OperationPause,
	}
	words["step states"] = []v1alpha1.StepState{
		v1alpha1.StepPending, v1alpha1.StepRunning, v1alpha1.StepWaiting, v1alpha1.StepBlocked,
		v1alpha1.StepFailing, v1alpha1.StepAborted, v1alpha1.StepSucceeded, v1alpha1.StepSkipped,
	}
	words["reboot stages"] = []v1alpha1.RebootStage{
		v1alpha1.RebootRequested, v1alpha1.RebootPoweringOff, v1alpha1.RebootOff, v1alpha1.RebootPoweringOn, v1alpha1.RebootOn, v1alpha1.RebootDone,
	}
	words["rollout states"] = []v1alpha1.RolloutState{v1alpha1.RolloutRunning, v1alpha1.RolloutStopped, v1alpha1.RolloutCompleted, v1alpha1.RolloutSuperseded}
	words["finalizer"] = v1alpha1.Finalizer
	words["annotations"] = []string{
		v1alpha1.AnnotationApplied, v1alpha1.AnnotationHandled, v1alpha1.AnnotationKubeconfigSetBy, v1alpha1.AnnotationRetry, v1alpha1.AnnotationAbort,
		v1alpha1.AnnotationAdopt, v1alpha1.AnnotationConfirmVIP, v1alpha1.AnnotationConfirmRecreate, v1alpha1.AnnotationRollout,
		v1alpha1.AnnotationRolloutTurn, v1alpha1.AnnotationReprovision, v1alpha1.AnnotationAllowMaintenance, v1alpha1.AnnotationRebooted,
	}
	checkFacts(t, "words", words)
}
