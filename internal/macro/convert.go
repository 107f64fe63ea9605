package macro

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
)

// evaluate returns the value of text as an expression without any ad, and whether it is one.
func (t *Table) evaluate(text string) (value classad.Value, ok bool, err error) {
	if err := t.budget.spend(stepsPerEval + len(text)); err != nil {
		return value, false, err
	}
	start := time.Now()
	if expr, syntax := classad.ParseOld(text); syntax == nil {
		env := classad.Env{Now: start, Seed: rand.Uint64()}
		value, ok = expr.Eval(&env), true
		t.Random = t.Random || strings.Contains(strings.ToLower(text), "random")
	}
	// What an evaluation costs shows only in its time. The cap keeps a stall of the machine from counting as one.
	return value, ok, t.budget.spend(int(min(time.Since(start)/timePerStep, mostStepsPerEval)))
}

// number evaluates text. The integer is exact even where the real is not.
func (t *Table) number(text string) (int64, float64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, float64(n), nil
	}
	value, ok, err := t.evaluate(text)
	if err != nil {
		return 0, 0, err
	}
	if f, isNumber := value.Number(); ok && isNumber && math.Abs(f) <= math.MaxFloat64 {
		if n, isInt := value.Int(); isInt {
			return n, f, nil
		}
		return int64(f), f, nil
	}
	return 0, 0, fmt.Errorf("%q does not evaluate to a number", Excerpt(text))
}

func (t *Table) integer(text string) (int64, error) {
	n, f, err := t.number(text)
	if math.Abs(f) > math.MaxInt64 {
		return 0, fmt.Errorf("%g is too large for an integer", f)
	}
	return n, err
}

func (t *Table) integerArgument(arg string) (int64, error) {
	text, _, err := t.argument(arg)
	if err != nil {
		return 0, err
	}
	return t.integer(text)
}

// convert computes $INT(), $REAL() and $STRING().
func (t *Table) convert(call reference) (string, error) {
	arg, format, _ := cutOutsideParens(call.body, ',')
	format, err := t.compute(format)
	if err != nil {
		return "", err
	}
	operand, _, err := t.argument(arg)
	if err != nil {
		return "", err
	}
	switch call.function {
	case "INT":
		return t.formatInt(operand, format)
	case "REAL":
		return t.formatReal(operand, format)
	}
	if operand, err = t.text(operand, false); err != nil {
		return "", err
	}
	return printf(cmp.Or(format, "%s"), "s", operand)
}

func (t *Table) formatInt(operand, format string) (string, error) {
	if t.DeferInt != nil {
		if text, ok := t.DeferInt(operand, format); ok {
			return text, nil
		}
	}
	n, err := t.integer(operand)
	if err != nil || format == "" {
		return strconv.FormatInt(n, 10), err
	}
	return printf(format, "diuxXoc", n)
}

func (t *Table) formatReal(operand, format string) (string, error) {
	_, f, err := t.number(operand)
	if err != nil {
		return "", err
	}
	text, err := printf(cmp.Or(format, "%.16G"), "feEgG", f)
	if format != "" && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text, err
}

func (t *Table) eval(call reference) (string, error) {
	operand, _, err := t.argument(call.body)
	if err != nil {
		return "", err
	}
	return t.text(operand, true)
}

// text evaluates an operand to a string without quotes. A value of another type
// is printed if anyType is set. All else stays as it was written.
func (t *Table) text(text string, anyType bool) (string, error) {
	value, ok, err := t.evaluate(text)
	if !ok {
		return text, err
	}
	if s, isString := value.Text(); isString {
		return s, nil
	}
	if anyType {
		return value.String(), nil
	}
	return text, nil
}

// printf applies a C format that has exactly one conversion, which is among verbs.
func printf[T int64 | float64 | string](format, verbs string, value T) (string, error) {
	const maxDigits = 3
	// Masking %% keeps the offsets, and leaves only the percent signs that convert.
	masked := strings.ReplaceAll(format, "%%", "__")
	start := strings.IndexByte(masked, '%') + 1
	afterFlags := strings.TrimLeft(masked[start:], "-+ #0")
	afterSize := strings.TrimLeft(afterFlags, "0123456789.")
	rest := strings.TrimLeft(afterSize, "lhLz")
	width, precision, hasPrecision := strings.Cut(afterFlags[:len(afterFlags)-len(afterSize)], ".")
	if start == 0 || rest == "" || !strings.Contains(verbs, rest[:1]) || strings.Contains(rest, "%") ||
		len(width) > maxDigits || len(precision) > maxDigits || strings.Contains(precision, ".") {
		return "", fmt.Errorf("the format %q needs exactly one conversion, such as %%%c", Excerpt(format), verbs[0])
	}
	verb := rest[:1]
	switch {
	case verb == "i" || verb == "u":
		verb = "d"
	case (verb == "g" || verb == "G") && !hasPrecision:
		verb = ".6" + verb
	}
	return fmt.Sprintf(format[:len(format)-len(afterSize)]+verb+format[len(format)-len(rest)+1:], value), nil
}
