package submitfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

// parseEnvironment reads either syntax of the environment command.
func parseEnvironment(text string) (map[string]string, error) {
	entries := strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' })
	if strings.HasPrefix(text, `"`) {
		var err error
		if entries, err = splitQuoted(text); err != nil {
			return nil, err
		}
	}
	variables := make(map[string]string, len(entries))
	for _, entry := range entries {
		if entry = strings.TrimLeft(entry, " \t"); entry == "" {
			continue
		}
		name, value, found := strings.Cut(entry, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%q is not NAME=value", macro.Excerpt(entry))
		}
		variables[name] = value
	}
	return variables, nil
}

// Getenv returns the variables of environ that the value of a getenv command selects.
func Getenv(getenv string, environ []string) map[string]string {
	if all, err := parseBool(getenv); getenv == "" || err == nil && !all {
		return nil
	} else if all {
		getenv = "*"
	}
	var wanted, unwanted []string
	for _, pattern := range splitList(strings.ReplaceAll(strings.ToLower(unquote(getenv)), ";", ",")) {
		if negated, found := strings.CutPrefix(pattern, "!"); found {
			unwanted = append(unwanted, negated)
		} else {
			wanted = append(wanted, pattern)
		}
	}
	imported := map[string]string{}
	for _, entry := range environ {
		name, value, found := strings.Cut(entry, "=")
		lower := strings.ToLower(name)
		matches := func(pattern string) bool { return matchStars(pattern, lower) }
		if found && name != "" && (len(wanted) == 0 || slices.ContainsFunc(wanted, matches)) && !slices.ContainsFunc(unwanted, matches) {
			imported[name] = value
		}
	}
	// They name places on this machine, and a job has its own.
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		delete(imported, name)
	}
	// The pool would keep it in its log and its backups. api_access gives a job a token of its own.
	for _, entry := range environ {
		if token, found := strings.CutPrefix(entry, "ROOST_TOKEN="); found {
			maps.DeleteFunc(imported, func(name, value string) bool { return name == "ROOST_TOKEN" || token != "" && value == token })
		}
	}
	return imported
}

// matchStars matches a pattern in which only * is special.
func matchStars(pattern, name string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !starred {
		return ok && name == ""
	}
	for ok {
		if head, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(name, head)
		}
		_, name, ok = strings.Cut(name, head)
	}
	return false
}

var processInNamePattern = lazy.Regexp(`(?:^|["';\s])[^=\s;]*\$\(Process\)`)

// processInName reports whether $(Process) may be in the name of a variable,
// where the pool does not expand it.
func processInName(text string) bool {
	return strings.Contains(text, processMacro) && processInNamePattern().MatchString(text)
}

func (j *job) applyGetenv() error {
	if hasComment(j.value("getenv")) {
		j.warn("getenv", "this is read as a list of names; "+commentHint)
	}
	before := j.imported
	j.imported = Getenv(j.value("getenv"), j.disk.environ)
	for name, value := range j.imported {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return j.fault("getenv", fmt.Errorf("the variable %q is not UTF-8; leave it out with !%[1]s", macro.Excerpt(name)))
		}
	}
	j.mergeEnvironment(before, j.imported)
	return nil
}

func (j *job) applyEnvironment() (err error) {
	before := j.explicit
	j.explicit, err = optional(j, "environment", parseEnvironment)
	j.mergeEnvironment(before, j.explicit)
	return err
}

// mergeEnvironment settles the variables that one of the two commands set before or sets now.
func (j *job) mergeEnvironment(touched ...map[string]string) {
	for _, variables := range touched {
		for name := range variables {
			if value, ok := j.explicit[name]; ok {
				j.environment.set(name, value)
			} else if value, ok := j.imported[name]; ok {
				j.environment.set(name, value)
			} else {
				j.environment.remove(name)
			}
		}
	}
}
