package hypershift

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const (
	serviceName = "kube-apiserver"
	apiPort     = 6443
)

// cluster is what the real operator would read from the control plane. Only the
// worker that holds the cluster's key touches it.
type cluster struct {
	key  standin.Key
	uid  types.UID
	born time.Time
	// dying is when the deletion was first seen.
	dying time.Time

	// host and port are the latest endpoint, and routed is that endpoint while it works.
	host   string
	port   int64
	routed string
	// issued is what the admin kubeconfig was last made from.
	issued issue
	// rollouts lists the accepted releases, newest first.
	rollouts []rollout
	// architecture is that of the release in the spec, accepted or not.
	architecture hyperv1.PayloadArchType
	// catalogsOff is the setting that last reached the control plane.
	catalogsOff bool
	available   bool
	conditions  []metav1.Condition
	// published is the status as last written.
	published string
}

type issue struct {
	endpoint         string
	hosted, renewals int
	empty            bool
}

func (r *run) bringUp(ctx context.Context, c *cluster, hc *unstructured.Unstructured, b Behavior) error {
	target, failure := r.lookUpRelease(standin.Text(hc, "spec", "release", "image"))
	if b.ReconcileError != "" {
		failure = errors.New(b.ReconcileError)
	}
	if failure == nil {
		failure = r.checkSecrets(ctx, hc)
	}
	if failure != nil {
		c.set(hc, hyperv1.ReconciliationSucceeded, false, "ReconciliationError", failure.Error())
		return r.publish(ctx, c, hc)
	}
	hc, err := r.claim(ctx, hc)
	if err != nil {
		return client.IgnoreNotFound(err)
	}

	c.architecture = target.architecture
	c.finishRollout(b)
	untrusted := r.checkTrustBundle(ctx, hc)
	held := obstacles{
		configuration: cmp.Or(checkNetworks(hc), untrusted), release: c.refuse(target, b), pause: r.pause(hc),
		upgrade: cmp.Or(b.Blocked, c.refuseUpgrade(hc, target, b)),
	}
	blocked := held.first() != ""
	if !blocked {
		c.accept(target)
		c.catalogsOff, _, _ = unstructured.NestedBool(hc.Object, "spec", "configuration", "operatorhub", "disableAllDefaultSources")
	}
	// Only a pause stops the control plane's own operator as well.
	if len(c.rollouts) > 0 && held.pause == "" {
		if err := r.exposeAPI(ctx, c, hc, b); err != nil {
			return err
		}
	}
	if c.routed != "" && !blocked {
		if err := r.syncKubeconfig(ctx, c, hc, b); err != nil {
			return err
		}
	}
	serving := c.routed != "" && c.issued.endpoint != "" && !b.Unavailable && r.elapsed(c.key, c.born, r.delays.Provision)
	// Components are not waited for while the cluster is already available.
	c.available = serving && (c.available || !c.lacksCatalogs(b) || !c.rollouts[0].tracksComponents())
	if c.available && held.pause == "" && !b.HoldRollout && !c.lacksCatalogs(b) &&
		(len(c.rollouts) == 1 || r.elapsed(c.key, c.rollouts[0].started, r.delays.Rollout)) {
		c.completeRollout()
		c.finishRollout(b)
	}
	c.judge(hc, b, held, serving)
	if err := r.publish(ctx, c, hc); err != nil || untrusted == "" {
		return err
	}
	// ConfigMaps are not watched, so only a retry finds one that comes late.
	return errors.New(untrusted)
}

