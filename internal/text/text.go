// Package text turns the bytes that a person saved into text.
package text

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads raw as UTF-8, or as the UTF-8 or UTF-16 that its byte-order mark names, and drops the mark.
func Decode(raw []byte) string {
	// These decoders replace what they cannot read; they do not fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return string(decoded)
}

// Lines is Decode with every CRLF turned to LF.
func Lines(raw []byte) string {
	return strings.ReplaceAll(Decode(raw), "\r\n", "\n")
}
