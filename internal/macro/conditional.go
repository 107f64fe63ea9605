package macro

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Version is the release of HTCondor that "if version" compares with.
const Version = "25.7.2"

// conditional is an if whose endif has yet to come.
type conditional struct {
	pos Pos
	// reading says that the present branch counts, and settled that no later one may.
	reading, settled, sawElse bool
}

// conditionals are the open ifs of one file, outermost first.
type conditionals []conditional

func (c *conditionals) skipping() bool { return len(*c) > 0 && !(*c)[len(*c)-1].reading }

func (c *conditionals) finish() error {
	if n := len(*c); n > 0 {
		return (*c)[n-1].pos.Errorf("this if has no endif")
	}
	return nil
}

// read follows s if it is an if, elif, else or endif.
func (c *conditionals) read(s Statement, t *Table) (handled bool, err error) {
	switch s.Keyword {
	case "if":
		if len(*c) >= maxNesting {
			return true, fmt.Errorf("ifs are nested past the limit of %d levels", maxNesting)
		}
		*c = append(*c, conditional{pos: s.Pos, settled: c.skipping()})
	case "elif", "else", "endif":
		if len(*c) == 0 {
			return true, fmt.Errorf("%s without an if", s.Keyword)
		}
	default:
		return false, nil
	}
	if (s.Keyword == "else" || s.Keyword == "endif") && withoutComment(s.Rest) != "" {
		return true, fmt.Errorf("nothing may follow %s; only if and elif take a condition", s.Keyword)
	}
	if s.Keyword == "endif" {
		*c = (*c)[:len(*c)-1]
		return true, nil
	}
	return true, (*c)[len(*c)-1].branch(s, t)
}

func (c *conditional) branch(s Statement, t *Table) (err error) {
	if c.sawElse {
		return fmt.Errorf("%s after the else of the if on line %d", s.Keyword, c.pos.Line)
	}
	c.sawElse = s.Keyword == "else"
	c.reading = !c.settled
	if c.reading && !c.sawElse {
		c.reading, err = t.condition(s)
	}
	c.settled = c.settled || c.reading
	return err
}

func (t *Table) condition(s Statement) (bool, error) {
	if s.Rest == "" {
		return false, fmt.Errorf("%s needs a condition", s.Keyword)
	}
	t.budget.request()
	t.out = t.out[:0]
	text, err := t.compute(s.Rest)
	if err != nil {
		return false, err
	}
	text = strings.TrimSpace(text)
	simple, negated := strings.CutPrefix(text, "!")
	simple = strings.TrimSpace(simple)
	switch word, rest := firstWord(simple); {
	case strings.EqualFold(word, "defined"):
		holds, err := t.defined(rest, strings.Contains(s.Rest, "$"))
		return holds != negated, err
	case strings.HasPrefix(strings.ToLower(word), "version"):
		holds, err := compareVersion(simple[len("version"):])
		return holds != negated, err
	}
	if holds, ok := Bool(simple); ok || simple == "" {
		return holds != negated, nil
	}
	value, ok, err := t.evaluate(text)
	if _, isNumber := value.Number(); err == nil && (!ok || !isNumber) {
		err = fmt.Errorf("%s %s: the condition is neither true nor false; use defined NAME, $(NAME) or version >= X.Y", s.Keyword, Excerpt(text))
	}
	return value.IsTrue(), err
}

// defined reports whether name has a value. Text that came from a macro and is
// no name, as in "if defined $(args)", is a value itself.
func (t *Table) defined(name string, expanded bool) (bool, error) {
	if d := t.Lookup(name); d != nil {
		d.Read, d.Computed = true, true
		return d.Raw != "", nil
	}
	_, isBool := Bool(name)
	_, notNumber := strconv.ParseFloat(name, 64)
	if !expanded && strings.ContainsAny(name, " \t") {
		return false, fmt.Errorf("defined %s: defined takes one name; nest ifs to test several", Excerpt(name))
	}
	return name != "" && (isBool || notNumber == nil || !IsName(name)), nil
}

// Bool reads the words for true and false that both languages allow.
func Bool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes":
		return true, true
	case "false", "f", "no":
		return false, true
	}
	return false, false
}

// compareVersion reads ">= 8.2". Only the parts that it gives are compared.
func compareVersion(test string) (bool, error) {
	test = strings.TrimSpace(test)
	number := strings.TrimLeft(test, "<>=!")
	theirs, ok := versionParts(strings.TrimSpace(number))
	ours, _ := versionParts(Version)
	if ok {
		order := slices.Compare(ours[:len(theirs)], theirs)
		results := map[string]bool{
			"==": order == 0, "=": order == 0, "!=": order != 0,
			"<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
		}
		if holds, known := results[test[:len(test)-len(number)]]; known {
			return holds, nil
		}
	}
	return false, fmt.Errorf("version %s: expected a comparison such as version >= 9.0", Excerpt(test))
}

func versionParts(version string) (parts []int, ok bool) {
	for _, part := range strings.SplitN(version, ".", 3) {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil, false
		}
		parts = append(parts, n)
	}
	return parts, true
}
