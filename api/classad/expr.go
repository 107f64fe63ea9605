package classad

import (
	"slices"

	"github.com/roost-sched/roost/api/classad/internal/pcre"
)

// Expr is a parsed expression. It is immutable and safe for concurrent use.
type Expr struct {
	form   form
	side   Side // of a formAttr
	traits traits
	height int
	size   int // roughly its printed length

	name     Name // of a formAttr or formSelect
	operands []*Expr
	ops      []operator    // ops[i] stands before operands[i+1] in a chain, before operands[0] in a formUnary
	value    Value         // of a formLiteral
	spelling string        // of a name or function
	fn       *function     // nil if the function is unknown
	pattern  *pcre.Pattern // the compiled constant pattern of a call
	ad       *Ad           // of a formRecord
	source   string        // of a whole parsed expression
}

// form is the syntactic shape of an Expr.
type form uint8

const (
	formLiteral  form = iota
	formAttr          // a, MY.a, TARGET.a
	formRootAttr      // .a
	formParens        // kept so that an expression prints as it was grouped
	formUnary
	formChain // operands joined by operators of one precedence; flat, so that length is not depth
	formConditional
	formElvis
	formSelect
	formIndex
	formCall
	formList
	formRecord
)

// traits say what an expression, or any part of it, depends on.
type traits uint8

const (
	readsAttrs traits = 1 << iota
	readsClock
	readsEnv // the seed or the time zone
	dynamic
	hasRecord
)

// Side says in which ad a reference looks.
type Side uint8

// An Unscoped reference looks in MY and then in TARGET.
const (
	Unscoped Side = iota
	My
	Target
)

// Reference is an attribute that an expression reads.
type Reference struct {
	Scope Side
	Name  Name
}

// Literal returns the expression whose value is v.
func Literal(v Value) *Expr {
	if v.Kind() == KindAd {
		return newRecord(v.ref.listing())
	}
	if items, _ := v.Items(); slices.ContainsFunc(items, Value.isCompound) {
		operands := make([]*Expr, len(items))
		for i, item := range items {
			operands[i] = Literal(item)
		}
		return newList(operands)
	}
	return finish(&Expr{form: formLiteral, value: v})
}

// newList makes a list of literals into one literal, which costs nothing to evaluate.
func newList(operands []*Expr) *Expr {
	items := make([]Value, len(operands))
	for i, operand := range operands {
		if operand.form != formLiteral {
			return finish(&Expr{form: formList, operands: operands})
		}
		items[i] = operand.value
	}
	return finish(&Expr{form: formLiteral, value: List(items...)})
}

func newRecord(ad *Ad) *Expr {
	e := &Expr{form: formRecord, ad: ad, traits: hasRecord}
	for name, operand := range ad.All() {
		e.operands = append(e.operands, operand)
		e.size += len(name)
	}
	return finish(e)
}

// finish derives what a new node inherits from its operands.
func finish(e *Expr) *Expr {
	e.size += itemSize + len(e.spelling) + e.value.size()
	for _, operand := range e.operands {
		e.traits |= operand.traits
		e.height = max(e.height, operand.height+1)
		e.size += operand.size
	}
	return e
}

// Constant returns the value of an expression that reads no attribute, clock,
// time zone or random number.
func (e *Expr) Constant() (Value, bool) {
	if e.traits&(readsClock|readsEnv|dynamic) != 0 {
		return Value{}, false
	}
	// The names in a nested ad may all be its own.
	if e.traits&readsAttrs != 0 && (e.traits&hasRecord == 0 || len(e.References()) > 0) {
		return Value{}, false
	}
	return e.Eval(nil), true
}

// ReadsClock reports whether the expression itself names the clock, as time()
// and CurrentTime do. Env.ClockRead also covers the attributes that it reads.
func (e *Expr) ReadsClock() bool { return e.traits&readsClock != 0 }

// Dynamic reports whether the expression computes names, as eval(s) and MY[s]
// do, so that References and ReadsClock may not tell all.
func (e *Expr) Dynamic() bool { return e.traits&dynamic != 0 }

// Clauses returns the operands of the top-level && chain, through parentheses.
// Any other expression is its own single clause.
func (e *Expr) Clauses() []*Expr { return e.appendClauses(nil) }

func (e *Expr) appendClauses(clauses []*Expr) []*Expr {
	for e.form == formParens {
		e = e.operands[0]
	}
	if e.form != formChain || e.ops[0] != opAnd {
		return append(clauses, e)
	}
	for _, operand := range e.operands {
		clauses = operand.appendClauses(clauses)
	}
	return clauses
}

// References returns the attributes that the expression names, once each, in
// order of appearance. It does not follow them into their own expressions.
func (e *Expr) References() []Reference {
	var refs []Reference
	seen := map[Reference]bool{}
	e.visitReferences(nil, func(attr *Expr) {
		if ref := attr.reference(); !seen[ref] {
			seen[ref] = true
			refs = append(refs, ref)
		}
	})
	return refs
}

func (e *Expr) reference() Reference {
	if e.form == formRootAttr {
		return Reference{Scope: My, Name: e.name}
	}
	return Reference{Scope: e.side, Name: e.name}
}

// visitReferences visits each attribute node that the enclosing nested ads do not define.
func (e *Expr) visitReferences(enclosing []*Ad, visit func(*Expr)) {
	switch {
	case e.form == formRecord:
		enclosing = append(enclosing, e.ad)
	case e.form == formAttr && e.side != Target:
		defines := func(ad *Ad) bool { return ad.attrs[e.name].expr != nil }
		if (e.side == My || !namesAd(e.name)) && !slices.ContainsFunc(enclosing, defines) {
			visit(e)
		}
	case e.isAttr():
		visit(e)
	}
	for _, operand := range e.operands {
		operand.visitReferences(enclosing, visit)
	}
}
