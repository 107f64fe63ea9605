package workflow

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/roost-sched/roost/internal/macro"
)

// statement is one command of a file. Taking its words uses it up.
type statement struct {
	pos macro.Pos
	// keyword is in upper case.
	keyword, rest string
	inline        *description
	// err is the first fault among the words that were taken.
	err error
}

func (s *statement) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// word takes the next word, which messages call what. Double quotes keep spaces in it.
func (s *statement) word(what string) string {
	if s.rest == "" {
		s.failf("%s is missing", what)
	}
	end := strings.IndexFunc(s.rest, unicode.IsSpace)
	if end < 0 {
		end = len(s.rest)
	}
	word, rest := s.rest[:end], s.rest[end:]
	if quoted, ok := strings.CutPrefix(s.rest, `"`); ok {
		if word, rest, ok = strings.Cut(quoted, `"`); !ok || word == "" {
			s.failf("%s is empty, or lacks its closing quote", what)
		}
	}
	s.rest = strings.TrimSpace(rest)
	return word
}

// takes takes the next word if it is this keyword.
func (s *statement) takes(keyword string) bool {
	ahead := *s
	found := strings.EqualFold(ahead.word(keyword), keyword)
	if found {
		*s = ahead
	}
	return found
}

func (s *statement) number(what string, least, most int) int {
	word := s.word(what)
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		s.failf("%s is %q; use a whole number from %d to %d", what, macro.Excerpt(word), least, most)
	}
	return n
}

// end returns what is wrong with the statement, once all its words should be taken.
func (s *statement) end() error {
	if strings.HasPrefix(s.rest, "#") {
		s.failf("a comment needs a line of its own")
	} else if s.rest != "" {
		s.failf("%q does not belong here", macro.Excerpt(s.rest))
	}
	if _, placed := errors.AsType[*macro.Error](s.err); placed || s.err == nil {
		return s.err
	}
	return s.pos.Errorf("%s: %w", s.keyword, s.err)
}

func split(file, text string, known map[string]command) ([]statement, error) {
	var statements []statement
	for lines := macro.NewLines(file, text); ; {
		line, pos, ok := lines.Next()
		if !ok {
			return statements, nil
		}
		if !utf8.ValidString(line) {
			return nil, pos.Errorf("%q is not UTF-8; save the file as UTF-8", macro.Excerpt(line))
		}
		s := statement{pos: pos, rest: line}
		s.keyword = strings.ToUpper(s.word("the command"))
		if _, ok := known[s.keyword]; !ok {
			return nil, pos.Wrap(unknownCommand(s.keyword))
		}
		if s.keyword == "JOB" || s.keyword == "FINAL" || s.keyword == "SERVICE" || s.keyword == "SUBMIT-DESCRIPTION" {
			if err := s.takeInline(lines); err != nil {
				return nil, pos.Wrap(err)
			}
		}
		statements = append(statements, s)
	}
}

// takeInline reads the description that "{" or "@=TAG" opens, if the statement
// has one. What follows its end, such as DIR, goes on with the statement.
func (s *statement) takeInline(lines *macro.Lines) error {
	words := strings.Fields(s.rest)
	if len(words) != 2 || words[1] != "{" && !strings.HasPrefix(words[1], "@=") {
		return nil
	}
	closing := strings.NewReplacer("{", "}", "@=", "@").Replace(words[1])
	s.inline = &description{pos: s.pos}
	var text strings.Builder
	for {
		line, _, ok := lines.Raw()
		if !ok {
			return fmt.Errorf("the submit description has no line %s to end it", macro.Excerpt(closing))
		}
		ahead := statement{rest: strings.TrimSpace(line)}
		if ahead.takes(closing) {
			s.inline.text, s.rest = text.String(), strings.TrimSpace(words[0]+" "+ahead.rest)
			return nil
		}
		s.inline.queues = s.inline.queues || ahead.takes("queue")
		text.WriteString(line + "\n")
	}
}
