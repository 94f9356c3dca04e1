package view

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func render(printer Printer, report *Report) string {
	var text strings.Builder
	printer.Out = &text
	printer.Report(report)
	return text.String()
}

func TestNoTextCanSteerATerminal(t *testing.T) {
	pieces := []string{"\x1b[2J", "\x1b]0;title\a", "\u009b", "\r", "\b", "\x7f", "\u202e", "\u2028", "\xff", "\n", " ", "word", "é", "✓", "%s"}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	steers := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	for range 500 {
		line := Line{State: Failed, Subject: text(), Reason: text(), Message: text()}
		line.Add(line)
		report := &Report{Summary: text(), Items: []Line{line}, Next: []Move{{text(), text()}}, Workflow: text()}
		var out strings.Builder
		printer := Printer{Out: &out, Width: random.IntN(3) * 40}
		printer.Report(report)
		printer.Progress(line)
		printer.Table(Table{Columns: []Column{{Title: "A"}, {Title: "B"}}, Rows: [][]string{{text(), text()}}})
		require.NoError(t, Encode(&out, "json", report))
		require.NoError(t, Encode(&out, "yaml", report))
		require.False(t, strings.ContainsFunc(out.String(), steers), "%q", out.String())
	}
}

func TestJSONKeepsTheTextThatItEscapes(t *testing.T) {
	const text = "a\u009b\x1b\u202e\n😀"
	var out strings.Builder
	require.NoError(t, Encode(&out, "json", text))
	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	assert.Equal(t, text, back)
}

func TestColourAndWrappingChangeNoWord(t *testing.T) {
	report := &Report{Items: []Line{{State: OK, Subject: "Root", Items: []Line{
		{State: Failed, Subject: "Part", Reason: "Reason", Message: strings.Repeat("some words ", 12) + "end"},
	}}}}
	plain, narrow, coloured := render(Printer{}, report), render(Printer{Width: 60}, report), render(Printer{Width: 60, Colour: true}, report)
	assert.Equal(t, 2, strings.Count(plain, "\n"))
	assert.Equal(t, strings.Fields(plain), strings.Fields(narrow))
	for line := range strings.SplitSeq(narrow, "\n") {
		assert.LessOrEqual(t, width(line), 60)
	}
	assert.Contains(t, coloured, "\x1b[31mReason:\x1b[0m")
	assert.Equal(t, narrow, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, ""))
}

func TestAFileGetsNeitherColourNorWrapping(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer file.Close()
	assert.Equal(t, Printer{Out: file}, NewPrinter(file))
}
