package condor

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/table"
)

// jsonAd writes an object. With a margin, which starts with a newline, each member has a line.
func jsonAd(attributes []attribute, margin string) string { return jsonGroup("{}", attributes, margin) }

func jsonGroup(brackets string, members []attribute, margin string) string {
	inner := margin
	if margin != "" {
		inner += "  "
	}
	texts := make([]string, len(members))
	for i, member := range members {
		if texts[i] = inner; brackets == "{}" {
			texts[i] += jsonString(member.name) + ": "
		}
		texts[i] += jsonValue(readLiteral(string(member.text)), inner)
	}
	return brackets[:1] + strings.Join(texts, ",") + margin + brackets[1:]
}

// jsonValue gives a literal as itself, and all else in HTCondor's wrapping.
func jsonValue(l literal, margin string) string {
	switch text, isText := l.value.Text(); {
	case l.computed:
	case l.kind == classad.KindAd:
		return jsonAd(l.members, margin)
	case l.kind == classad.KindList:
		return jsonGroup("[]", l.members, margin)
	case l.kind == classad.KindUndefined:
		return "null"
	case isText:
		return jsonString(text)
	case json.Valid([]byte(l.value.String())):
		return l.value.String()
	}
	quoted := jsonString(l.text)
	return `"\/Expr(` + quoted[1:len(quoted)-1] + `)\/"`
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
