package lab

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// What a new management cluster holds.
const (
	// Namespace is the product's own.
	Namespace        = "dpf-hcp-bridge-system"
	MetalLBNamespace = "metallb-system"
	DPFNamespace     = "dpf-operator-system"
	ImageMap         = "ocp-bluefield-images"
	StorageClass     = "standard"
	// Version is the release that new bridges start on.
	Version = "4.19.0"
)

// Versions are the releases in the image map.
var Versions = []string{"4.18.0", "4.19.0-ec.5", Version, "4.19.1", "4.19.2", "4.19.3", "4.20.0", "4.20.1", "4.21.0"}

// NodeAddresses are the InternalIPs of the management cluster's three Ready Nodes.
var NodeAddresses = []string{"192.0.2.11", "192.0.2.12", "192.0.2.13"}

// ReleaseImage is the pull-spec of an OpenShift release.
func ReleaseImage(version string) string {
	return "registry.example.com/ocp-release:" + version + "-multi"
}

// BlueFieldImage is what the image map gives for a version.
func BlueFieldImage(version string) string { return "registry.example.com/bluefield-rhcos:" + version }

// NewImageMap is the image map as the lab first creates it.
func NewImageMap() *corev1.ConfigMap {
	images := map[string]string{}
	for _, version := range Versions {
		images[version] = BlueFieldImage(version)
	}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: ImageMap}, Data: images}
}

func (l *Lab) seed(ctx context.Context) error {
	objects := []client.Object{&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: StorageClass}, Provisioner: "example.com/lab"}}
	for _, name := range []string{Namespace, MetalLBNamespace, DPFNamespace} {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for i, address := range NodeAddresses {
		name := fmt.Sprintf("control-plane-%d", i)
		objects = append(objects, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{
				Name:   name,
				Labels: map[string]string{"node-role.kubernetes.io/control-plane": "", corev1.LabelHostname: name, "example.com/rack": "7", "example.com/row": "2"},
			},
			Status: corev1.NodeStatus{
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		})
	}
	if !l.options.WithoutImageMap {
		objects = append(objects, NewImageMap())
	}
	for _, object := range objects {
		if err := l.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("create %s: %w", object.GetName(), err)
		}
	}
	return nil
}
