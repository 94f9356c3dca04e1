package plugin

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/redact"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// inputKinds are those that the rules read, each before the kinds that refer to it.
func (s *Session) inputKinds() (kinds []schema.GroupVersionKind) {
	objects := []client.Object{&corev1.Namespace{}, &storagev1.StorageClass{}, &corev1.Secret{}, &corev1.ConfigMap{}}
	for _, kind := range s.Kinds {
		objects = append(append(objects, kind.Handler.traits().reads...), kind.Object)
	}
	for _, object := range objects {
		kinds = append(kinds, resource.KindOf(object))
	}
	return kinds
}

const notRead = "not checked: the operator does not read this kind"

// input is one document of a file, and what the API server would make of it.
type input struct {
	kind   schema.GroupVersionKind
	object *document
	line   view.Line
	// live is nil for a new object, and stored for one of which nothing more can be said.
	live, stored *document
	// refused names the fields that the API server finds fault with.
	refused []string
}

func (in *input) fail(reason, format string, args ...any) {
	in.line.Add(verdictLine(reason, fmt.Sprintf(format, args...), false))
}

// classify finds a document's kind and namespace. The kind stays empty for one that the rules do not read.
func (p *planner) classify(object *document) *input {
	in := &input{object: object.DeepCopy()}
	// An apply never writes it.
	delete(in.object.Object, "status")
	gvk, inputKinds := object.GroupVersionKind(), p.inputKinds()
	at := slices.IndexFunc(inputKinds, func(kind schema.GroupVersionKind) bool { return strings.EqualFold(kind.Kind, gvk.Kind) })
	if at >= 0 {
		in.object.SetNamespace("")
		if namespaced, _ := apiutil.IsGVKNamespaced(inputKinds[at], resource.Mapper); namespaced {
			in.object.SetNamespace(cmp.Or(object.GetNamespace(), p.Namespace))
		}
	}
	in.line = view.Say(view.Pending, gvk.Kind+" "+strings.TrimPrefix(resource.KeyOf(in.object).String(), "/"), notRead)
	switch {
	case at < 0 && gvk.Group == v1alpha1.GroupVersion.Group:
		in.fail(reasonInvalid, "%s has the kinds %s only.", gvk.Group, enumerate(p.Kinds, (*Kind).name, "and"))
	case at < 0:
	case inputKinds[at] != gvk:
		if version := inputKinds[at].GroupVersion(); version.Group == v1alpha1.GroupVersion.Group || version.Group == gvk.Group {
			in.fail(reasonInvalid, "Write apiVersion: %s and kind: %s.", version, inputKinds[at].Kind)
		}
	case object.GetName() == "":
		in.fail(reasonInvalid, "metadata.name is missing, or is not text. Give it a name.")
	default:
		in.kind = inputKinds[at]
	}
	return in
}

// try has the API server check a document, and lays the outcome over the cluster.
func (p *planner) try(ctx context.Context, in *input) {
	var merged *document
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if in.live, err = readDocument(ctx, p.client, in.object); err != nil {
			return err
		}
		if merged, err = merge(in.live, in.object); err != nil {
			return err
		}
		in.line.Items, in.refused = nil, nil
		in.stored, err = p.dryRun(ctx, in, merged, metav1.FieldValidationStrict)
		if _, unknown, strict := strings.Cut(fmt.Sprint(err), "strict decoding error: "); strict {
			in.fail(reasonInvalid, "The API server would refuse it: %s. Check the spelling and the indentation.", unknown)
			in.stored, err = p.dryRun(ctx, in, merged, metav1.FieldValidationIgnore)
		}
		return err
	})
	if version := in.object.GetResourceVersion(); version != "" && in.live != nil && version != in.live.GetResourceVersion() {
		in.line.Add(view.Say(view.Warning, "Warning", "The file has an old metadata.resourceVersion, which kubectl apply may refuse. Remove that line."))
	}

	var refusal apierrors.APIStatus
	switch {
	case err == nil:
	case errors.Is(err, resource.ErrNotInstalled):
		in.fail("NotInstalled", "The cluster does not know the kind %s. Install what brings its CRD.", in.kind.Kind)
	case errors.As(err, &refusal) && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || refusedByAdmission(err)):
		in.noteRefusal(refusal.Status(), p.redacted(cmp.Or(merged, in.object)))
		if in.live == nil {
			// Its other problems can still be found, and what refers to it has none on its account.
			in.stored = unchecked(merged)
		}
	default:
		in.line.Add(unreadable("Schema", err))
		in.stored = unchecked(cmp.Or(merged, in.object))
	}
	if in.stored != nil {
		p.restoreAnnotations(in.stored)
		p.planned.put(in.stored)
	}
	in.line.State, in.line.Message = view.Create, "new"
	if in.live != nil {
		in.line.State, in.line.Message = view.Keep, "unchanged"
		if edits := p.edits(in.live, cmp.Or(in.stored, merged, in.live)); len(edits) > 0 {
			in.line.State, in.line.Message = view.Change, "edited"
			in.line.Items = append(edits, in.line.Items...)
		}
	}
}

// restoreAnnotations does as the operator would with an applied state that an old manifest has brought back or dropped.
func (p *planner) restoreAnnotations(stored *document) {
	kind := p.ours(stored.GroupVersionKind())
	if kind == nil {
		return
	}
	r, _ := kind.decode(stored) // A field of the wrong type is told of elsewhere.
	for _, kept := range []resource.Document{resource.Applied, resource.Handled} {
		if text := kept.Text(r.object); text != "" {
			stored.SetAnnotations(labels.Merge(stored.GetAnnotations(), labels.Set{kept.Annotation: text}))
		}
	}
}

