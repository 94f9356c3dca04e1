package labtest

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NamespaceObject stands for the fixture's namespace.
func (f *Fixture) NamespaceObject() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}}
}

// SetAnnotation sets an annotation on any object of the management cluster.
func (f *Fixture) SetAnnotation(object client.Object, key, value string) {
	f.T.Helper()
	f.Patch(object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// WaitUndeletable waits until the API server refuses to delete an object, for the sake of a protected resource that it names.
// It tries only dry runs, because the API server takes up to half a minute to find a CRD that is new.
func (f *Fixture) WaitUndeletable(object client.Object, protected string) {
	f.T.Helper()
	f.Eventually(func() error {
		if err := f.Lab.Client.Delete(f.Ctx, object, client.DryRunAll); !strings.Contains(fmt.Sprint(err), protected+" has spec.deletionProtection") {
			return fmt.Errorf("deleting %s is not refused for %s: %v", object.GetName(), protected, err)
		}
		return nil
	})
}

// WaitDeletable is the opposite of WaitUndeletable. It deletes nothing.
func (f *Fixture) WaitDeletable(object client.Object) {
	f.T.Helper()
	f.Eventually(func() error { return f.Lab.Client.Delete(f.Ctx, object, client.DryRunAll) })
}

// Tenant gives a user the chart's two tenant roles, for the fixture's namespace, and returns the flag with which to act as that user.
func (f *Fixture) Tenant() (as string) {
	f.T.Helper()
	user := "tenant-of-" + f.Namespace
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}}
	f.Create(
		&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: user}, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "dpf-hcp-bridge-tenant"}},
		&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: user}, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "dpf-hcp-bridge-tenant-namespace"},
		},
	)
	f.Eventually(func() error {
		_, err := f.Lab.Run(f.Ctx, nil, "kubectl", "get", "nodes,dpfbridge", "-n", f.Namespace, "--as="+user)
		return err
	})
	return "--as=" + user
}
