package resource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// StateFormat rises only with a change that an older release would misread. Adding a field is not one.
const StateFormat = 1

// Document is JSON that a resource remembers. It is kept twice: in an annotation, which outlives a restore
// from backup, and in status, which no apply or replace can write. The newer of the two counts.
type Document struct {
	Annotation string
	inStatus   func(*v1alpha1.Progress) *string
	// format is the one that the document states, or 0 if it states none.
	format int
}

var (
	// Applied is the applied state.
	Applied = Document{v1alpha1.AnnotationApplied, func(p *v1alpha1.Progress) *string { return &p.Applied }, StateFormat}
	// Handled holds the retry and abort requests that were acted on.
	Handled = Document{v1alpha1.AnnotationHandled, func(p *v1alpha1.Progress) *string { return &p.Handled }, 0}

	documents = []Document{Applied, Handled}
)

// header is what every document has. Release 0.1.0 wrote neither revision nor UID.
type header struct {
	Format   int       `json:"format,omitempty"`
	Revision int64     `json:"revision"`
	UID      types.UID `json:"uid"`
}

func headerOf(text string) (head header, ok bool) {
	err := json.Unmarshal([]byte(text), &head)
	return head, err == nil
}

// Text gives the newer of the two copies, or "".
func (d Document) Text(resource v1alpha1.Resource) string {
	annotated, copied := resource.GetAnnotations()[d.Annotation], *d.inStatus(resource.GetProgress())
	if copied == "" || d.Advanced(resource, copied, annotated) {
		return annotated
	}
	return copied
}

// Advanced says whether one text of a resource's document follows another, as it does only if we wrote it.
func (d Document) Advanced(resource v1alpha1.Resource, from, to string) bool {
	if from == to {
		return false
	}
	earlier, _ := headerOf(from)
	later, _ := headerOf(to)
	return later.Format > d.format || later.UID == resource.GetUID() && later.Revision > earlier.Revision
}

// Decode fills a value from the document, and says whether there is one.
func (d Document) Decode(resource v1alpha1.Resource, into any) (bool, error) {
	text := d.Text(resource)
	if text == "" {
		return false, nil
	}
	head, _ := headerOf(text)
	if head.Format > d.format {
		return false, fmt.Errorf("it has format %d, and this release reads up to %d; go back to the newer release", head.Format, d.format)
	}
	if json.Unmarshal([]byte(text), into) != nil || head.Format != d.format {
		return false, ErrDamaged
	}
	return true, nil
}

// ErrDamaged says that a document cannot be read, and that status has no copy of it.
var ErrDamaged = errors.New("it is damaged")

// Save stores a document under the next revision, unless that would change nothing. Fields that V does not know are kept.
// It fails with a conflict if anyone else has saved since the resource was read, so of two attempts only one goes on to its effect.
func Save[V any](ctx context.Context, store Store, resource v1alpha1.Resource, document Document, value *V) error {
	text, err := revise(resource, document, value)
	if err != nil {
		return fmt.Errorf("encoding %s of %s: %w", document.Annotation, Describe(resource), err)
	}
	if text == "" {
		return nil
	}
	if err := store.annotate(ctx, resource, document.Annotation, text); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), value)
}

// revise gives the document's next text, or "" if the value is the one stored.
func revise[V any](resource v1alpha1.Resource, document Document, value *V) (string, error) {
	stored, known := []byte("{}"), []byte("{}")
	var was V
	if found, _ := document.Decode(resource, &was); found {
		stored = []byte(document.Text(resource))
		known, _ = json.Marshal(was) // It was JSON a moment ago.
	}
	wanted, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	patch, err := jsonpatch.CreateMergePatch(known, wanted)
	if err != nil || string(patch) == "{}" {
		return "", err
	}
	merged, err := jsonpatch.MergePatch(stored, patch)
	if err != nil {
		return "", err
	}
	// A value may ask for a higher revision, to get past one that live objects show.
	before, _ := headerOf(string(stored))
	after, _ := headerOf(string(merged))
	head, _ := json.Marshal(header{Format: document.format, Revision: max(before.Revision, after.Revision) + 1, UID: resource.GetUID()})
	merged, err = jsonpatch.MergePatch(merged, head)
	return string(merged), err
}

// copyToStatus leaves out what this release cannot read, so that removing the annotation is a way out.
// earlier is the resource before a conflict: what was just saved on it may have been overwritten by an apply since.
func copyToStatus(resource, earlier v1alpha1.Resource) {
	for _, document := range documents {
		text := document.Text(resource)
		if saved := document.Text(earlier); document.Advanced(resource, text, saved) {
			text = saved
		}
		if head, ok := headerOf(text); ok && head.Format == document.format {
			*document.inStatus(resource.GetProgress()) = text
		}
	}
}

// RestoreAnnotations puts back what an apply or a replace has dropped or set back, so that the next backup has it.
func (s Store) RestoreAnnotations(ctx context.Context, resource v1alpha1.Resource) error {
	for _, document := range documents {
		if err := s.annotate(ctx, resource, document.Annotation, document.Text(resource)); err != nil {
			return err
		}
	}
	return nil
}

// envelope is the applied state of a kind whose objects outlive a restore under their owner's name.
type envelope[S any] struct {
	Format int `json:"format"`
	// Of gives away a state that came along when a manifest was copied.
	Of    string `json:"of"`
	State S      `json:"record"`
}

// ReadState gives a resource's applied state, which is empty if it has none.
func ReadState[S any](resource v1alpha1.Resource) (state S, err error) {
	var stored envelope[S]
	if _, err := Applied.Decode(resource, &stored); errors.Is(err, ErrDamaged) {
		advice := "remove it"
		if _, powers := resource.(*v1alpha1.DPUHost); powers {
			advice = "check that the host is not left off, then remove it"
		}
		return state, fmt.Errorf("the annotation %s of %s is damaged; %s, and any copy in status.applied", Applied.Annotation, Describe(resource), advice)
	} else if err != nil {
		return state, fmt.Errorf("the annotation %s of %s cannot be read: %w", Applied.Annotation, Describe(resource), err)
	}
	if stored.Of != KeyOf(resource).String() {
		return state, nil
	}
	return stored.State, nil
}

// SaveState is Save for what ReadState reads.
func SaveState[S any](ctx context.Context, store Store, resource v1alpha1.Resource, state S) error {
	return Save(ctx, store, resource, Applied, &envelope[S]{Format: StateFormat, Of: KeyOf(resource).String(), State: state})
}

// Inherited says that the applied state was saved for an earlier resource of this name, and came back with a backup or an export.
func Inherited(resource v1alpha1.Resource) bool {
	head, _ := headerOf(Applied.Text(resource))
	return head.UID != "" && head.UID != resource.GetUID()
}
