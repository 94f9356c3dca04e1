package lab

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CRDGroup is the CRDs of one project, named by the end of their API groups.
type CRDGroup string

// The groups that the lab installs.
const (
	BridgeCRDs     CRDGroup = "dpfhcp.io"
	HyperShiftCRDs CRDGroup = "hypershift.openshift.io"
	MetalLBCRDs    CRDGroup = "metallb.io"
	DPFCRDs        CRDGroup = "dpu.nvidia.com"
	// These two are installed only when a test asks.
	CiliumCRDs CRDGroup = "cilium.io"
	CalicoCRDs CRDGroup = "projectcalico.org"
)

//go:embed crds
var embeddedCRDs embed.FS

type crd = apiextensionsv1.CustomResourceDefinition

// InstallCRDs installs groups of CRDs, waits until they are served and starts their stand-ins.
func (l *Lab) InstallCRDs(ctx context.Context, groups ...CRDGroup) error {
	installs, installCtx := errgroup.WithContext(ctx)
	for _, group := range groups {
		installs.Go(func() error {
			crds, err := l.loadCRDs(installCtx, group)
			if err != nil {
				return fmt.Errorf("load the CRDs of %s: %w", group, err)
			}
			for _, definition := range crds {
				installs.Go(func() error { return l.installCRD(installCtx, definition) })
			}
			return nil
		})
	}
	if err := installs.Wait(); err != nil {
		return err
	}
	// The garbage collector would take up to 30 s to notice the new kinds.
	l.Management.controllers.Kill()
	if err := l.Management.controllers.Launch(); err != nil {
		return err
	}
	return l.startStandIns(ctx, groups...)
}

func (l *Lab) installCRD(ctx context.Context, definition *crd) error {
	if err := l.Client.Create(ctx, definition); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create CRD %s: %w", definition.Name, err)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.GroupVersionKind{
		Group: definition.Spec.Group, Version: definition.Spec.Versions[0].Name, Kind: definition.Spec.Names.ListKind,
	})
	return l.Management.Server.Await(ctx, func(ctx context.Context) error { return l.Client.List(ctx, list, client.Limit(1)) })
}

// RemoveCRDs deletes a group's CRDs, with their objects, and stops its stand-in.
func (l *Lab) RemoveCRDs(ctx context.Context, group CRDGroup) error {
	crds, err := l.loadCRDs(ctx, group)
	if err != nil {
		return err
	}
	for _, definition := range crds {
		if err := l.Client.Delete(ctx, definition); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, definition := range crds {
		err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			err := l.Client.Get(ctx, client.ObjectKeyFromObject(definition), &crd{})
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		})
		if err != nil {
			return fmt.Errorf("wait for CRD %s to go: %w", definition.Name, err)
		}
	}
	l.forgetStandIn(group)
	return nil
}

// loadCRDs reads a group's CRDs, and lets those under LAB_CRDS replace or add to them.
func (l *Lab) loadCRDs(ctx context.Context, group CRDGroup) ([]*crd, error) {
	if group == HyperShiftCRDs {
		return l.hyperShiftCRDs(ctx, l.UsualHyperShift())
	}
	crds, err := l.builtInCRDs(ctx, group)
	if err != nil || group == BridgeCRDs {
		return crds, err
	}
	return l.replaceCRDs(crds, group, os.Getenv("LAB_CRDS"))
}

// replaceCRDs lets a group's CRDs under a folder, if one is named, replace or add to the given ones.
func (l *Lab) replaceCRDs(crds []*crd, group CRDGroup, dir string) ([]*crd, error) {
	if dir == "" {
		return crds, nil
	}
	replacements, err := readCRDs(os.DirFS(l.fromRoot(dir)), ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	for _, replacement := range replacements {
		if strings.HasSuffix(replacement.Spec.Group, string(group)) {
			crds = append(slices.DeleteFunc(crds, func(c *crd) bool { return c.Name == replacement.Name }), replacement)
		}
	}
	return crds, nil
}

func (l *Lab) builtInCRDs(ctx context.Context, group CRDGroup) ([]*crd, error) {
	switch group {
	case HyperShiftCRDs:
		const dir = "hypershift/v1beta1/zz_generated.featuregated-crd-manifests/"
		return l.moduleCRDs(ctx, "github.com/openshift/hypershift/api",
			dir+"hostedclusters.hypershift.openshift.io/AAA_ungated.yaml", dir+"nodepools.hypershift.openshift.io/AAA_ungated.yaml")
	case MetalLBCRDs:
		return l.moduleCRDs(ctx, "go.universe.tf/metallb",
			"config/crd/bases/metallb.io_ipaddresspools.yaml", "config/crd/bases/metallb.io_l2advertisements.yaml", "config/crd/bases/metallb.io_bgpadvertisements.yaml")
	case DPFCRDs:
		return readCRDs(embeddedCRDs, "crds/dpf")
	case CiliumCRDs:
		return readCRDs(embeddedCRDs, "crds/cilium")
	case CalicoCRDs:
		return readCRDs(embeddedCRDs, "crds/calico")
	default:
		return readCRDs(os.DirFS(filepath.Join(l.Root, "deploy")), "crds")
	}
}

func (l *Lab) moduleCRDs(ctx context.Context, module string, files ...string) ([]*crd, error) {
	dir, err := l.output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return nil, err
	}
	return readCRDs(os.DirFS(strings.TrimSpace(dir)), files...)
}

// readCRDs finds the CRDs in the YAML files at or under each root.
func readCRDs(files fs.FS, roots ...string) ([]*crd, error) {
	var crds []*crd
	read := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".yml"}, path.Ext(name)) {
			return err
		}
		manifest, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		objects, err := Decode(manifest)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, object := range objects {
			if object.GetKind() != "CustomResourceDefinition" {
				continue
			}
			definition := &crd{}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, definition); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			// HyperShift's carry an annotation that is not a valid key.
			definition.Annotations = nil
			crds = append(crds, definition)
		}
		return nil
	}
	for _, root := range roots {
		if err := fs.WalkDir(files, root, read); err != nil {
			return nil, err
		}
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("no CRD in %s", strings.Join(roots, ", "))
	}
	return crds, nil
}
