package classad

import (
	"maps"
	"slices"
	"strings"
)

// parseStepsPerByte is what eval() pays to parse its text, and any patterns in it.
const parseStepsPerByte = 30

func (ev *evaluator) evalText(text string, at place) Value {
	if !ev.spend(costlySteps + parseStepsPerByte*len(text)) {
		return Error()
	}
	e, err := Parse(text)
	if err != nil {
		return Error()
	}
	return ev.enter(e, at)
}

func (e *Expr) isAttr() bool { return e.form == formAttr || e.form == formRootAttr }

func (ev *evaluator) unparse(attr *Expr, at place) Value {
	if !attr.isAttr() {
		return Error()
	}
	switch b := ev.bind(attr, at); {
	case !b.found:
		return String("")
	case !ev.spend(allocationSteps + b.size()):
		return Error()
	case b.expr == nil:
		return String(b.value.String())
	default:
		return String(b.expr.String())
	}
}

func (b binding) size() int {
	if b.expr != nil {
		return b.expr.size
	}
	return b.value.size()
}

// unresolved lists the names that an attribute needs from outside its own ad, or
// reports whether one of them matches a pattern.
func (ev *evaluator) unresolved(call *Expr, at place) Value {
	if !call.operands[0].isAttr() {
		return Error()
	}
	b := ev.bind(call.operands[0], at)
	if !b.found {
		return Undefined()
	}
	names := ev.externalNames(b)
	if len(call.operands) == 1 {
		return String(strings.Join(names, ","))
	}
	source, ok := ev.eval(call.operands[1], at).Text()
	p := ev.compile(source, "i")
	if !ok || p == nil {
		return Error()
	}
	for _, name := range names {
		if ev.matches(p, name) {
			return Bool(true)
		}
	}
	return Bool(false)
}

func (ev *evaluator) externalNames(start binding) []string {
	external := map[Name]string{}
	seen := map[*Expr]bool{}
	for queue := []binding{start}; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		if b.expr == nil || seen[b.expr] || !ev.spend(costlySteps+b.expr.size) {
			continue
		}
		seen[b.expr] = true
		b.expr.visitReferences(nil, func(attr *Expr) {
			if next := ev.find(attr.name, b.at, false); next.found && attr.side != Target {
				queue = append(queue, next)
			} else {
				external[attr.name] = attr.spelling
			}
		})
	}
	return slices.SortedFunc(maps.Values(external), compareFolded)
}

// inEachContext evaluates e inside each ad of a list, and returns the results or counts the true ones.
func (ev *evaluator) inEachContext(e *Expr, contexts Value, count bool, at place) Value {
	ads, isList := contexts.Items()
	switch {
	case contexts.Kind() == KindUndefined && count:
		return Int(0)
	case contexts.Kind() == KindUndefined:
		return contexts
	case !isList || !ev.spend(allocationSteps+4*len(ads)):
		return Error()
	}
	// An attribute stands for its expression, as in countMatches(MY.RequireGPUs, TARGET.AvailableGPUs).
	b := binding{expr: e, found: true}
	if e.isAttr() {
		if bound := ev.bind(e, at); bound.found {
			b = bound
		}
	}
	var results []Value
	var matches int64
	for _, ad := range ads {
		v := ev.inContext(b, ad)
		if !count {
			results = append(results, v)
		} else if v.IsTrue() {
			matches++
		}
	}
	if count {
		return Int(matches)
	}
	return ev.paid(List(results...))
}

func (ev *evaluator) inContext(b binding, ad Value) Value {
	switch {
	case ad.Kind() == KindUndefined:
		return ad
	case ad.Kind() != KindAd:
		return Error()
	}
	b.at = ad.ref.inside()
	return ev.resolve(b)
}
