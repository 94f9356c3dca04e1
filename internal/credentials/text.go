// Package credentials checks and cleans the pull secret and the SSH key that
// users bring. The same content gives the same bytes however it was saved, so a
// name derived from them changes only with the content. No error quotes a value.
package credentials

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// The keys under which a Secret of any type holds each credential.
const (
	PullSecretKey = ".dockerconfigjson"
	SSHKeyKey     = "id_rsa.pub"
)

const (
	// maxBytes bounds a credential, both as it was saved and once cleaned.
	maxBytes = 256 << 10
	// maxListedKeys is how many of a Secret's other keys an error names.
	maxListedKeys = 5

	saveAsUTF8 = "save the file as UTF-8"
)

// textUnder returns the value of a key as trimmed text.
func textUnder(data map[string][]byte, key string) (string, error) {
	raw, found := data[key]
	if !found {
		return "", missingKey(data, key)
	}
	if len(raw) > maxBytes {
		return "", tooLarge(key)
	}
	content := trim(text.Lines(raw))
	if content == "" {
		return "", fmt.Errorf("key %s is empty; fill it, for example with --from-file=%s=FILE", key, key)
	}
	return content, nil
}

func missingKey(data map[string][]byte, key string) error {
	if len(data) == 0 {
		return fmt.Errorf("there is no key %s, nor any other; add it, for example with --from-file=%s=FILE", key, key)
	}
	names := slices.Sorted(maps.Keys(data))
	if len(names) > maxListedKeys {
		names = append(names[:maxListedKeys], "others")
	}
	return fmt.Errorf("there is no key %s, only %s; store the value under that name, for example with --from-file=%s=FILE", key, strings.Join(names, ", "), key)
}

func tooLarge(key string) error {
	return fmt.Errorf("key %s is larger than the limit of %d KiB; check that it holds the right file, and drop the entries that the cluster does not need", key, maxBytes>>10)
}

func doublyEncoded(key string) error {
	return fmt.Errorf("key %s is base64-encoded twice; put the plain text under stringData, or encode it once under data", key)
}

// garbled reports whether some text from raw lost characters in decoding. A
// replacement character that was saved as one is content like any other.
func garbled(part string, raw []byte) bool {
	return strings.ContainsRune(part, utf8.RuneError) && !utf8.Valid(raw)
}

// blank covers space and what is invisible, such as a byte-order mark.
func blank(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Cf, r)
}

func trim(s string) string { return strings.TrimFunc(s, blank) }

// fromBase64 decodes base64, wrapped or not, padded or not.
func fromBase64(s string) ([]byte, bool) {
	packed := strings.TrimRight(strings.Join(strings.Fields(s), ""), "=")
	raw, err := base64.RawStdEncoding.DecodeString(packed)
	return raw, err == nil
}

// decodedAgain is the text that s holds as base64, or nothing.
func decodedAgain(s string) string {
	raw, ok := fromBase64(s)
	if !ok {
		return ""
	}
	return trim(text.Decode(raw))
}
