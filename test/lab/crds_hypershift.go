package lab

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// HyperShiftRelease chooses HyperShift's CRDs. The lab imitates two releases, by editing the CRDs of HyperShift's Go module.
type HyperShiftRelease struct {
	newest bool
	// dir holds real CRDs, which take the place of the imitation.
	dir string
}

var (
	// OldestHyperShift imitates 4.19. It lets only ImageRegistry be disabled, and prunes allocateNodeCIDRs and controlPlaneVersion.
	OldestHyperShift = HyperShiftRelease{}
	// NewestHyperShift imitates 4.22, which has none of those limits.
	NewestHyperShift = HyperShiftRelease{newest: true}
)

// HyperShiftIn is the release whose real CRDs are under a folder.
func HyperShiftIn(dir string) HyperShiftRelease { return HyperShiftRelease{dir: dir} }

// UsualHyperShift is the release that InstallCRDs installs: the one under LAB_CRDS, or else the oldest.
func (l *Lab) UsualHyperShift() HyperShiftRelease {
	return HyperShiftIn(os.Getenv("LAB_CRDS"))
}

// UseHyperShift updates the installed CRDs to a release's, keeping their objects, and waits until they are served.
func (l *Lab) UseHyperShift(ctx context.Context, release HyperShiftRelease) error {
	crds, err := l.hyperShiftCRDs(ctx, release)
	if err != nil {
		return err
	}
	for _, definition := range crds {
		if err := l.updateCRD(ctx, definition); err != nil {
			return fmt.Errorf("update CRD %s: %w", definition.Name, err)
		}
	}
	return nil
}

// updateCRD adds a field of a new name to the schema, as nothing else tells when the API server has begun to use it.
func (l *Lab) updateCRD(ctx context.Context, definition *crd) error {
	live := &crd{}
	if err := l.Client.Get(ctx, client.ObjectKeyFromObject(definition), live); err != nil {
		return err
	}
	marker := fmt.Sprint("labMarker", live.Generation)
	version := definition.Spec.Versions[0]
	version.Schema.OpenAPIV3Schema.Properties[marker] = apiextensionsv1.JSONSchemaProps{Type: "boolean"}
	live.Spec.Versions = definition.Spec.Versions
	if err := l.Client.Update(ctx, live); err != nil {
		return err
	}
	return l.Management.Server.Await(ctx, func(ctx context.Context) error {
		probe := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": definition.Spec.Group + "/" + version.Name, "kind": definition.Spec.Names.Kind,
			"metadata": map[string]any{"namespace": Namespace, "name": "probe"}, marker: true,
		}}
		// The probe may be invalid either way, but an unknown field is refused first.
		if err := l.Client.Create(ctx, probe, client.DryRunAll, client.FieldValidation("Strict")); strings.Contains(fmt.Sprint(err), "unknown field") {
			return fmt.Errorf("the earlier schema is still served: %w", err)
		}
		return nil
	})
}

func (l *Lab) hyperShiftCRDs(ctx context.Context, release HyperShiftRelease) ([]*crd, error) {
	crds, err := l.builtInCRDs(ctx, HyperShiftCRDs)
	if err != nil {
		return nil, err
	}
	hostedCluster := crds[slices.IndexFunc(crds, func(c *crd) bool { return c.Spec.Names.Kind == "HostedCluster" })]
	root := hostedCluster.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties
	if release.newest {
		return crds, addNewerFields(root)
	}
	root["spec"].Properties["capabilities"].Properties["disabled"].Items.Schema.Enum = []apiextensionsv1.JSON{{Raw: []byte(`"ImageRegistry"`)}}
	return l.replaceCRDs(crds, HyperShiftCRDs, release.dir)
}

// addNewerFields adds the HostedCluster fields that are newer than HyperShift's Go module.
func addNewerFields(root map[string]apiextensionsv1.JSONSchemaProps) error {
	manifest, err := embeddedCRDs.ReadFile("crds/hostedcluster-fields.yaml")
	if err != nil {
		return err
	}
	var fields map[string]apiextensionsv1.JSONSchemaProps
	if err := yaml.Unmarshal(manifest, &fields); err != nil {
		return err
	}
	root["spec"].Properties["networking"].Properties["allocateNodeCIDRs"] = fields["allocateNodeCIDRs"]
	root["status"].Properties["controlPlaneVersion"] = fields["controlPlaneVersion"]
	return nil
}
