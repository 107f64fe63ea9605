package classad

import "strings"

// Name is an attribute name in lower case, as Fold returns it.
type Name string

// Fold returns the Name under which an attribute is looked up.
func Fold(name string) Name { return Name(lower(name)) }

// ValidName reports whether name can be written without quotes: it is letters,
// digits and underscores, does not start with a digit, and is not a keyword.
func ValidName(name string) bool {
	if name == "" || isDigit(name[0]) || span(name, isWordByte) < len(name) {
		return false
	}
	_, reserved := keyword(name)
	return !reserved
}

// Letter case is ASCII's throughout, as it is in HTCondor.
func lower(s string) string { return mapBytes(s, lowerByte) }

func upper(s string) string { return mapBytes(s, upperByte) }

func mapBytes(s string, convert func(byte) byte) string {
	same := span(s, func(c byte) bool { return convert(c) == c })
	if same == len(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for i := range len(s) {
		b.WriteByte(convert(s[i]))
	}
	return b.String()
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func upperByte(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - ('a' - 'A')
	}
	return c
}

// compareFolded orders two strings without regard to letter case.
func compareFolded(a, b string) int {
	if a == b {
		return 0
	}
	for i := range min(len(a), len(b)) {
		if x, y := lowerByte(a[i]), lowerByte(b[i]); x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

// span returns how many leading bytes of s are accepted.
func span(s string, accept func(byte) bool) int {
	n := 0
	for n < len(s) && accept(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

func isWordByte(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
