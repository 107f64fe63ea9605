package condor

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// autoformat is -af: a line of expressions for each ad.
type autoformat struct {
	letters string
	columns []column
	terms   []term
}

type column struct {
	label  string
	render func(*ad) string
}

func (f *autoformat) chosen() bool { return len(f.columns) > 0 }

func (f *autoformat) has(letters string) bool { return strings.ContainsAny(f.letters, letters) }

func (f *autoformat) add(letters string, operands []string) error {
	if unknown := strings.Trim(letters, "jhlVro,tng"); unknown != "" {
		return fmt.Errorf("%.1q is not one of the letters j h l V r o , t n g", unknown)
	}
	f.letters += letters
	render := term.plain
	if strings.ContainsAny(letters, "ro") {
		render = term.raw
	} else if strings.Contains(letters, "V") {
		render = term.quoted
	}
	for _, operand := range operands {
		t, err := parseTerm(operand)
		if err != nil {
			return err
		}
		f.terms = append(f.terms, t)
		f.columns = append(f.columns, column{operand, func(a *ad) string { return render(t, a) }})
	}
	return nil
}

func (f *autoformat) print(w *bufio.Writer, all ads) error {
	columns := f.columns
	if f.has("j") {
		columns = slices.Insert(columns, 0, column{" ID", func(a *ad) string { return a.jobID().String() }})
	}
	rows := [][]string{nil}
	for _, c := range columns {
		rows[0] = append(rows[0], c.label)
	}
	err := each(all, func(a *ad) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			if cells[i] = c.render(a); f.has("l") && !f.has("h") {
				cells[i] = strings.TrimSpace(c.label) + " = " + cells[i]
			}
		}
		if f.has("h") {
			rows = append(rows, cells)
		} else {
			f.line(w, cells)
		}
	})
	if err == nil && len(rows) > 1 {
		for _, cells := range aligned(rows) {
			f.line(w, cells)
		}
	}
	return err
}

func (f *autoformat) line(w *bufio.Writer, cells []string) {
	var start, after string
	before := " "
	if f.has("g") {
		start, before = "\n", ""
	}
	if f.has("t") {
		before = "\t"
	}
	if f.has("n") {
		after = "\n"
	} else if f.has(",") {
		after = ","
	}
	fmt.Fprintln(w, start+strings.Join(cells, after+before))
}

// aligned pads each cell on the right, to the width of its column.
func aligned(rows [][]string) [][]string {
	for i := range rows[0] {
		width := widest(rows, 0, func(row []string) string { return row[i] })
		for _, row := range rows {
			row[i] = fmt.Sprintf("%-*s", width, row[i])
		}
	}
	return rows
}

// widest returns the width of a column, which is at least least.
func widest[T any](rows []T, least int, cell func(T) string) int {
	for _, row := range rows {
		least = max(least, utf8.RuneCountInString(cell(row)))
	}
	return least
}
