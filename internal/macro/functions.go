package macro

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
)

// function computes a $FUNCTION() macro.
type function func(t *Table, call reference) (string, error)

// lookupFunction returns nil for a name that is no function. As in HTCondor,
// letter case counts, so that the shell's $env(x) stays text.
func lookupFunction(name string) function {
	switch name {
	case "ENV":
		return (*Table).env
	case "INT", "REAL", "STRING":
		return (*Table).convert
	case "EVAL":
		return (*Table).eval
	case "CHOICE":
		return (*Table).choice
	case "SUBSTR":
		return (*Table).substr
	case "RANDOM_CHOICE":
		return (*Table).randomChoice
	case "RANDOM_INTEGER":
		return (*Table).randomInteger
	case "BASENAME", "DIRNAME":
		return (*Table).pathPart
	}
	if name[0] == 'F' && strings.Trim(name[1:], "fpduwnxbqaFPDUWNXBQA") == "" {
		return (*Table).pathPart
	}
	return nil
}

// callError names the innermost function that failed.
type callError struct {
	call reference
	err  error
}

func (e *callError) Error() string {
	return fmt.Sprintf("$%s(%s): %v", Excerpt(e.call.function), Excerpt(e.call.body), e.err)
}

func (e *callError) Unwrap() error { return e.err }

func (t *Table) emitCall(call reference) error {
	if err := t.budget.spend(stepsPerCall); err != nil {
		return err
	}
	text, err := lookupFunction(call.function)(t, call)
	if err == nil {
		return t.write(text)
	}
	if _, named := errors.AsType[*callError](err); named {
		return err
	}
	return &callError{call, err}
}

// argument returns the value of the macro that arg names, or else arg itself, expanded.
func (t *Table) argument(arg string) (value string, named bool, err error) {
	arg, err = t.compute(strings.TrimSpace(arg))
	if err != nil {
		return "", false, err
	}
	d := t.Lookup(arg)
	if d == nil {
		return arg, false, nil
	}
	value, err = t.capture(func() error { return t.emitDef(d) })
	return value, true, err
}

// integers reads the comma-separated arguments of a call, of which there must be least to most.
func (t *Table) integers(args string, least, most int) ([]int64, error) {
	var numbers []int64
	for more := args != ""; more && len(numbers) <= most; {
		var arg string
		arg, args, more = cutOutsideParens(args, ',')
		n, err := t.integerArgument(arg)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, n)
	}
	if len(numbers) < least || len(numbers) > most {
		return nil, fmt.Errorf("needs %d or %d numbers", least, most)
	}
	return numbers, nil
}

// list reads the items of a call, which are given in place or by the name of a macro.
func (t *Table) list(args string) ([]string, error) {
	text, _, err := t.argument(args)
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, errors.New("the list is empty")
	}
	if err := t.budget.spend(strings.Count(text, ",") / 2); err != nil {
		return nil, err
	}
	return strings.Split(text, ","), nil
}

func (t *Table) env(call reference) (string, error) {
	name, fallback, hasFallback := cutOutsideParens(call.body, ':')
	name, err := t.compute(strings.TrimSpace(name))
	if err != nil {
		return "", err
	}
	value, set := "", false
	if t.Getenv != nil {
		value, set = t.Getenv(name)
	}
	switch {
	case value == "" && hasFallback:
		return t.compute(fallback)
	case !set:
		return "UNDEFINED", nil
	}
	return value, nil
}

func (t *Table) choice(call reference) (string, error) {
	first, rest, _ := cutOutsideParens(call.body, ',')
	index, err := t.integerArgument(first)
	if err != nil {
		return "", err
	}
	if name := strings.TrimSpace(rest); IsName(name) && t.Lookup(name) == nil {
		return "", fmt.Errorf("there is no list named %s", Excerpt(name))
	}
	items, err := t.list(rest)
	if err != nil {
		return "", err
	}
	if index < 0 || index >= int64(len(items)) {
		return "", fmt.Errorf("there is no item %d in a list of %d, counted from 0", index, len(items))
	}
	return strings.TrimSpace(items[index]), nil
}

func (t *Table) substr(call reference) (string, error) {
	first, rest, _ := cutOutsideParens(call.body, ',')
	text, _, err := t.argument(first)
	if err != nil {
		return "", err
	}
	numbers, err := t.integers(rest, 1, 2)
	if err != nil {
		return "", err
	}
	// An offset counts from the end when it is negative.
	offset := func(n int64) int64 {
		if n < 0 {
			n += int64(len(text))
		}
		return min(max(n, 0), int64(len(text)))
	}
	text = text[offset(numbers[0]):]
	if len(numbers) == 2 {
		text = text[:offset(numbers[1])]
	}
	return text, nil
}

func (t *Table) randomChoice(call reference) (string, error) {
	items, err := t.list(call.body)
	if err != nil {
		return "", err
	}
	t.Random = true
	return strings.TrimSpace(items[rand.IntN(len(items))]), nil
}

func (t *Table) randomInteger(call reference) (string, error) {
	numbers, err := t.integers(call.body, 2, 3)
	if err != nil {
		return "", err
	}
	numbers = append(numbers, 1)
	low, high, step := numbers[0], numbers[1], numbers[2]
	if low > high || step < 1 {
		return "", errors.New("needs min, max and step, with min <= max and step >= 1")
	}
	choices := (high-low)/step + 1
	if high-low < 0 || choices < 1 {
		return "", errors.New("the range is too wide")
	}
	t.Random = true
	return fmt.Sprint(low + rand.Int64N(choices)*step), nil
}
