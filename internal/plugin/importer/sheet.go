// Package importer turns what people already have into our manifests. It needs no cluster.
package importer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// column is one that a sheet of hosts may have.
type column string

const (
	colHost        column = "host"
	colNamespace   column = "namespace"
	colProfile     column = "profile"
	colBMC         column = "host bmc"
	colSecret      column = "bmc secret"
	colSystem      column = "system id"
	colFingerprint column = "certificate sha256"
	colMaintenance column = "maintenance"
	colReboot      column = "reboot"
	colSerial      column = "serial"
	colDPUBMC      column = "dpu bmc"
	// colEitherBMC is a title that people, and the CRD, give to both. It is the one that the sheet has no other column for.
	colEitherBMC column = "bmc address"
)

// titles are in lower case, with nothing but their letters and digits.
var titles = map[column][]string{
	colHost:        {"host", "hostname", "name", "server", "servername"},
	colNamespace:   {"namespace"},
	colProfile:     {"profile", "dpuprofile", "profileref"},
	colBMC:         {"hostbmc", "hostbmcaddress", "hostbmcip", "hostbmcurl", "serverbmc", "bmcurl", "bmc"},
	colSecret:      {"bmcsecret", "secret", "credentials", "credentialssecret", "credentialssecretref"},
	colSystem:      {"systemid"},
	colFingerprint: {"certificatesha256", "fingerprint"},
	colMaintenance: {"maintenance"},
	colReboot:      {"reboot"},
	colSerial:      {"serial", "serialnumber", "serialno", "dpuserial", "dpuserialnumber"},
	colDPUBMC:      {"dpubmc", "dpubmcaddress", "dpubmcip"},
	colEitherBMC:   {"bmcaddress", "bmcip"},
}

func columnOf(title string) column {
	if strings.EqualFold(title, "bmc.address") {
		return colBMC
	}
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
	for known, spellings := range titles {
		if slices.Contains(spellings, plain) {
			return known
		}
	}
	return ""
}

// row is numbered as a spreadsheet shows it.
type row struct {
	number int
	cells  []string
}

// sheet is the rows under a header.
type sheet struct {
	header row
	at     map[column]int
	rows   []row
	faults []error
	notes  []string
}

var errNoHeader = errors.New("no row has the titles host, serial and dpu bmc; give the sheet a header with at least these, and save it as CSV in UTF-8")

// readSheet takes the separator with which some row is a header. What stands above that is a title.
func readSheet(text string) (*sheet, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, separator := range ",;\t|" {
		rows, err := readRows(text, separator, false)
		if errors.Is(err, csv.ErrBareQuote) {
			// An inch mark in a cell that nobody has quoted, or Excel's ="text".
			rows, err = readRows(text, separator, true)
		}
		at := slices.IndexFunc(rows, isHeader)
		switch {
		case at < 0:
			continue
		case err != nil:
			return nil, err
		}
		s := &sheet{header: rows[at], at: map[column]int{}}
		s.findColumns()
		// A long printout repeats its header.
		s.rows = slices.DeleteFunc(rows[at+1:], func(r row) bool { return slices.Equal(r.cells, s.header.cells) || strings.Join(r.cells, "") == "" })
		return s, errors.Join(s.faults...)
	}
	return nil, errNoHeader
}

func readRows(text string, separator rune, lazy bool) (rows []row, _ error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.LazyQuotes = separator, -1, separator != '\t', lazy
	// Excel shows neither the line breaks within cells, nor its own line that names the separator, as rows.
	for hidden := strings.Count(strings.ToLower(fmt.Sprintf("%.4s", text)), "sep="); ; {
		cells, err := reader.Read()
		var malformed *csv.ParseError
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil
		case errors.Is(err, csv.ErrBareQuote):
			return rows, err
		case errors.As(err, &malformed):
			return rows, fmt.Errorf("row %d has a quotation mark that is not closed; close it, or save the sheet again", malformed.StartLine-hidden)
		}
		line, _ := reader.FieldPos(0)
		rows = append(rows, row{line - hidden, cells})
		for i, cell := range cells {
			hidden += strings.Count(cell, "\n")
			cells[i] = clean(cell)
		}
	}
}

// clean drops the spaces, seen and unseen, round a cell, and the marks by which a spreadsheet keeps it as text.
func clean(cell string) string {
	cell = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	if formula, ok := strings.CutPrefix(cell, `="`); ok {
		cell = strings.TrimSuffix(formula, `"`)
	}
	return strings.TrimPrefix(cell, "'")
}

func isHeader(r row) bool {
	has := func(wanted ...column) bool {
		return slices.ContainsFunc(r.cells, func(title string) bool { return slices.Contains(wanted, columnOf(title)) })
	}
	return has(colHost) && has(colSerial, colDPUBMC)
}

func (s *sheet) findColumns() {
	either := -1
	for i, title := range s.header.cells {
		known := columnOf(title)
		switch first, taken := s.at[known]; {
		case title == "":
		case known == "":
			s.notes = append(s.notes, fmt.Sprintf("Column %s (%.40q) is left out.", letters(i), title))
		case taken:
			s.fault(s.header, i, "means the same as column %s; keep one, and give each DPU a row of its own", letters(first))
		default:
			if s.at[known] = i; known == colEitherBMC {
				either = i
			}
		}
	}
	switch delete(s.at, colEitherBMC); {
	case either < 0:
	case s.has(colBMC) && !s.has(colDPUBMC):
		s.at[colDPUBMC] = either
	case s.has(colDPUBMC) && !s.has(colBMC):
		s.at[colBMC] = either
	default:
		s.fault(s.header, either, `may be the host's BMC or the DPU's; call it "host bmc" or "dpu bmc"`)
		return
	}
	for _, needed := range []column{colSerial, colDPUBMC} {
		if !s.has(needed) {
			s.faults = append(s.faults, fmt.Errorf("row %d, the header, has no column %q", s.header.number, needed))
		}
	}
}

func (s *sheet) has(c column) bool {
	_, found := s.at[c]
	return found
}

func (s *sheet) cell(r row, c column) string {
	if at, found := s.at[c]; found && at < len(r.cells) {
		return r.cells[at]
	}
	return ""
}

func (s *sheet) fault(r row, at int, format string, args ...any) {
	place := fmt.Sprintf("row %d, column %s", r.number, letters(at))
	if at < len(s.header.cells) {
		place += fmt.Sprintf(" (%.40s)", s.header.cells[at])
	}
	s.faults = append(s.faults, fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...)))
}

// letters names a column as a spreadsheet does: A to Z, then AA.
func letters(at int) string {
	if at < 26 {
		return string(rune('A' + at))
	}
	return letters(at/26-1) + letters(at%26)
}
