// Package plugin answers the commands of kubectl dpfhcp. It judges by the operator's own rules,
// and needs nothing but the Kubernetes API.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

// Options say where a session looks.
type Options struct {
	// Namespace is the one that names are looked up in.
	Namespace string
	// Overrides replace the namespaces that the operator's Deployment gives. Empty ones do not.
	Overrides owner.Namespaces
	// ClusterFlags are repeated in suggested commands, so that these reach the same cluster.
	ClusterFlags []string
	// Progress is told what happens during a wait.
	Progress func(view.Line)
}

// Session is one command's connection to a management cluster.
type Session struct {
	Options
	dynamic   dynamic.Interface
	client    *kube.Client
	discovery *discovery.DiscoveryClient
	now       func() time.Time

	findOperator sync.Once
	found        operator
}

// Connect prepares a session. It sends no request.
func Connect(config *rest.Config, options Options) (*Session, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if config.Timeout == 0 {
		config.Timeout = 30 * time.Second
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	return &Session{Options: options, dynamic: client, client: kube.Wrap(client), discovery: served, now: time.Now}, err
}

func (s *Session) surveyor(ctx context.Context, client *kube.Client) *survey.Surveyor {
	return &survey.Surveyor{
		Client: client, Namespaces: s.operator(ctx).namespaces,
		Lists: survey.LiveLists{Client: client}, Hosted: hosted.NewClients(hosted.ModeKubeconfig),
	}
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
func (s *Session) serves(ctx context.Context, kind kube.Kind) (bool, error) {
	var list metav1.APIResourceList
	err := s.discovery.RESTClient().Get().AbsPath("/apis", kind.Resource.Group, kind.Resource.Version).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	for _, resource := range list.APIResources {
		if resource.Name == kind.Resource.Resource {
			return true, nil
		}
	}
	return false, err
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
	return err.Error()
}

// sentence gives a message a capital and a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	if first := text[0]; first >= 'a' && first <= 'z' && !strings.HasPrefix(text, "spec.") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.Contains(text, "oc adm certificate approve ") {
		// A full stop would be copied with the command.
		return text
	}
	return strings.TrimRight(text, ".") + "."
}
