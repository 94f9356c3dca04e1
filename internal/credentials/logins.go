package credentials

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The rules in this file read a pull secret as podman and CRI-O do, through
// containers/image. Like that library they decode into structs, so the case of a
// field's name does not matter.

type authFile struct {
	Auths       map[string]json.RawMessage `json:"auths"`
	CredHelpers map[string]string          `json:"credHelpers"`
}

type login struct {
	Auth          string `json:"auth"`
	IdentityToken string `json:"identitytoken"`
	// Only Kubernetes reads these, and it rejects the file if one is not a string.
	Username string `json:"username"`
	Password string `json:"password"`
	Email    string `json:"email"`
}

func (l login) same(other login) bool {
	return l.Auth == other.Auth && l.IdentityToken == other.IdentityToken
}

const setAuth = `; set its "auth" to the output of: printf %s 'USER:PASSWORD' | base64 -w0`

var (
	// imagePrefix is a host, and perhaps a port and the start of a repository.
	imagePrefix = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:]+\])(:\d+)?(/[a-z0-9._-]+)*$`)
	// showable is a name that is plainly a registry's, and so no misplaced secret.
	showable = regexp.MustCompile(`^ ?(\w{1,9}://)?[\w*-]+(\.[\w-]+)+(:\d+)?(/[\w./:-]*)? ?$`)
)

// checkLogins judges the copy that the nodes will get of what was saved.
func checkLogins(saved, cleaned []byte) error {
	var file, original authFile
	err := json.Unmarshal(cleaned, &file)
	if len(file.Auths) == 0 {
		return fmt.Errorf("key %s has no registry under \"auths\"; %s", PullSecretKey, getPullSecret)
	}
	if err != nil {
		return fmt.Errorf("in key %s, \"auths\" or \"credHelpers\" has the wrong type, so podman rejects the whole file; %s", PullSecretKey, getPullSecret)
	}
	// A struct gathers the registries of a repeated field, of which the copy has only the last.
	if json.Unmarshal(saved, &original) == nil && len(original.Auths) > len(file.Auths) {
		return fmt.Errorf("key %s has \"auths\" more than once; keep one, with every registry under it", PullSecretKey)
	}

	names := slices.Sorted(maps.Keys(file.Auths))
	refuse := func(i int, fault string) error {
		if len(names[i]) <= 100 && showable.MatchString(names[i]) {
			return fmt.Errorf("in key %s, registry %q %s", PullSecretKey, names[i], fault)
		}
		return fmt.Errorf("in key %s, registry %d of %d under \"auths\" (in alphabetical order) %s", PullSecretKey, i+1, len(names), fault)
	}
	logins, usable := map[string]login{}, false
	for i, name := range names {
		entry, fault := readLogin(file.Auths[name])
		if fault != "" {
			return refuse(i, fault+setAuth)
		}
		logins[name], usable = entry, usable || entry.Auth != ""
	}
	if !usable {
		return fmt.Errorf("key %s names registries but has credentials for none, as when a credential helper keeps them; %s", PullSecretKey, getPullSecret)
	}
	find := lookup{logins: logins, helpers: file.CredHelpers, aliased: map[string]login{}}
	for i, name := range names {
		if fault := find.fault(name); fault != "" {
			return refuse(i, fault)
		}
	}
	return nil
}

func readLogin(raw json.RawMessage) (entry login, fault string) {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, &entry)); ok {
		if wrong.Field == "" {
			return entry, "is not an object"
		}
		return entry, fmt.Sprintf("has a field %q that is not a string", wrong.Field)
	}
	if entry.Auth == "" {
		if entry.Password != "" || entry.IdentityToken != "" {
			return entry, `has no "auth", without which podman ignores "password" and "identitytoken"`
		}
		return entry, ""
	}
	pair, err := base64.StdEncoding.DecodeString(entry.Auth)
	if err != nil {
		return entry, `has an "auth" that is not base64 of the standard kind`
	}
	user, password, found := strings.Cut(string(pair), ":")
	password = strings.Trim(password, "\x00")
	if strings.HasPrefix(user, "_json_key") {
		// Google's registries take a whole key file for a password.
		password = ""
	}
	switch {
	case !found:
		return entry, `has an "auth" that decodes to text without a colon`
	case strings.ContainsAny(user+password, "\r\n"):
		return entry, `has a line break inside its "auth", as echo without -n leaves, and podman sends it as part of the login`
	case trim(user) != user, strings.ContainsFunc(user+password, isASCIIControl):
		return entry, `has an invisible character inside its "auth", as UTF-16 or a byte-order mark leaves, and podman sends it as part of the login`
	}
	return entry, ""
}

func isASCIIControl(r rune) bool { return r <= unicode.MaxASCII && unicode.IsControl(r) }

// lookup follows podman's search for a login: a credential helper, then an entry
// named as the image begins, then any entry that is another name for its host.
type lookup struct {
	logins  map[string]login
	helpers map[string]string
	// aliased holds what the entries so far offer a host that has none of its own.
	aliased map[string]login
}

// fault says why podman might not use an entry's login.
func (l lookup) fault(name string) string {
	entry, prefix := l.logins[name], prefixOf(name)
	if !imagePrefix.MatchString(prefix) {
		// A spare spelling beside the right one does no harm.
		if right := strings.Trim(name, "/ "); entry.Auth == "" || right != name && entry.same(l.logins[right]) {
			return ""
		}
		return "matches no image for podman; name it HOST, HOST:PORT or HOST/NAMESPACE, with no wildcard, tag, space or final slash"
	}
	host, _, _ := strings.Cut(prefix, "/")
	if _, helped := l.helpers[host]; helped && entry.Auth != "" {
		return `is also under "credHelpers", so podman would ask a program that the nodes lack; remove it there`
	}
	if own, found := l.logins[prefix]; found {
		if own.Auth == "" && entry.Auth != "" {
			return "is hidden from podman by an empty entry for the same host; remove that entry"
		}
		return ""
	}
	if rival, found := l.aliased[prefix]; found && !entry.same(rival) {
		return "has another login than a second entry for the same host, and podman picks one at random; keep one, or name each HOST/NAMESPACE with no https://"
	}
	l.aliased[prefix] = entry
	return ""
}

// prefixOf gives the start of the images that an entry serves. Of a URL only the host counts.
func prefixOf(name string) string {
	if rest := strings.TrimPrefix(strings.TrimPrefix(name, "http://"), "https://"); rest != name {
		name, _, _ = strings.Cut(rest, "/")
	}
	if name == "index.docker.io" || name == "registry-1.docker.io" {
		return "docker.io"
	}
	return name
}
