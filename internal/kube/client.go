package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// FieldManager marks our writes in managedFields.
const FieldManager = "dpf-hcp-bridge"

// ErrNotInstalled says that the API server does not serve a kind.
var ErrNotInstalled = errors.New("its CRD is not installed")

// Client reads and writes live objects.
type Client struct {
	dynamic dynamic.Interface
}

// NewClient makes a client whose requests the API server gives up on after timeout,
// which bounds how late a write of unknown outcome can land.
func NewClient(config *rest.Config, timeout time.Duration) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = timeout
	config.QPS = -1 // The API server's priority and fairness does the limiting.
	config.WarningHandler = rest.NoWarnings{}
	client, err := NewDynamic(config)
	if err != nil {
		return nil, fmt.Errorf("making a Kubernetes client: %w", err)
	}
	return &Client{dynamic: client}, nil
}

// Wrap makes a client from a dynamic one.
func Wrap(client dynamic.Interface) *Client { return &Client{dynamic: client} }

func (c *Client) resource(kind Kind, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(kind.Resource).Namespace(namespace)
}

// Get gives nil for an object that does not exist, and ErrNotInstalled for a kind that does not.
func (c *Client) Get(ctx context.Context, kind Kind, key Key) (*Object, error) {
	object, err := c.resource(kind, key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && !kindAbsent(err) {
		return nil, nil
	}
	return object, explain(err, "reading", kind, key)
}

// Find is Get for callers to whom a kind that is not installed has no objects.
func (c *Client) Find(ctx context.Context, kind Kind, key Key) (*Object, error) {
	object, err := c.Get(ctx, kind, key)
	if errors.Is(err, ErrNotInstalled) {
		return nil, nil
	}
	return object, err
}

// List gives the objects that match a label selector, and none for a kind that is not installed.
func (c *Client) List(ctx context.Context, kind Kind, namespace, selector string) ([]*Object, error) {
	list, err := c.resource(kind, namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Name, err)
	}
	objects := make([]*Object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// Create makes an object.
func (c *Client) Create(ctx context.Context, kind Kind, object *Object) (*Object, error) {
	object.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name))
	created, err := c.resource(kind, object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{FieldManager: FieldManager})
	return created, explain(err, "creating", kind, KeyOf(object))
}

// DryRun gives the object as the API server would store it, and stores nothing.
func (c *Client) DryRun(ctx context.Context, kind Kind, object *Object) (*Object, error) {
	object.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name))
	stored, err := c.resource(kind, object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return stored, explain(err, "trying out", kind, KeyOf(object))
}

// Patch applies a JSON merge patch, provided that the object is still the version seen.
func (c *Client) Patch(ctx context.Context, kind Kind, seen metav1.Object, patch map[string]any) (*Object, error) {
	key := KeyOf(seen)
	if err := unstructured.SetNestedField(patch, seen.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
		return nil, explain(err, "patching", kind, key)
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, explain(err, "patching", kind, key)
	}
	patched, err := c.resource(kind, key.Namespace).Patch(ctx, key.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
	return patched, explain(err, "patching", kind, key)
}

// UpdateStatus replaces the status of one of our own resources.
func (c *Client) UpdateStatus(ctx context.Context, kind Kind, object *Object) (*Object, error) {
	updated, err := c.resource(kind, object.GetNamespace()).UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: FieldManager})
	return updated, explain(err, "writing the status of", kind, KeyOf(object))
}

// Delete deletes exactly the version seen, so that an object which has since been replaced,
// or has changed hands, survives. One that is already gone or going is no error.
func (c *Client) Delete(ctx context.Context, kind Kind, seen metav1.Object) error {
	if seen.GetDeletionTimestamp() != nil {
		return nil
	}
	uid, version := seen.GetUID(), seen.GetResourceVersion()
	err := c.resource(kind, seen.GetNamespace()).Delete(ctx, seen.GetName(), metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version},
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return explain(err, "deleting", kind, KeyOf(seen))
}

// IsRace says whether a write lost to another one, so that reading again is the cure.
func IsRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

func explain(err error, doing string, kind Kind, key Key) error {
	if err == nil {
		return nil
	}
	if kindAbsent(err) {
		err = ErrNotInstalled
	}
	return fmt.Errorf("%s %s: %w", doing, kind.Describe(key), err)
}

// kindAbsent tells the 404 for an unknown path from the one for a missing object, which names it.
func kindAbsent(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
