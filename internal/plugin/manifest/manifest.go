// Package manifest reads people's files. It is apart so that the operator does not link kubectl's reader.
package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	cliresource "k8s.io/cli-runtime/pkg/resource"
)

// Some of kubectl's errors quote a whole document, which may be a Secret.
var quotedDocument = regexp.MustCompile(`(?s) in '.*'`)

// Read reads manifests with kubectl's own reader, so that a plan sees exactly what kubectl apply would.
// namespace is the one that -n gives, if any.
func Read(files cliresource.FilenameOptions, namespace string) ([]*unstructured.Unstructured, error) {
	return read(cliresource.NewLocalBuilder().Unstructured().ContinueOnError().FilenameParam(false, &files), namespace)
}

// Parse is Read for a text that came from a file of some name.
func Parse(text, name, namespace string) ([]*unstructured.Unstructured, error) {
	return read(cliresource.NewLocalBuilder().Unstructured().ContinueOnError().Stream(strings.NewReader(text), name), namespace)
}

func read(builder *cliresource.Builder, namespace string) ([]*unstructured.Unstructured, error) {
	infos, err := builder.Flatten().Do().Infos()
	if err != nil {
		first := utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors()[0]
		message := quotedDocument.ReplaceAllString(first.Error(), " in one of its documents")
		if strings.HasPrefix(message, "error parsing ") {
			message += "; correct the file, or save it as UTF-8 if it has another encoding"
		}
		return nil, errors.New(message)
	}
	var objects []*unstructured.Unstructured
	for _, info := range infos {
		if namespace != "" && info.Namespace != "" && info.Namespace != namespace {
			return nil, fmt.Errorf("%s in %s is for namespace %s, which kubectl apply refuses with -n %s; leave -n out", info.Name, info.Source, info.Namespace, namespace)
		}
		if object, ok := info.Object.(*unstructured.Unstructured); ok {
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("the input holds no Kubernetes object")
	}
	return objects, nil
}
