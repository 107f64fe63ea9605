package condor

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/table"
)

// printJSON prints a list of ads, or as HTCondor does, nothing if there are none.
func printJSON(w *bufio.Writer, all ads, wanted []classad.Name) error {
	opening := "["
	err := each(all, func(a *ad) {
		var members []string
		for _, attribute := range a.sorted(wanted) {
			members = append(members, "\n  "+jsonString(attribute.name)+": "+jsonExpression(string(attribute.text)))
		}
		fmt.Fprintf(w, "%s\n{%s\n}\n", opening, strings.Join(members, ","))
		opening = ","
	})
	if err == nil && opening == "," {
		fmt.Fprintln(w, "]")
	}
	return err
}

// jsonExpression gives a literal as itself, and all else in HTCondor's wrapping.
func jsonExpression(text string) string {
	if expr, err := classad.Parse(text); err == nil {
		if value, constant := expr.Constant(); constant && value.String() == expr.String() {
			return jsonValue(value)
		}
	}
	return wrapped(text)
}

func wrapped(expression string) string {
	quoted := jsonString(expression)
	return `"\/Expr(` + quoted[1:len(quoted)-1] + `)\/"`
}

func jsonValue(value classad.Value) string {
	if text, ok := value.Text(); ok {
		return jsonString(text)
	}
	if items, ok := value.Items(); ok {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = jsonValue(item)
		}
		return "[" + strings.Join(texts, ", ") + "]"
	}
	if value.Kind() == classad.KindUndefined {
		return "null"
	}
	if text := value.String(); json.Valid([]byte(text)) {
		return text
	}
	return wrapped(value.String())
}

// jsonString also escapes what JSON allows but a terminal would act on.
func jsonString(text string) string {
	var quoted, safe strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	for _, r := range strings.TrimSuffix(quoted.String(), "\n") {
		if table.Steers(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
