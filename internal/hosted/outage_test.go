package hosted

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
)

func TestAnOutageIsReportedAgainIfAPassGotThroughBetweenTwoTriesOfTheWatch(t *testing.T) {
	up := make(chan struct{}, 1)
	_, cluster := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-up:
			send(w, certificatesv1.CertificateSigningRequestList{})
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	// The watch stands still from its first report until the pass is over.
	reports, passed := make(chan struct{}, 2), make(chan struct{})
	go cluster.Watch(t.Context(), func() { reports <- struct{}{}; <-passed })
	next(t, reports)
	up <- struct{}{}
	_, err := cluster.CSRs(t.Context())
	close(passed)
	require.NoError(t, err)
	next(t, reports)
}
