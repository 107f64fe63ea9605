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
func (r *Record) ExpandedNode(node int) events.JobSpec {
	part, number := r.Spec.partOf(node)
	return r.expandNode(part, number, node)
}

func (r *Record) expandNode(part *events.JobSpec, number, node int) events.JobSpec {
	spec := expandIDs(part, events.JobID{Cluster: r.ID.Cluster, Proc: r.ID.Proc + number}, strconv.Itoa(node))
	spec.Owner = r.Origin.Owner
	return spec
}

// maxMatchMacros bounds the evaluations that one start takes.
const maxMatchMacros = 1000

// SpecToRun returns the spec that a claim's node runs, with every macro
// expanded. Rules activate no claim for which it returns an error.
func (s *State) SpecToRun(c *Claim) (events.JobSpec, error) {
	part, number := c.Job.Attempt.Part(c.Node)
	spec := c.Job.expandNode(part, number, c.Node)
	if !spec.SubmitMacros {
		return spec, nil
	}
	env := &classad.Env{My: s.claimAd(c), Target: c.Host.Class.Ad, Now: c.Job.Attempt.StartedAt}
	if c.Slot != nil {
		env.Target = &SlotAd{Slot: c.Slot, Free: c.Resources}
	}
	var failure error
	macros := 0
	expanded := rewritten(new(spec), "$$(", func(text string) string {
		if macros += strings.Count(text, "$$("); macros > maxMatchMacros {
			failure = fmt.Errorf("it is past the limit of %d $$() macros", maxMatchMacros)
			return text
		}
		text, err := s.expandMatchMacros(text, env)
		if err != nil {
			failure = err
		}
		return text
	})
	return *expanded, failure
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
	return *rewritten(from, "$(", func(text string) string {
		text = strings.ReplaceAll(text, "$(Cluster)", strconv.FormatInt(int64(id.Cluster), 10))
		text = strings.ReplaceAll(text, "$(Process)", strconv.Itoa(id.Proc+from.ProcessOffset))
		return strings.ReplaceAll(text, "$(Node)", node)
	})
}

var macroFields = events.FieldsThat(func(f *events.Field) bool { return f.Macros })

// rewritten expands the texts that contain marker, in the fields in which macros
// expand. Most specs have none, and are returned as they are.
func rewritten(from *events.JobSpec, marker string, expand func(string) string) *events.JobSpec {
	spec := from
	for _, f := range macroFields {
		if field := f.In(from); field.Len() > 0 && hasMarker(field, marker) {
			if spec == from {
				spec = new(*from)
			}
			rewrite(f.Kind, f.In(spec), expand)
		}
	}
	return spec
}

func hasMarker(field reflect.Value, marker string) bool {
	marked := func(text string) bool { return strings.Contains(text, marker) }
	if list, ok := reflect.TypeAssert[[]string](field); ok {
		return slices.ContainsFunc(list, marked)
	}
	if texts, ok := reflect.TypeAssert[map[string]string](field); ok {
		for key, value := range texts {
			if marked(key) || marked(value) {
				return true
			}
		}
		return false
	}
	return marked(field.String())
}

// rewrite copies a list or map before it changes it.
func rewrite(kind events.Kind, field reflect.Value, expand func(string) string) {
	switch old := field.Interface().(type) {
	case []string:
		list := make([]string, len(old))
		for i, text := range old {
			list[i] = expand(text)
		}
		field.Set(reflect.ValueOf(list))
	case map[string]string:
		texts := make(map[string]string, len(old))
		for key, value := range old {
			if kind != events.KindEnvironment {
				key = expand(key)
			}
			texts[key] = expand(value)
		}
		field.Set(reflect.ValueOf(texts))
	default:
		field.SetString(expand(field.String()))
	}
}
