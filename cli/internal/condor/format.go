package condor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/lazy"
)

// format is one -format: text around at most one printf conversion.
type format struct {
	term
	before, after string
	// flags are all from the percent sign up to the verb, which is 0 if there is none.
	flags string
	verb  byte
}

var (
	conversion = lazy.Regexp(`(?s)^((?:[^%]|%%)*)(?:(%[-+ #0]*\d{0,4}(?:\.\d{1,3})?)[hlL]{0,2}([diuoxXcfFeEgGsvVrR])((?:[^%]|%%)*))?$`)
	escape     = lazy.Regexp(`%%|\\(?:[abfnrtv\\"']|[0-7]{3}|x[0-9a-fA-F]{2})`)
)

func parseFormat(text, expression string) (format, error) {
	parts := conversion().FindStringSubmatch(text)
	if parts == nil {
		return format{}, fmt.Errorf("%q must have at most one conversion, such as %%d, %%f, %%s or %%v", text)
	}
	t, err := parseTerm(expression)
	f := format{term: t, before: unescape(parts[1]), flags: parts[2], after: unescape(parts[4])}
	if parts[3] != "" {
		f.verb = parts[3][0]
	}
	return f, err
}

func unescape(text string) string {
	return escape().ReplaceAllStringFunc(text, func(found string) string {
		if plain, err := strconv.Unquote(`"` + found + `"`); err == nil && found != "%%" {
			return plain
		}
		return found[1:]
	})
}

// render gives only blanks, as many as its width, where the value does not suit the conversion.
func (f *format) render(a *ad) string {
	text, ok := f.convert(a)
	if !ok {
		width, _, _ := strings.Cut(strings.TrimLeft(f.flags, "%-+ #0"), ".")
		return fmt.Sprintf("%"+width+"s", "")
	}
	return f.before + text + f.after
}

func (f *format) convert(a *ad) (text string, ok bool) {
	value := a.eval(f.expr)
	switch f.verb {
	case 0:
		return "", true
	case 'd', 'i', 'u', 'o', 'x', 'X', 'c':
		n, ok := value.Int()
		return fmt.Sprintf(f.flags+strings.NewReplacer("i", "d", "u", "d").Replace(string(f.verb)), n), ok
	case 'f', 'F', 'e', 'E', 'g', 'G':
		flags := f.flags
		if !strings.Contains(flags, ".") {
			flags += ".6"
		}
		n, ok := value.Number()
		return fmt.Sprintf(flags+string(f.verb), n), ok
	case 'r', 'R':
		text = f.raw(a)
	case 'V':
		text = f.quoted(a)
	default:
		text = f.plain(a)
	}
	return fmt.Sprintf(f.flags+"s", text), f.verb != 's' || value.Kind() != classad.KindUndefined
}
