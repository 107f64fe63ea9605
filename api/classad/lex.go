package classad

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenLiteral
	tokenName
	tokenSymbol
)

type token struct {
	kind  tokenKind
	start int
	text  string // a name without its quotes, or a symbol
	value Value
}

// lexer holds the current token. After the first error it yields only the end,
// so the parser unwinds without checking at each step.
type lexer struct {
	text string
	old  bool // strings have the old syntax
	pos  int  // just past tok
	tok  token
	err  error
}

func (l *lexer) failf(at int, format string, args ...any) {
	if l.err == nil {
		before := l.text[:at]
		where := fmt.Sprintf("column %d", utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])+1)
		if strings.Contains(strings.TrimRight(l.text, "\r\n"), "\n") {
			where = fmt.Sprintf("line %d, %s", strings.Count(before, "\n")+1, where)
		}
		l.err = errors.New(where + ": " + fmt.Sprintf(format, args...))
	}
	l.pos = len(l.text)
	l.tok = token{start: l.pos}
}

func (l *lexer) next() {
	l.skipBlanks()
	l.tok = token{start: l.pos}
	switch rest := l.text[l.pos:]; {
	case rest == "":
	case startsNumber(rest):
		l.number()
	case isWordByte(rest[0]):
		word := rest[:span(rest, isWordByte)]
		tok, reserved := keyword(word)
		if !reserved {
			tok = token{kind: tokenName, text: word}
		}
		tok.start = l.pos
		l.tok, l.pos = tok, l.pos+len(word)
	case rest[0] == '"':
		if text := l.quoted('"'); l.err == nil {
			l.tok.kind, l.tok.value = tokenLiteral, String(text)
		}
	case rest[0] == '\'':
		if text := l.quoted('\''); l.err == nil {
			l.tok.kind, l.tok.text = tokenName, text
		}
	default:
		l.symbol(rest)
	}
}

func (l *lexer) skipBlanks() {
	for {
		l.pos += span(l.text[l.pos:], isSpace)
		switch rest := l.text[l.pos:]; {
		case strings.HasPrefix(rest, "//"):
			l.pos += span(rest, func(c byte) bool { return c != '\n' })
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				l.failf(l.pos, "this comment has no closing */")
			}
			l.pos = len(l.text) - len(after)
		default:
			return
		}
	}
}

func keyword(word string) (token, bool) {
	switch is := func(key string) bool { return len(word) == len(key) && compareFolded(word, key) == 0 }; {
	case is("true"), is("false"):
		return token{kind: tokenLiteral, value: Bool(is("true"))}, true
	case is("undefined"):
		return token{kind: tokenLiteral}, true
	case is("error"):
		return token{kind: tokenLiteral, value: Error()}, true
	case is("is"):
		return token{kind: tokenSymbol, text: "=?="}, true
	case is("isnt"):
		return token{kind: tokenSymbol, text: "=!="}, true
	}
	return token{}, false
}

func (l *lexer) symbol(rest string) {
	for n := min(3, len(rest)); n > 0; n-- {
		if binaryOperator(rest[:n]) != opNone || n == 1 && strings.ContainsAny(rest[:1], "()[]{},;.?:=!~") {
			l.tok.kind, l.tok.text = tokenSymbol, rest[:n]
			l.pos += n
			return
		}
	}
	char, _ := utf8.DecodeRuneInString(rest)
	l.failf(l.pos, "unexpected character %q", char)
}

func startsNumber(s string) bool {
	s = strings.TrimPrefix(s, ".")
	return s != "" && isDigit(s[0])
}

// numberLength returns the length of the signed decimal number that starts s, or 0.
func numberLength(s string) int {
	n := signLength(s)
	if !startsNumber(s[n:]) {
		return 0
	}
	n += span(s[n:], isDigit)
	if n < len(s) && s[n] == '.' {
		n += 1 + span(s[n+1:], isDigit)
	}
	if n < len(s) && lowerByte(s[n]) == 'e' {
		first := n + 1 + signLength(s[n+1:])
		if digits := span(s[first:], isDigit); digits > 0 {
			n = first + digits
		}
	}
	return n
}

func signLength(s string) int {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return 1
	}
	return 0
}

// number reads the number, which may have a sign, at the start of the current token.
func (l *lexer) number() {
	start := l.tok.start
	text := l.text[start : start+numberLength(l.text[start:])]
	l.pos = start + len(text)
	if extra := span(l.text[l.pos:], isWordByte); extra > 0 {
		if _, reserved := keyword(l.text[l.pos : l.pos+extra]); !reserved {
			l.failf(start, "%.40q is not a number", l.text[start:l.pos+extra])
			return
		}
	}
	v := leadingNumber(text)
	l.tok.kind, l.tok.value = tokenLiteral, v
	overflowed := v.Kind() == KindReal && (math.IsInf(v.float(), 0) || !strings.ContainsAny(text, ".eE"))
	if overflowed || !v.isNumber() {
		l.failf(start, "the number %.40s is too large", text)
	}
}

// quoted reads a string or a quoted name. Neighbouring ones join, as in C.
func (l *lexer) quoted(quote byte) string {
	var text []byte
	for i := l.pos + 1; i < len(l.text); {
		switch c := l.text[i]; {
		case c == '\\':
			char, n := l.escape(l.text[i+1:], quote)
			text, i = append(text, char), i+1+n
		case c != quote:
			text, i = append(text, c), i+1
		default:
			following := i + 1 + span(l.text[i+1:], isSpace)
			if following == len(l.text) || l.text[following] != quote {
				l.pos = i + 1
				return string(text)
			}
			i = following + 1
		}
	}
	l.failf(l.pos, "this %c has no closing %[1]c", quote)
	return ""
}

const (
	escapeLetters = `abfnrtv\"'?`
	escapedBytes  = "\a\b\f\n\r\t\v\\\"'?"
)

// escape returns what a backslash before rest stands for, and how much of rest
// that uses. A backslash that starts no escape stays, so "\d" works in a pattern.
func (l *lexer) escape(rest string, quote byte) (char byte, used int) {
	if rest == "" {
		return '\\', 0
	}
	if l.old {
		// A quote that ends the line closes the string, as in "C:\dir\".
		if rest[0] == quote && span(rest[1:], isSpace) < len(rest)-1 {
			return quote, 1
		}
		return '\\', 0
	}
	if i := strings.IndexByte(escapeLetters, rest[0]); i >= 0 {
		return escapedBytes[i], 1
	}
	for used < min(3, len(rest)) && '0' <= rest[used] && rest[used] <= '7' && char < 0o40 {
		char = char<<3 | (rest[used] - '0')
		used++
	}
	if used == 0 {
		return '\\', 0
	}
	return char, used
}
