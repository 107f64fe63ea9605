package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// template is one name in a "use CATEGORY : name(args)" line.
type template struct {
	category, name string
	args           []string
	pos            macro.Pos
}

func (t template) String() string { return macro.Excerpt("use " + t.category + " : " + t.name) }

func (t template) arg(i int, fallback string) string {
	if i >= len(t.args) {
		return fallback
	}
	return cmp.Or(t.args[i], fallback)
}

// argsFrom returns argument i and all after it as one text.
func (t template) argsFrom(i int, fallback string) string {
	return cmp.Or(strings.Join(t.args[min(i, len(t.args)):], ", "), fallback)
}

func (v *view) use(s macro.Statement) error {
	category, list, _ := strings.Cut(s.Rest, ":")
	if strings.HasPrefix(strings.TrimSpace(list), "$") {
		var err error
		if list, err = v.table.Expand(list, s.Pos); err != nil {
			return err
		}
	}
	templates, err := parseTemplates(list)
	if err != nil {
		return err
	}
	v.useLines[s.Pos] = true
	for _, t := range templates {
		t.category, t.pos = strings.TrimSpace(category), s.Pos
		if err := v.apply(t); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		if v.err != nil {
			break
		}
	}
	return v.err
}

// parseTemplates reads "a, b(x, y) c".
func parseTemplates(list string) ([]template, error) {
	var templates []template
	for list = strings.Trim(list, ", \t"); list != "" && list[0] != '#'; list = strings.TrimLeft(list, ", \t") {
		end := strings.IndexAny(list, ", \t(")
		if end < 0 {
			end = len(list)
		}
		t := template{name: list[:end]}
		if list = strings.TrimLeft(list[end:], " \t"); strings.HasPrefix(list, "(") {
			var closed bool
			if t.args, list, closed = parseArguments(list); !closed {
				return nil, fmt.Errorf("the ( after %s is not closed", macro.Excerpt(t.name))
			}
		}
		templates = append(templates, t)
	}
	if len(templates) == 0 {
		return nil, errors.New("expected use CATEGORY : NAME, such as use FEATURE : PartitionableSlot")
	}
	return templates, nil
}

// parseArguments reads the parenthesised list that text starts with.
func parseArguments(text string) (args []string, rest string, closed bool) {
	depth, start := 0, 1
	for i, c := range text {
		if depth == 1 && (c == ',' || c == ')') {
			args, start = append(args, strings.TrimSpace(text[start:i])), i+1
		}
		switch c {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return args, text[i+1:], true
			}
		}
	}
	return nil, "", false
}

func (v *view) apply(t template) error {
	key := strings.ToLower(t.category + ":" + t.name)
	var names []string
	for _, group := range templateGroups() {
		for name := range strings.FieldsSeq(group.names) {
			if strings.ToLower(name) == key {
				return group.apply(v, t)
			}
			names = append(names, name)
		}
	}
	if strings.EqualFold(t.category, "SECURITY") {
		return noEffect(reasonTokens)(v, t)
	}
	return fmt.Errorf("there is no such template%s", didYouMean(key, slices.Clip(names)))
}

func didYouMean(name string, known []string) string {
	if near := macro.Suggest(name, known); near != "" && !strings.EqualFold(near, name) {
		return "; did you mean " + near + "?"
	}
	return ""
}
