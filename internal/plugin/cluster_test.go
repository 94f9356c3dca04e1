package plugin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	cliresource "k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/manifest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// testKinds repeats the descriptors, whose package imports this one.
var testKinds = []*Kind{
	{Object: &v1alpha1.DPFHCPBridge{}, Handler: Bridge},
	{Object: &v1alpha1.DPUProfile{}, Handler: Profile, Feature: "provisioning", Parent: func(object client.Object) client.Object {
		return resource.Ref[v1alpha1.DPFHCPBridge](resource.Key{Name: object.(*v1alpha1.DPUProfile).Spec.BridgeRef.Name})
	}},
	{Object: &v1alpha1.DPUHost{}, Handler: Host, Feature: "provisioning", Parent: func(object client.Object) client.Object {
		return resource.Ref[v1alpha1.DPUProfile](resource.Key{Name: object.(*v1alpha1.DPUHost).Spec.ProfileRef.Name})
	}},
	{Object: &v1alpha1.UpgradePolicy{}, Handler: Policy},
	{Object: &v1alpha1.ClusterDNS{}, Handler: ClusterDNS, Feature: "dns"},
	{Object: &prefixv1.DynamicPrefix{}, Handler: Prefix, Feature: "prefixes"},
}

// frozen is an API server that only reads, from files, so that what the plugin prints of it never changes.
type frozen struct {
	objects []*document
	// forbidden names resources, and absent API groups.
	forbidden, absent []string
}

func load(t *testing.T, names ...string) *frozen {
	var files cliresource.FilenameOptions
	for _, name := range names {
		files.Filenames = append(files.Filenames, "testdata/clusters/"+name+".yaml")
	}
	objects, err := manifest.Read(files, "")
	require.NoError(t, err)
	return &frozen{objects: objects}
}

func parse(t *testing.T, text string) *document {
	object := &document{}
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	return object
}

// patch applies a merge patch, written in YAML, to the object called "Kind name".
func (f *frozen) patch(t *testing.T, name, patch string) {
	at := slices.IndexFunc(f.objects, func(object *document) bool { return object.GetKind()+" "+object.GetName() == name })
	require.GreaterOrEqual(t, at, 0, name)
	before, err := f.objects[at].MarshalJSON()
	require.NoError(t, err)
	change, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	after, err := jsonpatch.MergePatch(before, change)
	require.NoError(t, err)
	require.NoError(t, f.objects[at].UnmarshalJSON(after))
}

func (f *frozen) session(t *testing.T) *Session {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		answer, refusal := f.answer(r)
		w.Header().Set("Content-Type", "application/json")
		if refusal != nil {
			refusal.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			w.WriteHeader(int(refusal.ErrStatus.Code))
			answer = refusal.ErrStatus
		}
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(server.Close)
	session, err := Connect(&rest.Config{Host: server.URL}, Options{Kinds: testKinds, Namespace: "dpu-clusters", Progress: func(view.Line) {}})
	require.NoError(t, err)
	session.now = func() time.Time { return time.Date(2026, 12, 25, 8, 35, 0, 0, time.UTC) }
	return session
}

var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/([^/]+)/([^/]+)|/([^/]+))?(?:/([^/]+))?$`)

func (f *frozen) answer(r *http.Request) (any, *apierrors.StatusError) {
	if strings.HasSuffix(r.URL.Path, "/log") {
		return map[string]string{"previous": r.URL.Query().Get("previous"), "error": "Get https://example.com/a.bfb?sig=marker failed"}, nil
	}
	parts := apiPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return map[string]string{"gitVersion": "v1.34.3"}, nil
	}
	asked, namespace, name := schema.GroupResource{Group: parts[1], Resource: parts[3] + parts[4]}, parts[2], parts[5]
	switch {
	case slices.Contains(f.absent, asked.Group):
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	case slices.Contains(f.forbidden, asked.Resource):
		return nil, apierrors.NewForbidden(asked, name, fmt.Errorf(`User "viewer" cannot list resource %q in API group %q in the namespace %q`, asked.Resource, asked.Group, namespace))
	case asked.Resource == "":
		var served metav1.APIResourceList
		for kind := range resource.Scheme.AllKnownTypes() {
			served.APIResources = append(served.APIResources, metav1.APIResource{Kind: kind.Kind})
		}
		return served, nil
	}
	selector, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
	items := []*document{}
	for _, object := range f.objects {
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if plural.GroupResource() != asked || namespace != "" && namespace != object.GetNamespace() || !selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		if items = append(items, object); object.GetName() == name {
			return object, nil
		}
	}
	if name != "" {
		return nil, apierrors.NewNotFound(asked, name)
	}
	kind, err := resource.Mapper.KindFor(asked.WithVersion(""))
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadataList") {
		return map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": items}, nil
	}
	return map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind + "List", "items": items}, nil
}
