package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestNewDynamicReadsAsTheStockClientDoes(t *testing.T) {
	const (
		object  = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","generation":9007199254740993},"ratio":0.5,"none":null}`
		failure = `{"apiVersion":"v1","kind":"Status","metadata":{},"status":"Failure","reason":"Expired","code":410,"details":{"name":"a"}}`
	)
	get := func(client dynamic.ResourceInterface) (any, error) {
		return client.Get(t.Context(), "a", metav1.GetOptions{})
	}
	list := func(client dynamic.ResourceInterface) (any, error) {
		return client.List(t.Context(), metav1.ListOptions{})
	}
	watch := func(client dynamic.ResourceInterface) (any, error) {
		events, err := client.Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		defer events.Stop()
		return <-events.ResultChan(), nil
	}
	for name, c := range map[string]struct {
		code int
		body string
		call func(dynamic.ResourceInterface) (any, error)
	}{
		"an object":         {http.StatusOK, object, get},
		"an error":          {http.StatusGone, failure, get},
		"a cut-off reply":   {http.StatusOK, object[:70], get},
		"a list":            {http.StatusOK, `{"apiVersion":"v1","kind":"SecretList","items":[` + object + `]}`, list},
		"an event":          {http.StatusOK, `{"type":"ADDED","object":` + object + `}`, watch},
		"a bookmark":        {http.StatusOK, `{"type":"BOOKMARK","object":{"apiVersion":"v1","kind":"Secret","metadata":{"resourceVersion":"7"}}}`, watch},
		"a watch that ends": {http.StatusOK, `{"type":"ERROR","object":` + failure + `}`, watch},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(c.code)
				_, _ = w.Write([]byte(c.body))
			}))
			defer server.Close()
			config := &rest.Config{Host: server.URL}
			ours, err := NewDynamic(config)
			require.NoError(t, err)

			want, wantErr := c.call(dynamic.NewForConfigOrDie(config).Resource(Secret.Resource))
			got, err := c.call(ours.Resource(Secret.Resource))
			assert.Equal(t, want, got)
			assert.Equal(t, wantErr, err)
		})
	}
}
