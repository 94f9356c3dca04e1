// Package plugin answers the commands of kubectl dpfhcp. It judges by the operator's own rules,
// and needs nothing but the Kubernetes API.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() {
	resource.Register(appsv1.SchemeGroupVersion, meta.RESTScopeNamespace, &appsv1.Deployment{}, &appsv1.DeploymentList{})
	resource.Register(corev1.SchemeGroupVersion, meta.RESTScopeNamespace, &corev1.Pod{}, &corev1.PodList{}, &corev1.Event{}, &corev1.EventList{})
	resource.Register(apiextensionsv1.SchemeGroupVersion, meta.RESTScopeRoot, &apiextensionsv1.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinitionList{})
	resource.Mapper.Add(clusterVersionKind, meta.RESTScopeRoot)
	resource.Mapper.Add(engineKind, meta.RESTScopeRoot)
}

// fieldManager does not begin with kubectl, because Flux undoes what such a manager has written.
const fieldManager = "dpfhcp-plugin"

// Options say where a session looks.
type Options struct {
	// Kinds each come after their parent.
	Kinds []*Kind
	// Namespace is the one that names are looked up in.
	Namespace string
	// Overrides replace the namespaces that the operator's Deployment gives. Empty ones do not.
	Overrides resource.Namespaces
	// ClusterFlags are repeated in suggested commands, so that these reach the same cluster.
	ClusterFlags []string
	// Progress is told what happens during a wait.
	Progress func(view.Line)
}

// Session is one command's connection to a management cluster.
type Session struct {
	Options
	client    client.Client
	watcher   client.WithWatch
	discovery *discovery.DiscoveryClient
	now       func() time.Time
	// found is nil until the operator has been looked for.
	found *operator
}

// Connect prepares a session. It sends no request.
func Connect(config *rest.Config, options Options) (*Session, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if config.Timeout == 0 {
		config.Timeout = 30 * time.Second
	}
	live, err := client.NewWithWatch(config, client.Options{Scheme: resource.Scheme, Mapper: resource.Mapper, FieldOwner: fieldManager})
	if err != nil {
		return nil, err
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	return &Session{Options: options, client: live, watcher: live, discovery: served, now: time.Now}, err
}

// serverVersion is discovery's ServerVersion, but for heeding a context.
func (s *Session) serverVersion(ctx context.Context) (info version.Info, err error) {
	body, err := s.discovery.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info, err
}

// serves asks discovery, which every user may read, whether a kind is installed.
func (s *Session) serves(ctx context.Context, like client.Object) (bool, error) {
	kind := resource.KindOf(like)
	var list metav1.APIResourceList
	err := s.discovery.RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return slices.ContainsFunc(list.APIResources, func(served metav1.APIResource) bool { return served.Kind == kind.Kind }), err
}

func (s *Session) since(then time.Time) string {
	return duration.HumanDuration(max(s.now().Sub(then), 0))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// kubectl writes a command for a person to copy.
func (s *Session) kubectl(namespace string, words ...string) string {
	command := append([]string{"kubectl"}, words...)
	if namespace != "" {
		command = append(command, "-n", namespace)
	}
	if words[0] == "annotate" {
		command = append(command, "--field-manager="+fieldManager)
	}
	command = append(command, s.ClusterFlags...)
	for i, word := range command {
		if !plainWord.MatchString(word) {
			command[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(command, " ")
}

// suggest advises one of the plugin's own commands.
func (s *Session) suggest(advice, namespace string, words ...string) view.Move {
	return view.Move{Advice: advice, Command: s.kubectl(namespace, append([]string{"dpfhcp"}, words...)...)}
}

var refusedAccess = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "[^"]*"(?: in the namespace "([^"]+)")?`)

// unreadable turns an error into a line, so that the rest of a report still shows.
func unreadable(subject string, err error) view.Line {
	return view.Say(view.Unknown, subject, "Not checked: %s.", strings.TrimRight(brief(err), "."))
}

// brief shortens the API server's refusal to the right that is missing.
func brief(err error) string {
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) && apierrors.IsForbidden(err) {
		switch right := refusedAccess.FindStringSubmatch(refusal.Status().Message); {
		case right != nil && right[3] != "":
			return fmt.Sprintf("you may not %s %s in namespace %s", right[1], right[2], right[3])
		case right != nil:
			return fmt.Sprintf("you may not %s %s across the cluster", right[1], right[2])
		}
	}
	return view.Plain(err.Error())
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// sentence gives a message a capital and a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	if first := text[0]; first >= 'a' && first <= 'z' && !strings.HasPrefix(text, "spec.") {
		text = capital(text)
	}
	if strings.Contains(text, "oc adm certificate approve ") {
		// A full stop would be copied with the command.
		return text
	}
	return strings.TrimRight(text, ".") + "."
}
