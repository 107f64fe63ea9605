package macro

import (
	"fmt"
	"slices"
	"strings"
)

// reference is one $function(body) in a text. A plain macro has no function.
type reference struct {
	function, body string
	start, end     int
}

// next finds the first reference at or after from. Its end is 0 if there is none.
func (t *Table) next(text string, from int) (reference, error) {
	for {
		i := strings.IndexByte(text[from:], '$')
		if i < 0 {
			return reference{}, nil
		}
		start := from + i
		open := start + 1
		for open < len(text) && isWordByte(text[open]) {
			open++
		}
		from = open
		if err := t.budget.spend(1 + (open-start)/bytesPerScanStep); err != nil || open == len(text) {
			return reference{}, err
		}
		if text[start+1] == '$' {
			from++
			continue
		}
		function := text[start+1 : open]
		if text[open] != '(' || function != "" && lookupFunction(function) == nil {
			continue
		}
		end := closingParen(text, open)
		if err := t.budget.spend((end - open) / bytesPerScanStep); err != nil {
			return reference{}, err
		}
		if end < len(text) {
			return reference{function, text[open+1 : end], start, end + 1}, nil
		}
	}
}

// closingParen returns the index of the match of text[open], or len(text).
func closingParen(text string, open int) int {
	depth := 0
	for i := open; i < len(text); i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// IsName reports whether text can name a macro.
func IsName(text string) bool {
	for i := range len(text) {
		if c := text[i]; !isWordByte(c) && c != '.' && c != '/' {
			return false
		}
	}
	return text != ""
}

// emit appends the expansion of text to t.out. What it appends is never scanned
// again, so $(DOLLAR)(X) and values from the environment stay text.
func (t *Table) emit(text string) error {
	if t.depth >= maxNesting {
		return errTooDeep
	}
	t.depth++
	defer func() { t.depth-- }()
	for at := 0; ; {
		ref, err := t.next(text, at)
		if err != nil {
			return err
		}
		if ref.end == 0 {
			return t.write(text[at:])
		}
		if err := t.write(text[at:ref.start]); err != nil {
			return err
		}
		if ref.function == "" {
			err = t.emitMacro(ref.body)
		} else {
			err = t.emitCall(ref)
		}
		if err != nil {
			return err
		}
		at = ref.end
	}
}

func (t *Table) write(text string) error {
	if len(t.out)+len(text) > MaxValueSize {
		return errTooLarge
	}
	t.out = append(t.out, text...)
	return t.budget.spend(len(text) / bytesPerCopyStep)
}

// emitMacro expands $(body). One that names no macro, as the shell's $(date +%s), stays as it is.
func (t *Table) emitMacro(body string) error {
	name, fallback, _ := cutOutsideParens(body, ':')
	name, err := t.compute(name)
	if err != nil {
		return err
	}
	if !IsName(name) {
		t.out = append(append(t.out, "$("...), name...)
		if _, rest, ok := cutOutsideParens(body, ':'); ok {
			err = t.emit(":" + rest)
		}
		t.out = append(t.out, ')')
		return err
	}
	if strings.EqualFold(name, "DOLLAR") {
		return t.write("$")
	}
	if d := t.Lookup(name); d != nil {
		if err := t.emitDef(d); err != nil || d.Raw != "" {
			return err
		}
	}
	return t.emit(fallback)
}

func (t *Table) emitDef(d *Def) error {
	d.Read = true
	if t.computing > 0 {
		d.Computed = true
	}
	if d.Literal {
		return t.write(d.Raw)
	}
	if d.expanding {
		return t.loopError(d)
	}
	d.expanding, t.active = true, append(t.active, d)
	err := t.emit(d.Raw)
	d.expanding, t.active = false, t.active[:len(t.active)-1]
	return err
}

func (t *Table) loopError(again *Def) error {
	var path strings.Builder
	for _, d := range t.active[slices.Index(t.active, again):] {
		fmt.Fprintf(&path, "%s (%s) -> ", Excerpt(d.Name), d.Pos)
	}
	return fmt.Errorf("%w: a loop, %s%s", ErrRunaway, path.String(), Excerpt(again.Name))
}

// compute returns the expansion of text, for use as an argument or a name.
func (t *Table) compute(text string) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	return t.capture(func() error { return t.emit(text) })
}

// capture returns what emit appends, and leaves the output as it was.
func (t *Table) capture(emit func() error) (string, error) {
	mark := len(t.out)
	t.computing++
	err := emit()
	t.computing--
	text := string(t.out[mark:])
	t.out = t.out[:mark]
	if err != nil {
		return "", err
	}
	return text, t.budget.spend(len(text) / bytesPerScanStep)
}

// cutOutsideParens is [strings.Cut] at the first sep that no parentheses enclose.
func cutOutsideParens(text string, sep byte) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case sep:
			return text[:i], text[i+1:], true
		case '(':
			i = closingParen(text, i)
		}
	}
	return text, "", false
}
