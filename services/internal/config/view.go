package config

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/macro"
)

// view is the configuration as one subsystem sees it. Its methods keep the first
// error in err and return a default, so that a run of them is checked once.
// A setting whose value is empty counts as not set.
type view struct {
	table *macro.Table
	err   error
	notes []string
	// unapplied are the notes about rules of access and admission.
	unapplied []string
	// useLines are where templates were used. What they define draws no warning.
	useLines map[macro.Pos]bool
}

func (v *view) keep(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *view) failf(def *macro.Def, format string, args ...any) {
	v.keep(def.Pos.Errorf("%s: %s", macro.Excerpt(def.Name), fmt.Sprintf(format, args...)))
}

func (v *view) warn(pos macro.Pos, message string) {
	if len(v.notes) <= maxWarnings {
		v.notes = append(v.notes, pos.String()+": "+message)
	}
}

func (v *view) set(name, raw string, pos macro.Pos) {
	if v.err == nil {
		v.err = v.table.Set(name, raw, pos)
	}
}

// text returns a setting's value, and its definition if the value is not empty.
func (v *view) text(name string) (string, *macro.Def) {
	def := v.table.Lookup(name)
	if def == nil || v.err != nil {
		return "", nil
	}
	value, err := v.table.Value(def)
	v.keep(err)
	if value = strings.TrimSpace(value); value == "" {
		return "", nil
	}
	return value, def
}

// own is [view.text] for a setting that counts only where it is not a predefined one.
func (v *view) own(name string) (string, *macro.Def) {
	if text, def := v.text(name); def != nil && def.Pos.File != predefined {
		return text, def
	}
	return "", nil
}

// bounds are the values that a number may have, and the words for them.
type bounds struct {
	least, most float64
	words       string
}

func atLeastZero() bounds { return bounds{0, 1 << 53, "a number, 0 or more"} }
func aboveZero() bounds   { return bounds{math.SmallestNonzeroFloat64, 1 << 53, "a number above 0"} }

func between(least, most int) bounds {
	return bounds{float64(least), float64(most), fmt.Sprintf("a number from %d to %d", least, most)}
}

// number evaluates a setting, which may be an expression such as 60 * 5.
func (v *view) number(name string, fallback float64, allowed bounds) float64 {
	text, def := v.own(name)
	if def == nil {
		return fallback
	}
	n, ok := constantNumber(text)
	if !ok || n < allowed.least || n > allowed.most {
		v.failf(def, "%q is not %s%s", macro.Excerpt(text), allowed.words, commentHint(text))
		return fallback
	}
	return n
}

func (v *view) boolean(name string, fallback bool) bool {
	text, def := v.text(name)
	if def == nil {
		return fallback
	}
	if value, ok := macro.Bool(text); ok {
		return value
	}
	n, ok := constantNumber(text)
	if !ok {
		v.failf(def, "%q is neither true nor false%s", macro.Excerpt(text), commentHint(text))
	}
	return n != 0
}

// expression returns a setting's ClassAd text, parsed too, or nil if it is not set.
func (v *view) expression(name string) (string, *classad.Expr) {
	text, def := v.text(name)
	if def == nil {
		return "", nil
	}
	expr, err := classad.ParseOld(text)
	if err != nil {
		v.failf(def, "%q is not an expression: %v%s", macro.Excerpt(text), err, expressionHint(text, def.Raw))
		return "", nil
	}
	if strings.ContainsAny(text, "\\\n") {
		text = expr.String() // Ads have the syntax in which a backslash escapes.
	}
	return text, expr
}

func commentHint(text string) string {
	if strings.Contains(text, "#") {
		return "; a comment needs a line of its own"
	}
	return ""
}

func expressionHint(text, raw string) string {
	switch hint := commentHint(text); {
	case hint != "":
		return hint
	case !strings.ContainsAny(text, `"()&|<>=`):
		return "; text needs double quotes"
	case strings.Contains(raw, "$("):
		return "; check that each $(MACRO) in it is defined"
	}
	return ""
}

func constantNumber(text string) (float64, bool) {
	expr, err := classad.Parse(text)
	if err != nil {
		return 0, false
	}
	n, ok := expr.Eval(&classad.Env{}).Number()
	return n, ok && !math.IsNaN(n)
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