func (r *run) checkTrustBundle(ctx context.Context, hc *unstructured.Unstructured) string {
	name := standin.Text(hc, "spec", "additionalTrustBundle", "name")
	if name == "" {
		return ""
	}
	bundle, err := r.clientset.CoreV1().ConfigMaps(hc.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
	if err != nil || !x509.NewCertPool().AppendCertsFromPEM([]byte(bundle.Data["ca-bundle.crt"])) {
		return fmt.Sprintf("configmap %s must have certificates under ca-bundle.crt", name)
	}
	return ""
}

func (c *cluster) lacksCatalogs(b Behavior) bool {
	return b.CatalogsUnreachable && !c.catalogsOff && len(c.rollouts) > 0
}

// secretKeys gives the key that HyperShift reads from each Secret that a HostedCluster names.
func secretKeys(hc *unstructured.Unstructured) map[string]string {
	keys := map[string]string{
		standin.Text(hc, "spec", "pullSecret", "name"):                              corev1.DockerConfigJsonKey,
		standin.Text(hc, "spec", "sshKey", "name"):                                  "id_rsa.pub",
		standin.Text(hc, "spec", "secretEncryption", "aescbc", "activeKey", "name"): "key",
	}
	delete(keys, "")
	return keys
}

// KubeconfigSecret is the name of a HostedCluster's admin kubeconfig Secret.
func KubeconfigSecret(clusterName string) string { return clusterName + "-admin-kubeconfig" }

func usesSecret(hc *unstructured.Unstructured, name string) bool {
	return name == KubeconfigSecret(hc.GetName()) || secretKeys(hc)[name] != ""
}

func (r *run) checkSecrets(ctx context.Context, hc *unstructured.Unstructured) error {
	keys := secretKeys(hc)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		secret := r.secrets.Get(standin.Key{Namespace: hc.GetNamespace(), Name: name})
		if secret == nil {
			// The cache may only be behind.
			var err error
			if secret, err = r.Client.Resource(secrets).Namespace(hc.GetNamespace()).Get(ctx, name, metav1.GetOptions{}); err != nil {
				return fmt.Errorf("failed to get secret %s: %w", name, err)
			}
		}
		if standin.Text(secret, "data", keys[name]) == "" {
			return fmt.Errorf("secret %s must have a %s key", name, keys[name])
		}
	}
	return nil
}

// claim adds the finalizer and writes the generated IDs into the spec, which makes a new generation.
func (r *run) claim(ctx context.Context, hc *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if slices.Contains(hc.GetFinalizers(), Finalizer) {
		return hc, nil
	}
	spec := standin.Fields{}
	if standin.Text(hc, "spec", "infraID") == "" {
		spec["infraID"] = fmt.Sprintf("%.21s-%s", hc.GetName(), rand.String(5))
	}
	if standin.Text(hc, "spec", "clusterID") == "" {
		spec["clusterID"] = uuid.NewUUID()
	}
	return r.Merge(ctx, hostedClusters, standin.KeyOf(hc), standin.Fields{
		"metadata": standin.Fields{"resourceVersion": hc.GetResourceVersion(), "finalizers": append(hc.GetFinalizers(), Finalizer)},
		"spec":     spec,
	})
}

// publishedAs reads a field of the API's publishing strategy.
func publishedAs(hc *unstructured.Unstructured, strategy, field string) string {
	published, _, _ := unstructured.NestedSlice(hc.Object, "spec", "services")
	for _, item := range published {
		if service := item.(standin.Fields); service["service"] == string(hyperv1.APIServer) {
			address, _, _ := unstructured.NestedString(service, "servicePublishingStrategy", strategy, field)
			return address
		}
	}
	return ""
}

// exposeAPI makes the control-plane namespace and Service, and follows the Service's address.
func (r *run) exposeAPI(ctx context.Context, c *cluster, hc *unstructured.Unstructured, b Behavior) error {
	host, port := publishedAs(hc, "nodePort", "address"), int64(apiPort)
	service := r.services.Get(standin.Key{Namespace: ControlPlaneNamespace(c.key), Name: serviceName})
	if service == nil {
		return r.createService(ctx, ControlPlaneNamespace(c.key), host != "")
	}
	if host == "" {
		// A host name hides which address the Service has, but is published only once it has one.
		if host = metallb.Address(service); host != "" {
			host = cmp.Or(publishedAs(hc, "loadBalancer", "hostname"), host)
		}
	} else if ports, _, _ := unstructured.NestedSlice(service.Object, "spec", "ports"); len(ports) > 0 {
		port, _ = ports[0].(standin.Fields)["nodePort"].(int64)
	}
	if host == "" {
		r.route(c, "", "")
		return nil
	}
	backend, err := r.backend(ctx, b.Hosted)
	if err != nil {
		return err
	}
	c.host, c.port = host, port
	r.route(c, net.JoinHostPort(host, strconv.FormatInt(port, 10)), backend.Address)
	return nil
}

func (r *run) route(c *cluster, endpoint, target string) {
	if c.routed != "" && c.routed != endpoint {
		r.proxy.Route(c.routed, "")
	}
	if c.routed = endpoint; endpoint != "" {
		r.proxy.Route(endpoint, target)
	}
}

