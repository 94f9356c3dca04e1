package kubeconfig

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/tools/clientcmd"
	api "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// marker is in bad inputs, and must be in no error.
const marker = "hunter2"

var certPEM, keyPEM, _ = cert.GenerateSelfSignedCertKey("example.com", nil, nil)

type edit func(*api.Config, *api.Cluster, *api.AuthInfo)

func write(t testing.TB, edits ...edit) []byte {
	cluster := &api.Cluster{Server: "https://192.0.2.10:6443", CertificateAuthorityData: certPEM}
	user := &api.AuthInfo{ClientCertificateData: certPEM, ClientKeyData: keyPEM}
	file := api.Config{
		Clusters:       map[string]*api.Cluster{"cluster": cluster},
		AuthInfos:      map[string]*api.AuthInfo{"admin": user},
		Contexts:       map[string]*api.Context{"admin": {Cluster: "cluster", AuthInfo: "admin"}},
		CurrentContext: "admin",
	}
	for _, change := range edits {
		change(&file, cluster, user)
	}
	data, err := clientcmd.Write(file)
	require.NoError(t, err)
	return data
}

func onCluster(change func(*api.Cluster)) edit {
	return func(_ *api.Config, c *api.Cluster, _ *api.AuthInfo) { change(c) }
}

func onUser(change func(*api.AuthInfo)) edit {
	return func(_ *api.Config, _ *api.Cluster, u *api.AuthInfo) { change(u) }
}

func server(url string) edit { return onCluster(func(c *api.Cluster) { c.Server = url }) }

var refused = []struct {
	says string
	edit edit
}{
	{"exec section", onUser(func(u *api.AuthInfo) { u.Exec = &api.ExecConfig{Command: marker} })},
	{"auth provider", onUser(func(u *api.AuthInfo) { u.AuthProvider = &api.AuthProviderConfig{Name: marker} })},
	{"file path", onUser(func(u *api.AuthInfo) { u.TokenFile = marker })},
	{"file path", onUser(func(u *api.AuthInfo) { u.ClientKey = marker })},
	{"file path", onUser(func(u *api.AuthInfo) { u.ClientCertificate = marker })},
	{"file path", onCluster(func(c *api.Cluster) { c.CertificateAuthority = marker })},
	{"proxy-url", onCluster(func(c *api.Cluster) { c.ProxyURL = "http://" + marker + ".example.com" })},
	{"insecure-skip-tls-verify", onCluster(func(c *api.Cluster) { c.InsecureSkipTLSVerify = true })},
	{"impersonates", onUser(func(u *api.AuthInfo) { u.Impersonate = marker })},
	{"password", onUser(func(u *api.AuthInfo) { u.Password = marker })},
	{"plain https URL", server("http://192.0.2.10")},
	{"plain https URL", server("https://u:" + marker + "@192.0.2.10")},
	{"plain https URL", server("https://:6443")},
	{"plain https URL", server("")},
	{"certificate-authority-data", onCluster(func(c *api.Cluster) { c.CertificateAuthorityData = []byte(marker) })},
	{"matching PEM pair", onUser(func(u *api.AuthInfo) { u.ClientKeyData = []byte(marker) })},
	{"no credentials", onUser(func(u *api.AuthInfo) { u.ClientKeyData, u.ClientCertificateData = nil, nil })},
	{"2 clusters", func(f *api.Config, c *api.Cluster, _ *api.AuthInfo) { f.Clusters[marker] = c }},
	{"2 users", func(f *api.Config, _ *api.Cluster, u *api.AuthInfo) { f.AuthInfos[marker] = u }},
	{"no current context", func(f *api.Config, _ *api.Cluster, _ *api.AuthInfo) { f.CurrentContext = marker }},
}

func TestHyperShiftsKubeconfigIsRead(t *testing.T) {
	block, _ := pem.Decode(certPEM)
	leaf, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)
	for url, host := range map[string]string{
		"https://192.0.2.10:6443":       "192.0.2.10",
		"https://[2001:db8::a]:6443":    "2001:db8::a",
		"https://api.example.com:30443": "api.example.com",
	} {
		config, err := Parse(write(t, server(url), onCluster(func(c *api.Cluster) { c.TLSServerName = "kubernetes" })))
		require.NoError(t, err)
		assert.Equal(t, url, config.Server)
		assert.Equal(t, host, config.Host)
		assert.Equal(t, leaf.NotAfter, config.Expires)
		assert.Equal(t, url, config.REST().Host)
		assert.Equal(t, "kubernetes", config.REST().ServerName)
	}
}

func TestATokenHasNoExpiryAndIsNeverPrinted(t *testing.T) {
	config, err := Parse(write(t, onUser(func(u *api.AuthInfo) { *u = api.AuthInfo{Token: marker} })))
	require.NoError(t, err)
	assert.Zero(t, config.Expires)
	assert.Equal(t, marker, config.REST().BearerToken)
	assert.NotContains(t, fmt.Sprintf("%+v %#v", config, config), marker)
}

func TestEachRESTConfigIsItsOwn(t *testing.T) {
	config, err := Parse(write(t))
	require.NoError(t, err)
	first := config.REST()
	first.Host = "changed"
	clear(first.KeyData)
	assert.Equal(t, config.Server, config.REST().Host)
	assert.Equal(t, keyPEM, config.REST().KeyData)
}

func TestUnsafeOrUnusableKubeconfigsAreRefused(t *testing.T) {
	inputs := map[string]string{
		"\n":                           "is empty",
		"users: [" + marker:            "does not parse",
		"apiVersion: " + marker:        "does not parse",
		"apiVersion: v1\nkind: Config": "0 clusters",
		string(write(t)) + strings.Repeat("\n", maxBytes): "limit of 512 KiB",
	}
	for _, c := range refused {
		inputs[string(write(t, c.edit))] = c.says
	}
	for input, says := range inputs {
		_, err := Parse([]byte(input))
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), marker)
	}
}

func TestNoFaultHidesAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var edits []edit
		for range 2 + random.IntN(3) {
			edits = append(edits, refused[random.IntN(len(refused))].edit)
		}
		_, err := Parse(write(t, edits...))
		require.Error(t, err)
		require.NotContains(t, err.Error(), marker)
	}
}

func TestAKubeconfigPassesInTheEncodingsThatDPFReads(t *testing.T) {
	text := "# rené\r\n" + strings.ReplaceAll(string(write(t)), "\n", "\r\n")
	marked, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\ufeff" + text, marked} {
		_, err := Parse([]byte(saved))
		require.NoError(t, err)
	}
	for _, saved := range []string{marked[2:], strings.ReplaceAll(text, "é", "\xe9")} {
		_, err := clientcmd.Load([]byte(saved))
		require.Error(t, err)
		_, err = Parse([]byte(saved))
		require.ErrorContains(t, err, "save it as UTF-8")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(write(f))
	f.Add(write(f, refused[0].edit))
	f.Add([]byte("clusters: [{name: a}]\nusers: [{name: b}]\ncontexts: [{name: c, context: {cluster: a, user: b}}]\ncurrent-context: c"))
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := Parse(data)
		if err != nil {
			require.Less(t, len(err.Error()), 300)
			return
		}
		// DPF is given the same bytes, and reads them with client-go.
		theirs, err := clientcmd.Load(data)
		require.NoError(t, err)
		for _, user := range theirs.AuthInfos {
			require.Nil(t, user.Exec)
			require.Nil(t, user.AuthProvider)
			require.Empty(t, user.TokenFile+user.ClientKey+user.ClientCertificate)
		}
		require.NotEmpty(t, config.Host)
	})
}
