package credentials

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALoginIsPickedAsPodmanPicksIt(t *testing.T) {
	secret := []byte(auths(`"example.com":` + entryFor("host:a:b\x00") + `,"example.com/team":` + entryFor("team:p") + `,"example.com/team/os":` + entryFor("image:p") +
		`,"example.com/public":{},"example.com:5000":` + entryFor("port:p") + `,"https://example.com":` + entryFor("outranked:p") +
		`,"https://url.example.com/v1/":` + entryFor("url:p") + `,"https://index.docker.io/v1/":` + entryFor("hub:p") +
		`,"example.org/team":` + entryFor("narrow:p") + `,"token.example.com":{"auth":"dTo=","identitytoken":"t"}`))
	for repository, want := range map[string]Login{
		"example.com/os":            {User: "host", Password: "a:b"},
		"example.com/teams/os":      {User: "host", Password: "a:b"},
		"example.com/team/other":    {User: "team", Password: "p"},
		"example.com/team/os":       {User: "image", Password: "p"},
		"example.com:5000/team/os":  {User: "port", Password: "p"},
		"url.example.com/os":        {User: "url", Password: "p"},
		"docker.io/library/os":      {User: "hub", Password: "p"},
		"token.example.com/os":      {User: "u", IdentityToken: "t"},
		"example.com/public/os":     {},
		"example.com:5001/os":       {},
		"mirror.example.com/os":     {},
		"example.org/elsewhere/os":  {},
		"example.net/example.com/a": {},
	} {
		assert.Equal(t, want, LoginFor(secret, repository), repository)
	}
}
