package plugin

import (
	"context"
	"slices"
	"strconv"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const hostedClusterCRD = "hostedclusters.hypershift.openshift.io"

func (e *examination) hyperShift(ctx context.Context) []view.Line {
	const subject = "HyperShift"
	line := e.installed(ctx, subject, "Enable the hypershift component of the multicluster engine.", &hypershift.HostedCluster{}, &hypershift.NodePool{})
	if line.State != view.OK {
		return []view.Line{line}
	}
	key := resource.Key{Namespace: "hypershift", Name: "operator"}
	switch deployment, err := resource.Get[appsv1.Deployment](ctx, e.client, key); {
	case err != nil:
		line = unreadable(subject, err)
	case deployment == nil:
		line = view.Say(view.Warning, subject, "Its CRDs are installed, but %s does not exist. Check that its operator runs.", resource.Name[appsv1.Deployment](key))
	default:
		line = e.deploymentLine(subject, deployment)
	}
	return []view.Line{line, e.hyperShiftRelease(ctx)}
}

// hyperShiftRelease goes by the fields of the HostedCluster CRD, which states no version.
func (e *examination) hyperShiftRelease(ctx context.Context) view.Line {
	const subject = "HyperShift release"
	var crd apiextensionsv1.CustomResourceDefinition
	if err := e.client.Get(ctx, resource.Key{Name: hostedClusterCRD}, &crd); err != nil {
		return unreadable(subject, err)
	}
	var root apiextensionsv1.JSONSchemaProps
	for _, version := range crd.Spec.Versions {
		if version.Name == hyperv1.GroupVersion.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			root = *version.Schema.OpenAPIV3Schema
		}
	}
	spec := root.Properties["spec"].Properties
	// We do not use this field, but it came with 4.19, and 4.18 already has the capabilities.
	if spec["kubeAPIServerDNSName"].Type == "" {
		return view.Say(view.Failed, subject, "Older than 4.19, going by the CRD %s, and so not supported. Upgrade the multicluster engine to one with HyperShift 4.19 or later.", crd.Name)
	}

	release := "4.22 or later"
	var lacks []string
	if spec["networking"].Properties["allocateNodeCIDRs"].Type == "" {
		release, lacks = "4.20 or 4.21", append(lacks, "It drops networking.allocateNodeCIDRs, so Nodes get no pod ranges.")
	}
	console := func(value apiextensionsv1.JSON) bool {
		return string(value.Raw) == strconv.Quote(string(hyperv1.ConsoleCapability))
	}
	if items := spec["capabilities"].Properties["disabled"].Items; items == nil || items.Schema == nil || !slices.ContainsFunc(items.Schema.Enum, console) {
		release, lacks = "4.19", append(lacks, "Of the capabilities it can disable only ImageRegistry.")
	}
	if root.Properties["status"].Properties["controlPlaneVersion"].Type == "" {
		lacks = append(lacks, "It has no status.controlPlaneVersion, so an upgrade may count as done slightly early.")
	}
	return view.Say(view.OK, subject, "%s", strings.Join(append([]string{release + ", which is supported."}, lacks...), " "))
}
