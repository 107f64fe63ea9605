// Package table prints text that users wrote so that it stays text: it cannot
// steer a terminal, break a table's lines or become a spreadsheet's formula.
package table

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// blockRows bounds the memory of a long table. Each block is aligned by itself.
const blockRows = 10_000

// Table aligns rows in columns. Nothing is sure to be written before Flush.
type Table struct {
	out     *bufio.Writer
	columns *tabwriter.Writer
	rows    int
}

// New starts a table. Without a header it has no header line.
func New(w io.Writer, header ...string) *Table {
	t := &Table{out: bufio.NewWriter(w)}
	t.columns = tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	if len(header) > 0 {
		fmt.Fprintln(t.columns, strings.Join(header, "\t"))
	}
	return t
}

// Row adds a row. Each cell is printed as by [fmt.Print], and cleaned. An empty
// cell shows "-", so that scripts can count fields, unless it is the last.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = Clean(fmt.Sprint(cell)); texts[i] == "" && i < len(cells)-1 {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(t.columns, strings.Join(texts, "\t"))
	if t.rows++; t.rows%blockRows == 0 {
		_ = t.columns.Flush() // The buffer keeps the error for Flush.
	}
}

// Flush writes the table, and returns the first error in writing it.
func (t *Table) Flush() error {
	if err := t.columns.Flush(); err != nil {
		return err
	}
	return t.out.Flush()
}
