package credentials

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Login is what a pull secret has for a repository. The zero value is none.
type Login struct {
	User, Password, IdentityToken string
}

// LoginFor picks from a cleaned pull secret as podman does: the longest entry that the repository,
// such as quay.io/team/image, begins with, or else one that is another name for its host.
func LoginFor(pullSecret []byte, repository string) Login {
	var file authFile
	_ = json.Unmarshal(pullSecret, &file) // What cannot be read has no login.
	parts := strings.Split(repository, "/")
	for n := len(parts); n > 0; n-- {
		if entry, found := file.Auths[strings.Join(parts[:n], "/")]; found {
			return decodeLogin(entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Auths)) {
		if prefixOf(name) == prefixOf(parts[0]) {
			return decodeLogin(file.Auths[name])
		}
	}
	return Login{}
}

func decodeLogin(raw json.RawMessage) Login {
	entry, _ := readLogin(raw)
	pair, _ := base64.StdEncoding.DecodeString(entry.Auth)
	user, password, found := strings.Cut(string(pair), ":")
	if !found {
		return Login{}
	}
	return Login{User: user, Password: strings.Trim(password, "\x00"), IdentityToken: entry.IdentityToken}
}
