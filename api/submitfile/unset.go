package submitfile

import (
	"slices"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/adnames"
)

// warnOfUnset speaks up about an expression that reads what Roost does not set.
func (j *job) warnOfUnset(b *binding) {
	if b.from == nil || !b.isExpression() {
		return
	}
	expr, err := parseOld(b.value)
	if err != nil {
		return
	}
	use := adnames.Policy
	if b.name == "requirements" || b.name == "rank" {
		use = adnames.Matching
	}
	text := adnames.Warning(expr, use, func(name classad.Name) bool {
		return j.attributeNames[string(name)] != "" || name == "jobmachineattrs" && j.value("job_machine_attrs") != ""
	})
	before := len(j.warnings.list)
	if text != "" {
		j.warnings.add("unset "+b.name, b.from.Pos, "%s %s", shownName(b.from), text)
	}
	if len(j.warnings.list) > before {
		j.warnings.list[before].Unset = true
	}
}

func (b *binding) isExpression() bool {
	if b.field == nil {
		return b.rule == nil || strings.HasSuffix(b.name, "_hold_reason") || strings.HasSuffix(b.name, "_hold_subcode")
	}
	other := b.field.Alternative()
	return b.field.Kind == events.KindExpression || other != nil && other.Kind == events.KindExpression
}

// Doubt returns the first warning that does not depend on the pool's hosts, or false.
func (s *Submission) Doubt() (Warning, bool) {
	if i := slices.IndexFunc(s.Warnings, func(w Warning) bool { return !w.Unset }); i >= 0 {
		return s.Warnings[i], true
	}
	return Warning{}, false
}

// News returns the pool's warning about the submission, less what Warnings has said.
func (s *Submission) News(warning string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(warning, "; "), func(sentence string) bool {
		_, reads, found := strings.Cut(sentence, " reads ")
		return found && slices.ContainsFunc(s.Warnings, func(w Warning) bool { return strings.HasSuffix(w.Text, reads) })
	}), "; ")
}
