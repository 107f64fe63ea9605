package condor

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// flagSet reads flags as HTCondor's tools do: after one dash or two, cut as
// short as each allows, anywhere among the other words.
type flagSet struct {
	flags []flag
	// isWord, if set, picks arguments that start with a dash and yet are no flags.
	isWord func(string) bool
	// stopAtWord takes all from the first word on as words.
	stopAtWord bool
	// caseless reads flags in any letter case.
	caseless bool
	// warnings are about the operands that were read.
	warnings []string
}

type flag struct {
	// names are like "const|raint", where the bar ends the shortest form.
	// Several are separated by spaces.
	names string
	// operands name the arguments that follow. One that ends in "…" takes all
	// up to the next flag.
	operands string
	help     string
	// lettered flags take options after a colon.
	lettered bool
	take     func(letters string, operands []string) error
}

// on declares a flag.
func (s *flagSet) on(names, operands, help string, take func(operands []string) error) {
	s.flags = append(s.flags, flag{names: names, operands: operands, help: help,
		take: func(_ string, operands []string) error { return take(operands) }})
}

// when declares a flag without operands.
func (s *flagSet) when(names, help string, do func()) {
	s.on(names, "", help, func([]string) error { do(); return nil })
}

func (s *flagSet) toggle(names, help string, into *bool) {
	s.when(names, help, func() { *into = true })
}

func (s *flagSet) text(names, operand, help string, into *string) {
	s.on(names, operand, help, func(operands []string) error { *into = operands[0]; return nil })
}

func (s *flagSet) count(names, help string, into *int) {
	s.on(names, "N", help, func(operands []string) error {
		n, err := strconv.ParseUint(operands[0], 10, 31)
		if *into = int(n); err != nil {
			return fmt.Errorf("%q is not a whole number from 0 up", operands[0])
		}
		return nil
	})
}

func (f *flag) answersTo(word string) bool {
	for name := range strings.FieldsSeq(f.names) {
		shortest, rest, _ := strings.Cut(name, "|")
		if strings.HasPrefix(word, shortest) && strings.HasPrefix(shortest+rest, word) {
			return true
		}
	}
	return false
}

func (s *flagSet) isFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && (s.isWord == nil || !s.isWord(arg))
}

// parse returns the arguments that belong to no flag.
func (s *flagSet) parse(args []string) (words []string, err error) {
	for len(args) > 0 && err == nil {
		if s.isFlag(args[0]) && (!s.stopAtWord || len(words) == 0) {
			args, err = s.parseOne(args[0], args[1:])
		} else {
			words, args = append(words, args[0]), args[1:]
		}
	}
	return words, err
}

func (s *flagSet) parseOne(arg string, args []string) (rest []string, err error) {
	word, letters, lettered := strings.Cut(strings.TrimPrefix(arg[1:], "-"), ":")
	if s.caseless {
		word = strings.ToLower(word)
	}
	for _, f := range s.flags {
		if !f.answersTo(word) || lettered && !f.lettered {
			continue
		}
		n := len(strings.Fields(f.operands))
		for strings.HasSuffix(f.operands, "…") && n < len(args) && !s.isFlag(args[n]) {
			n++
		}
		if n > len(args) {
			return nil, fmt.Errorf("%s needs %s", arg, f.operands)
		}
		if err := f.take(letters, args[:n]); err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		return args[n:], nil
	}
	return nil, fmt.Errorf("%s is not an option that Roost supports", arg)
}

func (s *flagSet) describe(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range s.flags {
		names := strings.NewReplacer("|", "", " ", ", -").Replace(f.names)
		fmt.Fprintf(columns, "    -%s %s\t%s\n", names, f.operands, f.help)
	}
	return columns.Flush()
}
