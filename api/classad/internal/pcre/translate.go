package pcre

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// What regexp/syntax lacks is handed to it as a named group whose name starts with one of these.
const (
	markGroup     = "g"
	markAtomic    = "t"
	markAhead     = "a"
	markNotAhead  = "A"
	markBehind    = "b"
	markNotBehind = "B"
	markBackref   = "r"
)

// highBytes is the rune that stands for byte 0x80. It and the next 127 have no
// letter case, and are low enough that folding a range up to them is quick.
const highBytes = 0x600

// translator rewrites a PCRE pattern in the syntax of regexp/syntax.
type translator struct {
	rest     string
	extended bool // blanks and # comments are ignored
	out      []byte
	atom     int   // where in out the last thing that can be repeated starts
	open     []int // where each unclosed group starts
	groups   int
	names    map[string]int
	err      error
}

func (t *translator) emit(s string) { t.out = append(t.out, s...) }

func (t *translator) take(prefix string) bool {
	var found bool
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// until consumes and returns the text before closer, and consumes closer.
func (t *translator) until(closer string) string {
	before, after, found := strings.Cut(t.rest, closer)
	if t.rest = after; !found {
		t.err = errors.New("missing " + closer)
	}
	return before
}

func (t *translator) copyByte() {
	r := rune(t.rest[0])
	t.rest = t.rest[1:]
	t.out = utf8.AppendRune(t.out, byteRune(r))
}

func byteRune(r rune) rune {
	if r >= 0x80 {
		return r - 0x80 + highBytes
	}
	return r
}

func (t *translator) translate() error {
	for t.rest != "" && t.err == nil {
		switch c := t.rest[0]; {
		case t.extended && strings.IndexByte(" \t\n\v\f\r", c) >= 0:
			t.rest = t.rest[1:]
		case t.extended && c == '#':
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.take("(?#"):
			t.until(")")
		case t.take("("):
			t.open = append(t.open, len(t.out))
			t.group()
		case c == ')' && len(t.open) > 0:
			t.atom, t.open = t.open[len(t.open)-1], t.open[:len(t.open)-1]
			t.copyByte()
		case quantifierLength(t.rest) > 0:
			t.quantifier()
		default:
			t.atom = len(t.out)
			t.single()
		}
	}
	return t.err
}

func quantifierLength(s string) int {
	if s[0] == '*' || s[0] == '+' || s[0] == '?' {
		return 1
	}
	if s[0] == '{' {
		if after := strings.TrimLeft(s[1:], "0123456789,"); len(after) < len(s)-1 && strings.HasPrefix(after, "}") {
			return len(s) - len(after) + 1
		}
	}
	return 0
}

func (t *translator) quantifier() {
	n := quantifierLength(t.rest)
	t.emit(t.rest[:n])
	if t.rest = t.rest[n:]; t.take("+") {
		t.out = slices.Insert(t.out, t.atom, []byte(opening(markAtomic))...)
		t.emit(")")
	}
}

func opening(name string) string { return "(?P<" + name + ">" }

// group translates what follows an opening parenthesis.
func (t *translator) group() {
	for _, kind := range [...]struct{ prefix, mark string }{
		{"?=", markAhead}, {"?!", markNotAhead}, {"?<=", markBehind}, {"?<!", markNotBehind}, {"?>", markAtomic},
	} {
		if t.take(kind.prefix) {
			t.emit(opening(kind.mark))
			return
		}
	}
	switch {
	case t.take("?P="):
		t.open, t.atom = t.open[:len(t.open)-1], len(t.out)
		t.backref(t.until(")"))
	case t.take("?<"), t.take("?P<"):
		t.capture(t.until(">"))
	case t.take("?'"):
		t.capture(t.until("'"))
	case t.take("?"):
		t.flags()
	default:
		t.capture("")
	}
}

func (t *translator) capture(name string) {
	t.groups++
	if name != "" {
		if t.names == nil {
			t.names = map[string]int{}
		}
		t.names[name] = t.groups
	}
	t.emit(opening(markGroup + strconv.Itoa(t.groups)))
}

func (t *translator) backref(name string) { t.emit(opening(markBackref+name) + ")") }

func (t *translator) flags() {
	after := strings.TrimLeft(t.rest, "imsxU-")
	on, off, _ := strings.Cut(t.rest[:len(t.rest)-len(after)], "-")
	if t.rest = after; !strings.HasPrefix(after, ":") && !strings.HasPrefix(after, ")") {
		t.err = errors.New("this kind of group is not supported")
	}
	t.extended = (t.extended || strings.Contains(on, "x")) && !strings.Contains(off, "x")
	t.emit(strings.TrimSuffix("(?"+strings.ReplaceAll(on+"-"+off, "x", ""), "-"))
}

// single translates one character, escape or class.
func (t *translator) single() {
	switch {
	case t.take("["):
		t.class()
	case t.take(`\Z`):
		t.emit(`(?-m:$)`)
	case t.take(`\R`):
		t.emit(`(?:\r\n|[\n\v\f\r])`)
	case t.take(`\h`):
		t.emit(`[ \t]`)
	case t.take(`\H`):
		t.emit(`[^ \t]`)
	case t.take(`\k<`):
		t.backref(t.until(">"))
	case t.take(`\g{`), t.take(`\k{`):
		t.backref(t.until("}"))
	case len(t.rest) > 1 && t.rest[0] == '\\' && '1' <= t.rest[1] && t.rest[1] <= '9':
		t.backref(t.rest[1:2])
		t.rest = t.rest[2:]
	default:
		t.character()
	}
}

func (t *translator) class() {
	t.emit("[")
	for _, leading := range []string{"^", "]"} {
		if t.take(leading) {
			t.emit(leading)
		}
	}
	for t.rest != "" && t.rest[0] != ']' {
		switch {
		case t.take("[:"):
			t.emit("[:" + t.until(":]") + ":]")
		case t.take(`\h`):
			t.emit(` \t`)
		default:
			t.character()
		}
	}
	t.until("]")
	t.emit("]")
}

// character translates what means the same inside and outside a class.
func (t *translator) character() {
	switch {
	case t.take(`\Q`):
		var quoted string
		quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
		for i := range len(quoted) {
			t.atom = len(t.out)
			t.emitCode(rune(quoted[i]))
		}
	case t.take(`\x{`):
		t.hexByte(t.until("}"))
	case len(t.rest) >= 4 && t.take(`\x`):
		t.hexByte(t.rest[:2])
		t.rest = t.rest[2:]
	case t.take(`\e`):
		t.emitCode(0x1b)
	case len(t.rest) > 1 && t.take(`\`):
		if t.rest[0] < 0x80 {
			t.emit(`\`)
		}
		t.copyByte()
	default:
		t.copyByte()
	}
}

func (t *translator) hexByte(digits string) {
	code, err := strconv.ParseUint(digits, 16, 8)
	if err != nil {
		t.err = err
	}
	t.emitCode(rune(code))
}

func (t *translator) emitCode(code rune) {
	t.emit(`\x{` + strconv.FormatInt(int64(byteRune(code)), 16) + "}")
}
