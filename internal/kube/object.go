package kube

import (
	"encoding/base64"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// KeyOf gives an object's namespace and name.
func KeyOf(object metav1.Object) Key {
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Decode fills a typed value from an object.
func Decode(object *Object, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into); err != nil {
		return fmt.Errorf("decoding %s %s: %w", object.GetKind(), KeyOf(object), err)
	}
	return nil
}

// Encode turns a pointer to a typed value into an object.
func Encode(typed any) (*Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, fmt.Errorf("encoding %T: %w", typed, err)
	}
	return &Object{Object: content}, nil
}

// Field gives the value at a path without copying it, or nil.
func Field(object *Object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	return value
}

// Text gives the string at a path, or "".
func Text(object *Object, path ...string) string {
	value, _ := Field(object, path...).(string)
	return value
}

// SecretData decodes a Secret's data. A nil Secret has none.
func SecretData(secret *Object) map[string][]byte {
	if secret == nil {
		return nil
	}
	encoded, _ := Field(secret, "data").(map[string]any)
	data := make(map[string][]byte, len(encoded))
	for key, value := range encoded {
		text, _ := value.(string)
		// The API server stores only valid base64.
		data[key], _ = base64.StdEncoding.DecodeString(text)
	}
	return data
}

// HeldBy names an object that is slow to go, and the finalizers that keep it.
func HeldBy(kind Kind, object metav1.Object) string {
	name := kind.Describe(KeyOf(object))
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		return fmt.Sprintf("%s (held by finalizer %s)", name, strings.Join(finalizers, ", "))
	}
	return name
}

// Few lists the first few names and counts the rest, to keep a message short.
func Few(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
