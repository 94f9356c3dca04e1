package faultproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Write is one request that may change the cluster.
//
//	kill before it:  tell the test, <-w.Abandoned(), w.Drop()
//	kill after it:   w.Forward(), tell the test, <-w.Abandoned()
//	lose its reply:  w.Forward(), w.Drop()
//	deliver it late: <-w.Abandoned(), wait for the moment, w.Forward()
type Write struct {
	// Method is POST, PUT, PATCH or DELETE.
	Method string
	// Resource is a plural in lower case. The Name of a POST comes from its body.
	Resource, Subresource, Namespace, Name string
	DryRun                                 bool
	// Body is JSON, even if the product sent protobuf.
	Body []byte
	// Labels are those that the body sets.
	Labels map[string]string

	sent     []byte
	request  *http.Request
	upstream http.Handler
	reply    *httptest.ResponseRecorder
	refusal  int
	dropped  bool
}

var decoder = serializer.NewCodecFactory(lab.Scheme).UniversalDeserializer()

func newWrite(request *http.Request, upstream http.Handler) (*Write, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	w := &Write{Method: request.Method, Body: body, sent: body, request: request, upstream: upstream}
	if request.Header.Get("Content-Type") == runtime.ContentTypeProtobuf && len(body) > 0 {
		object, _, err := decoder.Decode(body, nil, nil)
		if err != nil {
			return nil, err
		}
		if w.Body, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	var content struct {
		Metadata metav1.ObjectMeta
		// A deletion carries its options in the body.
		DryRun []string
	}
	_ = json.Unmarshal(w.Body, &content) // A JSON patch is a list, and has neither.
	w.Labels, w.DryRun = content.Metadata.Labels, request.URL.Query().Has("dryRun") || len(content.DryRun) > 0

	// The path is /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NAME/]RESOURCE[/NAME[/SUBRESOURCE]].
	parts, prefix := strings.Split(strings.Trim(request.URL.Path, "/"), "/"), 3
	if parts[0] == "api" {
		prefix = 2
	}
	parts = parts[min(prefix, len(parts)):]
	if len(parts) > 2 && parts[0] == "namespaces" {
		w.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	w.Resource, w.Name, w.Subresource = parts[0], parts[1], parts[2]
	if w.Method == http.MethodPost && w.Name == "" {
		w.Name = content.Metadata.Name
	}
	return w, nil
}

// String reads as "PATCH secrets/namespace/name".
func (w *Write) String() string {
	return w.Method + " " + path.Join(w.Resource, w.Namespace, w.Name, w.Subresource)
}

// Abandoned is closed when the product has given up on the request, or has died.
func (w *Write) Abandoned() <-chan struct{} { return w.request.Context().Done() }

// Forward sends the write to the API server, even if it is abandoned, and returns
// the status code. The reply is kept until the hooks return. A second call sends nothing.
func (w *Write) Forward() int {
	if w.reply == nil {
		request := w.request.Clone(context.Background())
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(w.sent)), int64(len(w.sent))
		w.reply = httptest.NewRecorder()
		w.upstream.ServeHTTP(w.reply, request)
	}
	return w.reply.Code
}

// Refuse answers with an error such as 409, 429 or 500 in the API server's place.
// After Forward it makes a write that succeeded look as if it had failed.
func (w *Write) Refuse(code int) { w.refusal = code }

// Drop breaks the request off without an answer. After Forward it loses the reply.
func (w *Write) Drop() { w.dropped = true }

func (w *Write) answer(out http.ResponseWriter) {
	switch {
	case w.dropped:
		panic(http.ErrAbortHandler)
	case w.refusal != 0:
		// An empty verb keeps a 409 a conflict: the object of a refused POST does not exist.
		status := apierrors.NewGenericServerResponse(w.refusal, "", schema.GroupResource{Resource: w.Resource}, w.Name, "injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		out.Header().Set("Content-Type", "application/json")
		out.WriteHeader(w.refusal)
		_ = json.NewEncoder(out).Encode(status)
	default:
		code := w.Forward()
		maps.Copy(out.Header(), w.reply.Header())
		out.WriteHeader(code)
		_, _ = w.reply.Body.WriteTo(out)
	}
}
