package table

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns text as one line that does nothing to a terminal. Control
// characters, and those that reorder text, are spelt out as in Go: \n, \x1b.
func Clean(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Steers) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		if Steers(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// Steers reports whether a character moves the cursor or changes how later text is shown.
func Steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Shorten cuts text to at most width characters, and marks the cut.
func Shorten(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return string([]rune(text)[:width-1]) + "…"
}

// CSVCell cleans text for a CSV file, and puts an apostrophe before what a
// spreadsheet would run as a formula. It is not for numbers.
func CSVCell(text string) string {
	text = Clean(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
