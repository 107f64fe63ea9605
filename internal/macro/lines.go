package macro

import (
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errFileTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", MaxFileSize>>20)

// ReadText returns all of r without its byte order mark, and with "\n" for every
// line end. It refuses more than [MaxFileSize].
func ReadText(r io.Reader) (string, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
			return "", errFileTooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", errFileTooLarge
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), err
}

// Lines are the unread lines of one file.
type Lines struct {
	rest string
	pos  Pos
}

// NewLines returns the lines of a text that messages call file.
func NewLines(file, text string) *Lines { return &Lines{rest: text, pos: Pos{File: file}} }

// Raw returns the next line as it was written, without its line end.
func (l *Lines) Raw() (line string, pos Pos, ok bool) {
	if l.rest == "" {
		return "", l.pos, false
	}
	line, l.rest, _ = strings.Cut(l.rest, "\n")
	l.pos.Line++
	return strings.TrimSuffix(line, "\r"), l.pos, true
}

// Next returns the next line that is neither blank nor a comment, trimmed and
// joined with its continuation lines.
func (l *Lines) Next() (line string, pos Pos, ok bool) {
	for {
		if line, pos, ok = l.uncommented(); !ok {
			return "", pos, false
		}
		if strings.HasSuffix(line, `\`) {
			line = l.join(line)
		}
		if line != "" {
			return line, pos, true
		}
	}
}

func (l *Lines) uncommented() (line string, pos Pos, ok bool) {
	for {
		line, pos, ok = l.Raw()
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			return line, pos, ok
		}
	}
}

func (l *Lines) join(line string) string {
	var joined strings.Builder
	for {
		part, continues := strings.CutSuffix(line, `\`)
		joined.WriteString(part)
		if !continues {
			return strings.TrimSpace(joined.String())
		}
		line, _, _ = l.uncommented()
	}
}

// until returns the lines before the one that says @tag.
func (l *Lines) until(tag string) (string, error) {
	var body strings.Builder
	for {
		line, _, ok := l.Raw()
		if !ok {
			return "", fmt.Errorf("the value that starts with @=%s has no line @%[1]s to end it", Excerpt(tag))
		}
		trimmed := strings.TrimSpace(line)
		if end, found := strings.CutPrefix(trimmed, "@"); found && strings.EqualFold(withoutComment(end), tag) {
			return strings.TrimSpace(body.String()), nil
		}
		if !strings.HasPrefix(trimmed, "#") {
			body.WriteString(line)
			body.WriteByte('\n')
		}
	}
}

func withoutComment(text string) string {
	text, _, _ = strings.Cut(text, "#")
	return strings.TrimSpace(text)
}
