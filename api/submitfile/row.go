package submitfile

import (
	"slices"
	"strings"
)

// unitSeparator is what programs put between values that may hold commas and spaces.
const unitSeparator = "\x1f"

// splitRow fills values from a row. Commas and blanks part the values, and the
// last takes the rest of the row.
func splitRow(row string, values []string) {
	exact := strings.Contains(row, unitSeparator)
	last := len(values) - 1
	for i := range last {
		if exact {
			values[i], row, _ = strings.Cut(row, unitSeparator)
			values[i] = strings.Trim(values[i], " \t")
			continue
		}
		end := strings.IndexAny(row, ", \t")
		if end < 0 {
			end = len(row)
		}
		values[i] = row[:end]
		row = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(row[end:], " \t"), ","), " \t")
	}
	values[last] = strings.Trim(row, " \t")
}

// blankRow reports whether a row has no value. A spreadsheet saves an empty
// row as its separators alone.
func blankRow(row string) bool { return strings.Trim(row, ", \t") == "" }

// doubtAboutRow says how a row's values may differ from what its author meant,
// or returns "".
func doubtAboutRow(row string, variables, values []string) string {
	last := len(values) - 1
	halfQuoted := func(value string) bool { return strings.HasPrefix(value, `"`) && strings.Count(value, `"`) == 1 }
	switch {
	case strings.HasPrefix(row, "#"):
		return "this row makes a job: a file of items has no comments"
	case namesVariables(values, variables):
		return "this row looks like a header, and makes a job"
	case last == 0:
		return ""
	case slices.ContainsFunc(values[:last], halfQuoted), strings.Contains(row, `","`):
		return "quotes stay in a value and do not keep it together; only the last variable can hold spaces and commas"
	case values[last] == "":
		return "$(" + variables[last] + ") is empty for this row, whose values are parted only by commas and blanks"
	case strings.Count(row, ",") == last && strings.Contains(values[last], ",") && !strings.Contains(row, unitSeparator):
		return "a blank parts values as a comma does, so $(" + variables[last] + ") gets more than this row's last column"
	case strings.HasSuffix(row, ","):
		return "the comma at the end of this row is part of $(" + variables[last] + ")"
	}
	return ""
}
