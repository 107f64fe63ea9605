package condor

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/table"
)

// output is the flags that replace a command's table: all that list ads take them.
type output struct {
	long, json bool
	attributes []classad.Name
	auto       autoformat
	formats    []format
}

func (o *output) declare(flags *flagSet) {
	flags.toggle("l|ong", "print whole ads", &o.long)
	flags.toggle("json", "print whole ads as JSON", &o.json)
	flags.on("at|tributes", "X,Y", "print only these attributes of whole ads", func(operands []string) error {
		for name := range strings.FieldsSeq(strings.ReplaceAll(operands[0], ",", " ")) {
			o.attributes = append(o.attributes, classad.Fold(name))
		}
		return nil
	})
	flags.on("f|ormat", "FORMAT EXPR", "print an expression as printf would (repeats)", func(operands []string) error {
		f, err := parseFormat(operands[0], operands[1])
		o.formats = append(o.formats, f)
		return err
	})
	flags.flags = append(flags.flags, flag{
		names: "af auto|format", operands: "EXPR…", lettered: true, take: o.auto.add,
		help: "print expressions; -af:LETTERS adds j the job's id, h headings, l labels, V quotes, r no evaluation, and , t n g separators",
	})
	flags.flags = append(flags.flags, flag{
		names: "w|ide", lettered: true, help: "do not cut lines short, which Roost never does",
		take: func(string, []string) error { return nil },
	})
}

func (o *output) whole() bool { return o.long || o.json || len(o.attributes) > 0 }

// chosen reports whether any of the flags was given.
func (o *output) chosen() bool { return o.whole() || len(o.formats) > 0 || o.auto.chosen() }

func (o *output) print(w *bufio.Writer, all ads) error {
	switch {
	case o.whole() && (len(o.formats) > 0 || o.auto.chosen()):
		return errors.New("-long, -json and -attributes do not go with -af or -format")
	case o.auto.chosen() && len(o.formats) > 0:
		return errors.New("-af does not go with -format")
	case o.json:
		return printJSON(w, all, o.attributes)
	case o.auto.chosen():
		return o.auto.print(w, all)
	case o.whole():
		return each(all, func(a *ad) {
			for _, attribute := range a.sorted(o.attributes) {
				fmt.Fprintf(w, "%s = %s\n", table.Clean(attribute.name), oldSyntax(string(attribute.text)))
			}
			fmt.Fprintln(w)
		})
	}
	return each(all, func(a *ad) {
		for _, f := range o.formats {
			fmt.Fprint(w, f.render(a))
		}
	})
}

// oldSyntax rewrites an expression as HTCondor's tools print and read it, where a backslash stands for itself.
func oldSyntax(expression string) string {
	return table.Clean(strings.ReplaceAll(expression, `\\`, `\`))
}

// term is an expression that a flag asks for.
type term struct {
	label string
	expr  *classad.Expr
}

func parseTerm(text string) (term, error) {
	expr, err := classad.ParseOld(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", text, err)
	}
	return term{text, expr}, err
}

// raw is an attribute as the ad has it, or any other expression as it was typed.
func (t term) raw(a *ad) string {
	if found, ok := a.attributes[classad.Fold(t.label)]; ok {
		return oldSyntax(string(found.text))
	}
	if classad.ValidName(t.label) {
		return "undefined"
	}
	return oldSyntax(t.expr.String())
}

func (t term) quoted(a *ad) string { return oldSyntax(a.eval(t.expr).String()) }

func (t term) plain(a *ad) string {
	value := a.eval(t.expr)
	if text, ok := value.Text(); ok {
		return table.Clean(text)
	}
	return oldSyntax(value.String())
}
