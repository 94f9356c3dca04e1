// Package compat holds what release 0.1.0 stored and named, and checks that today's code agrees.
// Its testdata came from commit 238ef12, and is never made again: if a test fails, change the code.
package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// facts are named values that encode as JSON.
type facts = map[string]any

// golden reads a file of testdata as it is stored, on one line.
func golden(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	require.NoError(t, err)
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, text))
	return compact.Bytes()
}

// parse keeps every digit of a number.
func parse(t *testing.T, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), "%s", text)
	return value
}

func checkFacts(t *testing.T, name string, got facts) {
	t.Helper()
	text, err := json.Marshal(got)
	require.NoError(t, err)
	assert.Equal(t, parse(t, golden(t, name)), parse(t, text))
}

// checkKept allows fields to be added, but none to be lost or changed.
func checkKept(t *testing.T, old, now []byte) {
	t.Helper()
	want := parse(t, old)
	assert.Equal(t, want, withoutAdditions(want, parse(t, now)))
}

func withoutAdditions(old, now any) any {
	switch now := now.(type) {
	case map[string]any:
		fields, _ := old.(map[string]any)
		for name := range now {
			if field, known := fields[name]; known {
				now[name] = withoutAdditions(field, now[name])
			} else {
				delete(now, name)
			}
		}
	case []any:
		items, _ := old.([]any)
		for i := range min(len(items), len(now)) {
			now[i] = withoutAdditions(items[i], now[i])
		}
	}
	return now
}

// unknownFields lists the parts of a document for which a type has no field.
// A round trip alone would miss them in a type that keeps what it does not know.
func unknownFields(path string, document any, in reflect.Type) (unknown []string) {
	for in.Kind() == reflect.Pointer {
		in = in.Elem()
	}
	switch document := document.(type) {
	case []any:
		for _, item := range document {
			unknown = append(unknown, unknownFields(path+"[]", item, in.Elem())...)
		}
	case map[string]any:
		if in.Kind() != reflect.Struct {
			return nil
		}
		fields := reflect.VisibleFields(in)
		for name, value := range document {
			at := slices.IndexFunc(fields, func(field reflect.StructField) bool { return strings.Split(field.Tag.Get("json"), ",")[0] == name })
			if at < 0 {
				unknown = append(unknown, path+"."+name)
			} else {
				unknown = append(unknown, unknownFields(path+"."+name, value, fields[at].Type)...)
			}
		}
	}
	return unknown
}
