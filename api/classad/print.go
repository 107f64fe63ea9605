package classad

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// String returns text that Parse reads as the same expression.
func (e *Expr) String() string { return string(e.AppendTo(nil)) }

// AppendTo appends what [Expr.String] returns.
func (e *Expr) AppendTo(b []byte) []byte {
	text := appendExpr(b, e)
	if len(text)-len(b) > maxExprBytes && e.source != "" {
		return append(b, e.source...) // regular spacing would take it past what Parse accepts
	}
	return text
}

// AppendTo appends what [Value.String] returns.
func (v Value) AppendTo(b []byte) []byte { return appendValue(b, v) }

// Quote returns the string literal for s.
func Quote(s string) string { return string(appendQuoted(nil, s, '"')) }

func appendExpr(b []byte, e *Expr) []byte {
	switch e.form {
	case formLiteral:
		b = appendValue(b, e.value)
	case formAttr:
		b = appendName(append(b, [...]string{"", "MY.", "TARGET."}[e.side]...), e.spelling)
	case formRootAttr:
		b = appendName(append(b, '.'), e.spelling)
	case formParens:
		b = append(appendExpr(append(b, '('), e.operands[0]), ')')
	case formUnary:
		b = appendUnary(b, e)
	case formChain:
		b = appendExpr(b, e.operands[0])
		for i, op := range e.ops {
			b = append(append(append(b, ' '), op.symbol()...), ' ')
			b = appendExpr(b, e.operands[i+1])
		}
	case formConditional:
		b = appendJoined(append(appendExpr(b, e.operands[0]), " ? "...), e.operands[1:], " : ")
	case formElvis:
		b = appendJoined(b, e.operands, " ?: ")
	case formSelect:
		b = appendExpr(b, e.operands[0])
		if e.operands[0].value.isNumber() {
			b = append(b, ' ') // or the dot would be a decimal point
		}
		b = appendName(append(b, '.'), e.spelling)
	case formIndex:
		b = append(appendJoined(b, e.operands, "["), ']')
	case formCall:
		b = append(appendJoined(append(appendName(b, e.spelling), '('), e.operands, ", "), ')')
	case formList:
		b = append(appendJoined(append(b, '{'), e.operands, ", "), '}')
	case formRecord:
		b = appendAd(b, e.ad)
	}
	return b
}

func appendUnary(b []byte, e *Expr) []byte {
	b = append(b, e.ops[0].symbol()...)
	operand := len(b)
	b = appendExpr(b, e.operands[0])
	if e.ops[0] == opSub && isDigit(b[operand]) {
		b = slices.Insert(b, operand, ' ') // or the sign would join the literal
	}
	return b
}

func appendJoined(b []byte, exprs []*Expr, separator string) []byte {
	for i, e := range exprs {
		if i > 0 {
			b = append(b, separator...)
		}
		b = appendExpr(b, e)
	}
	return b
}

func appendAd(b []byte, ad *Ad) []byte {
	b = append(b, '[')
	separator := ""
	for name, e := range ad.All() {
		b = appendExpr(append(appendName(append(b, separator...), name), " = "...), e)
		separator = "; "
	}
	return append(b, ']')
}

func appendName(b []byte, name string) []byte {
	if ValidName(name) {
		return append(b, name...)
	}
	return appendQuoted(b, name, '\'')
}

func appendValue(b []byte, v Value) []byte {
	switch v.Kind() {
	case KindUndefined, KindError:
		b = append(b, v.Kind().String()...)
	case KindBool:
		b = strconv.AppendBool(b, v.bits != 0)
	case KindInt:
		b = strconv.AppendInt(b, v.bits, 10)
	case KindReal:
		b = appendReal(b, v.float())
	case KindString:
		b = appendQuoted(b, v.text, '"')
	case KindList:
		b = append(b, '{')
		for i, item := range v.ref.items {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendValue(b, item)
		}
		b = append(b, '}')
	case KindAd:
		b = appendAd(b, v.ref.listing())
	case KindAbsTime:
		b = fmt.Appendf(b, "absTime(%q)", absTimeText(v))
	case KindRelTime:
		b = fmt.Appendf(b, "relTime(%q)", relTimeText(v))
	}
	return b
}

// appendReal writes the shortest text that reads back as the same real.
func appendReal(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, `real("NaN")`...)
	case math.IsInf(f, 1):
		return append(b, `real("INF")`...)
	case math.IsInf(f, -1):
		return append(b, `real("-INF")`...)
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.AppendFloat(b, f, 'E', -1, 64)
	}
	start := len(b)
	if b = strconv.AppendFloat(b, f, 'f', -1, 64); bytes.IndexByte(b[start:], '.') < 0 {
		b = append(b, ".0"...)
	}
	return b
}

// appendQuoted writes valid UTF-8 on one line, whatever s holds.
func appendQuoted(b []byte, s string, quote byte) []byte {
	b = append(b, quote)
	for s != "" {
		char, n := utf8.DecodeRuneInString(s)
		switch c := s[0]; {
		case c == quote || c == '\\' || '\a' <= c && c <= '\r':
			b = append(b, '\\', escapeLetters[strings.IndexByte(escapedBytes, c)])
		case c < ' ' || c == 0x7f || char == utf8.RuneError && n == 1:
			b = append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		default:
			b = append(b, s[:n]...)
		}
		s = s[n:]
	}
	return append(b, quote)
}
