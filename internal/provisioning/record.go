package provisioning

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// recordFormat rises only with a change that an older release would misread. Adding a field is not one.
const recordFormat = 1

// envelope is the annotation in which a profile or a host remembers what no live object shows.
type envelope[R any] struct {
	Format int `json:"format"`
	// Of gives away a record that came along when a manifest was copied.
	Of     string `json:"of"`
	Record R      `json:"record"`
}

// ReadRecord gives a resource's record, which is empty if it has none.
func ReadRecord[R any](kind kube.Kind, resource metav1.Object) (R, error) {
	var stored envelope[R]
	var none R
	text, key := resource.GetAnnotations()[v1alpha1.AnnotationApplied], kube.KeyOf(resource)
	if text == "" {
		return none, nil
	}
	err := json.Unmarshal([]byte(text), &stored)
	switch {
	case stored.Format > recordFormat:
		return none, fmt.Errorf("the annotation %s of %s was written by a newer release; go back to that release", v1alpha1.AnnotationApplied, kind.Describe(key))
	case err != nil || stored.Format < 1:
		return none, fmt.Errorf("the annotation %s of %s is damaged; check that no host is left off, then remove it", v1alpha1.AnnotationApplied, kind.Describe(key))
	case stored.Of != key.String():
		return none, nil
	}
	return stored.Record, nil
}

// FormatRecord gives the annotation's value.
func FormatRecord[R any](resource metav1.Object, record R) string {
	text, _ := json.Marshal(envelope[R]{Format: recordFormat, Of: kube.KeyOf(resource).String(), Record: record}) // Plain fields cannot fail.
	return string(text)
}
