package credentials

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

var (
	privateKey = regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File`)
	// Every OpenSSH key's base64 starts with the length of its type's name.
	keyBlob = regexp.MustCompile(`AAAA[B-Za-z][A-Za-z0-9+/]{40}`)
)

// keyOptions are those of sshd(8). The parser takes any word before a key for an
// option, but sshd would then ignore the key.
var keyOptions = strings.Fields(`agent-forwarding cert-authority command environment expiry-time from
	no-agent-forwarding no-port-forwarding no-pty no-touch-required no-user-rc no-x11-forwarding permitlisten
	permitopen port-forwarding principals pty restrict tunnel user-rc verify-required x11-forwarding`)

// SSHKey returns the Secret's public keys, one a line as in authorized_keys,
// without blank lines, comment lines or repeats.
func SSHKey(data map[string][]byte) ([]byte, error) {
	text, err := textUnder(data, SSHKeyKey)
	if err != nil {
		return nil, err
	}
	if err := checkKeyFormat(text); err != nil {
		return nil, err
	}
	var out []byte
	seen := map[string]bool{}
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") {
		if line = trim(line); line == "" || line[0] == '#' {
			continue
		}
		if garbled(line, data[SSHKeyKey]) {
			return nil, fmt.Errorf("line %d of key %s is not UTF-8 text; %s", i+1, SSHKeyKey, saveAsUTF8)
		}
		key, fault := cleanKey(line)
		if fault != "" {
			return nil, fmt.Errorf("line %d of key %s %s", i+1, SSHKeyKey, fault)
		}
		if !seen[key] {
			seen[key] = true
			out = append(append(out, key...), '\n')
		}
	}
	switch {
	case len(out) == 0:
		return nil, fmt.Errorf("key %s holds only comments; add the line from a .pub file", SSHKeyKey)
	case len(out) > maxBytes:
		return nil, tooLarge(SSHKeyKey)
	}
	return out, nil
}

// checkKeyFormat names the files that people bring in place of a .pub file.
func checkKeyFormat(text string) error {
	decoded := decodedAgain(text)
	switch {
	case privateKey.MatchString(text), privateKey.MatchString(decoded):
		return fmt.Errorf("key %s holds a private key; replace it with the public half (ssh-keygen -y -f FILE), and treat the private key as exposed to whoever can read this Secret", SSHKeyKey)
	case keyBlob.MatchString(decoded):
		return doublyEncoded(SSHKeyKey)
	case strings.HasPrefix(text, "---- BEGIN SSH2 PUBLIC KEY"):
		return fmt.Errorf("key %s is in the SSH2 format that PuTTY saves; convert it with ssh-keygen -i -f FILE", SSHKeyKey)
	case strings.HasPrefix(text, "-----BEGIN"):
		return fmt.Errorf("key %s is in PEM format; convert it with ssh-keygen -i -m PKCS8 -f FILE", SSHKeyKey)
	}
	return nil
}

func cleanKey(line string) (clean, fault string) {
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(strings.ReplaceAll(line, "\u00a0", " ")))
	if err != nil {
		return "", "is not an OpenSSH public key; put each key on one unbroken line, as in a .pub file (ssh-ed25519 AAAA... comment), and " + saveAsUTF8
	}
	for _, option := range options {
		if name, _, _ := strings.Cut(option, "="); !slices.Contains(keyOptions, strings.ToLower(name)) {
			return "", "has text before the key that is no authorized_keys option; remove it"
		}
	}
	if keyBlob.MatchString(comment) {
		return "", "holds more than one key; put each on a line of its own"
	}
	var words []string
	if len(options) > 0 {
		words = append(words, strings.Join(options, ","))
	}
	words = append(words, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
	return strings.Join(append(words, strings.FieldsFunc(comment, blank)...), " "), ""
}
