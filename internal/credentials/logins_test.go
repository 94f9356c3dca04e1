package credentials

import (
	"encoding/base64"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func entryFor(pair string) string { return `{"auth":"` + b64(pair) + `"}` }

func auths(entries string) string { return `{"auths":{` + entries + `}}` }

var mine, other = entryFor("me:" + marker), entryFor("other:" + marker)

// A copy is named after its bytes, so any change here would outdate every DPU.
func TestWhatPodmanReadsKeepsItsBytes(t *testing.T) {
	for name, text := range map[string]string{
		"kubectl create secret":          auths(`"example.com":{"auth":"dTpw","password":"p","username":"u"}`),
		"an identity token":              auths(`"example.com":{"auth":"dTo=","identitytoken":"t"}`),
		"a colon and spaces":             auths(`"example.com":` + entryFor("u: a:b ")),
		"padding that podman trims":      auths(`"example.com":` + entryFor("u:p\x00")),
		"a password that is not UTF-8":   auths(`"example.com":` + entryFor("u:caf\xe9")),
		"a key file as the password":     auths(`"example.com":` + entryFor("_json_key:{\n  \"type\": \"service_account\"\n}\n")),
		"a placeholder":                  auths(`"example.com":` + entryFor(":")),
		"ports, addresses and paths":     auths(`"192.0.2.1:5000":` + mine + `,"[2001:db8::1]:5000":` + mine + `,"example.com/a/b_c":` + other + `,"localhost":` + mine),
		"a URL":                          auths(`"https://example.com/v1/":` + mine),
		"two URLs that agree":            auths(`"http://example.com":` + mine + `,"https://example.com":` + mine),
		"the host outranks its URLs":     auths(`"example.com":` + mine + `,"http://example.com":` + other + `,"https://example.com":` + mine),
		"Docker Hub outranks its URL":    auths(`"docker.io":` + mine + `,"https://index.docker.io/v1/":` + other),
		"a spare spelling":               auths(`"example.com":` + mine + `,"example.com/":` + mine),
		"leftovers without a login":      auths(`"*.example.org":{},"example.com":` + mine + `,"example.com/public":{}`),
		"a field in another case":        auths(`"a.example.com":{"Auth":"dTpw"},"b.example.com":` + mine),
		"a helper for another registry":  `{"auths":{"example.com":` + mine + `},"credHelpers":{"example.org":"x"},"credsStore":"desktop"}`,
		"every field in another case":    `{"Auths":{"example.com":{"AUTH":"dTpw"}}}`,
		"a replacement character, as is": auths(`"example.com":{"auth":"dTpw","email":"` + "\ufffd" + `"}`),
	} {
		got, err := pullSecret(text)
		if assert.NoError(t, err, name) {
			assert.Equal(t, text, got, name)
		}
	}
}

func TestWhatPodmanMisreadsIsRefused(t *testing.T) {
	const host = `"example.com":`
	for _, c := range []struct{ name, text, registry, says string }{
		{"echo", auths(host + entryFor("u:"+marker+"\n")), "example.com", "line break"},
		{"echo on Windows", auths(host + entryFor("u:"+marker+" \r\n")), "example.com", "line break"},
		{"a user name from a file", auths(host + entryFor("u\n:"+marker)), "example.com", "line break"},
		{"echo under another case", auths(host + `{"Auth":"` + b64("u:"+marker+"\n") + `"},"example.org":` + mine), "example.com", "line break"},
		{"a byte-order mark", auths(host + entryFor("\ufeffu:"+marker)), "example.com", "invisible"},
		{"UTF-16", auths(host + entryFor(inUTF16(unicode.LittleEndian, "u:"+marker))), "example.com", "invisible"},
		{"URL-safe base64", auths(host + `{"auth":"` + base64.URLEncoding.EncodeToString([]byte("u:???>>>")) + `"}`), "example.com", "not base64"},
		{"no padding under another case", auths(host + `{"Auth":"dTpwcA"},"example.org":` + mine), "example.com", "not base64"},
		{"a password alone", auths(host + `{"username":"u","password":"` + marker + `"}`), "example.com", `no "auth"`},
		{"a token alone", auths(host + `{"identitytoken":"` + marker + `"},"example.org":` + mine), "example.com", `no "auth"`},
		{"a final slash", auths(`"example.com/":` + mine), "example.com/", "matches no image"},
		{"an API path", auths(`"example.com/v2/":` + mine), "example.com/v2/", "matches no image"},
		{"a space", auths(`"example.com ":` + mine), "example.com ", "matches no image"},
		{"a wildcard", auths(`"*.example.com":` + mine), "*.example.com", "matches no image"},
		{"a transport", auths(`"docker://example.com":` + mine), "docker://example.com", "matches no image"},
		{"a tag", auths(`"example.com/a:1":` + mine), "example.com/a:1", "matches no image"},
		{"a login in the name", auths(`"https://u:` + marker + `@example.com":` + mine), "registry 1 of 1", "matches no image"},
		{"two URLs for one host", auths(`"https://example.com/a":` + mine + `,"https://example.com/b":` + other), "https://example.com/b", "at random"},
		{"two names for Docker Hub", auths(`"https://index.docker.io/v1/":` + mine + `,"registry-1.docker.io":` + other), "registry-1.docker.io", "at random"},
		{"hidden by an empty entry", auths(host + `{},"https://example.com":` + mine), "https://example.com", "empty entry"},
		{"a helper comes first", `{"auths":{` + host + mine + `},"credHelpers":{"example.com":"x"}}`, "example.com", "credHelpers"},
		{"helpers that do not parse", `{"auths":{` + host + mine + `},"credHelpers":["` + marker + `"]}`, "", "credHelpers"},
		{"two files pasted into one", `{"auths":{` + host + mine + `},"auths":{"example.org":` + mine + `}}`, "", `"auths" more than once`},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := pullSecret(c.text)
			require.ErrorContains(t, err, c.says)
			assert.ErrorContains(t, err, c.registry)
			assert.NotContains(t, err.Error(), marker)
			assert.Regexp(t, `^[ -~]+; [ -~]+$`, err.Error(), "a fault, then a next move")
		})
	}
}

func TestAnyPasswordPassesUntilEchoEndsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		password := make([]byte, 1+random.IntN(80))
		for i := range password {
			password[i] = byte(' ' + random.IntN('~'-' '+1))
		}
		pair := "user:" + string(password)
		got, err := pullSecret(auths(`"example.com":{"auth":"` + base64.RawStdEncoding.EncodeToString([]byte(pair)) + `"}`))
		require.NoError(t, err, pair)
		require.Equal(t, auths(`"example.com":`+entryFor(pair)), got)
		_, err = pullSecret(auths(`"example.com":` + entryFor(pair+"\n")))
		require.ErrorContains(t, err, "line break", pair)
	}
}
