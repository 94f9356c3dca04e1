package view

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGoSyntaxIsPutIntoWords(t *testing.T) {
	type spec struct {
		Name string `json:"name"`
	}
	var into struct {
		Spec spec `json:"spec"`
	}
	for said, want := range map[string]string{
		json.Unmarshal([]byte(`{"spec": {"name": 4.2}}`), &into).Error():    "spec.name cannot be a number; it must be text, so put quotes round the value",
		json.Unmarshal([]byte(`{"spec": []}`), &into).Error():               "spec cannot be a list",
		`spec.paused in body must be of type boolean: "string"`:             "must be true or false, not text",
		`Duplicate value: map[string]interface {}{"serialNumber":"MT0001"}`: `Duplicate value: {"serialNumber":"MT0001"}`,
		`Invalid value: []string(nil)`:                                      "Invalid value: none",
	} {
		assert.Equal(t, want, Plain(said), said)
	}
}
