package view

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table is a list for people.
type Table struct {
	Columns []Column
	// Rows have a cell for each column, shown or not.
	Rows [][]string
}

// Column is one of a table's.
type Column struct {
	Title string
	// Wide is for a column that only -o wide shows, and Hidden for one that says nothing here.
	Wide, Hidden bool
}

// Table prints as kubectl get does.
func (p Printer) Table(table Table) {
	out := tabwriter.NewWriter(p.Out, 0, 0, 3, ' ', 0)
	titles := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		titles[i] = column.Title
	}
	for _, row := range append([][]string{titles}, table.Rows...) {
		var cells []string
		for i, column := range table.Columns {
			if !column.Hidden && (p.Wide || !column.Wide) {
				cells = append(cells, cmp.Or(Clean(row[i]), "-"))
			}
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	out.Flush()
}
