package submitfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// loopKind is the keyword that says where a queue statement's items come from.
type loopKind string

const (
	loopNone     loopKind = ""
	loopIn       loopKind = "in"
	loopFrom     loopKind = "from"
	loopMatching loopKind = "matching"
)

// fileKind is what "queue matching" keeps.
type fileKind string

const (
	anyFiles  fileKind = "any"
	onlyFiles fileKind = "files"
	onlyDirs  fileKind = "dirs"
)

// queueStatement is "queue [count] [variables] [in|from|matching [slice] items]".
type queueStatement struct {
	count     int
	variables []string
	kind      loopKind
	keep      fileKind
	slice     slice
	// list is the text of the items on this line, or names their file or command.
	list string
	// inline says that the list is in parentheses, and open that they close on a later line.
	inline, open bool
}

var (
	loopKeyword = lazy.Regexp(`(?i)(?:^|\s)(in|from|matching)([\s(\[]|$)`)
	// A variable starts a word, so the e3 of 1e3 is none.
	loopVariables = lazy.Regexp(`(?:^|[\s,])((?:[\s,]*\+?[A-Za-z_][\w.]*)+)[\s,]*$`)
	fileQualifier = lazy.Regexp(`(?i)^(files|dirs|any)([\s(\[]|$)`)
	tableKeyword  = lazy.Regexp(`(?i)^table[\s(]`)
)

// parseQueue reads what follows the word queue, once its macros are expanded.
func parseQueue(text string) (queueStatement, error) {
	q := queueStatement{count: 1, keep: anyFiles, slice: slice{step: 1}}
	count := text
	if at := loopKeyword().FindStringSubmatchIndex(text); at != nil {
		q.kind = loopKind(strings.ToLower(text[at[2]:at[3]]))
		var err error
		if count, err = q.cutVariables(text[:at[2]]); err != nil {
			return q, err
		}
		if err := q.readList(strings.TrimSpace(text[at[3]:])); err != nil {
			return q, err
		}
	}
	if count = strings.TrimSpace(count); count == "" {
		return q, nil
	}
	var err error
	if q.count, err = parseWhole(count, 0); err != nil {
		return q, fmt.Errorf("the count of jobs: %w", withCommentHint(err, count))
	}
	return q, nil
}

func (q *queueStatement) cutVariables(text string) (count string, err error) {
	at := loopVariables().FindStringSubmatchIndex(text)
	if at == nil {
		q.variables = []string{"item"}
		return text, nil
	}
	for _, name := range splitList(text[at[2]:at[3]]) {
		if attribute, found := strings.CutPrefix(name, "+"); found {
			name = attributePrefix + attribute
		}
		if slices.ContainsFunc(q.variables, func(earlier string) bool { return strings.EqualFold(earlier, name) }) {
			return "", fmt.Errorf("the variable %s is named twice", name)
		}
		if q.variables = append(q.variables, name); len(q.variables) > maxVariables {
			return "", fmt.Errorf("more than the limit of %d variables", maxVariables)
		}
	}
	return text[:at[0]], nil
}

func (q *queueStatement) readList(text string) (err error) {
	if q.kind == loopFrom && tableKeyword().MatchString(text) {
		return errors.New(`"from table" is not supported; name the columns, and skip the header with a slice: queue a,b from [1:] rows.csv`)
	}
	if q.slice, text, err = cutSlice(q.cutQualifier(text)); err != nil {
		return err
	}
	text = q.cutQualifier(text)
	if q.list, q.inline = strings.CutPrefix(text, "("); q.inline {
		list, closed := strings.CutSuffix(q.list, ")")
		q.list, q.open = strings.TrimSpace(list), !closed
	} else if text == "" && q.kind == loopFrom {
		return errors.New(`a file name or a list in parentheses must follow "from"`)
	}
	return nil
}

func (q *queueStatement) cutQualifier(text string) string {
	parts := fileQualifier().FindStringSubmatch(text)
	if parts == nil || q.kind != loopMatching {
		return text
	}
	q.keep = fileKind(strings.ToLower(parts[1]))
	return strings.TrimSpace(text[len(parts[1]):])
}
