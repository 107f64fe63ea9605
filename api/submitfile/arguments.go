package submitfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/internal/macro"
)

// splitArguments reads either syntax of the arguments command.
func splitArguments(text string) ([]string, error) {
	if strings.HasPrefix(text, `"`) {
		return splitQuoted(text)
	}
	return splitPlain(text)
}

// SplitArguments reads a program's arguments as the arguments command does.
func SplitArguments(text string) ([]string, error) { return splitArguments(text) }

// splitPlain reads the old syntax, in which only \" is special.
func splitPlain(text string) ([]string, error) {
	words := newWordList(text)
	for i := 0; i < len(text); i++ {
		switch c, slot := text[i], slotReferenceLen(text[i:]); {
		case slot > 0:
			words.write(strings.ReplaceAll(text[i:i+slot], `\"`, `"`))
			i += slot - 1
		case isSpace(c):
			words.end()
		case strings.HasPrefix(text[i:], `\"`):
			words.write(`"`)
			i++
		case c == '"':
			return nil, errors.New(`stray double quote; write \" for one, or put the whole value in double quotes and group words with single quotes`)
		default:
			i += words.writeRun(text[i:]) - 1
		}
	}
	return words.all(), nil
}

// splitQuoted reads the new syntax: the whole is in double quotes, single
// quotes group words, and a quote that is doubled stands for itself.
func splitQuoted(quoted string) ([]string, error) {
	text, err := unquoteDoubled(quoted)
	if err != nil {
		return nil, err
	}
	words := newWordList(text)
	grouped := false
	for i := 0; i < len(text); i++ {
		switch c, slot := text[i], slotReferenceLen(text[i:]); {
		case slot > 0:
			words.write(text[i : i+slot])
			i += slot - 1
		case grouped && strings.HasPrefix(text[i:], "''"):
			words.write("'")
			i++
		case c == '\'':
			grouped = !grouped
			words.write("")
		case isSpace(c) && !grouped:
			words.end()
		default:
			i += words.writeRun(text[i:]) - 1
		}
	}
	if grouped {
		return nil, errors.New("a single quote is not closed")
	}
	return words.all(), nil
}

func quoteDoubled(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

func unquoteDoubled(quoted string) (string, error) {
	for i := 1; i < len(quoted); i++ {
		switch {
		case quoted[i] != '"':
		case i == len(quoted)-1:
			return strings.ReplaceAll(quoted[1:i], `""`, `"`), nil
		case quoted[i+1] == '"':
			i++
		default:
			return "", fmt.Errorf(`%q follows the closing double quote; write "" for a double quote inside the value`, macro.Excerpt(quoted[i+1:]))
		}
	}
	return "", errors.New("the double quote is not closed")
}

// wordList gathers words, which may be empty. A word of one piece is not copied.
type wordList struct {
	words []string
	first string
	rest  []byte
	open  bool
}

func newWordList(text string) wordList {
	return wordList{words: make([]string, 0, strings.Count(text, " ")+1)}
}

func (w *wordList) write(text string) {
	if w.open = true; w.first == "" {
		w.first = text
	} else {
		w.rest = append(w.rest, text...)
	}
}

// writeRun writes the first byte of text and those after it that are special
// in neither syntax, and returns how many that is.
func (w *wordList) writeRun(text string) int {
	// Blanks, quotes and $ all sort at or before the single quote.
	n := 1
	for n < len(text) && text[n] > '\'' && text[n] != '\\' {
		n++
	}
	w.write(text[:n])
	return n
}

func (w *wordList) end() {
	if w.open {
		w.words = append(w.words, w.first+string(w.rest))
	}
	w.first, w.rest, w.open = "", w.rest[:0], false
}

func (w *wordList) all() []string {
	if w.end(); len(w.words) == 0 {
		return nil
	}
	return w.words
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// splitList splits at commas and white space.
func splitList(text string) []string { return strings.FieldsFunc(text, partsList) }

func partsList(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }

// unquote drops one pair of double quotes around text.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
