package plugin

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/redact"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// document is an object with all its fields, also those that our types lack: a person's manifest, or what goes into a bundle.
type document = unstructured.Unstructured

// readDocument is resource.Read for a document.
func readDocument(ctx context.Context, reader client.Reader, ref client.Object) (*document, error) {
	whole := &document{}
	whole.SetGroupVersionKind(resource.KindOf(ref))
	whole.SetNamespace(ref.GetNamespace())
	whole.SetName(ref.GetName())
	object, err := resource.Read(ctx, reader, whole)
	found, _ := object.(*document)
	return found, err
}

// listDocuments gives none for a kind that is not installed.
func listDocuments(ctx context.Context, reader client.Reader, kind schema.GroupVersionKind, options ...client.ListOption) ([]document, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := reader.List(ctx, list, options...); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
	}
	return list.Items, nil
}

// convert fills an empty object from another form of it.
func convert(from, into runtime.Object) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, into)
}

func field(object *document, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}

func textField(object *document, path ...string) string {
	text, _ := field(object, path...).(string)
	return text
}

// redacted gives a copy of a document that may be shown to others.
func (s *Session) redacted(object *document) *document {
	if kind := s.ours(object.GroupVersionKind()); kind != nil {
		return redact.Object(object, kind.Handler.traits().freeForm...)
	}
	return redact.Object(object)
}
