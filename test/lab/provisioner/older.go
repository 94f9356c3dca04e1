package provisioner

import (
	"context"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// newerFields lists, for each CRD, the fields of its spec that DPF 25.10 does not have.
var newerFields = map[string][]string{
	"dpudeployments.svc.dpu.nvidia.com": {
		"dpus.dpuSetStrategy", "dpus.dpuSets.dpuNodeSelector", "dpus.dpuSets.dpuDeviceSelector", "dpus.dpuSets.dpuClusterSelector",
	},
	"dpusets.provisioning.dpu.nvidia.com": {"dpuDeviceSelector", "dpuTemplate.spec.cluster.selector"},
}

// UseOlderCRDs takes the newer selectors out of the installed CRDs, so that the API server
// prunes them, also from what it has stored. The server follows a moment after each change.
func UseOlderCRDs(ctx context.Context, c client.Client) (restore func(context.Context) error, err error) {
	var undo []func(context.Context) error
	restore = func(ctx context.Context) (err error) {
		for _, step := range undo {
			err = errors.Join(err, step(ctx))
		}
		return err
	}
	for name, paths := range newerFields {
		newer := &apiextensionsv1.CustomResourceDefinition{}
		if err := c.Get(ctx, client.ObjectKey{Name: name}, newer); err != nil {
			return restore, err
		}
		older := newer.DeepCopy()
		for _, path := range paths {
			dropField(older.Spec.Versions[0].Schema.OpenAPIV3Schema, strings.Split("spec."+path, "."))
		}
		if err := c.Patch(ctx, older, client.MergeFrom(newer)); err != nil {
			return restore, err
		}
		undo = append(undo, func(ctx context.Context) error {
			wanted := older.DeepCopy()
			wanted.Spec = newer.Spec
			return c.Patch(ctx, wanted, client.MergeFrom(older))
		})
	}
	return restore, nil
}

func dropField(schema *apiextensionsv1.JSONSchemaProps, path []string) {
	if schema.Items != nil {
		schema = schema.Items.Schema
	}
	name := path[0]
	if len(path) > 1 {
		child := schema.Properties[name]
		dropField(&child, path[1:])
		schema.Properties[name] = child
		return
	}
	delete(schema.Properties, name)
	schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
	schema.XValidations = slices.DeleteFunc(schema.XValidations, func(v apiextensionsv1.ValidationRule) bool { return strings.Contains(v.Rule, name) })
}
