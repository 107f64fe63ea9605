package supervisor

import (
	"os"
	"strconv"
	"strings"
)

// The files of cgroups, and two of /proc that procfs does not read, are lines with a label and a value.

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// field returns the first word after a label that begins a line.
func field(text, label string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			for word := range strings.FieldsSeq(rest) {
				return word
			}
		}
	}
	return ""
}

// number is field for a number. It gives 0 for anything else.
func number(text, label string) int64 {
	n, _ := strconv.ParseInt(field(text, label), 10, 64)
	return n
}
