package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
	jobs "github.com/roost-sched/roost/internal/unhonoured"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// standIn hides a $(MY.Name) as an attribute's name, while macros are expanded and an expression is parsed.
const standIn = "_roost_my_"

var (
	jobMacro     = lazy.Regexp(`(?i)\$?\$\(MY\.(\w+)\)`)
	hiddenMacro  = lazy.Regexp(standIn + `(\w+)`)
	quotedMacro  = lazy.Regexp(`^(?:[^"]|"[^"]*")*"[^"]*` + standIn)
	continuation = lazy.Regexp(`\\[ \t\r]*\n`)
	// statement parts a keyword, an attribute and a value, with or without an = before it.
	statement = lazy.Regexp(`^(\S+)\s+([^\s=]+)\s*=?\s*(.*)$`)
)

// transform reads a JOB_TRANSFORM_<name>.
func (v *view) transform(setting string) events.Transform {
	t := events.Transform{Setting: setting}
	def := v.table.Lookup(setting)
	def.Read = true
	text, err := v.table.Expand(jobMacro().ReplaceAllString(def.Raw, standIn+"${1}"), def.Pos)
	v.keep(err)
	for line := range strings.Lines(continuation().ReplaceAllString(text, " ")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := readStatement(&t, line); err != nil {
			v.failf(def, "%q: %v", macro.Excerpt(hiddenMacro().ReplaceAllString(line, "$$(MY.${1})")), err)
		}
	}
	return t
}

func readStatement(t *events.Transform, line string) error {
	keyword := strings.Fields(line)[0]
	rest := strings.TrimLeft(line[len(keyword):], " \t=")
	switch keyword = strings.ToLower(keyword); keyword {
	case "name":
		return nil
	case "requirements":
		when, err := stepExpression(rest)
		t.When = events.SpliceAttributes(when, func(name string) events.Expression { return events.Expression(name) })
		return err
	case "delete":
		return addSteps(t, events.TransformStep{Action: events.ActionDelete, Attribute: rest})
	case "transform":
		if rest == "" {
			return nil
		}
	}
	parts := statement().FindStringSubmatch(line)
	if parts == nil || !slices.Contains([]string{"set", "default", "evalset", "copy", "rename"}, keyword) {
		return errors.New("Roost applies only REQUIREMENTS, SET, DEFAULT, EVALSET, COPY, RENAME and DELETE, one a line") //nolint:staticcheck // Roost is a name.
	}
	attribute, value := parts[2], parts[3]
	if keyword != "copy" && keyword != "rename" {
		expr, err := stepExpression(value)
		return cmp.Or(err, addSteps(t, events.TransformStep{Action: events.TransformAction(keyword), Attribute: attribute, Value: expr}))
	}
	steps := []events.TransformStep{{Action: events.ActionCopy, Attribute: value, Value: events.Expression(attribute)}}
	if keyword == "rename" {
		steps = append(steps, events.TransformStep{Action: events.ActionDelete, Attribute: attribute})
	}
	return cmp.Or(checkAttributeName(attribute), addSteps(t, steps...))
}

func stepExpression(text string) (events.Expression, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return "", fmt.Errorf("not an expression: %w%s", err, expressionHint(text, ""))
	}
	if quotedMacro().MatchString(text) {
		return "", errors.New("$(MY.Name) cannot stand within a string; use EVALSET with strcat()")
	}
	return events.Expression(hiddenMacro().ReplaceAllString(expr.String(), "$$(MY.${1})")), nil
}

func addSteps(t *events.Transform, steps ...events.TransformStep) error {
	t.Steps = append(t.Steps, steps...)
	for _, step := range steps {
		if err := checkStep(step); err != nil {
			return err
		}
	}
	return nil
}

func checkAttributeName(name string) error {
	if !classad.ValidName(name) {
		return fmt.Errorf("%q is not an attribute's name, and Roost takes no patterns here", macro.Excerpt(name))
	}
	return nil
}

// checkStep refuses a step that could not take effect.
func checkStep(step events.TransformStep) error {
	name := step.Attribute
	if f := events.FieldOfAttribute(name); f != nil && submitfile.CanSet(f) {
		return nil
	}
	if projection.IsStandardAttribute(name) {
		return fmt.Errorf("the pool's rules cannot change a job's %s", name)
	}
	if c, asks := jobs.Attribute(name, string(step.Value)); asks && c.Refused {
		return fmt.Errorf("%s: %s", name, c.Objection())
	}
	return cmp.Or(checkAttributeName(name), submitfile.CheckOwnAttribute(name))
}
