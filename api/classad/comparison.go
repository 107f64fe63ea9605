package classad

import (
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
func (e *Expr) Comparison(now time.Time) (Comparison, bool) {
	if e = e.bare(); e.form != formChain || len(e.ops) != 1 || !e.ops[0].compares() {
		return Comparison{}, false
	}
	attr, op, other := e.operands[0].bare(), e.ops[0], e.operands[1].bare()
	if attr.readsOnlyClock() {
		attr, op, other = other, op.mirrored(), attr
	}
	if attr.form != formAttr || !other.readsOnlyClock() {
		return Comparison{}, false
	}
	return Comparison{attr.reference(), op.symbol(), other.Eval(&Env{Now: now})}, true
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
