package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestFieldsAreFlattenedAndTheirTextStaysInItsCell(t *testing.T) {
	var object schema
	require.NoError(t, yaml.Unmarshal([]byte(`
required: [mode]
properties:
  hosts:
    type: array
    maxItems: 2
    items:
      type: object
      properties:
        name: {type: string, pattern: "^a|b$", description: "Such as <name>,\n or x|y."}
  mode: {type: string, enum: [Fast, Safe], default: Safe}
`), &object))
	var table strings.Builder
	writeFields(&table, "", object)
	assert.Equal(t, "| `mode` | string |  | required; default `Safe`; one of `Fast`, `Safe` |\n"+
		"| `hosts` | []object |  | at most 2 items |\n"+
		"| `hosts[].name` | string | Such as \\<name>, or x\\|y. | matches `^a\\|b$` |\n", table.String())
}
