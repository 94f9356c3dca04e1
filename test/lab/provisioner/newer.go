package provisioner

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type schemaFields = map[string]apiextensionsv1.JSONSchemaProps

// AddRebootMethod gives the DPUNode CRD of DPF 26.4 the status field of later releases.
func AddRebootMethod(ctx context.Context, c client.Client) error {
	return editCRD(ctx, c, "dpunodes", "status", func(status schemaFields) {
		if _, has := status["rebootMethod"]; !has {
			status["rebootMethod"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}
	})
}

func editCRD(ctx context.Context, c client.Client, plural, part string, edit func(schemaFields)) error {
	before := &apiextensionsv1.CustomResourceDefinition{}
	if err := c.Get(ctx, client.ObjectKey{Name: plural + ".provisioning.dpu.nvidia.com"}, before); err != nil {
		return err
	}
	after := before.DeepCopy()
	edit(after.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part].Properties)
	return c.Patch(ctx, after, client.MergeFrom(before))
}
