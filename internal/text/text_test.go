package text

import "testing"

func TestSavedBytesBecomeText(t *testing.T) {
	for _, c := range []struct{ name, raw, decoded, lines string }{
		{"nothing", "", "", ""},
		{"one byte", "a", "a", "a"},
		{"UTF-8", "é\n", "é\n", "é\n"},
		{"a mark alone", "\xef\xbb\xbf", "", ""},
		{"UTF-8 with a mark", "\xef\xbb\xbfé\r\n", "é\r\n", "é\n"},
		{"UTF-16LE with a mark", "\xff\xfe\xe9\x00\r\x00\n\x00", "é\r\n", "é\n"},
		{"UTF-16BE with a mark", "\xfe\xff\x00\xe9\x00\r\x00\n", "é\r\n", "é\n"},
		{"UTF-16 cut short", "\xff\xfea\x00b", "a\ufffd", "a\ufffd"},
		{"UTF-16 without a mark is not guessed", "a\x00b\x00", "a\x00b\x00", "a\x00b\x00"},
		{"Latin-1", "caf\xe9 noir", "caf\ufffd noir", "caf\ufffd noir"},
		{"a lone CR stays", "a\rb", "a\rb", "a\rb"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := Decode([]byte(c.raw)); got != c.decoded {
				t.Errorf("Decode = %q, want %q", got, c.decoded)
			}
			if got := Lines([]byte(c.raw)); got != c.lines {
				t.Errorf("Lines = %q, want %q", got, c.lines)
			}
		})
	}
}
