package classad

import "time"

// Env is all that an evaluation can see. One goroutine may use it again and again.
type Env struct {
	// My is the ad that the expression belongs to, and Target the one that it is
	// matched against. Either may be nil.
	My, Target Scope
	// Now is what time() and CurrentTime give. Its location is the local time zone.
	Now time.Time
	// Seed decides what random() gives: the same seed, the same numbers.
	Seed uint64
	// ClockRead is set by an evaluation that reads Now. The caller resets it.
	ClockRead bool
	// Steps adds up the work of evaluations, for a caller that bounds many of them.
	Steps int
}

// The budget of one evaluation. A step is a node of the expression, a few
// nanoseconds of other work, or bytesPerStep bytes read or made.
const (
	maxSteps     = 100_000
	bytesPerStep = 4
	// maxHeight bounds the Go stack. It is more than any one parsed expression needs.
	maxHeight = 4000
)

// evaluator is the state of one evaluation. It stays on the stack as long as no
// function value or interface receives it.
type evaluator struct {
	Env

	steps  int // left; once negative, the whole result is error
	height int
	active trail
}

// Eval returns the value of the expression. A nil env has no attributes.
func (e *Expr) Eval(env *Env) Value {
	if e.form == formLiteral {
		return e.value
	}
	ev := evaluator{steps: maxSteps}
	if env != nil {
		ev.Env = *env
	}
	v := ev.eval(e, place{})
	if env != nil {
		env.ClockRead = ev.ClockRead
		env.Steps += maxSteps - max(ev.steps, 0)
	}
	if ev.steps < 0 {
		return Error()
	}
	return v
}

// spend reports whether the budget covers that many more steps.
func (ev *evaluator) spend(steps int) bool {
	ev.steps -= steps
	return ev.steps >= 0
}

func (ev *evaluator) spendBytes(n int) bool { return ev.spend(n / bytesPerStep) }

func (ev *evaluator) exhaust() Value {
	ev.steps = -1
	return Error()
}

// paid returns a value that was just made, if the budget covers its size.
func (ev *evaluator) paid(v Value) Value {
	if !ev.spendBytes(v.size()) {
		return Error()
	}
	return v
}

func (ev *evaluator) now() time.Time {
	ev.ClockRead = true
	return ev.Now
}

func (ev *evaluator) eval(e *Expr, at place) Value {
	if !ev.spend(1) {
		return Error()
	}
	switch e.form {
	case formLiteral:
		return e.value
	case formAttr, formRootAttr:
		return ev.attribute(e, at)
	case formParens:
		return ev.eval(e.operands[0], at)
	case formUnary:
		return applyUnary(e.ops[0], ev.eval(e.operands[0], at))
	case formChain:
		if e.ops[0] <= opAnd {
			return ev.logical(e.operands, e.ops[0] == opOr, at)
		}
		return ev.chain(e, at)
	case formConditional:
		return ev.conditional(e.operands, at)
	case formElvis:
		if v := ev.eval(e.operands[0], at); v.Kind() != KindUndefined {
			return v
		}
		return ev.eval(e.operands[1], at)
	case formSelect:
		return ev.selectFrom(ev.eval(e.operands[0], at), e.name)
	case formIndex:
		return ev.index(ev.eval(e.operands[0], at), ev.eval(e.operands[1], at))
	case formCall:
		return ev.call(e, at)
	case formList:
		return ev.list(e.operands, at)
	case formRecord:
		return ev.adValue(content{attrs: e.ad, outer: at})
	}
	return Error()
}

// logical evaluates a chain of || (which true decides) or of && (which false decides).
func (ev *evaluator) logical(operands []*Expr, decisive bool, at place) Value {
	result := Bool(!decisive)
	for _, operand := range operands {
		switch v := ev.eval(operand, at); {
		case v.Kind() == KindUndefined:
			result = v
		case !v.isNumber():
			return Error()
		case v.IsTrue() == decisive:
			return Bool(decisive)
		}
	}
	return result
}

func (ev *evaluator) chain(e *Expr, at place) Value {
	left := ev.eval(e.operands[0], at)
	for i, op := range e.ops {
		right := ev.eval(e.operands[i+1], at)
		if !ev.spendBytes(min(len(left.text), len(right.text))) {
			return Error()
		}
		left = apply(op, left, right)
	}
	return left
}

func (ev *evaluator) conditional(operands []*Expr, at place) Value {
	switch condition := ev.eval(operands[0], at); {
	case condition.Kind() == KindUndefined:
		return condition
	case !condition.isNumber():
		return Error()
	case condition.IsTrue():
		return ev.eval(operands[1], at)
	}
	return ev.eval(operands[2], at)
}

func (ev *evaluator) list(operands []*Expr, at place) Value {
	if !ev.spend(allocationSteps + len(operands)) {
		return Error()
	}
	items := make([]Value, len(operands))
	for i, operand := range operands {
		items[i] = ev.eval(operand, at)
	}
	return ev.paid(List(items...))
}

func (ev *evaluator) index(of, key Value) Value {
	switch {
	case of.Kind() == KindError || key.Kind() == KindError:
		return Error()
	case of.Kind() == KindUndefined || key.Kind() == KindUndefined:
		return Undefined()
	case of.Kind() == KindAd && key.Kind() == KindString && ev.spend(len(key.text)):
		return ev.selectFrom(of, Fold(key.text))
	case of.Kind() == KindList && key.Kind() == KindInt && key.bits >= 0 && key.bits < int64(len(of.ref.items)):
		return of.ref.items[key.bits]
	}
	return Error()
}

// selectFrom returns an attribute of an ad, or the list of that attribute of each ad in a list.
func (ev *evaluator) selectFrom(of Value, name Name) Value {
	switch {
	case of.Kind() == KindUndefined:
		return of
	case of.Kind() == KindAd:
		return ev.resolve(ev.find(name, of.ref.inside(), false))
	case of.Kind() == KindList && ev.spend(allocationSteps+len(of.ref.items)):
		items := make([]Value, len(of.ref.items))
		for i, item := range of.ref.items {
			items[i] = ev.selectFrom(item, name)
		}
		return ev.paid(List(items...))
	}
	return Error()
}
