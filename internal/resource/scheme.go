// Package resource is what all our kinds share in their dealings with Kubernetes:
// reading, ensuring and deleting objects, ownership, claims, problems, the applied state and status.
package resource

import (
	"reflect"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Key names an object.
type Key = client.ObjectKey

// Pointer is a pointer to a typed object. It lets a generic function be called with the struct alone, as in Get[corev1.Secret].
type Pointer[T any] interface {
	*T
	client.Object
}

var (
	// Scheme knows every kind that is read or written.
	Scheme = runtime.NewScheme()
	// Mapper needs no discovery, so it works while CRDs come and go.
	Mapper = meta.NewDefaultRESTMapper(nil)
)

func init() {
	utilruntime.Must(v1alpha1.AddToScheme(Scheme))
	utilruntime.Must(prefixv1.AddToScheme(Scheme))
	for _, kind := range Scheme.AllKnownTypes() {
		if ours, ok := reflect.New(kind).Interface().(v1alpha1.Resource); ok {
			_, singular := meta.UnsafeGuessKindToResource(KindOf(ours))
			Mapper.AddSpecific(KindOf(ours), PluralOf(ours), singular, scopeOf(ours))
		}
	}
	Register(corev1.SchemeGroupVersion, meta.RESTScopeNamespace,
		&corev1.Secret{}, &corev1.SecretList{}, &corev1.ConfigMap{}, &corev1.ConfigMapList{}, &corev1.Service{}, &corev1.ServiceList{})
	Register(corev1.SchemeGroupVersion, meta.RESTScopeRoot, &corev1.Namespace{}, &corev1.NamespaceList{}, &corev1.Node{}, &corev1.NodeList{})
	Register(storagev1.SchemeGroupVersion, meta.RESTScopeRoot, &storagev1.StorageClass{}, &storagev1.StorageClassList{})
	Register(coordinationv1.SchemeGroupVersion, meta.RESTScopeNamespace, &coordinationv1.Lease{}, &coordinationv1.LeaseList{})
}

func scopeOf(ours v1alpha1.Resource) meta.RESTScope {
	if Namespaced(ours) {
		return meta.RESTScopeNamespace
	}
	return meta.RESTScopeRoot
}

// Namespaced is false for those of our kinds that belong to the whole cluster.
func Namespaced(ours v1alpha1.Resource) bool {
	switch ours.(type) {
	case *v1alpha1.UpgradePolicy, *prefixv1.DynamicPrefix:
		return false
	}
	return true
}

// Register adds kinds, each with its list. It belongs in an init function.
func Register(version schema.GroupVersion, scope meta.RESTScope, types ...runtime.Object) {
	Scheme.AddKnownTypes(version, types...)
	metav1.AddToGroupVersion(Scheme, version)
	for _, one := range types {
		if object, ok := one.(client.Object); ok {
			Mapper.Add(KindOf(object), scope)
		}
	}
}

// KindOf gives the kind of a registered, unstructured or metadata-only object.
func KindOf(object runtime.Object) schema.GroupVersionKind {
	kind, err := apiutil.GVKForObject(object, Scheme)
	utilruntime.Must(err)
	return kind
}

// PluralOf gives the name by which the API serves a kind.
func PluralOf(object runtime.Object) schema.GroupVersionResource {
	plural, singular := meta.UnsafeGuessKindToResource(KindOf(object))
	if strings.HasSuffix(singular.Resource, "x") {
		plural.Resource = singular.Resource + "es"
	}
	return plural
}

// KeyOf gives an object's namespace and name.
func KeyOf(object metav1.Object) Key {
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Ref gives an empty object that stands for the one of that kind and name.
func Ref[T any, P Pointer[T]](key Key) P {
	object := P(new(T))
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	return object
}

// Meta gives the metadata of a new object.
func Meta(key Key, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labels}
}

// Absent says whether an object is nil, be it a nil pointer in an interface.
func Absent(object metav1.Object) bool {
	return object == nil || reflect.ValueOf(object).IsNil()
}

// Terminating says whether an object exists and is being deleted.
func Terminating(object metav1.Object) bool {
	return !Absent(object) && object.GetDeletionTimestamp() != nil
}

// empty gives a new object of the same kind.
func empty[T runtime.Object](like T) T {
	made := reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
	made.GetObjectKind().SetGroupVersionKind(like.GetObjectKind().GroupVersionKind())
	return made
}

// Assign overwrites one object with a shallow copy of another of its type.
func Assign(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
}

// New makes an empty object of a pointer type.
func New[T runtime.Object]() T { return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T) }
