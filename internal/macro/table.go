package macro

import (
	"iter"
	"slices"
	"strings"
)

// Def is the latest definition of a name.
type Def struct {
	// Name is spelled as it was last written.
	Name string
	// Raw is the value with only its references to itself expanded.
	Raw string
	Pos Pos
	// Literal makes Raw plain text, in which nothing is expanded.
	Literal bool
	// Read is set whenever the value is asked for, directly or by another macro.
	Read bool
	// Computed is set whenever the value goes into a function or a macro's name,
	// and not merely into the result.
	Computed bool

	expanding bool
}

// Table holds definitions by name, in any letter case. The zero value is ready to use.
type Table struct {
	// Getenv serves $ENV(). Nil is an empty environment.
	Getenv func(name string) (string, bool)
	// Dir is what $Ff() puts before a relative path.
	Dir string
	// Subsystems are the lower-case prefixes for which SUBSYSTEM.NAME overrides NAME.
	Subsystems []string
	// Subsystem is the one of them that look-ups now prefer, or "".
	Subsystem string
	// DeferInt is offered each $INT() with its operand expanded but not yet
	// evaluated. Where it accepts, its result is the expansion.
	DeferInt func(operand, format string) (string, bool)
	// Random is set whenever a $RANDOM function is expanded.
	Random bool

	defs  map[string]*Def
	order []*Def
	// copied counts the bytes that self-references have added to definitions.
	copied int
	budget budget
	key    []byte
	out    []byte
	// active are the definitions being expanded, outermost first.
	active    []*Def
	depth     int
	computing int
}

// Set defines name. Where raw refers to name itself, the earlier value is put
// in at once; all other references wait until the value is expanded.
func (t *Table) Set(name, raw string, pos Pos) error {
	raw, err := t.resolveSelf(name, raw)
	if err != nil {
		return pos.Errorf("%s: %w", Excerpt(name), err)
	}
	if len(t.defs) >= maxDefinitions {
		return pos.Errorf("more than %d names are defined", maxDefinitions)
	}
	d := t.Live(name)
	d.Name, d.Raw, d.Pos, d.Literal = name, raw, pos, false
	return nil
}

// Live returns the definition of name, made empty if there is none. It stays
// name's definition for good, so a caller that changes a variable for each job
// assigns to Raw, and clears Read and Computed to learn what an expansion used.
func (t *Table) Live(name string) *Def {
	d := t.exact("", name)
	if d == nil {
		if t.defs == nil {
			t.defs = map[string]*Def{}
		}
		d = &Def{Name: name}
		t.defs[string(t.key)] = d
		t.order = append(t.order, d)
	}
	return d
}

// Lookup returns the definition that $(name) stands for, or nil. It does not count as a read.
func (t *Table) Lookup(name string) *Def {
	if t.Subsystem != "" {
		if d := t.exact(t.Subsystem, name); d != nil {
			return d
		}
	}
	return t.exact("", name)
}

// All yields the definitions in the order in which their names first appeared.
func (t *Table) All() iter.Seq[*Def] { return slices.Values(t.order) }

// Get returns the expanded value of name, and whether name has a definition.
func (t *Table) Get(name string) (string, bool, error) {
	d := t.Lookup(name)
	if d == nil {
		return "", false, nil
	}
	value, err := t.Value(d)
	return value, true, err
}

// Value returns the expanded value of a definition.
func (t *Table) Value(d *Def) (string, error) {
	t.budget.request()
	d.Read = true
	if d.Literal || !strings.Contains(d.Raw, "$") {
		return d.Raw, nil
	}
	t.out = t.out[:0]
	if err := t.emitDef(d); err != nil {
		return "", d.Pos.Errorf("%s: %w", Excerpt(d.Name), err)
	}
	return string(t.out), nil
}

// Expand returns text, which stands at pos, with its macros expanded.
func (t *Table) Expand(text string, pos Pos) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	t.budget.request()
	t.out = t.out[:0]
	if err := t.emit(text); err != nil {
		return "", pos.Wrap(err)
	}
	return string(t.out), nil
}

// exact leaves the key in t.key, so that a look-up allocates nothing.
func (t *Table) exact(prefix, name string) *Def {
	key := t.key[:0]
	if prefix != "" {
		key = append(append(key, prefix...), '.')
	}
	for i := range len(name) {
		c := name[i]
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		key = append(key, c)
	}
	t.key = key
	return t.defs[string(key)]
}
