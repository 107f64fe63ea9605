package submitfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

// job is the job that the definitions describe at this point of the file. From
// one job to the next, only the commands that can have changed are expanded,
// and only the rules whose commands did change are applied.
type job struct {
	// spec lacks the environment and the attributes, which are kept in layers.
	spec         events.JobSpec
	environment  layeredMap[string]
	attributes   layeredMap[events.Expression]
	submitMacros bool

	variables *variables
	disk      *disk
	warnings  *warnings

	rules []rule
	// commands are by canonical name, and spellings by every name in lower case.
	commands  map[string]*binding
	spellings map[string]spelling
	// bound are the commands and attributes that the file has set, and varying
	// those that can change within the queue statement, once that is known.
	bound, varying []*binding
	newStatement   bool
	definitions    int
	attributeNames map[string]string

	imported, explicit     map[string]string
	requestsReadAttributes bool
	textBytes, steps       int
	checked                int
}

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
	// rank is 0 for "+Attribute", which wins as it does in HTCondor.
	rank int
}

type source struct {
	def  *macro.Def
	rank int
	// seen is where def stood at the last queue statement.
	seen macro.Pos
}

func newJob(variables *variables, disk *disk, warnings *warnings) *job {
	j := &job{
		variables: variables, disk: disk, warnings: warnings, rules: slices.Concat(honouredRules(), unhonouredRules()),
		commands: map[string]*binding{}, spellings: map[string]spelling{}, attributeNames: map[string]string{},
	}
	for i := range j.rules {
		r := &j.rules[i]
		r.stale = r.required
		for _, c := range r.commands {
			b := &binding{command: c, rule: r}
			j.commands[c.name] = b
			for rank, name := range c.names() {
				j.spellings[strings.ToLower(name)] = spelling{b, rank + 1}
			}
			if c.attribute != "" {
				j.spellings[strings.ToLower(attributePrefix+c.attribute)] = spelling{b, 0}
			}
		}
	}
	return j
}

// bind takes note of the names that were defined since the last queue statement.
func (j *job) bind() error {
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
	}
	b.sources = append(b.sources, source{def: d, rank: s.rank})
	slices.SortFunc(b.sources, func(a, b source) int { return cmp.Compare(a.rank, b.rank) })
	return nil
}

// update brings the spec up to date with the variables. It reports whether the
// job changed, and how often it can.
func (j *job) update() (changed bool, widest reach, err error) {
	bindings := j.varying
	if j.newStatement {
		bindings, j.varying = j.bound, nil
		if err := j.chooseNodeMacro(); err != nil {
			return false, 0, err
		}
	}
	for _, b := range bindings {
		differs, r, err := j.refresh(b)
		if err != nil {
			return false, 0, err
		}
		if j.newStatement && r > perStatement {
			j.varying = append(j.varying, b)
		}
		changed, widest = changed || differs, max(widest, r)
	}
	if changed || j.newStatement {
		err = j.applyRules()
	}
	if j.newStatement && err == nil {
		j.checkFiles()
	}
	j.newStatement = false
	return changed, widest, cmp.Or(err, j.spend(len(bindings)))
}

// chooseNodeMacro looks at the universe first, since only a parallel job has a $(Node).
func (j *job) chooseNodeMacro() error {
	for _, name := range []string{"universe", "want_parallel_scheduling"} {
		if _, _, err := j.refresh(j.commands[name]); err != nil {
			return err
		}
	}
	universe, err := j.universe()
	if universe == events.Parallel {
		j.variables.node.Raw = nodeMacro
	}
	return err
}

// refresh expands a binding, and passes a new value on.
func (j *job) refresh(b *binding) (differs bool, r reach, err error) {
	value, from, r, err := j.expand(b)
	if err != nil {
		return false, r, err
	}
	differs = value != b.value || b.rule == nil && (from == nil) != (b.from == nil)
	b.value, b.from = value, from
	if !differs {
		return false, r, nil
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
		if s.seen = s.def.Pos; !written(s.def) {
			continue
		}
		if value != "" {
			s.def.Read = true
			continue
		}
		text, r, err := j.expandSource(b, s.def)
		if err != nil {
			return "", nil, r, err
		}
		if s.rank == 0 && b.text {
			text = stringValue(text)
		}
		value, from, widest = text, s.def, max(widest, r)
	}
	return value, from, widest, nil
}

func (j *job) expandSource(b *binding, d *macro.Def) (string, reach, error) {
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

func (j *job) applyRules() error {
	for i := range j.rules {
		if r := &j.rules[i]; r.stale {
			r.stale = false
			if err := r.apply(j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *job) spend(steps int) error {
	if j.steps += steps; j.steps > maxSteps {
		return errTooManySteps
	}
	return nil
}

// size estimates the bytes of text that the jobs so far hold.
func (j *job) size() int { return j.textBytes + j.environment.size + j.attributes.size }

// value returns the expanded value of a command, or "".
func (j *job) value(name string) string { return j.commands[name].value }

// fault places an error at the line that set a command. It returns nil for nil.
func (j *job) fault(name string, err error) error {
	if err == nil {
		return nil
	}
	return j.commands[name].fault(err)
}

func (b *binding) fault(err error) error { return b.from.Pos.Errorf("%s: %w", b.line(), err) }

// warn gives one warning for a command.
func (j *job) warn(name, text string) {
	b := j.commands[name]
	j.warnings.add(name, b.from.Pos, "%s: %s", b.line(), text)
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
