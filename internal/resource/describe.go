package resource

import (
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Describe names an object for a message: "Secret namespace/name".
func Describe(object client.Object) string {
	return KindOf(object).Kind + " " + strings.TrimPrefix(KeyOf(object).String(), "/")
}

// Name is Describe for an object that is not at hand.
func Name[T any, P Pointer[T]](key Key) string { return Describe(Ref[T, P](key)) }

// HeldBy names an object that is slow to go, and the finalizers that keep it.
func HeldBy(object client.Object) string {
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		return fmt.Sprintf("%s (held by finalizer %s)", Describe(object), strings.Join(finalizers, ", "))
	}
	return Describe(object)
}

// Few lists the first few names and counts the rest, to keep a message short.
func Few(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// DescribeAll is Few for objects.
func DescribeAll[T client.Object](objects []T) string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = Describe(object)
	}
	return Few(names)
}

// Lasting writes a length of time without the zeros that Go adds: 10m, not 10m0s.
func Lasting(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}
