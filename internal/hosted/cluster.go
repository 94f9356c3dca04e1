package hosted

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	// answerTimeout bounds each of dialling, the handshake and the wait for an
	// answer to begin. Lists come in pages, so it holds for any size of cluster.
	answerTimeout = 3 * time.Second
	// requestTimeout bounds a request whose answer stalls once begun.
	requestTimeout = 10 * time.Second
	pageSize       = 1000
	pageDivisor    = 10

	// A connection that is silent for pingAfter must answer a ping within
	// pingTimeout. Nothing else tells an idle watch from a dead one.
	pingAfter   = 10 * time.Second
	pingTimeout = 5 * time.Second
	idleTimeout = 90 * time.Second
)

// Cluster is one hosted cluster's API. It keeps no objects.
type Cluster struct {
	server    string
	transport *http.Transport
	csrs      certificatesclient.CertificateSigningRequestInterface
	nodes     coreclient.NodeInterface
	accounts  coreclient.ServiceAccountsGetter

	csrsSeen, nodesSeen freshness
	// watches counts the calls of Watch that are running, connected or not.
	watches atomic.Int32
	// listed says that a pass has reached the API since the watch last failed.
	listed atomic.Bool
}

// newCluster makes its own transport, as client-go keeps and shares the ones it
// makes, and gives no say over their timeouts.
func newCluster(config *rest.Config) (*Cluster, error) {
	config.UserAgent = "dpf-hcp-bridge"
	config.ContentType = runtime.ContentTypeProtobuf
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                 config.Proxy,
		DialContext:           (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		IdleConnTimeout:       idleTimeout,
		DisableCompression:    true,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	authenticated, err := rest.HTTPWrappersForConfig(config, transport)
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport: boundedAnswers{authenticated},
		// A hosted API must not be able to send us elsewhere in the management cluster.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	certificates, err := certificatesclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return &Cluster{server: config.Host, transport: transport, csrs: certificates.CertificateSigningRequests(), nodes: core.Nodes(), accounts: core}, nil
}

// Nodes lists the Nodes, live, less their managed fields and image lists.
func (c *Cluster) Nodes(ctx context.Context) ([]corev1.Node, error) {
	var nodes []corev1.Node
	_, err := c.eachNode(ctx, c.nodesSeen.listOptions(), func(node *corev1.Node) {
		node.ManagedFields, node.Status.Images = nil, nil
		nodes = append(nodes, *node)
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// CSRs lists the CSRs, live, less their managed fields and the bulk of outsized ones.
func (c *Cluster) CSRs(ctx context.Context) ([]certificatesv1.CertificateSigningRequest, error) {
	return c.listCSRs(ctx, c.csrsSeen.listOptions())
}

// CurrentCSRs is CSRs with every write so far, even one that the watch has yet to report. It is slower.
func (c *Cluster) CurrentCSRs(ctx context.Context) ([]certificatesv1.CertificateSigningRequest, error) {
	return c.listCSRs(ctx, metav1.ListOptions{})
}

func (c *Cluster) listCSRs(ctx context.Context, from metav1.ListOptions) ([]certificatesv1.CertificateSigningRequest, error) {
	var csrs []certificatesv1.CertificateSigningRequest
	_, err := c.eachCSR(ctx, from, func(csr *certificatesv1.CertificateSigningRequest) {
		shrink(csr)
		csrs = append(csrs, *csr)
	})
	if err != nil {
		return nil, err
	}
	c.listed.Store(true)
	return csrs, nil
}

// Approve saves a CSR's approval. It fails with a conflict if the CSR has changed
// since it was read.
func (c *Cluster) Approve(ctx context.Context, approved *certificatesv1.CertificateSigningRequest) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	saved, err := c.csrs.UpdateApproval(ctx, approved.Name, approved, metav1.UpdateOptions{})
	if err == nil {
		c.csrsSeen.saw(saved)
	}
	return err
}

func (c *Cluster) eachNode(ctx context.Context, from metav1.ListOptions, visit func(*corev1.Node)) (resourceVersion string, err error) {
	return c.pages(ctx, "Nodes", from, func(ctx context.Context, options metav1.ListOptions) (metav1.ListMeta, error) {
		page, err := c.nodes.List(ctx, options)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		return page.ListMeta, nil
	})
}

func (c *Cluster) eachCSR(ctx context.Context, from metav1.ListOptions, visit func(*certificatesv1.CertificateSigningRequest)) (resourceVersion string, err error) {
	return c.pages(ctx, "CSRs", from, func(ctx context.Context, options metav1.ListOptions) (metav1.ListMeta, error) {
		page, err := c.csrs.List(ctx, options)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		return page.ListMeta, nil
	})
}

// pages reads one consistent list to its end, and returns its resource version.
func (c *Cluster) pages(ctx context.Context, what string, options metav1.ListOptions, read func(context.Context, metav1.ListOptions) (metav1.ListMeta, error)) (string, error) {
	options.Limit = pageSize
	for {
		pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		page, err := read(pageCtx, options)
		cancel()
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge && options.Limit >= pageDivisor {
			options.Limit /= pageDivisor
			continue
		}
		if err != nil {
			return "", fmt.Errorf("listing %s at the hosted API %s: %w", what, c.server, withoutURL(err))
		}
		if page.Continue == "" {
			return page.ResourceVersion, nil
		}
		options = metav1.ListOptions{Limit: options.Limit, Continue: page.Continue}
	}
}

// withoutURL drops the request's URL, whose query says nothing to a person.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
