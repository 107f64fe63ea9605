package submitfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// item is one row, word or file name of a queue statement.
type item struct {
	text string
	pos  macro.Pos
}

// items reads the items of a statement, before its slice is applied.
func (p *parser) items(q *queueStatement, s macro.Statement) ([]item, error) {
	if q.kind == loopNone {
		return []item{{pos: s.Pos}}, nil
	}
	if q.kind == loopFrom && !q.inline {
		return p.externalRows(q.list)
	}
	var items []item
	line, pos := q.list, s.Pos
	for {
		items = appendItems(items, q.kind, line, pos)
		if len(items) > maxItems {
			return nil, errTooManyItems
		}
		if !q.open {
			break
		}
		var more bool
		if line, pos, more = s.Following.Next(); !more {
			return nil, errors.New(`the list is not closed: a line that starts with ")" must end it`)
		}
		if strings.HasPrefix(line, ")") {
			break
		}
	}
	if q.kind == loopMatching {
		return p.matches(items, q.keep)
	}
	return items, nil
}

func appendItems(items []item, kind loopKind, line string, pos macro.Pos) []item {
	if kind == loopFrom {
		if blankRow(line) {
			return items
		}
		return append(items, item{line, pos})
	}
	for word := range strings.FieldsFuncSeq(line, partsList) {
		if items = append(items, item{word, pos}); len(items) > maxItems {
			break
		}
	}
	return items
}

// externalRows reads the rows of a file, a command or the standard input.
func (p *parser) externalRows(source string) ([]item, error) {
	text, err := p.externalText(source)
	if err != nil {
		return nil, fmt.Errorf("cannot read the items from %s: %w", macro.Excerpt(source), err)
	}
	if p.itemBytes += len(text); p.itemBytes > maxText {
		return nil, errTooMuchText
	}
	rows := make([]item, 0, min(strings.Count(text, "\n"), maxItems)+1)
	pos := macro.Pos{File: source}
	for line := range strings.Lines(text) {
		pos.Line++
		if line = strings.TrimSpace(line); strings.Contains(line, "\x00") {
			return nil, pos.Errorf("a NUL byte: this is not a text file; save it as UTF-8")
		}
		if rows = appendItems(rows, loopFrom, line, pos); len(rows) > maxItems {
			return nil, errTooManyItems
		}
	}
	return rows, nil
}

func (p *parser) externalText(source string) (string, error) {
	if command, found := strings.CutSuffix(source, "|"); found {
		return p.disk.run(strings.TrimSpace(command))
	}
	if source != "-" {
		return p.disk.read(source)
	}
	if p.opts.Stdin == nil {
		return "", errors.New("the standard input is not available here")
	}
	return macro.ReadText(p.opts.Stdin)
}

// matches replaces patterns by the paths that they match, each path once.
func (p *parser) matches(patterns []item, keep fileKind) ([]item, error) {
	var items []item
	seen := map[string]bool{}
	for _, pattern := range patterns {
		paths, err := p.disk.matching(pattern.text, keep)
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 {
			p.warnings.add("matching "+pattern.text, pattern.pos, "nothing matches %s", macro.Excerpt(pattern.text))
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return seen[path] }) {
			seen[path] = true
			items = append(items, item{path, pattern.pos})
		}
	}
	return items, nil
}
