package resource

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestTheMapperCallsEachKindAsItsCRDDoes(t *testing.T) {
	paths, err := filepath.Glob("../../charts/dpf-hcp-bridge/files/*/*_*.yaml")
	require.NoError(t, err)
	var plurals []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(text, &crd))
		object, err := Scheme.New(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind})
		require.NoError(t, err)
		if ours, ok := object.(v1alpha1.Resource); ok {
			assert.Equal(t, crd.Spec.Names.Plural, PluralOf(ours).Resource)
			assert.Equal(t, crd.Spec.Scope == apiextensionsv1.NamespaceScoped, Namespaced(ours), path)
			plurals = append(plurals, crd.Spec.Names.Plural)
		}
	}
	assert.Contains(t, plurals, "dynamicprefixes")
}
