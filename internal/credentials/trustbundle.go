package credentials

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
)

// TrustBundleKey is the key under which a ConfigMap holds certificates.
const TrustBundleKey = "ca-bundle.crt"

const pemBegin = "-----BEGIN"

// TrustBundle returns a ConfigMap's certificates as plain PEM: in their order, each once, and without the text between them.
func TrustBundle(data map[string][]byte) ([]byte, error) {
	content, err := textUnder(data, TrustBundleKey)
	if err != nil {
		return nil, err
	}
	// Each block is decoded alone, since the decoder passes over a broken one in silence.
	blocks := strings.Split(content, pemBegin)[1:]
	switch {
	case len(blocks) == 0 && strings.Contains(decodedAgain(content), pemBegin):
		return nil, fmt.Errorf("key %s is base64-encoded; put the PEM text itself under data", TrustBundleKey)
	case len(blocks) == 0:
		return nil, fmt.Errorf("key %s holds no PEM certificate; convert a DER file with openssl x509 -inform der", TrustBundleKey)
	case strings.Count(content, "-----END") > len(blocks):
		return nil, fmt.Errorf("key %s has a block without its BEGIN line; copy that certificate again", TrustBundleKey)
	}
	var bundle []byte
	for i, block := range blocks {
		certificate, fault := readCertificate(pemBegin + block)
		if fault != "" {
			return nil, fmt.Errorf("block %d of key %s %s", i+1, TrustBundleKey, fault)
		}
		if !bytes.Contains(bundle, certificate) {
			bundle = append(bundle, certificate...)
		}
	}
	return bundle, nil
}

func readCertificate(text string) (certificate []byte, fault string) {
	lines := strings.Split(text, "\n")
	if strings.Contains(lines[0], "PRIVATE KEY") {
		return nil, "is a private key, which every DPU would get; remove it, and replace the key if others can read the ConfigMap"
	}
	for i := range lines {
		lines[i] = trim(lines[i])
	}
	block, _ := pem.Decode([]byte(strings.Join(lines, "\n")))
	switch {
	case block == nil:
		return nil, "is cut short, or has lost its line breaks; copy that certificate again"
	case block.Type != "CERTIFICATE":
		return nil, "is not of the type CERTIFICATE; remove it, or convert it with openssl x509"
	}
	if _, err := x509.ParseCertificate(block.Bytes); err != nil {
		return nil, "is not a valid X.509 certificate; remove it, or copy it again"
	}
	return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}), ""
}
