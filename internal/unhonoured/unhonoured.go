// Package unhonoured lists what HTCondor lets a job ask for, and Roost does not do.
//
// Such a request is passed over with a warning only if its absence can change no
// result, lose no data and open no access. Otherwise it is refused: as a submit
// command, as that command's attribute, and in a job spec.
package unhonoured

import (
	"iter"
	"slices"
	"strings"
	"sync"
)

// Command is a submit command, the attribute that it sets in HTCondor, or both.
type Command struct {
	Name, Attribute string
	// Refused says that the job would do something else without it.
	Refused bool
	Reason  string

	harmless string
}

// Asks reports whether a value asks for something other than what Roost does anyway.
func (c Command) Asks(value string) bool {
	value = strings.ToLower(strings.Trim(value, `" `))
	return value != "" && value != "undefined" && !slices.Contains(strings.Fields(c.harmless), value)
}

// Objection is what to tell someone who asks for it.
func (c Command) Objection() string {
	if c.Refused {
		return "not supported; " + c.Reason
	}
	return "no effect; " + c.Reason
}

// family is commands that Roost treats alike.
type family struct {
	// names have blanks between them. Each is command, command+Attribute or +Attribute.
	names string
	// harmless are the values, in lower case, that ask for what Roost does anyway.
	harmless string
	reason   string
}

// Commands yields them all.
func Commands() iter.Seq[Command] {
	return func(yield func(Command) bool) {
		warned := withoutEffect()
		for i, f := range slices.Concat(warned, refused()) {
			for names := range strings.FieldsSeq(f.names) {
				c := Command{Refused: i >= len(warned), Reason: f.reason, harmless: f.harmless}
				if c.Name, c.Attribute, _ = strings.Cut(names, "+"); !yield(c) {
					return
				}
			}
		}
	}
}

var byAttribute = sync.OnceValue(func() map[string]Command {
	commands := map[string]Command{}
	for c := range Commands() {
		if c.Attribute != "" {
			commands[strings.ToLower(c.Attribute)] = c
		}
	}
	return commands
})

// Attribute returns the command for which a job's attribute asks, if Roost does not honour it.
func Attribute(name, value string) (Command, bool) {
	c, listed := byAttribute()[strings.ToLower(name)]
	return c, listed && c.Asks(value)
}
