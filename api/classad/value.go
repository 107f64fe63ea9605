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
	// Four words is the most that the compiler keeps in registers. With a fifth
	// for the kind, evaluation takes three times as long.
	ref  *content // nil if undefined
	bits int64    // an integer, boolean or absolute time; the bits of a real or relative time
	text string
}

// content is a value's kind, and whatever of it does not fit in the Value.
type content struct {
	kind Kind
	size int // roughly the printed length of a list or ad, counting shared parts each time

	items []Value // of a list
	zone  int     // of an absolute time, in seconds east of UTC

	attrs Scope // of an ad
	outer place // where the ad was written, for the names that it does not define
	top   bool  // the ad is MY or TARGET itself
}

// scalars holds the content that all values of a simple kind share. It is never written to.
var scalars = [...]content{
	KindError: {kind: KindError}, KindBool: {kind: KindBool}, KindInt: {kind: KindInt},
	KindReal: {kind: KindReal}, KindString: {kind: KindString}, KindRelTime: {kind: KindRelTime},
}

// itemSize is what a list pays for each item, beside the item's own text.
const itemSize = 16

// Undefined returns the value of a missing attribute.
func Undefined() Value { return Value{} }

// Error returns the value of an operation that has no answer, such as 1/0.
func Error() Value { return Value{ref: &scalars[KindError]} }

// Int returns an integer.
func Int(n int64) Value { return Value{ref: &scalars[KindInt], bits: n} }

// Real returns a real number.
func Real(f float64) Value { return Value{ref: &scalars[KindReal], bits: int64(math.Float64bits(f))} }

// String returns a string.
func String(s string) Value { return Value{ref: &scalars[KindString], text: s} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{ref: &scalars[KindBool], bits: 1}
	}
	return Value{ref: &scalars[KindBool]}
}

// List returns a list. It keeps items, which must not change afterwards.
func List(items ...Value) Value {
	size := 0
	for _, item := range items {
		size += itemSize + item.size()
	}
	return Value{ref: &content{kind: KindList, items: items, size: size}}
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.ref == nil {
		return KindUndefined
	}
	return v.ref.kind
}

// IsTrue reports whether v is true or a number other than zero, which is how a
// requirement is judged.
func (v Value) IsTrue() bool {
	if v.Kind() == KindReal {
		return v.float() != 0
	}
	return (v.Kind() == KindBool || v.Kind() == KindInt) && v.bits != 0
}

// Int returns an integer, a boolean as 0 or 1, or a real without its fraction.
// A real beyond the range of int64 gives the nearest end of that range.
func (v Value) Int() (int64, bool) {
	if v.Kind() == KindBool || v.Kind() == KindInt {
		return v.bits, true
	}
	switch f := v.float(); {
	case v.Kind() != KindReal || math.IsNaN(f):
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
func (v Value) Text() (string, bool) { return v.text, v.Kind() == KindString }

// Bool returns a boolean. Unlike IsTrue, it does not take numbers.
func (v Value) Bool() (value, ok bool) {
	return v.Kind() == KindBool && v.bits != 0, v.Kind() == KindBool
}

// Items returns the items of a list, which the caller must not change.
func (v Value) Items() ([]Value, bool) {
	if v.Kind() != KindList {
		return nil, false
	}
	return v.ref.items, true
}

// String returns the value in ClassAd syntax.
func (v Value) String() string { return string(appendValue(nil, v)) }

func (v Value) isNumber() bool { return v.Kind() >= KindBool && v.Kind() <= KindReal }

func (v Value) isCompound() bool { return v.Kind() == KindList || v.Kind() == KindAd }

// isExceptional reports whether v is undefined or error.
func (v Value) isExceptional() bool { return v.Kind() <= KindError }

func (v Value) float() float64 { return math.Float64frombits(uint64(v.bits)) }

// number returns a number, or a time in seconds.
func (v Value) number() float64 {
	if v.Kind() == KindReal || v.Kind() == KindRelTime {
		return v.float()
	}
	return float64(v.bits)
}

func (v Value) size() int {
	if v.ref != nil {
		return v.ref.size + len(v.text)
	}
	return 0
}
