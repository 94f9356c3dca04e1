package faultproxy

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestAWriteReadsTheSameInEitherEncoding(t *testing.T) {
	for _, encoding := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(encoding, func(t *testing.T) {
			seen := make(chan *Write, 1)
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
				assert.Equal(t, encoding, request.Header.Get("Content-Type"))
				write, err := newWrite(request, nil)
				assert.NoError(t, err)
				seen <- write
				out.WriteHeader(http.StatusConflict)
			}))
			defer server.Close()
			clientset, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: encoding}})
			require.NoError(t, err)
			secrets := clientset.CoreV1().Secrets("site")
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key", Labels: map[string]string{"a": "b"}}, Data: map[string][]byte{"key": {1}}}

			for _, dryRun := range [][]string{nil, {metav1.DryRunAll}} {
				_, err = secrets.Create(t.Context(), secret, metav1.CreateOptions{DryRun: dryRun})
				require.Error(t, err)
				write := <-seen
				assert.Equal(t, "POST secrets/site/key", write.String())
				assert.Equal(t, dryRun != nil, write.DryRun)
				assert.Equal(t, secret.Labels, write.Labels)
				var sent corev1.Secret
				require.NoError(t, json.Unmarshal(write.Body, &sent))
				assert.Equal(t, secret.Data, sent.Data)

				require.Error(t, secrets.Delete(t.Context(), "key", metav1.DeleteOptions{DryRun: dryRun}))
				write = <-seen
				assert.Equal(t, "DELETE secrets/site/key", write.String())
				assert.Equal(t, dryRun != nil, write.DryRun)
			}
		})
	}
}