// authorizerWording is in every refusal for want of rights.
var authorizerWording = regexp.MustCompile(`cannot \w+ resource "`)

// refusedByAdmission tells a policy, a webhook or a quota, which would refuse the apply too, from a user who may not try it.
func refusedByAdmission(err error) bool {
	return apierrors.IsForbidden(err) && !authorizerWording.MatchString(err.Error())
}

// merge gives the object that kubectl apply would leave: fields that have left the file since it was last applied go.
func merge(live, file *document) (*document, error) {
	file = file.DeepCopy()
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(file.Object, "metadata", name)
	}
	if live == nil {
		return file, nil
	}
	// kubectl always adds an annotation, so a file without any does not ask for all to be removed.
	if field(file, "metadata", "annotations") == nil {
		file.SetAnnotations(map[string]string{})
	}
	// Objects that were decoded from JSON encode again.
	current, _ := json.Marshal(live.Object)
	wanted, _ := json.Marshal(file.Object)
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), wanted, current)
	if err == nil {
		current, err = jsonpatch.MergePatch(current, patch)
	}
	merged := &document{}
	if err != nil || merged.UnmarshalJSON(current) != nil {
		// The library's error quotes the objects.
		return nil, errors.New("it cannot be merged with the live object, whose last-applied-configuration may be damaged")
	}
	merged.SetUID(live.GetUID())
	merged.SetResourceVersion(live.GetResourceVersion())
	return merged, nil
}

func (p *planner) dryRun(ctx context.Context, in *input, object *document, validation client.FieldValidation) (*document, error) {
	send := func(namespace string) (*document, error) {
		var err error
		stored := object.DeepCopy()
		if stored.SetNamespace(namespace); in.live != nil {
			err = p.client.Update(ctx, stored, validation)
		} else {
			err = p.client.Create(ctx, stored, validation)
		}
		if err != nil {
			return nil, err
		}
		stored.SetNamespace(object.GetNamespace())
		return stored, nil
	}
	namespace := object.GetNamespace()
	stored, err := send(namespace)
	if in.live != nil || !apierrors.IsNotFound(err) || namespace == "" {
		return stored, err
	}
	if planned, _ := resource.Get[corev1.Namespace](ctx, p.planned, resource.Key{Name: namespace}); planned == nil {
		in.fail("NamespaceNotFound", "Namespace %s does not exist. Create it, or add it to the file.", namespace)
	}
	// The API server checks nothing in a namespace that is yet to be made, so the object is tried in one that every cluster has.
	if stored, err = send(metav1.NamespaceDefault); apierrors.IsAlreadyExists(err) {
		return send(metav1.NamespacePublic)
	}
	return stored, err
}

// unchecked stands in for the API server's answer where there is none.
func unchecked(object *document) *document {
	object = object.DeepCopy()
	if object.GetUID() == "" {
		object.SetUID(types.UID("planned-" + object.GetName()))
	}
	plain, _ := field(object, "stringData").(map[string]any)
	for key, value := range plain {
		// It fails only for data that is not a map, which the rules then report as missing.
		_ = unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString(fmt.Append(nil, value)), "data", key)
	}
	return object
}

// edits lists the fields that would change. Values are shown only where they cannot be secret.
func (p *planner) edits(before, after *document) []view.Line {
	var lines []view.Line
	shownBefore, shownAfter := p.redacted(before), p.redacted(after)
	var compare func(path ...string)
	compare = func(path ...string) {
		old, wanted := field(before, path...), field(after, path...)
		oldFields, _ := old.(map[string]any)
		newFields, _ := wanted.(map[string]any)
		name := fieldName(path)
		switch {
		case reflect.DeepEqual(old, wanted) || path[len(path)-1] == corev1.LastAppliedConfigAnnotation:
		case oldFields != nil || newFields != nil:
			keys := slices.Concat(slices.Collect(maps.Keys(oldFields)), slices.Collect(maps.Keys(newFields)))
			for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
				compare(append(slices.Clone(path), key)...)
			}
		default:
			from, to := valueText(old, field(shownBefore, path...)), valueText(wanted, field(shownAfter, path...))
			if from == "" || to == "" || from == to {
				lines = append(lines, view.Say(view.Change, "Edit", "%s", name))
			} else {
				lines = append(lines, view.Say(view.Change, "Edit", "%s: %s → %s", name, from, to))
			}
		}
	}
	compare("spec")
	compare("data")
	compare("metadata", "labels")
	compare("metadata", "annotations")
	return lines
}

func fieldName(path []string) string {
	name := path[0]
	for _, key := range path[1:] {
		if strings.Contains(key, ".") {
			name += "[" + key + "]"
		} else {
			name += "." + key
		}
	}
	return name
}

// valueText writes a short value as it may be shown, and gives "" for any other.
func valueText(value, shown any) string {
	const room = 120
	text, isText := shown.(string)
	if !isText {
		encoded, _ := json.Marshal(shown) // It was decoded from JSON.
		text = string(encoded)
	}
	switch {
	case value == nil:
		return "(none)"
	case shown == nil || text == redact.Mark || len(text) > room:
		return ""
	}
	return text
}
