package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func releaseLine(t *testing.T, cluster *frozen) view.Line {
	return (&examination{Session: cluster.session(t)}).hyperShiftRelease(t.Context())
}

func TestDoctorTellsHyperShiftsReleaseFromItsCRD(t *testing.T) {
	const (
		registry = "capabilities: {properties: {disabled: {items: {enum: [ImageRegistry]}}}}, "
		console  = "capabilities: {properties: {disabled: {items: {enum: [ImageRegistry, Console]}}}}, "
		dnsName  = "kubeAPIServerDNSName: {type: string}, "
		allocate = "networking: {properties: {allocateNodeCIDRs: {type: string}}}"
		version  = "controlPlaneVersion: {type: object}"
	)
	cases := map[string]struct {
		spec, status, says string
		state              view.State
		lacks              []string
	}{
		"4.17": {"", "", "Older than 4.19", view.Failed, nil},
		"4.18": {registry, "", "Older than 4.19", view.Failed, nil},
		"4.19": {registry + dnsName, "", "4.19, which", view.OK, []string{"allocateNodeCIDRs", "ImageRegistry", "controlPlaneVersion"}},
		"4.20": {console + dnsName, version, "4.20 or 4.21, which", view.OK, []string{"allocateNodeCIDRs"}},
		"4.22": {console + dnsName + allocate, version, "4.22 or later, which", view.OK, nil},
	}
	for release, c := range cases {
		crds := []*document{parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
  spec: {versions: [{name: v1beta1, schema: {openAPIV3Schema: {properties: {spec: {properties: {%s}}, status: {properties: {%s}}}}}}]}}`, hostedClusterCRD, c.spec, c.status))}
		if dir := os.Getenv("LAB_HYPERSHIFT_RELEASES"); dir != "" && c.state == view.OK {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join("../..", dir)
			}
			crds = append(crds, parse(t, read(t, filepath.Join(dir, release, "hypershift.openshift.io_hostedclusters.yaml"))))
		}
		for _, crd := range crds {
			line := releaseLine(t, &frozen{objects: []*document{crd}})
			assert.Equal(t, c.state, line.State, release)
			assert.Contains(t, line.Message, c.says, release)
			assert.Equal(t, c.lacks, regexp.MustCompile(`allocateNodeCIDRs|ImageRegistry|controlPlaneVersion`).FindAllString(line.Message, -1), release)
		}
	}
	assert.Equal(t, view.Unknown, releaseLine(t, &frozen{forbidden: []string{"customresourcedefinitions"}}).State)
}

func TestDoctorFindsWhatEachKindLeftAndNoCopyOfIt(t *testing.T) {
	key := resource.Key{Namespace: "site", Name: "former"}
	former := resource.Ref[v1alpha1.DPFHCPBridge](key)
	former.UID, former.Spec.ClusterName = "uid", "cluster"
	ofBridge, ofProfile, ofHost := bridge.OwnerOf(former, nil).LabelsFor, profile.Owner(key).Labels(), host.OwnerOf(resource.Ref[v1alpha1.DPUHost](key)).Labels()
	in := func(namespace, name string, labels map[string]string) metav1.ObjectMeta {
		return resource.Meta(resource.Key{Namespace: namespace, Name: name}, labels)
	}
	lease := func(kind string, labels map[string]string) client.Object {
		return resource.Claims{Namespace: "own", Labels: labels}.Lease(resource.Claim{Kind: kind, Key: "key"}).Object
	}
	for noun, objects := range map[string][]client.Object{
		"bridge": {
			&corev1.Secret{ObjectMeta: in("site", bridge.Name(former, "etcd-key"), ofBridge(bridge.EtcdKey))},
			&corev1.ConfigMap{ObjectMeta: in("site", bridge.OverrideName(former, bridge.Release{}), ofBridge(bridge.Override))},
			lease("vip", ofBridge(bridge.Claim)),
		},
		"profile": {
			&dpf.DPUSet{ObjectMeta: in("dpf", profile.SetName(key), ofProfile)},
			&corev1.Secret{ObjectMeta: in("dpf", dpf.PasswordSecret, ofProfile)},
		},
		"host": {
			&dpf.DPUNode{ObjectMeta: in("dpf", host.NodeName(key), ofHost)},
			&dpf.DPUDevice{ObjectMeta: in("dpf", "mt01", ofHost), Spec: dpf.DPUDeviceSpec{SerialNumber: "MT01"}},
			&corev1.Secret{ObjectMeta: in("own", host.NodeName(key)+"-bmc-login", ofHost)},
			lease("serial", ofHost),
		},
	} {
		cluster := &frozen{}
		var want []string
		for _, object := range objects {
			object.GetObjectKind().SetGroupVersionKind(resource.KindOf(object))
			ours := &document{}
			require.NoError(t, convert(object, ours))
			copied := ours.DeepCopy()
			copied.SetName(ours.GetName() + "-copy")
			cluster.objects, want = append(cluster.objects, ours, copied), append(want, resource.Describe(ours))
		}
		line := (&examination{Session: cluster.session(t)}).leftovers(t.Context())
		require.Len(t, line.Items, 1, noun)
		assert.Equal(t, key.String(), line.Items[0].Subject)
		left, _, _ := strings.Cut(strings.TrimPrefix(line.Items[0].Message, "This "+noun+" is gone, and has left "), ". Apply")
		assert.ElementsMatch(t, want, strings.Split(left, ", "))
	}
}

func TestDoctorAsksForNoImageMapWhereImagesAreLookedUp(t *testing.T) {
	const flag = "--bluefield-repository=registry.example.com/os"
	digest := "{sha256-" + strings.Repeat("a", 64) + ": 4.19.0}"
	for name, c := range map[string]struct {
		flag, entries, says string
		state               view.State
	}{
		"neither":                 {"--leader-elect", "{}", "missing or empty", view.Failed},
		"a repository":            {flag, "{}", "looked up as registry.example.com/os:VERSION", view.OK},
		"both":                    {flag, `{"4.19.0": "registry.example.com/os:1"}`, "has 4.19.0. Any other is looked up", view.OK},
		"a broken entry":          {flag, `{"4.19.0": ""}`, "has no version", view.Failed},
		"a digest alone":          {"--leader-elect", digest, "no entry that can be used", view.Failed},
		"a digest, with the flag": {flag, digest, "Any other is looked up", view.OK},
	} {
		session := (&frozen{objects: []*document{
			parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: own, name: ocp-bluefield-images}, data: `+c.entries+`}`),
			parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: own, name: operator, labels: {app.kubernetes.io/name: dpf-hcp-bridge}},
  spec: {template: {spec: {containers: [{name: controller, args: [run, "`+c.flag+`"]}]}}}}`),
		}}).session(t)
		line := (&examination{Session: session, operator: session.operator(t.Context())}).imageMap(t.Context())
		assert.Equal(t, c.state, line.State, name)
		assert.Contains(t, line.Message, c.says, name)
	}
}
