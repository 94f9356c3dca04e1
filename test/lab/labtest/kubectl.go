package labtest

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Manifest is a file that a person keeps for one object, and gives to the real kubectl.
type Manifest struct {
	f      *Fixture
	object *unstructured.Unstructured
}

// Export is the output of kubectl get -o yaml, without the fields that would make a later apply fail.
func (f *Fixture) Export(object client.Object) Manifest {
	f.T.Helper()
	kind := f.Unstructured(object).GroupVersionKind().GroupKind().String()
	out, err := f.Lab.Run(f.Ctx, nil, "kubectl", "get", kind, object.GetName(), "-n", object.GetNamespace(), "-o", "yaml")
	require.NoError(f.T, err)
	objects, err := lab.Decode([]byte(out))
	require.NoError(f.T, err)
	return Manifest{f, f.Backup(objects[0])}
}

// Plain is a manifest with an object's name and spec, as a person writes it.
func (f *Fixture) Plain(object client.Object) Manifest {
	f.T.Helper()
	plain := f.Backup(object)
	plain.Object["metadata"] = map[string]any{"namespace": object.GetNamespace(), "name": object.GetName()}
	return Manifest{f, plain}
}

// Set changes the field at a dotted path.
func (m Manifest) Set(path string, value any) Manifest {
	m.f.T.Helper()
	require.NoError(m.f.T, unstructured.SetNestedField(m.object.Object, value, strings.Split(path, ".")...))
	return m
}

// Annotate sets an annotation in the file.
func (m Manifest) Annotate(key, value string) Manifest {
	m.f.T.Helper()
	require.NoError(m.f.T, unstructured.SetNestedField(m.object.Object, value, "metadata", "annotations", key))
	return m
}

// Apply runs kubectl apply.
func (m Manifest) Apply() {
	m.f.T.Helper()
	require.NoError(m.f.T, m.run("apply"))
}

// Replace runs kubectl replace, again if it loses a race with the product's writes.
func (m Manifest) Replace() {
	m.f.T.Helper()
	m.f.Eventually(func() error { return m.run("replace") })
}

// Path saves the manifest in a file.
func (m Manifest) Path() string {
	m.f.T.Helper()
	text, err := m.object.MarshalJSON()
	require.NoError(m.f.T, err)
	path := filepath.Join(m.f.T.TempDir(), "manifest.json")
	require.NoError(m.f.T, os.WriteFile(path, text, 0o600))
	return path
}

func (m Manifest) run(verb string) error {
	text, err := m.object.MarshalJSON()
	if err == nil {
		_, err = m.f.Lab.Run(m.f.Ctx, text, "kubectl", verb, "-f", "-")
	}
	return err
}

// Unstructured copies an object, with its kind.
func (f *Fixture) Unstructured(object client.Object) *unstructured.Unstructured {
	f.T.Helper()
	kind, err := f.Lab.Client.GroupVersionKindFor(object)
	require.NoError(f.T, err)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	require.NoError(f.T, err)
	copied := &unstructured.Unstructured{Object: fields}
	copied.SetGroupVersionKind(kind)
	return copied
}

// Backup is what Velero brings back of an object: no status, UID or owners, but its labels, annotations and finalizers.
func (f *Fixture) Backup(object client.Object) *unstructured.Unstructured {
	f.T.Helper()
	backup := f.Unstructured(object)
	delete(backup.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences", "managedFields"} {
		unstructured.RemoveNestedField(backup.Object, "metadata", field)
	}
	return backup
}

// Copy is a person's copy of an object under another name, with the product's labels. It is not created yet.
func (f *Fixture) Copy(object client.Object, name string) *unstructured.Unstructured {
	f.T.Helper()
	copied := f.Backup(object)
	labels := copied.GetLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.Contains(key, "dpfhcp.io/") })
	copied.Object["metadata"] = map[string]any{"namespace": object.GetNamespace(), "name": name}
	copied.SetLabels(labels)
	return copied
}

// Keep creates a person's objects until the test ends. The function that it
// returns fails the test if the product has tried to change or delete any.
func (f *Fixture) Keep(objects ...*unstructured.Unstructured) (requireUntouched func()) {
	f.T.Helper()
	kept := map[[3]string]bool{}
	for _, object := range objects {
		f.Create(object)
		f.T.Cleanup(func() { f.RemoveByForce(object) })
		kind := object.GroupVersionKind()
		mapping, err := f.Lab.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		require.NoError(f.T, err)
		kept[[3]string{mapping.Resource.Resource, object.GetNamespace(), object.GetName()}] = true
	}
	return func() {
		f.T.Helper()
		writes, err := f.Lab.Management.Audit.Writes()
		require.NoError(f.T, err)
		var touched []string
		for _, write := range writes {
			if kept[[3]string{write.Resource, write.Namespace, write.Name}] {
				touched = append(touched, write.String())
			}
		}
		require.Empty(f.T, touched, "the product wrote to a person's objects")
		for _, object := range objects {
			now := Read(f, client.ObjectKeyFromObject(object), object.DeepCopy())
			require.Equal(f.T, object.GetUID(), now.GetUID(), object.GetName())
			require.Nil(f.T, now.GetDeletionTimestamp(), object.GetName())
			require.Equal(f.T, object.GetLabels(), now.GetLabels(), object.GetName())
		}
	}
}

// RemoveByForce deletes an object, if it exists, and drops its finalizers.
func (f *Fixture) RemoveByForce(object client.Object) {
	f.T.Helper()
	f.Remove(object)
	patch := client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"finalizers":null}}`))
	require.NoError(f.T, client.IgnoreNotFound(f.Lab.Client.Patch(f.Ctx, f.Unstructured(object), patch)))
	f.WaitDeleted(object)
}

// WhileStopped runs an action that the product must not see half done. The test must run alone.
func (f *Fixture) WhileStopped(product *lab.Product, action func()) {
	f.T.Helper()
	ctx, cancel := context.WithTimeout(f.Ctx, Timeout)
	defer cancel()
	require.NoError(f.T, product.Terminate(ctx))
	defer func() { require.NoError(f.T, product.Start(f.Ctx)) }()
	action()
}

// Doctor runs the plugin's doctor, whose exit code depends on what other tests are doing.
func (f *Fixture) Doctor() Output {
	f.T.Helper()
	command := f.PluginCommand("doctor")
	out, err := command.CombinedOutput()
	require.NotNil(f.T, command.ProcessState, err)
	return Output{f: f, Stdout: string(out)}
}
