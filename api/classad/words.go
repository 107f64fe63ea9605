package classad

import "strings"

// splitWords reads HTCondor's new syntax for arguments and environments: blanks
// separate words, single quotes protect blanks, and a doubled quote inside them is a quote.
func splitWords(s string) ([]string, bool) {
	var words []string
	var word []byte
	inWord, quoted := false, false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quoted && strings.HasPrefix(s[i:], "''"):
			word = append(word, c)
			i++
		case c == '\'':
			inWord, quoted = true, !quoted
		case quoted || !isSpace(c):
			inWord, word = true, append(word, c)
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, !quoted
}

func joinWords(words []string) Value {
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\v\f'") {
			words[i] = "'" + strings.ReplaceAll(word, "'", "''") + "'"
		}
	}
	return String(strings.Join(words, " "))
}

// syntaxVersion reads the optional argument that picks the old (1) or new (2) syntax.
func syntaxVersion(a args) int64 {
	if a.n == 1 {
		return 2
	}
	return a.v[1].bits
}

func argsToList(a args) Value {
	words, ok := splitWords(a.v[0].text)
	if syntaxVersion(a) == 1 {
		words = strings.Fields(a.v[0].text)
	} else if !ok || syntaxVersion(a) != 2 {
		return Error()
	}
	items := make([]Value, len(words))
	for i, word := range words {
		items[i] = String(word)
	}
	return List(items...)
}

func listToArgs(a args) Value {
	var words []string
	for _, item := range a.v[0].ref.items {
		if item.Kind() != KindString || syntaxVersion(a) == 1 && strings.ContainsAny(item.text, " \t\r\n") {
			return Error()
		}
		words = append(words, item.text)
	}
	switch syntaxVersion(a) {
	case 1:
		return String(strings.Join(words, " "))
	case 2:
		return joinWords(words)
	}
	return Error()
}

// environment writes NAME=value settings in the new syntax. The last setting of a name wins.
func environment(settings []string) Value {
	var merged []string
	position := map[string]int{}
	for _, setting := range settings {
		name, _, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return Error()
		}
		if i, seen := position[name]; seen {
			merged[i] = setting
		} else {
			position[name], merged = len(merged), append(merged, setting)
		}
	}
	return joinWords(merged)
}

func envV1ToV2(a args) Value {
	var settings []string
	for setting := range strings.SplitSeq(a.v[0].text, ";") {
		if setting = setting[span(setting, isSpace):]; setting != "" {
			settings = append(settings, setting)
		}
	}
	return environment(settings)
}

func (ev *evaluator) mergeEnvironment(operands []*Expr, at place) Value {
	var settings []string
	for _, operand := range operands {
		v := ev.eval(operand, at)
		if v.Kind() != KindString && v.Kind() != KindUndefined || !ev.spend(costlySteps+4*len(v.text)) {
			return Error()
		}
		words, ok := splitWords(v.text)
		if !ok {
			return Error()
		}
		settings = append(settings, words...)
	}
	return environment(settings)
}
