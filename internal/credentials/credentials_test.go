package credentials

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
)

// marker is in every bad input, and must be in no error.
const marker = "hunter2"

const cleanPullSecret = `{"HttpHeaders":{"n":12345678901234567890},"auths":{"a.example.com":{"auth":"dXNlcjpwYXNz","email":"é<&>@example.com"},"b.example.com":{}}}`

const prettyPullSecret = `{
  "auths": {
    "b.example.com": {},
    "a.example.com": { "email": "\u00e9<&>@example.com", "auth": "dXNlcjpw\nYXNz " }
  },
  "HttpHeaders": { "n": 12345678901234567890 }
}
`

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func keyPair(seed byte) (public, private string) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	sshKey, _ := ssh.NewPublicKey(key.Public())
	block, _ := ssh.MarshalPrivateKey(key, marker)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshKey))), string(pem.EncodeToMemory(block))
}

func pullSecret(text string) (string, error) {
	out, err := PullSecret(map[string][]byte{PullSecretKey: []byte(text)})
	return string(out), err
}

func sshKey(text string) (string, error) {
	out, err := SSHKey(map[string][]byte{SSHKeyKey: []byte(text)})
	return string(out), err
}

// resave writes text again as some editor or shell might.
func resave(random *rand.Rand, text string) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	text = pick("", "\n", "  ") + strings.ReplaceAll(text, "\n", pick("\n", "\n\n", " \t\n")) + pick("", "\n\n", "\x1a")
	text = strings.ReplaceAll(text, "\n", pick("\n", "\r\n", "\r"))
	return pick(text, "\ufeff"+text, inUTF16(unicode.LittleEndian, "\ufeff"+text), inUTF16(unicode.BigEndian, "\ufeff"+text))
}

func inUTF16(order unicode.Endianness, text string) string {
	text, _ = unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
	return text
}

func TestTheWayOfSavingChangesNothing(t *testing.T) {
	first, _ := keyPair(1)
	second, _ := keyPair(2)
	keys := "# the team\n" + first + "\trené@example.com  laptop\n\ufeff" + `no-pty,from="192.0.2.0/24" ` + second + "\n" + first + " rené@example.com laptop\n"
	cleanKeys := first + " rené@example.com laptop\n" + `no-pty,from="192.0.2.0/24" ` + second + "\n"

	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		for _, input := range []string{prettyPullSecret, cleanPullSecret} {
			saved := resave(random, input)
			got, err := pullSecret(saved)
			require.NoError(t, err, "%q", saved)
			require.Equal(t, cleanPullSecret, got) //nolint:testifylint // The bytes matter, not only their meaning.
		}
		for _, input := range []string{keys, cleanKeys} {
			saved := resave(random, input)
			got, err := sshKey(saved)
			require.NoError(t, err, "%q", saved)
			require.Equal(t, cleanKeys, got)
		}
	}
}

func TestOtherEncodingsAreNotGuessed(t *testing.T) {
	public, _ := keyPair(1)
	for name, save := range map[string]func(string) string{
		"UTF-16LE without a mark":  func(text string) string { return inUTF16(unicode.LittleEndian, text) },
		"UTF-16BE without a mark":  func(text string) string { return inUTF16(unicode.BigEndian, text) },
		"Windows-1252":             func(text string) string { return strings.ReplaceAll(text, "é", "\xe9") },
		"Windows-1252 with a mark": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "é", "\xe9") },
	} {
		_, err := pullSecret(save(cleanPullSecret))
		assert.ErrorContains(t, err, "save the file as UTF-8", name)
		_, err = sshKey(save(public + " rené\n"))
		assert.ErrorContains(t, err, "save the file as UTF-8", name)
	}
}

