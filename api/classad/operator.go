package classad

import (
	"cmp"
	"math"
)

type operator uint8

// The operators, from the loosest binding to the tightest.
const (
	opNone operator = iota
	opOr
	opAnd
	opBitOr
	opBitXor
	opBitAnd
	opIs
	opIsnt
	opEqual
	opNotEqual
	opLess
	opLessEqual
	opGreater
	opGreaterEqual
	opShiftLeft
	opShiftRight
	opShiftUnsigned
	opAdd
	opSub
	opMul
	opDiv
	opMod
	opNot
	opComplement
)

var operators = [...]struct {
	symbol     string
	precedence int
}{
	opOr: {"||", 1}, opAnd: {"&&", 2}, opBitOr: {"|", 3}, opBitXor: {"^", 4}, opBitAnd: {"&", 5},
	opIs: {"=?=", 6}, opIsnt: {"=!=", 6}, opEqual: {"==", 6}, opNotEqual: {"!=", 6},
	opLess: {"<", 7}, opLessEqual: {"<=", 7}, opGreater: {">", 7}, opGreaterEqual: {">=", 7},
	opShiftLeft: {"<<", 8}, opShiftRight: {">>", 8}, opShiftUnsigned: {">>>", 8},
	opAdd: {"+", 9}, opSub: {"-", 9}, opMul: {"*", 10}, opDiv: {"/", 10}, opMod: {"%", 10},
	opNot: {symbol: "!"}, opComplement: {symbol: "~"},
}

func (op operator) symbol() string { return operators[op].symbol }

func (op operator) precedence() int { return operators[op].precedence }

func (op operator) compares() bool { return opIs <= op && op <= opGreaterEqual }

func binaryOperator(symbol string) operator {
	for op := opOr; op <= opMod; op++ {
		if s := op.symbol(); s[0] == symbol[0] && s == symbol {
			return op
		}
	}
	return opNone
}

func applyUnary(op operator, v Value) Value {
	switch {
	case v.isExceptional():
		return v
	case op == opNot && v.isNumber():
		return Bool(!v.IsTrue())
	case op == opComplement && v.Kind() == KindInt:
		return Int(^v.bits)
	case op == opAdd && (v.Kind() == KindInt || v.Kind() == KindReal || v.Kind() == KindRelTime):
		return v
	case op == opSub && v.Kind() == KindInt:
		return Int(-v.bits)
	case op == opSub && (v.Kind() == KindReal || v.Kind() == KindRelTime):
		v.bits ^= math.MinInt64 // the sign bit
		return v
	}
	return Error()
}

// apply computes any binary operator but && and ||, which do not evaluate both sides.
func apply(op operator, a, b Value) Value {
	switch {
	case op == opIs || op == opIsnt:
		if a.Kind() == b.Kind() && a.isCompound() {
			return Error()
		}
		return Bool(identical(a, b) == (op == opIs))
	case a.Kind() == KindError || b.Kind() == KindError:
		return Error()
	case a.Kind() == KindUndefined || b.Kind() == KindUndefined:
		return Undefined()
	case op.compares():
		return compare(op, a, b)
	case op < opAdd:
		return bitwise(op, a, b)
	case !a.isNumber() || !b.isNumber():
		return timeArithmetic(op, a, b)
	case a.Kind() == KindReal || b.Kind() == KindReal:
		return realArithmetic(op, a.number(), b.number())
	}
	return intArithmetic(op, a.bits, b.bits)
}

func identical(a, b Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == KindReal || kind == KindRelTime:
		return a.float() == b.float()
	case kind == KindAbsTime:
		return a.bits == b.bits && a.ref.zone == b.ref.zone
	}
	return a == b
}

func compare(op operator, a, b Value) Value {
	var order int
	switch numbers := a.isNumber() && b.isNumber(); {
	case numbers && a.Kind() != KindReal && b.Kind() != KindReal:
		order = cmp.Compare(a.bits, b.bits)
	case a.Kind() == KindString && b.Kind() == KindString:
		order = compareFolded(a.text, b.text)
	case numbers || a.Kind() == b.Kind() && !a.isCompound():
		if math.IsNaN(a.number()) || math.IsNaN(b.number()) {
			return Bool(op == opNotEqual)
		}
		order = cmp.Compare(a.number(), b.number())
	default:
		return Error()
	}
	return Bool(op.accepts(order))
}

// accepts reports whether a comparison holds for operands in the given order.
func (op operator) accepts(order int) bool {
	switch {
	case order < 0:
		return op == opLess || op == opLessEqual || op == opNotEqual
	case order > 0:
		return op == opGreater || op == opGreaterEqual || op == opNotEqual
	}
	return op == opEqual || op == opLessEqual || op == opGreaterEqual
}

func bitwise(op operator, a, b Value) Value {
	if a.Kind() != KindInt || b.Kind() != KindInt {
		return Error()
	}
	shift := b.bits & 63
	switch op {
	case opBitOr:
		return Int(a.bits | b.bits)
	case opBitXor:
		return Int(a.bits ^ b.bits)
	case opBitAnd:
		return Int(a.bits & b.bits)
	case opShiftLeft:
		return Int(a.bits << shift)
	case opShiftRight:
		return Int(a.bits >> shift)
	default:
		return Int(int64(uint64(a.bits) >> shift))
	}
}

func intArithmetic(op operator, a, b int64) Value {
	switch {
	case op == opAdd:
		return Int(a + b)
	case op == opSub:
		return Int(a - b)
	case op == opMul:
		return Int(a * b)
	case b == 0:
		return Error()
	case op == opMod:
		return Int(a % b)
	case a == math.MinInt64 && b == -1:
		return Int(math.MaxInt64)
	}
	return Int(a / b)
}

func realArithmetic(op operator, a, b float64) Value {
	var result float64
	switch op {
	case opAdd:
		result = a + b
	case opSub:
		result = a - b
	case opMul:
		result = a * b
	case opDiv:
		result = a / b
	default:
		return Error()
	}
	// HTCondor lets NaN and negative infinity through.
	if math.IsInf(result, 1) {
		return Error()
	}
	return Real(result)
}
