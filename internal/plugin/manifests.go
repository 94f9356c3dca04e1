package plugin

import (
	"errors"
	"fmt"
	"regexp"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	cliresource "k8s.io/cli-runtime/pkg/resource"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

// Some of kubectl's errors quote a whole document, which may be a Secret.
var quotedDocument = regexp.MustCompile(`(?s) in '.*'`)

// Read reads manifests with kubectl's own reader, so that a plan sees exactly what kubectl apply would.
// namespace is the one that -n gives, if any.
func Read(files cliresource.FilenameOptions, namespace string) ([]*kube.Object, error) {
	infos, err := cliresource.NewLocalBuilder().Unstructured().ContinueOnError().FilenameParam(false, &files).Flatten().Do().Infos()
	if err != nil {
		first := utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors()[0]
		return nil, errors.New(quotedDocument.ReplaceAllString(first.Error(), " in one of its documents"))
	}
	var objects []*kube.Object
	for _, info := range infos {
		if namespace != "" && info.Namespace != "" && info.Namespace != namespace {
			return nil, fmt.Errorf("%s in %s is for namespace %s, which kubectl apply refuses with -n %s; leave -n out", info.Name, info.Source, info.Namespace, namespace)
		}
		if object, ok := info.Object.(*kube.Object); ok {
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("the input holds no Kubernetes object")
	}
	return objects, nil
}
