package condor

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/table"
)

// form is how whole ads are printed.
type form string

const (
	formLong  form = "long"
	formJSON  form = "json"
	formLines form = "jsonl"
	formXML   form = "xml"
	formNew   form = "new"
)

// output is the flags that replace a command's table: all that list ads take them.
type output struct {
	form       form
	attributes []classad.Name
	// identity is in every whole ad that -af or -format narrows.
	identity []classad.Name
	auto     autoformat
	formats  []format
}

func (o *output) declare(c *call, flags *flagSet) {
	flags.flags = append(flags.flags, flag{
		names: "l|ong", lettered: true, help: "print whole ads; -long:FORM is long, json, xml or new",
		take: func(letters string, _ []string) error {
			if letters == "" {
				o.form = cmp.Or(o.form, formLong)
			} else if o.form = form(letters); !slices.Contains([]form{formLong, formJSON, formXML, formNew}, o.form) {
				return errors.New("the form is long, json, xml or new")
			}
			return nil
		},
	})
	flags.when("json", "print whole ads as JSON", func() { o.form = formJSON })
	flags.when("jsonl", "the same, with a line for each", func() { o.form = formLines })
	flags.when("xml", "print whole ads as XML", func() { o.form = formXML })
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
		names: "w|ide", lettered: true, help: "do not cut lines short (the default); -wide:N cuts a table's at N",
		take: func(letters string, _ []string) error {
			width, err := strconv.ParseUint(cmp.Or(letters, "0"), 10, 16)
			if c.width = int(width); err != nil {
				return fmt.Errorf("%q is not a width", letters)
			}
			return nil
		},
	})
}

func (o *output) whole() bool { return o.form != "" || len(o.attributes) > 0 }

func (o *output) terms() bool { return len(o.formats) > 0 || o.auto.chosen() }

// chosen reports whether any of the flags was given.
func (o *output) chosen() bool { return o.whole() || o.terms() }

// wanted returns the attributes that whole ads are narrowed to: those that are named, or that -af or -format read.
func (o *output) wanted() []classad.Name {
	if !o.terms() {
		return o.attributes
	}
	// No ad has an attribute without a name, which keeps the list from meaning all.
	names := slices.Concat([]classad.Name{""}, o.attributes, o.identity)
	terms := slices.Clone(o.auto.terms)
	for _, f := range o.formats {
		terms = append(terms, f.term)
	}
	for _, t := range terms {
		for _, reference := range t.expr.References() {
			names = append(names, reference.Name)
		}
	}
	return names
}

func (o *output) printWhole(w *bufio.Writer, all ads) error {
	wanted := o.wanted()
	switch o.form {
	case formJSON:
		return printFramed(w, all, "[]", func(a *ad) string { return jsonAd(a.sorted(wanted), "\n") })
	case formLines:
		return each(all, func(a *ad) { fmt.Fprintln(w, jsonAd(a.sorted(wanted), "")) })
	case formXML:
		return printXML(w, all, wanted)
	case formNew:
		return printFramed(w, all, "{}", func(a *ad) string {
			var members []string
			for _, attribute := range a.sorted(wanted) {
				members = append(members, attribute.name+" = "+string(attribute.text))
			}
			return table.Clean("[ " + strings.Join(members, "; ") + " ]")
		})
	default:
		return each(all, func(a *ad) { a.printLong(w, wanted) })
	}
}

func (a *ad) printLong(w *bufio.Writer, wanted []classad.Name) {
	for _, attribute := range a.sorted(wanted) {
		fmt.Fprintf(w, "%s = %s\n", table.Clean(attribute.name), oldSyntax(string(attribute.text)))
	}
	fmt.Fprintln(w)
}

// printFramed prints a list of ads between two brackets, or as HTCondor does, nothing if there are none.
func printFramed(w *bufio.Writer, all ads, brackets string, render func(*ad) string) error {
	opening := brackets[:1]
	err := each(all, func(a *ad) {
		fmt.Fprintf(w, "%s\n%s\n", opening, render(a))
		opening = ","
	})
	if err == nil && opening == "," {
		fmt.Fprintln(w, brackets[1:])
	}
	return err
}

func (o *output) print(w *bufio.Writer, all ads) error {
	switch {
	case o.form == "" && len(o.attributes) > 0 && o.terms():
		return errors.New("-attributes goes with -af or -format only for -long, -json or -xml")
	case o.whole():
		return o.printWhole(w, all)
	case o.auto.chosen() && len(o.formats) > 0:
		return errors.New("-af does not go with -format")
	case o.auto.chosen():
		return o.auto.print(w, all)
	}
	return each(all, func(a *ad) {
		for _, f := range o.formats {
			fmt.Fprint(w, f.render(a))
		}
	})
}

// oldSyntax rewrites an expression as HTCondor's tools print and read it, where a backslash stands for itself.
func oldSyntax(expression string) string {
	if strings.ContainsAny(expression, ",{[") {
		expression = respace(expression)
	}
	return table.Clean(strings.ReplaceAll(expression, `\\`, `\`))
}

// punctuation finds quoted text, a comma, a brace, or a bracket with the character that makes it a subscript's.
var punctuation = lazy.Regexp(`(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w)\]}])\[?|, |[{\[]`)

// respace puts blanks inside the brackets of lists and nested ads, and none after commas.
func respace(expression string) string {
	var closings []string
	return punctuation().ReplaceAllStringFunc(expression, func(found string) string {
		switch last := len(closings) - 1; {
		case found == ", ":
			return ","
		case found == "{" || found == "[":
			closings = append(closings, " ")
			return found + " "
		case last >= 0 && (found[0] == '}' || found[0] == ']'):
			found, closings = closings[last]+found, closings[:last]
		}
		if strings.HasSuffix(found, "[") {
			closings = append(closings, "")
		}
		return found
	})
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