func TestDamageThatChangesNoKeyPasses(t *testing.T) {
	public, _ := keyPair(1)
	for saved, want := range map[string]string{"# ren\xe9\n" + public: public + "\n", public + " ren\ufffd": public + " ren\ufffd\n"} {
		got, err := sshKey(saved)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestBadPullSecretsAreNamedAndNotQuoted(t *testing.T) {
	withEntry := func(entry string) string { return `{"auths":{"` + marker + `":` + entry + `}}` }
	good := withEntry(`{"auth":"` + b64("u:"+marker) + `"}`)
	for text, says := range map[string]string{
		" \r\n":                                 "is empty",
		b64(good):                               "encoded twice",
		b64(good)[:20] + "\n" + b64(good)[20:]:  "encoded twice",
		"'" + good + "'":                        "inside quotes",
		`"{\"auths\":\"` + marker + `\"}"`:      "inside quotes",
		"auths: " + marker:                      "not valid JSON at byte 1",
		good[:len(good)-2]:                      "not a whole JSON object",
		`["` + marker + `"]`:                    "not a whole JSON object",
		good + "\n" + good:                      "goes on after",
		"null":                                  `no registry under "auths"`,
		`{"auths":{}}`:                          `no registry under "auths"`,
		`{"` + marker + `":{"auth":"dTpw"}}`:    `no registry under "auths"`,
		withEntry(`{}`):                         "credential helper",
		withEntry(`"x"`):                        "registry 1 of 1 under \"auths\" (in alphabetical order) is not an object",
		withEntry(`{"Auth":7}`):                 "not a string",
		withEntry(`{"auth":7}`):                 "not a string",
		withEntry(`{"auth":"u:p"}`):             "not base64",
		withEntry(`{"auth":"dG9rZW4="}`):        "without a colon",
		withEntry("{\"password\":\"caf\xe9\"}"): "save the file as UTF-8",
		good + strings.Repeat(" ", maxBytes):    "limit of 256 KiB",
		strings.Repeat("[", maxBytes):           "not valid JSON",
	} {
		_, err := pullSecret(text)
		require.ErrorContains(t, err, says, "%.80q", text)
		assert.NotContains(t, err.Error(), marker)
	}
}

func TestBadSSHKeysAreNamedAndNotQuoted(t *testing.T) {
	public, private := keyPair(1)
	line := public + " " + marker
	for text, says := range map[string]string{
		"":                                 "is empty",
		"# " + marker:                      "only comments",
		private:                            "private key",
		line + "\n" + private:              "private key",
		b64(private):                       "private key",
		"PuTTY-User-Key-File-3: " + marker: "private key",
		b64(line):                          "encoded twice",
		"---- BEGIN SSH2 PUBLIC KEY ----\n" + marker: "ssh-keygen -i -f",
		"-----BEGIN PUBLIC KEY-----\n" + marker:      "PKCS8",
		line[:40] + "\n" + line[40:]:                 "line 1 of key id_rsa.pub is not an OpenSSH public key",
		line + "\r\n\r\n" + marker:                   "line 3 of",
		marker + ".example.com " + public:            "text before the key",
		line + line:                                  "more than one key",
		line + strings.Repeat("\n", maxBytes):        "limit of 256 KiB",
	} {
		_, err := sshKey(text)
		require.ErrorContains(t, err, says, "%.80q", text)
		assert.NotContains(t, err.Error(), marker)
	}
}

func TestAWrongKeyNameIsPointedOut(t *testing.T) {
	_, err := PullSecret(map[string][]byte{"pull-secret.txt": []byte(cleanPullSecret)})
	require.ErrorContains(t, err, "there is no key .dockerconfigjson, only pull-secret.txt")
	_, err = SSHKey(map[string][]byte{"a": nil, "b": nil, "c": nil, "d": nil, "e": nil, "f": nil})
	require.ErrorContains(t, err, "there is no key id_rsa.pub, only a, b, c, d, e, others")
	_, err = SSHKey(nil)
	require.ErrorContains(t, err, "nor any other")
}

func fuzzIdempotence(f *testing.F, clean func(string) (string, error)) {
	f.Fuzz(func(t *testing.T, text string) {
		once, err := clean(text)
		if err != nil {
			require.Less(t, len(err.Error()), 400)
			return
		}
		twice, err := clean(once)
		require.NoError(t, err)
		require.Equal(t, once, twice)
	})
}

func FuzzPullSecret(f *testing.F) {
	f.Add(prettyPullSecret)
	f.Add(b64(cleanPullSecret))
	f.Add(`{"Auths":{"https://example.com/v1/":{"Auth":"dTpw"},"example.com/":{}},"credHelpers":{"example.org":"x"}}`)
	fuzzIdempotence(f, pullSecret)
}

func FuzzSSHKey(f *testing.F) {
	public, _ := keyPair(1)
	f.Add(public + " me\r\n# note\n")
	f.Add(`command="a b",no-pty ` + public)
	fuzzIdempotence(f, sshKey)
}
