package submitfile

import (
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// reportUnused speaks up about each line that no job has used.
func (j *job) reportUnused() error {
	// Looking for the right name is slow, so a file of junk gets only so many.
	const mostWarnings = 50
	for _, b := range j.bound {
		for _, s := range b.sources {
			if s.def.Pos != s.seen && written(s.def) {
				j.warnLate(s.def)
			}
		}
	}
	known, count := j.knownNames(), 0
	for d := range j.variables.table.All() {
		count++
		_, isCommand := j.spellings[strings.ToLower(d.Name)]
		switch {
		case !written(d) || d.Read || d.Raw == "":
		case count > j.definitions:
			j.warnLate(d)
		case !isCommand:
			if err := j.reportUnknown(d, known); err != nil {
				return err
			}
		}
		if len(j.warnings.list) > mostWarnings {
			known = nil
		}
	}
	return nil
}

func (j *job) warnLate(d *macro.Def) {
	j.warnings.add("late "+d.Name, d.Pos, "%s has no effect after the last queue statement", shownName(d))
}

func (j *job) reportUnknown(d *macro.Def, known []string) error {
	name := shownName(d)
	resource, isRequest := strings.CutPrefix(strings.ToLower(name), requestPrefix)
	switch meant := macro.Suggest(d.Name, known); {
	case meant != "":
		j.warnings.add("unused "+name, d.Pos, "%s is not a command and nothing uses it; did you mean %s?", name, meant)
	case isRequest:
		return d.Pos.Errorf("%s = %s: give the number of %s as a whole number, for at most %d such resources",
			name, macro.Excerpt(d.Raw), resource, maxCustomRequests)
	case d.Pos.File != commandLine:
		// A workflow passes the same definitions to files that may not need them.
		j.warnings.add("unused "+name, d.Pos, "%s is not a command and nothing uses it", name)
	}
	return nil
}

// knownNames lists the commands, and then their other names.
func (j *job) knownNames() []string {
	var names, aliases []string
	for _, r := range j.rules {
		for _, c := range r.commands {
			names, aliases = append(names, c.name), append(aliases, c.names()[1:]...)
		}
	}
	return slices.Concat(names, aliases)
}

// hintAtMisspelling points at a line that was probably meant to be the command.
func (j *job) hintAtMisspelling(command string) string {
	for d := range j.variables.table.All() {
		if written(d) && d.Raw != "" && !strings.EqualFold(d.Name, command) && macro.Suggest(d.Name, []string{command}) != "" {
			return "; " + d.Pos.String() + " has " + d.Name
		}
	}
	return ""
}
