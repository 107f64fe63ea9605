package projection

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Expanded returns the spec of the record's first job with $(Cluster) and
// $(Process) expanded, and its owner. For a gang of several parts it is the
// first, with the nodes of all. Maps and slices must not be changed.
func (r *Record) Expanded() events.JobSpec {
	parts := r.Spec.Parts()
	spec := expandIDs(parts[0], r.ID, "$(Node)")
	spec.Owner = r.Origin.Owner
	for _, part := range parts[1:] {
		spec.MachineCount += part.MachineCount
	}
	return spec
}

// ExpandedNode is Expanded for one node, with $(Node) expanded too.
func (r *Record) ExpandedNode(node int) events.JobSpec { return r.expandNode(r.Spec, node) }

func (r *Record) expandNode(from *Spec, node int) events.JobSpec {
	part, number := from.partOf(node)
	spec := expandIDs(part, events.JobID{Cluster: r.ID.Cluster, Proc: r.ID.Proc + number}, strconv.Itoa(node))
	spec.Owner = r.Origin.Owner
	return spec
}

// maxMatchMacros bounds the evaluations that one start takes.
const maxMatchMacros = 1000

// SpecToRun returns the spec that a claim's node runs, with every macro
// expanded. Rules activate no claim for which it returns an error.
func (s *State) SpecToRun(c *Claim) (events.JobSpec, error) {
	spec := c.Job.expandNode(c.Job.Attempt.Spec, c.Node)
	if !spec.SubmitMacros {
		return spec, nil
	}
	part, _ := c.Job.Attempt.Part(c.Node)
	env := &classad.Env{My: s.partAd(&c.Job.Record, part), Target: c.Host.Class.Ad, Now: c.Job.Attempt.StartedAt}
	if c.Slot != nil {
		env.Target = &SlotAd{Slot: c.Slot, Free: c.Resources}
	}
	var failure error
	macros := 0
	rewrite(&spec, "$$(", func(text string) string {
		if macros += strings.Count(text, "$$("); macros > maxMatchMacros {
			failure = fmt.Errorf("it is past the limit of %d $$() macros", maxMatchMacros)
			return text
		}
		expanded, err := s.expandMatchMacros(text, env)
		if err != nil {
			failure = err
		}
		return expanded
	})
	return spec, failure
}

// expandMatchMacros expands $$(Name), $$(Name:default) and $$([expression]).
func (s *State) expandMatchMacros(text string, env *classad.Env) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$$(")
		closer := ")"
		if strings.HasPrefix(rest, "[") {
			closer = "])"
		}
		body, after, closed := strings.Cut(rest, closer)
		if !found || !closed {
			return out.String() + text, nil
		}
		value, ok := s.matchMacro(body, env)
		if !ok {
			return "", fmt.Errorf("$$(%s%s has no value on this slot", body, closer)
		}
		out.WriteString(before + value)
		text = after
	}
}

func (s *State) matchMacro(body string, env *classad.Env) (string, bool) {
	source, isExpr := strings.CutPrefix(body, "[")
	var fallback string
	var hasFallback bool
	if !isExpr {
		if source, fallback, hasFallback = strings.Cut(body, ":"); strings.EqualFold(source, "DOLLARDOLLAR") {
			return "$$", true
		}
		source = "TARGET." + source
	}
	value := s.Expressions.Parse(events.Expression("(" + source + ")")).Eval(env)
	if text, ok := value.Text(); ok {
		return text, true
	}
	if kind := value.Kind(); kind == classad.KindUndefined || kind == classad.KindError {
		return fallback, hasFallback
	}
	return value.String(), true
}

func expandIDs(from *events.JobSpec, id events.JobID, node string) events.JobSpec {
	spec := *from
	rewrite(&spec, "$(", func(text string) string {
		text = strings.ReplaceAll(text, "$(Cluster)", strconv.FormatInt(int64(id.Cluster), 10))
		text = strings.ReplaceAll(text, "$(Process)", strconv.Itoa(id.Proc))
		return strings.ReplaceAll(text, "$(Node)", node)
	})
	return spec
}

var macroFields = events.FieldsThat(func(f *events.Field) bool { return f.Macros })

// rewrite expands the texts that contain marker, in the fields in which macros
// expand. It copies a list or map before it changes it.
func rewrite(spec *events.JobSpec, marker string, expand func(string) string) {
	marked := func(text string) bool { return strings.Contains(text, marker) }
	for _, f := range macroFields {
		field := f.In(spec)
		if field.Len() == 0 {
			continue
		}
		switch f.Kind {
		case events.KindArguments, events.KindFiles:
			if list, _ := reflect.TypeAssert[[]string](field); slices.ContainsFunc(list, marked) {
				list = slices.Clone(list)
				for i, text := range list {
					list[i] = expand(text)
				}
				field.Set(reflect.ValueOf(list))
			}
		case events.KindEnvironment:
			old, _ := reflect.TypeAssert[map[string]string](field)
			field.Set(reflect.ValueOf(rewriteMap(old, marked, func(name string) string { return name }, expand)))
		case events.KindRemaps:
			old, _ := reflect.TypeAssert[map[string]string](field)
			field.Set(reflect.ValueOf(rewriteMap(old, marked, expand, expand)))
		default:
			if marked(field.String()) {
				field.SetString(expand(field.String()))
			}
		}
	}
}

func rewriteMap(old map[string]string, marked func(string) bool, expandKey, expand func(string) string) map[string]string {
	for key, value := range old {
		if marked(key) || marked(value) {
			expanded := make(map[string]string, len(old))
			for key, value := range old {
				expanded[expandKey(key)] = expand(value)
			}
			return expanded
		}
	}
	return old
}
