package macro

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Statement is a line that is neither an assignment nor a directive of the
// shared language, such as "queue 3" or "use ROLE : Execute".
type Statement struct {
	Pos Pos
	// Text is the whole line, not expanded.
	Text string
	// Keyword is its first word in lower case, and Rest is what follows that.
	Keyword, Rest string
	// Following lets a statement take the lines after it for itself.
	Following *Lines
}

// ErrUnknownStatement is what a [Reader.Statement] returns for a line that is not its own either.
var ErrUnknownStatement = errors.New("expected NAME = VALUE")

// Reader reads files into a table. Only Table is required.
type Reader struct {
	Table *Table
	// Statement is called in the order of the file, with the table as it then is.
	// An error without a place gets the statement's.
	Statement func(Statement) error
	// Warn gets the text of "warning :" lines.
	Warn func(pos Pos, message string)
	// PlusAttributes reads "+Name = value" as "MY.Name = value".
	PlusAttributes bool
	// Dir is where relative paths start; "" is the working directory.
	Dir string
	// Open takes the place of [os.Open].
	Open func(path string) (io.ReadCloser, error)
	// Run returns what a command prints, for "include command". Nil refuses such lines.
	Run func(command string) (string, error)

	depth, files, size int
}

// Read reads a source that messages call name.
func (r *Reader) Read(name string, source io.Reader) error {
	text, err := ReadText(source)
	if err != nil {
		return Pos{File: name}.Wrap(err)
	}
	return Pos{File: name}.Wrap(r.ReadString(name, text))
}

// ReadString reads text as an included file that messages call name.
func (r *Reader) ReadString(name, text string) error {
	r.files++
	r.size += len(text)
	switch {
	case r.depth > MaxIncludeDepth:
		return fmt.Errorf("includes are nested past the limit of %d levels: does %s include itself?", MaxIncludeDepth, name)
	case r.files > maxIncludes:
		return fmt.Errorf("more than %d files are included", maxIncludes)
	case r.size > MaxFileSize:
		return fmt.Errorf("with %s, %w; does a file include itself?", name, errFileTooLarge)
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return Pos{name, 1 + strings.Count(text[:i], "\n")}.Errorf("a NUL byte: this is not a text file; save it as UTF-8")
	}
	r.depth++
	defer func() { r.depth-- }()
	lines := &Lines{rest: text, pos: Pos{File: name}}
	var branches conditionals
	for {
		line, pos, ok := lines.Next()
		if !ok {
			return branches.finish()
		}
		if err := r.readLine(line, pos, lines, &branches); err != nil {
			return pos.Wrap(err)
		}
	}
}

func (r *Reader) readLine(line string, pos Pos, lines *Lines, branches *conditionals) error {
	word, rest := firstWord(line)
	if value, ok := strings.CutPrefix(rest, "="); ok {
		if branches.skipping() {
			return nil
		}
		return r.assign(word, strings.TrimSpace(value), pos)
	}
	if tag, ok := strings.CutPrefix(rest, "@="); ok {
		value, err := lines.until(withoutComment(tag))
		if err != nil || branches.skipping() {
			return err
		}
		return r.assign(word, value, pos)
	}
	s := Statement{pos, line, strings.ToLower(strings.TrimPrefix(word, "@")), rest, lines}
	if handled, err := branches.read(s, r.Table); handled || branches.skipping() {
		return err
	}
	return r.statement(s)
}

// noBreakSpace comes along when a line is copied from a web page.
const noBreakSpace = "\u00a0"

// firstWord splits a line after its first word, in which macros may stand.
func firstWord(line string) (word, rest string) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '(' && strings.IndexByte(line[max(0, i-len("$RANDOM_INTEGER")):i], '$') >= 0:
			i = closingParen(line, i)
		case strings.IndexByte(" \t=:(!", c) >= 0, c == '@' && i > 0, strings.HasPrefix(line[i:], noBreakSpace):
			return line[:i], strings.TrimSpace(line[i:])
		}
	}
	return line, ""
}

func (r *Reader) assign(name, value string, pos Pos) error {
	name, err := r.Table.Expand(name, pos)
	if err != nil {
		return err
	}
	if attribute, ok := strings.CutPrefix(name, "+"); ok && r.PlusAttributes && attribute != "" {
		name = "MY." + attribute
	}
	if !IsName(name) {
		return fmt.Errorf("%+q is not a name: use letters, digits, _ and . before the =", Excerpt(name))
	}
	return r.Table.Set(name, value, pos)
}

func (r *Reader) statement(s Statement) error {
	err := ErrUnknownStatement
	switch {
	case s.Keyword == "include":
		return r.include(s)
	case (s.Keyword == "error" || s.Keyword == "warning") && strings.HasPrefix(s.Rest, ":"):
		return r.report(s)
	case r.Statement != nil:
		err = r.Statement(s)
	}
	if _, placed := errors.AsType[*Error](err); !placed && errors.Is(err, ErrUnknownStatement) {
		return fmt.Errorf("cannot read %q: %w", Excerpt(s.Text), err)
	}
	return err
}

func (r *Reader) report(s Statement) error {
	message, err := r.Table.Expand(strings.TrimSpace(s.Rest[1:]), s.Pos)
	switch {
	case err != nil:
		return err
	case s.Keyword == "error":
		return fmt.Errorf("error: %s", message)
	case r.Warn != nil:
		r.Warn(s.Pos, message)
	}
	return nil
}
