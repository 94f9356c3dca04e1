package profile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func TestValidate(t *testing.T) {
	const terminating = `{"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z","finalizers":["example.com/keep"]}}`
	shared := func(s *site, password, keeper string) {
		secret := &corev1.Secret{ObjectMeta: named("dpf", dpf.PasswordSecret), Data: map[string][]byte{"password": []byte(password)}}
		if keeper != "" {
			secret.Labels = Owner(resource.Key{Namespace: "site", Name: keeper}).Labels()
		}
		s.add(secret, &v1alpha1.DPUProfile{ObjectMeta: named("site", "other")})
	}
	refuse := func(err error) func(*site, *Builder) {
		return func(s *site, _ *Builder) { s.dryRun = func(client.Object) error { return err } }
	}
	configure := func(spec string) func(*site, *Builder) { return func(s *site, _ *Builder) { s.configure(spec) } }
	clash := func(s *site) {
		host := hostThat("a", "")
		host.Spec.NodeLabels, s.profile.Spec.NodeLabels = map[string]string{"rack": "8"}, map[string]string{"rack": "7"}
		s.add(host)
	}
	prune := func(s *site, spec string) {
		s.dryRun = func(object client.Object) error {
			resource.Assign(object, patched(t, object, `{"spec":`+spec+`}`))
			return nil
		}
	}
	for name, test := range map[string]struct {
		spoil            func(*site, *Builder)
		reason, fragment string
	}{
		"valid":            {spoil: func(*site, *Builder) {}},
		"no bridge":        {func(s *site, _ *Builder) { s.remove("DPFHCPBridge site/sample") }, v1alpha1.ReasonBridgeNotFound, "site/sample"},
		"a deleted bridge": {func(s *site, _ *Builder) { s.patch("DPFHCPBridge site/sample", terminating) }, v1alpha1.ReasonBridgeDeleting, "site/sample"},
		"no DPUCluster":    {func(s *site, _ *Builder) { s.remove("DPUCluster site/dpus") }, v1alpha1.ReasonDPUClusterNotFound, "site/dpus"},
		"a second DPUCluster": {func(s *site, b *Builder) {
			s.add(patched(t, b.clusterMark().Object, `{"metadata":{"name":"second"}}`))
		}, v1alpha1.ReasonDPUClusterAmbiguous, "site/second"},

		"no template":       {func(s *site, _ *Builder) { s.remove("ConfigMap site/boot-template") }, v1alpha1.ReasonBootTemplateNotFound, "site/boot-template"},
		"an empty template": {func(s *site, _ *Builder) { s.saveTemplate("\ufeff") }, v1alpha1.ReasonBootTemplateInvalid, "nothing under the key bf.cfg"},
		"no placeholder":    {func(s *site, _ *Builder) { s.saveTemplate("marker") }, v1alpha1.ReasonBootTemplateInvalid, "no place for the ignition"},
		"Latin-1":           {func(s *site, _ *Builder) { s.saveBinaryTemplate([]byte("caf\xe9" + cleanTemplate)) }, v1alpha1.ReasonBootTemplateInvalid, "as UTF-8"},
		"unmarked UTF-16":   {func(s *site, _ *Builder) { s.saveTemplate("h\x00i\x00") }, v1alpha1.ReasonBootTemplateInvalid, "as UTF-8"},
		"a rival template": {func(s *site, b *Builder) {
			s.publish(b)
			s.copyOf(b.BootTemplate("", nil), "rival")
		}, v1alpha1.ReasonBootTemplateConflict, "dpf/rival"},
		"the built-in template without DPF's settings": {
			func(s *site, _ *Builder) { s.profile.Spec.BootTemplateRef.Name = "" }, v1alpha1.ReasonDPFNotInstalled, "no DPFOperatorConfig",
		},

		"DPF 26.4 in zero-trust mode":   {spoil: configure(`{}`)},
		"DPF 26.8 in zero-trust mode":   {spoil: configure(`{"deploymentMode":"zero-trust"}`)},
		"templates turned off":          {configure(`{"provisioningController":{"enableDynamicBFCFGTemplates":false}}`), v1alpha1.ReasonDPFMisconfigured, "dpf/config"},
		"DPF 26.4 in trusted-host mode": {configure(`{"provisioningController":{"installInterface":null}}`), v1alpha1.ReasonDPFMisconfigured, "choose zero-trust"},
		"DPF 26.8 in trusted-host mode": {configure(`{"deploymentMode":"host-trusted"}`), v1alpha1.ReasonDPFMisconfigured, "choose zero-trust"},
		"no API VIP":                    {configure(`{"overrides":{"kubernetesAPIServerVIP":null}}`), v1alpha1.ReasonDPFMisconfigured, "kubernetesAPIServerVIP"},
		"no API port":                   {configure(`{"overrides":{"kubernetesAPIServerPort":null}}`), v1alpha1.ReasonDPFMisconfigured, "kubernetesAPIServerPort"},

		"a bad label":             {func(s *site, _ *Builder) { s.profile.Spec.NodeLabels = map[string]string{"rack": "row 7"} }, v1alpha1.ReasonProfileInvalid, `nodeLabels: Invalid value: "row 7"`},
		"a label that a host has": {func(s *site, _ *Builder) { clash(s) }, v1alpha1.ReasonProfileInvalid, "rack another value than DPUHost site/a"},
		"one that the set had first": {spoil: func(s *site, _ *Builder) {
			clash(s)
			s.add(s.plan().Set().Object)
		}},
		"a bad annotation": {func(s *site, _ *Builder) { s.profile.Spec.DPUAnnotations = map[string]string{"a b": ""} }, v1alpha1.ReasonProfileInvalid, "dpuAnnotations: Invalid"},
		"pruned versions": {func(s *site, _ *Builder) {
			s.profile.Spec.BFB.Versions = &v1alpha1.BFBVersions{DOCA: "3.4.1"}
			prune(s, `{"versions":null}`)
		}, v1alpha1.ReasonDPFTooOld, "remove bfb.versions"},
		"a pruned false": {func(s *site, _ *Builder) {
			s.profile.Spec.Services = sample(t, "profiles/telemetry.yaml").Spec.Services
			s.profile.Spec.Services[0].Security = &v1alpha1.ServiceSecurity{Privileged: new(false)}
			prune(s, `{"security":null}`)
		}, v1alpha1.ReasonDPFTooOld, "remove services.security"},
		"pruned Secure Boot": {func(s *site, _ *Builder) {
			s.profile.Spec.SecureBoot = new(false)
			prune(s, `{"dpuTemplate":{"spec":{"secureBoot":null}}}`)
		}, v1alpha1.ReasonDPFTooOld, "remove secureBoot"},

		"every mistake in the spec": {func(s *site, _ *Builder) {
			s.profile.Spec.Flavor = rawText(`{"dpuMode":"nic"}`)
			s.profile.Spec.Chains = []runtime.RawExtension{*rawText(`{"ports":[{"service":{"name":"hbn","interface":"p0"}}]}`)}
		}, v1alpha1.ReasonProfileInvalid, `use zero-trust; chains[0] names interface "p0" of service "hbn"`},

		"no password":                    {func(s *site, _ *Builder) { s.remove("Secret site/dpu-bmc") }, v1alpha1.ReasonSecretNotFound, "site/dpu-bmc"},
		"a person's password that fits":  {spoil: func(s *site, _ *Builder) { shared(s, "\ufeffmarker\r\n", "") }},
		"a person's other password":      {func(s *site, _ *Builder) { shared(s, "marker2", "") }, v1alpha1.ReasonDPUBMCPasswordConflict, "whoever made it"},
		"another profile's password":     {func(s *site, _ *Builder) { shared(s, "marker2", "other") }, v1alpha1.ReasonDPUBMCPasswordConflict, "DPUProfile site/other"},
		"that of a profile that is gone": {spoil: func(s *site, _ *Builder) { shared(s, "marker2", "gone") }},
		"its own old password":           {spoil: func(s *site, _ *Builder) { shared(s, "marker2", "sample") }},

		"a stranger's set": {func(s *site, b *Builder) {
			s.add(patched(t, b.Set().Object, `{"metadata":{"labels":null}}`))
		}, v1alpha1.ReasonNameTaken, "DPUSet dpf/sample-"},
		"no CRD":       {refuse(apierrors.NewNotFound(schema.GroupResource{}, "")), v1alpha1.ReasonDPFNotInstalled, "kind BFB"},
		"no namespace": {refuse(apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "dpf")), v1alpha1.ReasonDPFNotInstalled, "namespace dpf"},
		"refused": {
			refuse(apierrors.NewInvalid(schema.GroupKind{Kind: "BFB"}, "marker", field.ErrorList{field.Required(field.NewPath("spec"), "")})),
			v1alpha1.ReasonProfileInvalid, "(spec: Required value)",
		},
		"a pruned selector": {func(s *site, _ *Builder) {
			s.profile.Spec.Services = sample(t, "profiles/hbn.yaml").Spec.Services
			s.dryRun = func(object client.Object) error {
				if deployment, ok := object.(*dpf.DPUDeployment); ok {
					deployment.Spec.DPUs.DPUSets[0].DPUClusterSelector = nil
				}
				return nil
			}
		}, v1alpha1.ReasonDPFTooOld, "spec.dpus.dpuSets[0].dpuClusterSelector"},
		"a pruned field of the flavor": {func(s *site, _ *Builder) {
			s.profile.Spec.Flavor = rawText(`{"grubb":{"a":1}}`)
			s.dryRun = func(object client.Object) error {
				if flavor, ok := object.(*dpf.DPUFlavor); ok {
					flavor.Spec = *rawText(`{"dpuMode":"zero-trust"}`)
				}
				return nil
			}
		}, v1alpha1.ReasonProfileInvalid, "no field spec.grubb,"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			test.spoil(s, s.plan().Build)
			plan := s.plan()
			if test.reason == "" {
				require.Nil(t, plan.Inputs)
				return
			}
			require.NotNil(t, plan.Inputs)
			assert.Equal(t, test.reason, plan.Inputs.Reason)
			assert.Contains(t, plan.Inputs.Message, test.fragment)
			assert.NotContains(t, plan.Inputs.Message, "marker")
			assert.Equal(t, StageInputs, plan.Stage)
		})
	}
}
