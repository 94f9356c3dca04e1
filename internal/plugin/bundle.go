package plugin

import (
	"archive/tar"
	"bytes"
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

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/redact"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

// logLines is how much of each log goes into a bundle.
const logLines = 20000

var (
	podKind   = kube.NewKind(corev1.SchemeGroupVersion, "Pod", "pods")
	eventKind = kube.NewKind(corev1.SchemeGroupVersion, "Event", "events")
)

// bundle is an archive in the making. Everything in it has passed through package redact.
type bundle struct {
	*Session
	files map[string][]byte
	// objects holds the content of each file of objects, by key.
	objects map[string]map[string]*kube.Object
	missing []view.Line
}

// SupportBundle writes a gzipped tar archive of what it takes to understand the bridges of a namespace, or of all for "".
func (s *Session) SupportBundle(ctx context.Context, namespace string, out io.Writer) (*view.Report, error) {
	doctor, err := s.Doctor(ctx)
	if err != nil {
		return nil, err
	}
	b := &bundle{Session: s, files: map[string][]byte{}, objects: map[string]map[string]*kube.Object{}}
	b.text("version.txt", "kubectl-dpfhcp "+version.String()+"\n")
	b.report("doctor.txt", doctor)
	found := s.operator(ctx)
	places := map[string]bool{}
	for _, kind := range Kinds {
		resources, err := s.list(ctx, kind, namespace)
		b.note(kind.api(), err)
		for _, r := range resources {
			b.keep(kind.api(), r.object)
			b.report(path.Join("status", r.Key.Namespace, string(kind)+"-"+r.Key.Name+".txt"), s.status(ctx, r, true))
			places[r.Key.Namespace] = true
			if kind == Bridge {
				places[r.bridge.Spec.DPUClusterRef.Namespace] = true
				b.addBridge(ctx, r.bridge)
			}
		}
	}
	for _, place := range slices.Sorted(maps.Keys(places)) {
		b.addList(ctx, place, "", kube.DPUCluster, kube.DPU)
		b.addEvents(ctx, place)
	}
	b.addList(ctx, found.namespaces.DPF, "", append([]kube.Kind{dpfConfigKind, kube.DPU}, provisioningKinds...)...)
	b.addList(ctx, found.namespaces.DPF, objects.LabelBootTemplate, kube.ConfigMap)
	b.addList(ctx, found.namespaces.MetalLB, "", kube.Pool, kube.Advertisement)
	b.addList(ctx, found.namespaces.Own, "", kube.Lease)
	b.addList(ctx, found.namespaces.Own, chartSelector, deploymentKind)
	b.addOne(ctx, kube.ConfigMap, found.namespaces.ImageMap())
	b.addLogs(ctx, found.namespaces.Own)

	report := &view.Report{Result: view.Judge(b.missing...), Items: b.missing}
	if len(b.missing) > 0 {
		b.report("missing.txt", report)
	}
	return report, errors.Join(ctx.Err(), b.write(out))
}

func (b *bundle) addBridge(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) {
	found, unread := b.belongings(ctx, b.client, bridge)
	b.missing = append(b.missing, unread...)
	for _, one := range found {
		b.keep(one.kind, one.object)
	}
	b.addOne(ctx, kube.HostedCluster, owner.HostedClusterKey(bridge))
	b.addOne(ctx, kube.Namespace, kube.Key{Name: owner.ControlPlaneNamespace(bridge)})
	for _, name := range []string{bridge.Spec.PullSecretRef.Name, bridge.Spec.SSHKeySecretRef.Name} {
		b.addOne(ctx, kube.Secret, kube.Key{Namespace: bridge.Namespace, Name: name})
	}
}

func (b *bundle) note(kind kube.Kind, err error) {
	if err == nil {
		return
	}
	if line := unreadable(kind.Name, err); !slices.ContainsFunc(b.missing, func(other view.Line) bool { return other.Message == line.Message }) {
		b.missing = append(b.missing, line)
	}
}

func (b *bundle) addOne(ctx context.Context, kind kube.Kind, key kube.Key) {
	object, err := b.client.Find(ctx, kind, key)
	if b.note(kind, err); object != nil {
		b.keep(kind, object)
	}
}

func (b *bundle) addList(ctx context.Context, namespace, selector string, kinds ...kube.Kind) {
	for _, kind := range kinds {
		listed, err := b.client.List(ctx, kind, namespace, selector)
		b.note(kind, err)
		for _, object := range listed {
			b.keep(kind, object)
		}
	}
}

// addEvents keeps to the events of our own resources. What others put in theirs is not known.
func (b *bundle) addEvents(ctx context.Context, namespace string) {
	events, err := b.client.List(ctx, eventKind, namespace, "")
	b.note(eventKind, err)
	for _, event := range events {
		if kube.Text(event, "involvedObject", "apiVersion") == v1alpha1.GroupVersion.String() {
			b.keep(eventKind, event)
		}
	}
}

func (b *bundle) addLogs(ctx context.Context, namespace string) {
	pods, err := b.client.List(ctx, podKind, namespace, operatorSelector)
	b.note(podKind, err)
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
				b.note(podKind, fmt.Errorf("reading the log of %s: %w", podKind.Describe(kube.KeyOf(pod)), err))
			}
		}
	}
}

func (b *bundle) keep(kind kube.Kind, object *kube.Object) {
	name := "objects/" + kind.Resource.Resource + ".yaml"
	if b.objects[name] == nil {
		b.objects[name] = map[string]*kube.Object{}
	}
	// The kind decides what is taken out, so it is not left to the server's answer.
	object.SetKind(kind.Name)
	b.objects[name][kube.KeyOf(object).String()] = redact.Object(object)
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
