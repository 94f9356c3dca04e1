package provisioning

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

const byteOrderMark = "\ufeff"

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func inUTF16(order binary.AppendByteOrder) func(string) string {
	return func(text string) string {
		var encoded []byte
		for _, unit := range utf16.Encode([]rune(byteOrderMark + withCRLF(text))) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return string(encoded)
	}
}

// savedAs are the ways in which editors and shells on Windows save a text.
var savedAs = map[string]func(string) string{
	"a byte-order mark": func(text string) string { return byteOrderMark + text },
	"CRLF":              withCRLF,
	"UTF-16LE":          inUTF16(binary.LittleEndian),
	"UTF-16BE":          inUTF16(binary.BigEndian),
}

func TestABootTemplateSavedOnWindowsHasTheRevisionOfACleanOne(t *testing.T) {
	t.Parallel()
	for name, save := range savedAs {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			template := p.withTemplate(datacenter.BootTemplate)
			clean := p.up().get().Status.Published
			cleanText, _ := p.template()

			// kubectl create configmap puts a file that is not UTF-8 under binaryData.
			if saved := save(datacenter.BootTemplate); utf8.ValidString(saved) {
				template.Data["bf.cfg"] = saved
			} else {
				template.Data, template.BinaryData = nil, map[string][]byte{"bf.cfg": []byte(saved)}
			}
			require.NoError(t, theLab.Client.Update(p.Ctx, template))
			p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.Rollout.MaxUnavailable++ })
			require.Equal(t, clean, p.waitReady().Status.Published)
			text, _ := p.template()
			assert.True(t, text == cleanText, "the published template is the same")
		})
	}
}

func TestABMCSecretSavedOnWindowsWorks(t *testing.T) {
	t.Parallel()
	for part, keys := range map[string][]string{"login": {"username", "password"}, "CA": {"ca.crt"}} {
		for name, save := range savedAs {
			t.Run(part+" with "+name, func(t *testing.T) {
				h := newHost(t, 1).withoutReboots()
				secret := h.useOwnSecret(datacenter.HostPassword)
				for _, key := range keys {
					secret.Data[key] = []byte(save(strings.TrimSpace(string(secret.Data[key])) + "\n"))
				}
				require.NoError(t, theLab.Client.Update(h.Ctx, secret))
				h.apply().waitCondition(v1alpha1.ConditionRegistered, metav1.ConditionTrue, "")
				assert.NotZero(t, h.server.Stats().Requests)
				assert.Zero(t, h.server.Stats().FailedLogins)
			})
		}
	}
}

func TestACABundleSavedOnWindowsWorks(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	h.object.Spec.BMC.CABundle = byteOrderMark + withCRLF(string(dc.CA.PEM()))
	h.apply().waitCondition(v1alpha1.ConditionRegistered, metav1.ConditionTrue, "")
	assert.NotZero(t, h.server.Stats().Requests)
}

func TestADPUPasswordSavedOnWindowsAgreesWithACleanOne(t *testing.T) {
	t.Parallel()
	for name, save := range savedAs {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			commonProfile(t).waitReady()
			secret := &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: uniqueName("password")},
				Data:       map[string][]byte{"password": []byte(save(provisioner.DPUPassword + "\n"))},
			}
			p.Create(secret)
			p.object.Spec.DPUBMCSecretRef.Name = secret.Name
			p.up()
		})
	}
}

func TestASerialNumberInLowerCaseWorks(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	typed := strings.ToLower(h.server.Serials[0])
	h.object.Spec.DPUs[0].SerialNumber = typed
	assert.Equal(t, typed, h.apply().waitFlashed(1).Status.DPUs[0].SerialNumber)

	h.annotate(v1alpha1.AnnotationReprovision, typed+"/1")
	h.waitFlashed(2)
}
