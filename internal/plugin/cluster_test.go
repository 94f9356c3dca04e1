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
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// frozen is an API server that only reads, from files, so that what the plugin prints of it never changes.
type frozen struct {
	objects []*kube.Object
	// forbidden names resources, and absent API groups.
	forbidden, absent []string
}

func load(t *testing.T, names ...string) *frozen {
	var files cliresource.FilenameOptions
	for _, name := range names {
		files.Filenames = append(files.Filenames, "testdata/clusters/"+name+".yaml")
	}
	objects, err := Read(files, "")
	require.NoError(t, err)
	return &frozen{objects: objects}
}

// patch applies a merge patch, written in YAML, to the object called "Kind name".
func (f *frozen) patch(t *testing.T, name, patch string) {
	at := slices.IndexFunc(f.objects, func(object *kube.Object) bool { return object.GetKind()+" "+object.GetName() == name })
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
	session, err := Connect(&rest.Config{Host: server.URL}, Options{Namespace: "dpu-clusters", Progress: func(view.Line) {}})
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
	resource, namespace, name := schema.GroupResource{Group: parts[1], Resource: parts[3] + parts[4]}, parts[2], parts[5]
	switch {
	case slices.Contains(f.absent, resource.Group):
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	case slices.Contains(f.forbidden, resource.Resource):
		return nil, apierrors.NewForbidden(resource, name, fmt.Errorf(`User "viewer" cannot list resource %q in API group %q in the namespace %q`, resource.Resource, resource.Group, namespace))
	case resource.Resource == "":
		var served metav1.APIResourceList
		for _, kind := range slices.Concat(inputKinds, provisioningKinds, []kube.Kind{kube.HostedCluster, kube.NodePool, kube.DPU}) {
			served.APIResources = append(served.APIResources, metav1.APIResource{Name: kind.Resource.Resource})
		}
		return served, nil
	}
	selector, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
	items := []*kube.Object{}
	for _, object := range f.objects {
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if plural.GroupResource() != resource || namespace != "" && namespace != object.GetNamespace() || !selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		if items = append(items, object); object.GetName() == name {
			return object, nil
		}
	}
	if name != "" {
		return nil, apierrors.NewNotFound(resource, name)
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, nil
}
