package credentials

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func certificate(t testing.TB, seed byte) string {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func trustBundle(text string) (string, error) {
	cleaned, err := TrustBundle(map[string][]byte{TrustBundleKey: []byte(text)})
	return string(cleaned), err
}

func TestTheWayOfSavingChangesNoTrustBundle(t *testing.T) {
	first, second := certificate(t, 1), certificate(t, 2)
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		saved := oneOf("", "# Root\n", "subject=CN=root\n\n") + oneOf(first, strings.TrimSpace(first)) + oneOf("", "\ufeff") + second + oneOf("", first, "# end")
		saved = strings.ReplaceAll(saved, "\n", oneOf("\n", "\r\n", " \n    ", "\n\n"))
		cleaned, err := trustBundle(oneOf(saved, "\ufeff"+saved, inUTF16(unicode.LittleEndian, "\ufeff"+saved)))
		require.NoError(t, err, "%q", saved)
		require.Equal(t, first+second, cleaned, "%q", saved)
	}
}

func TestBadTrustBundlesAreNamedAndNotQuoted(t *testing.T) {
	good := certificate(t, 1)
	_, private := keyPair(1)
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(marker)}))
	}
	for text, says := range map[string]string{
		"":                                  "is empty",
		marker:                              "holds no PEM certificate",
		b64(good):                           "is base64-encoded",
		good + private:                      "block 2 of key ca-bundle.crt is a private key",
		good[:100] + "\n" + good:            "block 1 of key ca-bundle.crt is cut short",
		good + good[100:]:                   "without its BEGIN line",
		strings.ReplaceAll(good, "\n", " "): "lost its line breaks",
		block("CERTIFICATE REQUEST"):        "not of the type CERTIFICATE",
		good + block("CERTIFICATE"):         "block 2 of key ca-bundle.crt is not a valid X.509 certificate",
	} {
		_, err := trustBundle(text)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), marker)
	}
	_, err := TrustBundle(map[string][]byte{"ca.crt": []byte(good)})
	assert.ErrorContains(t, err, "there is no key ca-bundle.crt, only ca.crt")
}

func FuzzTrustBundle(f *testing.F) {
	f.Add("# Root\r\n" + certificate(f, 1))
	fuzzIdempotence(f, trustBundle)
}
