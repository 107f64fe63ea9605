package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/macro"
)

// binding ties a command or an attribute to the definitions that set it.
type binding struct {
	command
	// rule is nil for an attribute.
	rule *rule
	// sources are in order of precedence.
	sources []source
	// value is the expansion of the first source that is not empty, which is from.
	value string
	from  *macro.Def
	// concrete says that $(Process) cannot be left to the pool in this statement.
	concrete bool
}

// spelling is one of the names of a command.
type spelling struct {
	binding *binding
	// rank is the order of precedence. The command's own names count from 1.
	rank int
}

// As in HTCondor, +Attribute wins over the command that sets the attribute.
const (
	rankQuotedAttribute = -1
	rankAttribute       = 0
)

// spell enters the command's names.
func (b *binding) spell(spellings map[string]spelling) {
	for rank, name := range b.names() {
		b.spellAs(spellings, name, rank+1)
	}
	b.spellAs(spellings, attributePrefix+b.attribute, rankAttribute)
	b.spellAs(spellings, attributePrefix+b.quotedAttribute, rankQuotedAttribute)
}

// spellAs enters one name. The first command to have a name keeps it.
func (b *binding) spellAs(spellings map[string]spelling, name string, rank int) {
	if name = strings.ToLower(name); spellings[name].binding == nil && name != strings.ToLower(attributePrefix) {
		spellings[name] = spelling{b, rank}
	}
}

type source struct {
	def  *macro.Def
	rank int
	// seen is where def stood at the last queue statement.
	seen macro.Pos
}

// bind takes note of the names that were defined since the last queue statement.
func (j *job) bind() error {
	j.variables.linkRequests()
	count := 0
	for d := range j.variables.table.All() {
		if count++; count > j.definitions {
			if err := j.bindDefinition(d); err != nil {
				return err
			}
		}
	}
	j.definitions, j.newStatement = count, true
	return j.spend(count)
}

func (j *job) bindDefinition(d *macro.Def) error {
	lower := strings.ToLower(d.Name)
	s, isCommand := j.spellings[lower]
	if !isCommand {
		s, isCommand = j.bindCustomRequest(d)
	}
	if !isCommand {
		if !strings.HasPrefix(lower, strings.ToLower(attributePrefix)) {
			return nil
		}
		name := d.Name[len(attributePrefix):]
		if !isAttributeName(name) {
			return d.Pos.Errorf("%q cannot name an attribute: use letters, digits and _, and start with a letter", macro.Excerpt(name))
		}
		j.attributeNames[strings.ToLower(name)] = name
		s = spelling{binding: &binding{command: command{name: name}}, rank: 1}
	}
	b := s.binding
	if len(b.sources) == 0 {
		j.bound = append(j.bound, b)
		// Only when all others are expanded is it known whether they read a command that yields.
		if n := len(j.bound); n > 1 && j.bound[n-2].yields {
			j.bound[n-2], j.bound[n-1] = b, j.bound[n-2]
		}
	}
	b.sources = append(b.sources, source{def: d, rank: s.rank})
	slices.SortFunc(b.sources, func(a, b source) int { return cmp.Compare(a.rank, b.rank) })
	return nil
}

// endStatement notes where the commands stand, to tell which are set too late.
func (j *job) endStatement() {
	for _, b := range j.bound {
		if slices.ContainsFunc(b.sources, func(s source) bool { return s.seen != s.def.Pos }) {
			j.warnOfUnset(b)
		}
		for i := range b.sources {
			b.sources[i].seen = b.sources[i].def.Pos
		}
	}
}

// refresh expands a binding, and passes a new value on.
func (j *job) refresh(b *binding) (differs bool, r reach, err error) {
	value, from, r, err := j.expand(b)
	if err != nil {
		return false, r, err
	}
	j.steps += len(value) / bytesPerStep
	differs = value != b.value || b.rule == nil && (from == nil) != (b.from == nil)
	b.value, b.from = value, from
	if !differs {
		return false, r, nil
	}
	if !utf8.ValidString(value) {
		return false, r, b.fault(errors.New("this text is not UTF-8; save the file as UTF-8"))
	}
	j.textBytes += len(value)
	j.submitMacros = j.submitMacros || b.needsSubmitMacros()
	if b.rule == nil {
		return true, r, j.setAttribute(b)
	}
	b.rule.stale = true
	return true, r, nil
}

func (j *job) expand(b *binding) (value string, from *macro.Def, widest reach, err error) {
	b.concrete = b.concrete && !j.newStatement
	for i := range b.sources {
		s := &b.sources[i]
		if !written(s.def) {
			continue
		}
		if value != "" {
			s.def.Read = true
			continue
		}
		if b.yields && s.def.Read {
			j.warnings.add(b.name, s.def.Pos, "another line uses $(%[1]s), so %[1]s is a macro here, and not Roost's command", b.name)
			continue
		}
		text, r, err := j.expandSource(b, s.def)
		s.def.Read = !b.yields
		if err != nil {
			return "", nil, r, err
		}
		if s.rank <= rankAttribute && b.text {
			text = stringValue(text)
		}
		if s.rank == rankQuotedAttribute && text != "" {
			text = quoteDoubled(text)
		}
		value, from, widest = text, s.def, max(widest, r)
	}
	return value, from, widest, nil
}

func (j *job) expandSource(b *binding, d *macro.Def) (string, reach, error) {
	j.variables.late = b.late
	if !b.late || b.concrete {
		return j.variables.expand(d)
	}
	text, r, ok := j.variables.expandLate(d)
	if ok && (b.name != "environment" || !processInName(text)) {
		return text, r, nil
	}
	b.concrete = true
	return j.variables.expand(d)
}

func (b *binding) needsSubmitMacros() bool {
	if b.rule != nil && b.rule.unhonoured {
		return false
	}
	return strings.Contains(b.value, slotMacro) || !b.late && strings.Contains(b.value, clusterMacro)
}

func (b *binding) fault(err error) error {
	return b.from.Pos.Errorf("%s: %w", b.line(), withCommentHint(err, b.value))
}

// line is the command as a message shows it.
func (b *binding) line() string {
	return fmt.Sprintf("%s = %s", shownName(b.from), macro.Excerpt(b.value))
}

func shownName(d *macro.Def) string {
	if attribute, found := strings.CutPrefix(d.Name, attributePrefix); found {
		return "+" + macro.Excerpt(attribute)
	}
	return macro.Excerpt(d.Name)
}
