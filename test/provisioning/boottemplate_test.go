package provisioning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// template reads the published boot template and the ignition in it.
func (p *profile) template() (string, ignition.Contents) {
	p.T.Helper()
	text := standin.Text(p.dpfObject(configMapKind, p.get().Status.Published.BootTemplate), "data", provisioner.TemplateKey)
	contents, err := ignition.Find([]byte(text))
	require.NoError(p.T, err)
	return text, contents
}

func TestBootTemplateKeepsDPFsPlaceholders(t *testing.T) {
	h := newHost(t, 1).withoutReboots()
	name := h.apply().waitFlashed(1).Status.DPUs[0].Name
	text, _ := commonProfile(t).template()
	assert.True(t, strings.Contains(text, `"data:,{{ .DPUHostName }}"`))
	assert.True(t, strings.Contains(h.installed().Config, `"data:,`+name+`"`))
}

// withTemplate gives the profile a template of its own.
func (p *profile) withTemplate(text string) *corev1.ConfigMap {
	template := datacenter.NewBootTemplate(p.Namespace, uniqueName("template"), text)
	p.object.Spec.BootTemplateRef.Name = template.Name
	p.Create(template)
	return template
}

func TestTheBuiltInTemplateCarriesTheFlavorAndTheAdditionsToADPU(t *testing.T) {
	const text = "{{ .DPUUID }} \"$(quoted)\"\n"
	p := newProfile(t)
	p.object.Spec.BootTemplateRef.Name = ""
	p.object.Spec.Flavor = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"ovs":{"rawConfigScript":%q}}`, text)}
	p.object.Spec.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/usr/bin/mine", Contents: text}}}
	p.apply().waitStalled(v1alpha1.ReasonBootTemplateInvalid, "bootAdditions.files[0]", "read-only")
	assert.Empty(t, p.made(configMapKind))

	p.edit(func(now *v1alpha1.DPUProfile) { now.Spec.BootAdditions.Files[0].Path = "/etc/mine" })
	h := p.newHost(1).withoutReboots()
	name := h.apply().waitFlashed(1).Status.DPUs[0].Name
	config := h.installed().Config
	live, err := bfcfg.Read([]byte(config))
	require.NoError(t, err)
	target, err := bfcfg.Read([]byte(live.Files["/var/lib/dpfhcp/target.ign"]))
	require.NoError(t, err)
	assert.Equal(t, []string{name, text, text}, []string{live.Files["/etc/hostname"], target.Files["/etc/mine"], target.Files["/etc/dpfhcp/ovs.sh"]})
	assert.Contains(t, target.Files["/etc/dpfhcp/settings.json"], `"zeroTrust": true`)
	assert.Greater(t, len(config), bfcfg.Limit, "DPF took it because of the flavor's annotation")
}

func TestTheAPIRefusesMalformedAdditions(t *testing.T) {
	p := newProfile(t)
	p.object.Spec.BootTemplateRef.Name = ""
	create := func(additions string) error {
		object := p.object.DeepCopy()
		require.NoError(t, yaml.UnmarshalStrict([]byte(additions), &object.Spec.BootAdditions))
		return theLab.Client.Create(p.Ctx, object, client.DryRunAll)
	}
	assert.NoError(t, create(`{files: [{path: /etc/a}, {path: /etc/a, stage: Live, permissions: "600"}], units: [{name: 'a\x2d@1.mount', dropIns: [{name: 1-a.conf, contents: a}]}]}`))
	for additions, says := range map[string]string{
		"files: [{path: etc/a}]":                                                   "absolute path",
		"files: [{path: /etc/a}, {path: /etc/a}]":                                  "Duplicate",
		"files: [{path: /etc/a, permissions: '4755'}]":                             "octal",
		"files: [{path: /etc/a, stage: Both}]":                                     "Unsupported value",
		"units: [{name: ../a.service}]":                                            "systemd unit",
		"units: [{name: a.service, dropIns: [{name: ../a.conf, contents: text}]}]": "drop-in's name",
	} {
		assert.ErrorContains(t, create(additions), says, additions)
	}
}

func TestADPUWithoutAnInstallerOrAnAgentNeverFinishesInstalling(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"coreos-installer", "bin/dpu-agent"} {
		t.Run(program, func(t *testing.T) {
			p := newProfile(t)
			p.withTemplate(strings.Replace(datacenter.BootTemplate, program, "other", 1))
			h := p.apply().newHost(1).apply()
			h.waitPhases(provisioner.Installing)
			h.waitFor("DPF to wait for the agent", func(*v1alpha1.DPUHost) bool {
				return strings.Contains(fmt.Sprint(h.dpf(0).DPU.Object["status"]), "OSNotRunning")
			})
			h.requireCycles(0)
		})
	}
}

func TestUnusableBootTemplateIsNotPublished(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ text, reason, fragment string }{
		"no place for the ignition": {"hostname={{ .DPUHostName }}", v1alpha1.ReasonBootTemplateInvalid, "@IGNITION_GZIP_BASE64@"},
		"not a Go template":         {"{{ if }} @IGNITION_GZIP_BASE64@", v1alpha1.ReasonBootTemplateInvalid, "template"},
		"a removed variable":        {datacenter.BootTemplate + "{{ .KubeadmJoinCMD }}", v1alpha1.ReasonBootTemplateInvalid, ".KubeadmJoinCMD"},
		"too large for a ConfigMap": {"@IGNITION_BASE64@ @IGNITION_BASE64@", v1alpha1.ReasonBootTemplateTooLarge, "1048576"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			template := p.withTemplate(c.text)
			p.apply().waitStalled(c.reason, c.fragment)
			assert.Empty(t, p.made(configMapKind))

			p.Patch(template, fmt.Sprintf(`{"data":{"bf.cfg":%q}}`, datacenter.BootTemplate))
			p.waitReady()
		})
	}
}

func TestIgnitionMustBeGenuineAndFit(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	serve := func(b ignition.Behavior) { dc.Ignition.Set(s.ClusterKey(), func(now *ignition.Behavior) { *now = b }) }
	serve(ignition.Behavior{Impostor: true})
	s.Apply()
	p := s.newProfile().apply()
	p.waitBlocked(v1alpha1.ReasonIgnitionUnavailable, "certificate")
	assert.Zero(t, dc.Ignition.Fetches(s.ClusterKey()))

	serve(ignition.Behavior{Padding: 800 << 10})
	p.retry()
	p.waitStalled(v1alpha1.ReasonBootTemplateTooLarge)
	assert.Empty(t, p.made(configMapKind))

	serve(ignition.Behavior{IgnoreOverride: true})
	p.retry()
	p.waitReady()
	_, contents := p.template()
	assert.Equal(t, lab.BlueFieldImage(lab.Version), contents.OSImage)
}

func TestSecondTemplateForTheSameDPUsIsReported(t *testing.T) {
	p := newProfile(t).up()
	ours := p.made(configMapKind)[0]
	rival := datacenter.NewBootTemplate(lab.DPFNamespace, uniqueName("rival"), "")
	rival.Labels, rival.Annotations = map[string]string{provisioner.TemplateLabel: "true"}, ours.GetAnnotations()
	p.Create(rival)
	p.retry()
	p.waitStalled(v1alpha1.ReasonBootTemplateConflict, rival.Name)

	require.NoError(t, theLab.Client.Delete(p.Ctx, rival), "what is not ours is still there")
	p.retry()
	p.waitReady()
}

func TestNewTokenRenewsTheTemplateAndOutdatesNobody(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.Apply()
	p := s.newProfile().up()
	published, before := p.get().Status.Published, p.made(configMapKind)[0]

	dc.Ignition.Rotate(s.ClusterKey())
	p.waitFor("a renewed template", func(*v1alpha1.DPUProfile) bool {
		return p.made(configMapKind)[0].GetResourceVersion() != before.GetResourceVersion()
	})
	assert.Positive(t, dc.Ignition.Fetches(s.ClusterKey()))
	assert.Equal(t, published, p.waitReady().Status.Published)
}

// The superseded tokens linger all along, and would serve the old ignition.
func TestUpgradeRotationAndVIPMoveEachOutdateHosts(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.ReserveHosted().Apply()
	p := s.newProfile().apply()
	h := p.newHost(1).withoutReboots().up()
	_, first := p.template()
	published := func(what string, carries func(ignition.Contents) bool) {
		t.Helper()
		p.waitFor(what+" in the template", func(*v1alpha1.DPUProfile) bool {
			// The template that the status names may be pruned before it is read.
			return slices.ContainsFunc(p.made(configMapKind), func(template unstructured.Unstructured) bool {
				contents, err := ignition.Find([]byte(standin.Text(&template, "data", provisioner.TemplateKey)))
				return err == nil && carries(contents) && template.GetName() == p.get().Status.Published.BootTemplate
			})
		})
		s.WaitReady()
		p.waitReady()
		h.waitOutdated()
	}
	rollOut := func(flashes int) ignition.Contents {
		t.Helper()
		require.Equal(t, []int{flashes - 1}, h.flashes())
		p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
		h.waitFlashed(flashes)
		h.waitCondition(v1alpha1.ConditionUpToDate, metav1.ConditionTrue, "")
		return h.installed().Ignition
	}

	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.19.1") })
	published("the new release", func(c ignition.Contents) bool { return c.Release == lab.ReleaseImage("4.19.1") })
	assert.Equal(t, lab.BlueFieldImage("4.19.1"), rollOut(2).OSImage)

	require.NoError(t, theLab.Client.Update(s.Ctx, lab.NewPullSecret(s.Namespace, "rotated")))
	published("the new pull secret", func(c ignition.Contents) bool { return c.PullSecret != first.PullSecret })
	assert.NotEqual(t, first.PullSecret, rollOut(3).PullSecret)

	vip := labtest.NewVIP()
	s.Annotate(v1alpha1.AnnotationConfirmVIP, vip)
	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.MetalLBVirtualIP = vip })
	published("the new VIP", func(c ignition.Contents) bool { return c.Endpoint == vip+":6443" })
	assert.Equal(t, vip+":6443", rollOut(4).Endpoint)
}
