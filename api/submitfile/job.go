package submitfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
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

	// imported and explicit are the variables of getenv and of environment.
	imported, explicit     map[string]string
	requestsReadAttributes bool
	// customRequests are the request_<name> lines of other resources than the standard ones.
	customRequests []events.ResourceName

	// These count against limits; checked is the statements whose files were looked for.
	textBytes, steps, checked int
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
			b.spell(j.spellings)
		}
	}
	for _, b := range j.commands {
		for attribute := range strings.FieldsSeq(b.furtherAttributes) {
			b.spellAs(j.spellings, attributePrefix+attribute, rankAttribute)
		}
	}
	return j
}

// update brings the spec up to date with the variables. It reports whether the
// job changed, and how often it can.
func (j *job) update() (changed bool, widest reach, err error) {
	bindings := j.varying
	if j.newStatement {
		bindings, j.varying = j.bound, nil
		if changed, err = j.chooseNodeMacro(); err != nil {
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
	if err == nil {
		err = cmp.Or(j.checkTransferMode(), j.checkContainer())
	}
	if j.newStatement && err == nil {
		j.checkFiles()
	}
	j.newStatement = false
	return changed, widest, cmp.Or(err, j.spend(len(bindings)))
}

// chooseNodeMacro looks at the universe first, since only a parallel job has a $(Node).
func (j *job) chooseNodeMacro() (changed bool, err error) {
	for _, name := range []string{"universe", "want_parallel_scheduling"} {
		differs, _, err := j.refresh(j.commands[name])
		if err != nil {
			return false, err
		}
		changed = changed || differs
	}
	universe, err := j.universe()
	if universe == events.Parallel {
		j.variables.node.Raw = nodeMacro
	}
	return changed, err
}

func (j *job) applyRules() error {
	for i := range j.rules {
		if r := &j.rules[i]; r.stale {
			r.stale = false
			for i := range r.commands {
				j.steps += len(j.value(r.commands[i].name)) / bytesPerStep
			}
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

// warn gives one warning for a command.
func (j *job) warn(name, text string) {
	b := j.commands[name]
	j.warnings.add(name, b.from.Pos, "%s: %s", b.line(), text)
}
