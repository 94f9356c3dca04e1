package registry

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMirrorsComeFirstAndTheLongestSourceWins(t *testing.T) {
	mirrors := []Mirror{
		{"example.com/ocp", []string{"a.example.org/ocp", "b.example.org"}},
		{"example.com", []string{"all.example.org/com"}},
		{"example.com/ocp", []string{"b.example.org", "c.example.org/x"}},
		{"example.com/ocp/special", []string{"example.com/ocp/special", "a.example.org/special"}},
		{"*.example.com", []string{"wild.example.org"}},
	}
	for repository, want := range map[string]string{
		"example.com/ocp/release": "a.example.org/ocp/release b.example.org/release c.example.org/x/release example.com/ocp/release",
		"example.com/ocp/special": "example.com/ocp/special a.example.org/special",
		"example.com/ocp-dev":     "all.example.org/com/ocp-dev example.com/ocp-dev",
		"eu.example.com/ocp":      "wild.example.org/ocp eu.example.com/ocp",
		"example.com:5000/ocp":    "example.com:5000/ocp",
		"example.net/example.com": "example.net/example.com",
	} {
		assert.Equal(t, want, strings.Join(locations(repository, mirrors), " "), repository)
	}
}
