package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"

	// maxColumn keeps one long name from pushing every message to the right.
	maxColumn = 38
	// minRoom is the narrowest that a message is wrapped to.
	minRoom = 30
)

// Every state has a mark of its own, so colour is never needed to tell them apart.
var marks = map[State]struct{ sign, colour string }{
	OK: {"✓", green}, Working: {"●", cyan}, Pending: {"○", faint}, Warning: {"!", yellow}, Failed: {"✗", red}, Unknown: {"?", yellow},
	Create: {"+", green}, Change: {"~", yellow}, Delete: {"-", red}, Keep: {"=", faint},
}

// Printer writes for people. All text passes through Clean.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Width is where lines wrap. At 0 they do not, which suits grep.
	Width int
	// Wide shows every column of a table.
	Wide bool
}

// NewPrinter colours and wraps only on a terminal.
func NewPrinter(file *os.File) Printer {
	width, _, err := term.GetSize(int(file.Fd()))
	return Printer{Out: file, Width: max(width, 0), Colour: err == nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Clean puts text on one line and spells out whatever could steer a terminal. Much of what is shown was written by others.
func Clean(text string) string {
	var cleaned strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\ufffd") {
		switch {
		case r == '\n' || r == '\t':
			cleaned.WriteByte(' ')
		case unicode.IsGraphic(r):
			cleaned.WriteRune(r)
		default:
			cleaned.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return cleaned.String()
}

func (p Printer) paint(colour, text string) string {
	if !p.Colour || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// Report prints the trees, the summary and the next moves.
func (p Printer) Report(report *Report) {
	column := 0
	for _, line := range report.Items {
		column = max(column, columnFor(line.Items, len("-- ")))
	}
	column = cmp.Or(column, columnFor(report.Items, 0))
	if report.Table != nil {
		p.Table(*report.Table)
	} else {
		siblings := widest(report.Items)
		for _, line := range report.Items {
			p.tree(line, "", "", column, siblings)
		}
	}
	gap := len(report.Items) > 0
	section := func() {
		if gap {
			fmt.Fprintln(p.Out)
		}
		gap = true
	}
	if report.Summary != "" {
		section()
		p.Text(report.Summary)
	}
	if len(report.Next) > 0 || report.Workflow != "" {
		section()
	}
	label := "Next:"
	for _, move := range report.Next {
		for _, text := range p.wrap(Clean(move.Advice), len("Next: ")) {
			fmt.Fprintln(p.Out, p.paint(bold, label), text)
			label = "     "
		}
		if move.Command != "" {
			// Never wrapped, so that it can be copied.
			fmt.Fprintln(p.Out, "       ", p.paint(cyan, Clean(move.Command)))
		}
	}
	if report.Workflow != "" {
		fmt.Fprintln(p.Out, p.paint(bold, "Workflow:"), Clean(report.Workflow))
	}
}

// Text prints a paragraph.
func (p Printer) Text(text string) {
	for _, line := range p.wrap(Clean(text), 0) {
		fmt.Fprintln(p.Out, line)
	}
}

// Progress prints one line of a list whose other lines are not known yet.
func (p Printer) Progress(line Line) {
	const column = 29
	p.tree(line, "", "", column, 0)
}

// gutter is the room for a line's mark, and for the gap after its subject.
const gutter = 4

// columnFor gives the column in which the messages of some trees can start.
func columnFor(lines []Line, indent int) (column int) {
	for _, line := range lines {
		if own := indent + width(Clean(line.Subject)) + gutter; own <= maxColumn {
			column = max(column, own)
		}
		column = max(column, columnFor(line.Items, indent+len("-- ")))
	}
	return column
}

func widest(lines []Line) (subject int) {
	for _, line := range lines {
		if line.Message != "" {
			subject = max(subject, width(Clean(line.Subject)))
		}
	}
	return subject
}

// tree prints a line and those under it. Messages start in the report's column, but short ones line up after long sibling subjects.
func (p Printer) tree(line Line, branch, trunk string, column, siblings int) {
	mark, subject, style := marks[line.State], Clean(line.Subject), ""
	if line.State == Pending {
		style = faint
	} else if branch == "" && len(line.Items) > 0 {
		style = bold
	}
	head := p.paint(faint, branch) + p.paint(mark.colour, mark.sign) + " " + p.paint(style, subject)
	used := width(branch) + 2 + width(subject)

	rails := trunk
	if len(line.Items) > 0 {
		rails += "│"
	}
	column = max(column, width(trunk)+gutter)
	margin := p.paint(faint, rails) + strings.Repeat(" ", column-width(rails))

	reason, text := Clean(line.Reason), Clean(line.Message)
	if reason != "" {
		reason += ":"
		text = strings.TrimSpace(reason + " " + text)
	}
	start := max(column, width(branch)+siblings+gutter, used+2)
	if p.Width > 0 && text != "" && start+width(text) > p.Width {
		if start = column; used+2 > column {
			fmt.Fprintln(p.Out, head)
			head, used = margin, column
		}
	}
	parts := p.wrap(text, start)
	if parts[0] != "" {
		head += strings.Repeat(" ", start-used)
	}
	if rest, found := strings.CutPrefix(parts[0], reason); found {
		parts[0] = p.paint(mark.colour, reason) + rest
	}
	fmt.Fprintln(p.Out, head+strings.Join(parts, "\n"+margin))

	siblings = widest(line.Items)
	for i, item := range line.Items {
		if i < len(line.Items)-1 {
			p.tree(item, trunk+"├─ ", trunk+"│  ", column, siblings)
		} else {
			p.tree(item, trunk+"└─ ", trunk+"   ", column, siblings)
		}
	}
}

// wrap breaks text that starts in a column. It never breaks a word, so names and URLs can be copied.
func (p Printer) wrap(text string, column int) []string {
	room := max(p.Width-column, minRoom)
	if p.Width == 0 || width(text) <= room {
		return []string{text}
	}
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case width(*last)+1+width(word) <= room:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

func width(text string) int { return utf8.RuneCountInString(text) }

// Encode writes a value as "json" or "yaml".
func Encode(out io.Writer, format string, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	encoded = []byte(escapeControls(string(encoded)) + "\n")
	if err == nil && format == "yaml" {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err == nil {
		_, err = io.WriteString(out, escapeControls(string(encoded)))
	}
	return err
}

// escapeControls finishes what the encoders begin: they let through controls above ASCII, on which some terminals act.
func escapeControls(encoded string) string {
	var escaped strings.Builder
	for _, r := range encoded {
		if r == '\n' || unicode.IsGraphic(r) || utf16.RuneLen(r) > 1 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}
