package condor

import (
	"strings"

	"github.com/roost-sched/roost/api/classad"
)

// literal is an attribute's expression as the structured formats see it.
type literal struct {
	// kind is that of its value, unless it has to be computed.
	kind     classad.Kind
	computed bool
	value    classad.Value
	text     string
	// members are a list's items, which have no names, or a nested ad's attributes.
	members []attribute
}

func readLiteral(text string) literal {
	l := literal{text: text, computed: true}
	expr, err := classad.Parse(text)
	if err != nil {
		return l
	}
	if _, constant := expr.Constant(); !constant && !strings.ContainsAny(text[:1], "[{-") {
		return l
	}
	if text[0] == '[' {
		nested, err := classad.ParseAd(text)
		if err != nil {
			return l
		}
		for name, member := range nested.All() {
			l.members = append(l.members, newAttribute(name, member))
		}
		l.kind, l.computed = classad.KindAd, false
		return l
	}
	if l.value = expr.Eval(new(classad.Env)); l.value.String() != expr.String() {
		return l
	}
	items, _ := l.value.Items()
	for _, item := range items {
		l.members = append(l.members, newAttribute("", item))
	}
	l.kind, l.computed = l.value.Kind(), false
	return l
}
