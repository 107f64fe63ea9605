package classad

import (
	"math"
	"slices"
	"time"
)

// Alternatives returns the operands of the top-level || chain, through parentheses.
// Any other expression is its own single alternative.
func (e *Expr) Alternatives() []*Expr {
	if e = e.bare(); e.form != formChain || e.ops[0] != opOr {
		return []*Expr{e}
	}
	return slices.Clone(e.operands)
}

func (e *Expr) bare() *Expr {
	for e.form == formParens {
		e = e.operands[0]
	}
	return e
}

// Comparison is an attribute held against a value, as in ExitCode != 0.
type Comparison struct {
	Reference
	// Operator is one of ==, !=, =?=, =!=, <, <=, > and >=, with the attribute on its left.
	Operator string
	Value    Value
}

// Comparison reports whether the expression compares one attribute with what reads no ad. The value is that at a time.
// An attribute by itself is held against false, and an age such as time() - QDate < 60 is solved for its attribute.
func (e *Expr) Comparison(now time.Time) (Comparison, bool) {
	switch e = e.bare(); {
	case e.form == formAttr:
		return Comparison{e.reference(), "!=", Bool(false)}, true
	case e.form == formUnary && len(e.ops) == 1 && e.ops[0] == opNot && e.operands[0].bare().form == formAttr:
		return Comparison{e.operands[0].bare().reference(), "==", Bool(false)}, true
	case e.form != formChain || len(e.ops) != 1 || !e.ops[0].compares():
		return Comparison{}, false
	}
	attr, op, other := e.operands[0].bare(), e.ops[0], e.operands[1].bare()
	if attr.readsOnlyClock() {
		attr, op, other = other, op.mirrored(), attr
	}
	if !other.readsOnlyClock() {
		return Comparison{}, false
	}
	value := other.Eval(&Env{Now: now})
	if attr.form == formChain && len(attr.ops) == 1 && attr.ops[0] == opSub && attr.operands[0].readsOnlyClock() {
		from, fromFits := smallInt(attr.operands[0].Eval(&Env{Now: now}))
		age, ageFits := smallInt(value)
		if !fromFits || !ageFits {
			return Comparison{}, false
		}
		attr, op, value = attr.operands[1].bare(), op.mirrored(), Int(from-age)
	}
	if attr.form != formAttr {
		return Comparison{}, false
	}
	return Comparison{attr.reference(), op.symbol(), value}, true
}

// smallInt returns an integer that a real holds exactly.
func smallInt(v Value) (int64, bool) {
	number, _ := v.Number()
	return int64(number), v.Kind() == KindInt && math.Abs(number) < 1<<52
}

func (e *Expr) readsOnlyClock() bool {
	return e.traits&(readsEnv|dynamic) == 0 &&
		!slices.ContainsFunc(e.References(), func(ref Reference) bool { return ref != Reference{Unscoped, "currenttime"} })
}

// mirrored returns the comparison that means the same with its sides swapped.
func (op operator) mirrored() operator {
	switch op {
	case opLess:
		return opGreater
	case opLessEqual:
		return opGreaterEqual
	case opGreater:
		return opLess
	case opGreaterEqual:
		return opLessEqual
	default:
		return op
	}
}
