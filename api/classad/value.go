package classad

import "math"

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	KindUndefined Kind = iota
	KindError
	KindBool
	KindInt
	KindReal
	KindString
	KindList
	KindAd
	KindAbsTime
	KindRelTime
)

// String returns the kind's name, such as "integer".
func (k Kind) String() string {
	return [...]string{
		"undefined", "error", "boolean", "integer", "real", "string", "list", "classad", "abstime", "reltime",
	}[k]
}

// Value is the immutable result of an evaluation. The zero Value is undefined.
type Value struct {
	kind Kind
	zone int32 // an absolute time's seconds east of UTC
	bits int64 // an integer, boolean or absolute time; the bits of a real or relative time
	text string
	ref  *compound
}

// compound is the content of a list or of an ad.
type compound struct {
	items []Value
	size  int // roughly its printed length, counting shared parts each time

	attrs Scope
	outer place // where the ad was written, for the names that it does not define
	top   bool  // the ad is MY or TARGET itself
}

// itemSize is what a list pays for each item, beside the item's own text.
const itemSize = 16

// Undefined returns the value of a missing attribute.
func Undefined() Value { return Value{} }

// Error returns the value of an operation that has no answer, such as 1/0.
func Error() Value { return Value{kind: KindError} }

// Int returns an integer.
func Int(n int64) Value { return Value{kind: KindInt, bits: n} }

// Real returns a real number.
func Real(f float64) Value { return Value{kind: KindReal, bits: int64(math.Float64bits(f))} }

// String returns a string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// List returns a list. It keeps items, which must not change afterwards.
func List(items ...Value) Value {
	size := 0
	for _, item := range items {
		size += itemSize + item.size()
	}
	return Value{kind: KindList, ref: &compound{items: items, size: size}}
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsTrue reports whether v is true or a number other than zero, which is how a
// requirement is judged.
func (v Value) IsTrue() bool {
	if v.kind == KindReal {
		return v.float() != 0
	}
	return (v.kind == KindBool || v.kind == KindInt) && v.bits != 0
}

// Int returns an integer, a boolean as 0 or 1, or a real without its fraction.
// A real beyond the range of int64 gives the nearest end of that range.
func (v Value) Int() (int64, bool) {
	if v.kind == KindBool || v.kind == KindInt {
		return v.bits, true
	}
	switch f := v.float(); {
	case v.kind != KindReal || math.IsNaN(f):
		return 0, false
	case f >= math.MaxInt64:
		return math.MaxInt64, true
	case f <= math.MinInt64:
		return math.MinInt64, true
	default:
		return int64(f), true
	}
}

// Number returns an integer, a real, or a boolean as 0 or 1.
func (v Value) Number() (float64, bool) {
	if !v.isNumber() {
		return 0, false
	}
	return v.number(), true
}

// Text returns the content of a string.
func (v Value) Text() (string, bool) { return v.text, v.kind == KindString }

// Bool returns a boolean. Unlike IsTrue, it does not take numbers.
func (v Value) Bool() (value, ok bool) {
	return v.kind == KindBool && v.bits != 0, v.kind == KindBool
}

// Items returns the items of a list, which the caller must not change.
func (v Value) Items() ([]Value, bool) {
	if v.kind != KindList {
		return nil, false
	}
	return v.ref.items, true
}

// String returns the value in ClassAd syntax.
func (v Value) String() string { return string(appendValue(nil, v)) }

func (v Value) isNumber() bool { return v.kind >= KindBool && v.kind <= KindReal }

func (v Value) isCompound() bool { return v.ref != nil }

// isExceptional reports whether v is undefined or error.
func (v Value) isExceptional() bool { return v.kind <= KindError }

func (v Value) float() float64 { return math.Float64frombits(uint64(v.bits)) }

// number returns a number, or a time in seconds.
func (v Value) number() float64 {
	if v.kind == KindReal || v.kind == KindRelTime {
		return v.float()
	}
	return float64(v.bits)
}

func (v Value) size() int {
	if v.ref != nil {
		return v.ref.size
	}
	return len(v.text)
}
