package plugin

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/redact"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

// logLines is how much of each log goes into a bundle.
const logLines = 20000

// bundle is an archive in the making. Everything in it has passed through package redact.
type bundle struct {
	*Session
	files map[string][]byte
	// objects holds the content of each file of objects, by key.
	objects map[string]map[string]*document
	// places are the namespaces whose DPUClusters, DPUs and events are wanted.
	places  map[string]bool
	missing []view.Line
}

// SupportBundle writes a gzipped tar archive of what it takes to understand the bridges of a namespace, or of all for "".
func (s *Session) SupportBundle(ctx context.Context, namespace string, out io.Writer) (*view.Report, error) {
	doctor, err := s.Doctor(ctx)
	if err != nil {
		return nil, err
	}
	b := &bundle{Session: s, places: map[string]bool{}, files: map[string][]byte{}, objects: map[string]map[string]*document{}}
	b.text("version.txt", "kubectl-dpfhcp "+version.String()+"\n")
	b.report("doctor.txt", doctor)
	for _, kind := range s.Kinds {
		resources, err := s.list(ctx, kind, namespace)
		b.note(kind.Object, err)
		b.addList(ctx, namespace, nil, kind.Object)
		for _, r := range resources {
			b.report(path.Join("status", r.Key.Namespace, kind.noun()+"-"+r.Key.Name+".txt"), s.status(ctx, r, true))
			// The events of what has no namespace are in the default one.
			b.places[cmp.Or(r.Key.Namespace, metav1.NamespaceDefault)] = true
			kind.Handler.collect(ctx, b, r)
		}
	}
	for _, place := range slices.Sorted(maps.Keys(b.places)) {
		b.addList(ctx, place, nil, &dpf.DPUCluster{}, &dpf.DPU{})
		b.addEvents(ctx, place)
	}
	namespaces := s.operator(ctx).namespaces
	b.addList(ctx, namespaces.DPF, nil, append([]client.Object{&dpf.DPFOperatorConfig{}, &dpf.DPU{}}, provisioningKinds...)...)
	b.addList(ctx, namespaces.DPF, client.MatchingLabels{dpf.LabelBootTemplate: "true"}, &corev1.ConfigMap{})
	b.addList(ctx, namespaces.MetalLB, nil, &metallb.IPAddressPool{}, &metallb.L2Advertisement{})
	b.addList(ctx, namespaces.Own, nil, &coordinationv1.Lease{})
	b.addList(ctx, namespaces.Own, chartLabels, &appsv1.Deployment{})
	b.add(ctx, resource.Ref[corev1.ConfigMap](namespaces.ImageMap()))
	b.addLogs(ctx, namespaces.Own)

	report := &view.Report{Result: view.Judge(b.missing...), Items: b.missing}
	if len(b.missing) > 0 {
		b.report("missing.txt", report)
	}
	return report, errors.Join(ctx.Err(), b.write(out))
}

func (b *bundle) note(like client.Object, err error) {
	if err == nil {
		return
	}
	if line := unreadable(resource.KindOf(like).Kind, err); !slices.ContainsFunc(b.missing, func(other view.Line) bool { return other.Message == line.Message }) {
		b.missing = append(b.missing, line)
	}
}

func (b *bundle) add(ctx context.Context, refs ...client.Object) {
	for _, ref := range refs {
		if object, err := readDocument(ctx, b.client, ref); object != nil {
			b.keep(ref, object)
		} else if !errors.Is(err, resource.ErrNotInstalled) {
			b.note(ref, err)
		}
	}
}

func (b *bundle) addList(ctx context.Context, namespace string, selector client.MatchingLabels, kinds ...client.Object) {
	for _, like := range kinds {
		listed, err := listDocuments(ctx, b.client, resource.KindOf(like), client.InNamespace(namespace), selector)
		b.note(like, err)
		for i := range listed {
			b.keep(like, &listed[i])
		}
	}
}

// addEvents keeps to the events of our own resources. What others put in theirs is not known.
func (b *bundle) addEvents(ctx context.Context, namespace string) {
	like := &corev1.Event{}
	events, err := listDocuments(ctx, b.client, resource.KindOf(like), client.InNamespace(namespace))
	b.note(like, err)
	for i := range events {
		if about := events[i]; b.ours(schema.FromAPIVersionAndKind(textField(&about, "involvedObject", "apiVersion"), textField(&about, "involvedObject", "kind"))) != nil {
			b.keep(like, &events[i])
		}
	}
}

func (b *bundle) addLogs(ctx context.Context, namespace string) {
	pods, err := resource.List[corev1.Pod](ctx, b.client, client.InNamespace(namespace), operatorLabels)
	b.note(&corev1.Pod{}, err)
	for _, pod := range pods {
		for _, previous := range []bool{false, true} {
			log, err := b.discovery.RESTClient().Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod.GetName(), "log").
				Param("container", "controller").Param("tailLines", strconv.Itoa(logLines)).Param("previous", strconv.FormatBool(previous)).Do(ctx).Raw()
			switch {
			case err == nil && previous:
				b.text("logs/"+pod.GetName()+".previous.log", string(log))
			case err == nil:
				b.text("logs/"+pod.GetName()+".log", string(log))
			case !previous:
				// Most pods have no earlier container.
				b.note(pod, fmt.Errorf("reading the log of %s: %w", resource.Describe(pod), err))
			}
		}
	}
}

func (b *bundle) keep(like client.Object, object *document) {
	plural := resource.PluralOf(like)
	name := "objects/" + plural.Resource + ".yaml"
	if b.objects[name] == nil {
		b.objects[name] = map[string]*document{}
	}
	// The kind decides what is taken out, so it is not left to the server's answer.
	object.SetGroupVersionKind(resource.KindOf(like))
	b.objects[name][resource.KeyOf(object).String()] = b.redacted(object)
}

func (b *bundle) text(name, content string) { b.files[name] = []byte(redact.Text(content)) }

func (b *bundle) report(name string, report *view.Report) {
	var text strings.Builder
	view.Printer{Out: &text}.Report(report)
	b.text(name, text.String())
}

func (b *bundle) write(out io.Writer) error {
	for name, byKey := range b.objects {
		var documents [][]byte
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			document, err := yaml.Marshal(byKey[key].Object)
			if err != nil {
				return err
			}
			documents = append(documents, document)
		}
		b.files[name] = bytes.Join(documents, []byte("---\n"))
	}
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "dpfhcp-support/" + name, Mode: 0o600, Size: int64(len(b.files[name])), ModTime: b.now()}); err != nil {
			return err
		}
		if _, err := archive.Write(b.files[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