func (r *run) createService(ctx context.Context, namespace string, nodePort bool) error {
	// Like HyperShift, take over a namespace that is already there.
	_, err := r.clientset.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"hypershift.openshift.io/hosted-control-plane": "true"},
	}}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName, Labels: map[string]string{
			"app": serviceName, "hypershift.openshift.io/control-plane-component": serviceName,
		}},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: apiPort}}},
	}
	if !nodePort {
		service.Spec.Type, service.Spec.AllocateLoadBalancerNodePorts = corev1.ServiceTypeLoadBalancer, new(false)
		service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack)
	}
	_, err = r.clientset.CoreV1().Services(namespace).Create(ctx, service, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

// syncKubeconfig keeps the admin Secret, which copies the HostedCluster's labels, at the current endpoint.
func (r *run) syncKubeconfig(ctx context.Context, c *cluster, hc *unstructured.Unstructured, b Behavior) error {
	api := r.clientset.CoreV1().Secrets(c.key.Namespace)
	name := KubeconfigSecret(c.key.Name)
	wanted := issue{endpoint: c.routed, hosted: b.Hosted, renewals: b.renewals, empty: b.EmptyKubeconfig}
	cached := r.secrets.Get(standin.Key{Namespace: c.key.Namespace, Name: name})
	if c.issued == wanted && cached != nil && maps.Equal(cached.GetLabels(), hc.GetLabels()) {
		return nil
	}
	secret, err := api.Get(ctx, name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	switch {
	case missing:
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}
	case err != nil:
		return err
	}
	secret.Labels, secret.OwnerReferences = hc.GetLabels(), []metav1.OwnerReference{ownedBy(hc)}
	if missing || c.issued != wanted {
		if secret.Data, err = r.kubeconfigData(ctx, c.routed, b); err != nil {
			return err
		}
	}
	if missing {
		_, err = api.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = api.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err == nil {
		c.issued = wanted
	}
	return err
}

func (r *run) kubeconfigData(ctx context.Context, endpoint string, b Behavior) (map[string][]byte, error) {
	if b.EmptyKubeconfig {
		return nil, nil
	}
	backend, err := r.backend(ctx, b.Hosted)
	if err != nil {
		return nil, err
	}
	config, err := backend.Kubeconfig(endpoint)
	if err != nil {
		return nil, err
	}
	if b.EditKubeconfig != nil {
		b.EditKubeconfig(config)
	}
	data, err := clientcmd.Write(*config)
	return map[string][]byte{"kubeconfig": data}, err
}

func ownedBy(hc *unstructured.Unstructured) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: hc.GetAPIVersion(), Kind: hc.GetKind(), Name: hc.GetName(), UID: hc.GetUID()}
}

// tearDown deletes the NodePools without waiting for them, then the control plane, then lets the HostedCluster go.
func (r *run) tearDown(ctx context.Context, c *cluster, hc *unstructured.Unstructured, b Behavior) error {
	if !slices.Contains(hc.GetFinalizers(), Finalizer) {
		return nil
	}
	if c.dying.IsZero() {
		c.dying = time.Now()
	}
	for _, pool := range r.poolsOf(c.key) {
		if pool.GetDeletionTimestamp() != nil {
			continue
		}
		err := r.Client.Resource(nodePools).Namespace(c.key.Namespace).Delete(ctx, pool.GetName(), metav1.DeleteOptions{})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if b.HoldDeletion || !r.elapsed(c.key, c.dying, r.delays.Deletion) {
		return nil
	}
	r.route(c, "", "")
	if err := r.deleteNamespace(ctx, ControlPlaneNamespace(c.key)); err != nil {
		return err
	}
	return r.release(ctx, hostedClusters, hc)
}

// deleteNamespace empties and finalizes the namespace itself, as the namespace
// controller would wait five seconds and then list every kind there is.
func (r *run) deleteNamespace(ctx context.Context, name string) error {
	core := r.clientset.CoreV1()
	if err := core.Namespaces().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, resource := range []string{"services", "secrets", "configmaps"} {
		err := r.Client.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(name).
			DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		if err != nil {
			return err
		}
	}
	namespace, err := core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if len(namespace.Finalizers) > 0 {
		return fmt.Errorf("namespace %s is held by %v", name, namespace.Finalizers)
	}
	namespace.Spec.Finalizers = nil
	_, err = core.Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	return client.IgnoreNotFound(err)
}

// release removes HyperShift's finalizer and no other.
func (r *run) release(ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured) error {
	_, err := r.Merge(ctx, resource, standin.KeyOf(object), standin.Fields{"metadata": standin.Fields{
		"resourceVersion": object.GetResourceVersion(),
		"finalizers":      slices.DeleteFunc(object.GetFinalizers(), func(f string) bool { return f == Finalizer }),
	}})
	return client.IgnoreNotFound(err)
}
