package classad

import (
	"strings"

	"github.com/roost-sched/roost/api/classad/internal/pcre"
)

// patternStepsPerStep is how many steps of a pattern's matcher cost one of the evaluator's.
const patternStepsPerStep = 2

// optionsIndex returns which argument of a pattern function holds its options.
func (fn *function) optionsIndex() int { return len(fn.params) - 1 }

// constantPattern compiles a call's pattern if it and its options are literals.
func constantPattern(call *Expr) *pcre.Pattern {
	if call.fn.special < callRegexp || len(call.operands) == 0 {
		return nil
	}
	source, options := call.operands[0].value, String("")
	if i := call.fn.optionsIndex(); i < len(call.operands) {
		options = call.operands[i].value
	}
	// Parsing must stay cheap, so a pattern that is dear for its length waits for a budget.
	if source.Kind() != KindString || options.Kind() != KindString ||
		pcre.CompileCost(source.text) > 4*parseStepsPerByte*(len(source.text)+len(call.spelling)) {
		return nil
	}
	p, _ := pcre.Compile(source.text, options.text) // a bad pattern is an error value when it is used
	return p
}

// compile returns nil for a pattern that is invalid or too dear.
func (ev *evaluator) compile(source, options string) *pcre.Pattern {
	if !ev.spend(pcre.CompileCost(source) / patternStepsPerStep) {
		return nil
	}
	p, _ := pcre.Compile(source, options)
	return p
}

func (ev *evaluator) findMatch(p *pcre.Pattern, text string, from int, nonEmpty bool) (pcre.Match, bool) {
	budget := ev.steps * patternStepsPerStep
	match, found := p.Find(text, from, nonEmpty, &budget)
	if ev.steps = budget / patternStepsPerStep; budget < 0 {
		ev.exhaust()
	}
	return match, found
}

func (ev *evaluator) matches(p *pcre.Pattern, text string) bool {
	_, found := ev.findMatch(p, text, 0, false)
	return found
}

func (ev *evaluator) callPatternFunction(call *Expr, a *args) Value {
	options, p := a.v[call.fn.optionsIndex()].text, call.pattern
	if p == nil {
		if p = ev.compile(a.v[0].text, options); p == nil {
			return Error()
		}
	}
	switch s := call.fn.special; s {
	case callRegexp:
		return Bool(ev.matches(p, a.v[1].text))
	case callRegexpMember:
		return ev.regexpMember(p, a.v[1].ref.items)
	case callStringListRegexpMember:
		return ev.stringListRegexpMember(p, newStringList(a.v[1], a.v[2]))
	default:
		whole := s != callRegexps || strings.ContainsAny(options, "fF")
		every := s == callReplaceAll || strings.ContainsAny(options, "gG")
		return ev.substitute(p, a.v[1].text, a.v[2].text, whole, every)
	}
}

func (ev *evaluator) regexpMember(p *pcre.Pattern, items []Value) Value {
	result := Bool(false)
	for _, item := range items {
		switch {
		case item.Kind() == KindUndefined:
			result = item
		case item.Kind() != KindString:
			return Error()
		case ev.matches(p, item.text):
			return Bool(true)
		}
	}
	return result
}

func (ev *evaluator) stringListRegexpMember(p *pcre.Pattern, list stringList) Value {
	result := Undefined() // for an empty list, as in HTCondor
	for item := range list.all {
		if result = Bool(ev.matches(p, item)); result.IsTrue() {
			break
		}
	}
	return result
}

// substitute expands template for the first match or for every one, and keeps
// the rest of the text around them if whole is set.
func (ev *evaluator) substitute(p *pcre.Pattern, text, template string, whole, every bool) Value {
	var b strings.Builder
	done, afterEmpty := 0, false
	for more := true; more; more = every {
		match, found := ev.findMatch(p, text, done, afterEmpty)
		if !found {
			break
		}
		start, end := match.Span()
		if whole {
			ev.write(&b, text[done:start])
		}
		if !ev.expand(&b, template, p, &match) {
			return Error()
		}
		done, afterEmpty = end, start == end
	}
	if whole {
		ev.write(&b, text[done:])
	}
	return String(b.String())
}

// expand writes template with \0 to \9 replaced. It reports false for a group that the pattern lacks.
func (ev *evaluator) expand(b *strings.Builder, template string, p *pcre.Pattern, match *pcre.Match) bool {
	for {
		before, after, found := strings.Cut(template, `\`)
		ev.write(b, before)
		switch {
		case !found || ev.steps < 0:
			return true
		case after == "" || !isDigit(after[0]):
			ev.write(b, `\`)
			template = after
		case int(after[0]-'0') > p.Groups():
			return false
		default:
			ev.write(b, match.Group(int(after[0]-'0')))
			template = after[1:]
		}
	}
}
