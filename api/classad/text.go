package classad

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// toText converts a value as string() does. Undefined and error stay as they are.
func (ev *evaluator) toText(v Value) Value {
	switch {
	case v.Kind() == KindString || v.isExceptional():
		return v
	case !ev.spend(allocationSteps + v.size()):
		return Error()
	case v.Kind() == KindAbsTime:
		return String(absTimeText(v))
	case v.Kind() == KindRelTime:
		return String(relTimeText(v))
	}
	return String(string(appendConverted(nil, v)))
}

// appendConverted writes reals and lists as HTCondor's string() does, which is not how Roost prints them.
func appendConverted(b []byte, v Value) []byte {
	if f := v.float(); v.Kind() == KindReal && f != 0 && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return strconv.AppendFloat(b, f, 'E', 15, 64)
	}
	items, isList := v.Items()
	if !isList {
		return appendValue(b, v)
	}
	b = append(b, "{ "...)
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendConverted(b, item)
	}
	return append(b, " }"...)
}

func (ev *evaluator) strcat(operands []*Expr, at place) Value {
	var b strings.Builder
	ev.spend(allocationSteps)
	for _, operand := range operands {
		v := ev.toText(ev.eval(operand, at))
		if v.isExceptional() {
			return v
		}
		ev.write(&b, v.text)
	}
	return String(b.String())
}

func (ev *evaluator) join(operands []*Expr, at place) Value {
	values, _ := ev.list(operands, at).Items()
	if len(values) == 0 {
		return String("")
	}
	separator, parts := values[0], values[1:]
	if items, isList := values[len(values)-1].Items(); isList && len(values) <= 2 {
		if parts = items; len(values) == 1 {
			separator = String("")
		}
	}
	if separator = ev.toText(separator); separator.Kind() == KindError {
		return separator
	}
	var b strings.Builder
	defined, missing := false, separator.Kind() == KindUndefined
	for _, part := range parts {
		switch part = ev.toText(part); {
		case part.Kind() == KindError:
			return part
		case part.Kind() == KindUndefined:
			missing = true
			continue
		case b.Len() > 0:
			ev.write(&b, separator.text)
		}
		ev.write(&b, part.text)
		defined = true
	}
	if missing && !defined {
		return Undefined()
	}
	return String(b.String())
}

func substr(a args) Value {
	s, offset := a.v[0].text, a.v[1].bits
	if offset < 0 {
		offset += int64(len(s))
	}
	s = s[min(max(offset, 0), int64(len(s))):]
	if a.n == 2 {
		return String(s)
	}
	length := a.v[2].bits
	if length < 0 {
		length += int64(len(s))
	}
	return String(s[:min(max(length, 0), int64(len(s)))])
}

func ordering(order func(a, b string) int) *function {
	return &function{params: "tt", pure: func(a args) Value {
		return Int(int64(cmp.Compare(order(a.v[0].text, a.v[1].text), 0)))
	}}
}

// split drops empty parts, except between two of the same delimiter that is not a blank.
func split(a args) Value {
	s, delimiters := a.v[0].text, newByteSet(", \t")
	if a.n == 2 {
		delimiters = newByteSet(a.v[1].text)
	}
	var parts []Value
	start, previous := 0, -1
	for i := range len(s) {
		if !delimiters.has(s[i]) {
			continue
		}
		if i > start || int(s[i]) == previous {
			parts = append(parts, String(s[start:i]))
		}
		if !isSpace(s[i]) {
			previous = int(s[i])
		}
		start = i + 1
	}
	if start < len(s) {
		parts = append(parts, String(s[start:]))
	}
	return List(parts...)
}

func splitUserName(a args) Value {
	user, domain, _ := strings.Cut(a.v[0].text, "@")
	return List(String(user), String(domain))
}

func splitSlotName(a args) Value {
	if !strings.Contains(a.v[0].text, "@") {
		return List(String(""), a.v[0])
	}
	return splitUserName(a)
}
