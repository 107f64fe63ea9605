package submitfile

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// A header is among the first rows, under a title or a few notes.
	mostRowsAbove = 10
	// The rows after it that show what its columns hold.
	mostRowsCompared = 50
)

// findHeader returns the place of the row that seems to name the columns, or -1.
// That is one with the variables' names, or one of words above a column of numbers.
func findHeader(rows []item, variables []string) int {
	var cells [][]string
	for _, row := range rows[:min(len(rows), mostRowsAbove+mostRowsCompared)] {
		values := make([]string, len(variables))
		splitRow(row.text, values)
		cells = append(cells, values)
	}
	top := cells[:min(len(cells), mostRowsAbove)]
	if i := slices.IndexFunc(top, func(values []string) bool { return namesVariables(values, variables) }); i >= 0 {
		return i
	}
	for i, values := range top {
		below := cells[i+1:]
		if len(below) == 0 || len(below) == 1 && len(values) == 1 || slices.ContainsFunc(strings.FieldsFunc(rows[i].text, partsList), isNumber) {
			continue
		}
		for column, value := range values {
			if value != "" && isColumnOfNumbers(below, column) {
				return i
			}
		}
	}
	return -1
}

// isColumnOfNumbers passes over the usual marks of a missing value.
func isColumnOfNumbers(rows [][]string, column int) (some bool) {
	for _, row := range rows {
		if isNumber(row[column]) {
			some = true
		} else if !slices.Contains([]string{"NA", "N/A", "NULL", "-"}, strings.ToUpper(row[column])) {
			return false
		}
	}
	return some
}

func namesVariables(values, variables []string) bool {
	return slices.EqualFunc(values, variables, func(value, name string) bool {
		return strings.EqualFold(strings.Trim(value, `"#`), strings.TrimPrefix(name, attributePrefix))
	})
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.Trim(text, `",`), 64)
	return err == nil
}
