package macro

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// resolveSelf puts the present value of name in place of raw's references to it.
func (t *Table) resolveSelf(name, raw string) (string, error) {
	if !strings.Contains(raw, "$") {
		return raw, nil
	}
	t.budget.request()
	var out strings.Builder
	done := 0
	for at := 0; ; {
		ref, err := t.next(raw, at)
		if err != nil {
			return "", err
		}
		if ref.end == 0 {
			break
		}
		text, isSelf := t.replaceSelf(name, ref)
		if !isSelf {
			at = ref.start + 1
			continue
		}
		if t.copied += len(text); t.copied > MaxFileSize || out.Len()+len(text) > MaxValueSize {
			return "", fmt.Errorf("%w: the value grows too large by repeating itself", ErrRunaway)
		}
		out.WriteString(raw[done:ref.start])
		out.WriteString(text)
		done, at = ref.end, ref.end
	}
	if done == 0 {
		return raw, nil
	}
	return strings.TrimSpace(out.String() + raw[done:]), nil
}

// replaceSelf returns what stands for ref, if ref is to name itself.
func (t *Table) replaceSelf(name string, ref reference) (text string, isSelf bool) {
	end := strings.IndexAny(ref.body, ":,")
	if end < 0 {
		end = len(ref.body)
	}
	target, rest := ref.body[:end], ref.body[end:]
	if ref.function != "" {
		target = strings.TrimSpace(target)
	}
	if !strings.EqualFold(target, name) && !strings.EqualFold(target, t.withoutSubsystem(name)) {
		return "", false
	}
	old := t.exact("", name)
	if old == nil {
		if old = t.exact("", target); old != nil {
			old.Read = true
		}
	}
	switch {
	case ref.function == "" && !strings.HasPrefix(rest, ","):
		return cmp.Or(cmp.Or(old, &Def{}).Raw, strings.TrimPrefix(rest, ":")), true
	case old == nil || ref.function == "" || ref.function == "ENV" || strings.HasPrefix(ref.function, "RANDOM"):
		return "", false
	}
	// A function takes a name and must wait like any macro, so the old value lives on under a name of its own.
	alias := "earlier/" + strconv.Itoa(len(t.defs))
	t.defs[alias] = &Def{Name: old.Name, Raw: old.Raw, Pos: old.Pos, Literal: old.Literal}
	return "$" + ref.function + "(" + alias + rest + ")", true
}

func (t *Table) withoutSubsystem(name string) string {
	if prefix, rest, ok := strings.Cut(name, "."); ok && slices.Contains(t.Subsystems, strings.ToLower(prefix)) {
		return rest
	}
	return name
}
