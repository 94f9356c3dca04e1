package provisioning

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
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
	assert.True(t, strings.HasPrefix(text, "hostname={{ .DPUHostName }}\nignition="))
	assert.True(t, strings.HasPrefix(h.installed().Config, "hostname="+name+"\n"))
}

func TestUnusableBootTemplateIsNotPublished(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ text, reason, fragment string }{
		"no place for the ignition": {"hostname={{ .DPUHostName }}", v1alpha1.ReasonBootTemplateInvalid, "@IGNITION_GZIP_BASE64@"},
		"not a Go template":         {"{{ if }} @IGNITION_GZIP_BASE64@", v1alpha1.ReasonBootTemplateInvalid, "template"},
		"too large uncompressed":    {"@IGNITION_BASE64@", v1alpha1.ReasonBootTemplateTooLarge, "131072"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProfile(t)
			template := datacenter.NewBootTemplate(p.Namespace, uniqueName("template"), c.text)
			p.object.Spec.BootTemplateRef.Name = template.Name
			p.Create(template)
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

	serve(ignition.Behavior{IgnoreOverride: true})
	p.retry()
	p.waitBlocked(v1alpha1.ReasonIgnitionInvalid, lab.BlueFieldImage(lab.Version))

	serve(ignition.Behavior{Padding: 100 << 10})
	p.retry()
	p.waitStalled(v1alpha1.ReasonBootTemplateTooLarge)
	assert.Empty(t, p.made(configMapKind))

	serve(ignition.Behavior{})
	p.retry()
	p.waitReady()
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
