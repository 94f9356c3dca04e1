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

// UseDeviceFields gives the DPUDevice CRD the fields that came with DPF 26.8, or takes them away, and says whether it had them.
// The API server follows a moment later.
func UseDeviceFields(ctx context.Context, c client.Client, wanted bool) (had bool, err error) {
	text := apiextensionsv1.JSONSchemaProps{Type: "string"}
	err = editCRD(ctx, c, "dpudevices", "spec", func(spec schemaFields) {
		switch _, had = spec["bmcFactoryResetPolicy"]; {
		case !wanted:
			delete(spec, "bmcFactoryResetPolicy")
			delete(spec, "cluster")
		case !had:
			spec["bmcFactoryResetPolicy"] = apiextensionsv1.JSONSchemaProps{Type: "string", Default: &apiextensionsv1.JSON{Raw: []byte(`"OnInitialization"`)}}
			spec["cluster"] = apiextensionsv1.JSONSchemaProps{Type: "object", Properties: schemaFields{
				"nodeLabels": {Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &text}},
			}}
		}
	})
	return had, err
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
