package classad

import "strings"

// A param is one letter of a function's signature.
const (
	paramAny       = '*' // even undefined and error
	paramDefined   = 'v'
	paramInt       = 'i'
	paramList      = 'l'
	paramNumeric   = 'n' // any defined value, to be converted to a number
	paramNumbers   = 'N' // a string of numbers
	paramString    = 's'
	paramText      = 't' // any defined value, as string() converts it
	paramOrMissing = 'u' // a string, or undefined
)

// function describes a built-in. Most are a pure function of their arguments,
// which call evaluates, checks and pays for.
type function struct {
	params   string
	optional int  // how many of the last params may be left out
	demands  bool // an undefined argument gives error, not undefined
	costly   bool // it allocates or parses, and so pays more

	pure    func(args) Value
	special special // in place of pure, for those that need the evaluator
}

// special names a built-in that call dispatches by hand, which keeps the evaluator off the heap.
type special uint8

const (
	_ special = iota
	// These get their operands unevaluated.
	callIfThenElse
	callStrcat
	callJoin
	callMergeEnvironment
	callUnparse
	callUnresolved
	callEvalInEachContext
	callCountMatches
	// These get checked arguments.
	callEval
	callRandom
	callTime
	callCurrentTime
	callDayTime
	callTimeZoneOffset
	callAbsTime
	callSplitTime
	callFormatTime
	callRegexp
	callRegexpMember
	callStringListRegexpMember
	callRegexps
	callReplace
	callReplaceAll
)

// args are a call's arguments. Those past n are undefined.
type args struct {
	v [4]Value
	n int
}

// costlySteps is what a costly function pays before the length of its arguments.
const costlySteps = 60

func newCall(name string, operands []*Expr) *Expr {
	e := &Expr{form: formCall, spelling: name, operands: operands, fn: functions[Fold(name)]}
	if e.fn != nil {
		e.traits = e.fn.special.traits(len(operands))
		e.pattern = constantPattern(e)
	}
	return finish(e)
}

func (s special) traits(operands int) traits {
	switch s {
	case callTime, callCurrentTime, callDayTime, callTimeZoneOffset:
		return readsClock
	case callAbsTime, callSplitTime, callFormatTime:
		if operands == 0 {
			return readsClock
		}
		return readsEnv
	case callRandom:
		return readsEnv
	case callEval, callUnresolved:
		return dynamic
	default:
		return 0
	}
}

func (ev *evaluator) call(e *Expr, at place) Value {
	fn := e.fn
	if fn == nil {
		return Error()
	}
	if fn.pure == nil && fn.special < callEval {
		return ev.callUnevaluated(e, at)
	}
	var a args
	if result, ok := ev.arguments(e, at, &a); !ok {
		return result
	}
	if fn.pure != nil {
		return ev.paid(fn.pure(a))
	}
	switch {
	case fn.special == callEval:
		return ev.evalText(a.v[0].text, at)
	case fn.special == callRandom:
		return ev.random(a)
	case fn.special < callRegexp:
		return ev.paid(ev.callTimeFunction(fn.special, a))
	}
	return ev.callPatternFunction(e, &a)
}

func (ev *evaluator) callUnevaluated(e *Expr, at place) Value {
	switch s, n := e.fn.special, len(e.operands); {
	case s == callIfThenElse && n == 3:
		return ev.conditional(e.operands, at)
	case s == callStrcat:
		return ev.strcat(e.operands, at)
	case s == callJoin:
		return ev.join(e.operands, at)
	case s == callMergeEnvironment:
		return ev.mergeEnvironment(e.operands, at)
	case s == callUnparse && n == 1:
		return ev.unparse(e.operands[0], at)
	case s == callUnresolved && (n == 1 || n == 2):
		return ev.unresolved(e, at)
	case (s == callEvalInEachContext || s == callCountMatches) && n == 2:
		return ev.inEachContext(e.operands[0], ev.eval(e.operands[1], at), s == callCountMatches, at)
	}
	return Error()
}

// arguments fills a. If they do not fit the function, it returns the call's result and false.
func (ev *evaluator) arguments(e *Expr, at place, a *args) (Value, bool) {
	fn := e.fn
	if a.n = len(e.operands); a.n > len(fn.params) || a.n < len(fn.params)-fn.optional {
		return Error(), false
	}
	size, missing, mistyped := 0, false, false
	for i, operand := range e.operands {
		v, param := ev.eval(operand, at), fn.params[i]
		switch {
		case param == paramAny:
		case v.Kind() == KindError:
			return v, false
		case v.Kind() == KindUndefined:
			missing = missing || param != paramOrMissing
		case param == paramText:
			v = ev.toText(v)
		case param == paramNumbers:
			mistyped = mistyped || v.Kind() != KindString
			ev.spend(numberSteps / 5 * v.size())
		case param == paramNumeric:
			if v.Kind() == KindString || v.Kind() == KindList {
				ev.spend(numberSteps + v.size())
			}
		default:
			mistyped = mistyped || !fits(param, v.Kind())
		}
		a.v[i] = v
		size += v.size()
	}
	if fn.costly {
		ev.spend(costlySteps + 2*size)
	}
	if missing && !fn.demands {
		return Undefined(), false
	}
	return Error(), ev.spend(4+size/bytesPerStep) && !missing && !mistyped
}

func fits(param byte, kind Kind) bool {
	switch param {
	case paramInt:
		return kind == KindInt
	case paramList:
		return kind == KindList
	case paramString, paramOrMissing:
		return kind == KindString
	}
	return param == paramDefined
}

// write adds to a string that is being made, if the budget covers it.
func (ev *evaluator) write(b *strings.Builder, s string) {
	if ev.spend(1 + len(s)/bytesPerStep) {
		b.WriteString(s)
	}
}
