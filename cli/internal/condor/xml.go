package condor

import (
	"bufio"
	"fmt"
	"math"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/internal/joblog"
)

func printXML(w *bufio.Writer, all ads, wanted []classad.Name) error {
	fmt.Fprint(w, "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n")
	err := each(all, func(a *ad) { fmt.Fprintln(w, xmlAd(a.sorted(wanted), "")) })
	if err == nil {
		fmt.Fprintln(w, "</classads>")
	}
	return err
}

func xmlAd(attributes []attribute, indent string) string {
	var text strings.Builder
	for _, a := range attributes {
		name := strings.ReplaceAll(joblog.EscapeXML(a.name), `"`, "&quot;")
		fmt.Fprintf(&text, "%s    <a n=\"%s\">%s</a>\n", indent, name, xmlValue(readLiteral(string(a.text)), indent+"    "))
	}
	return "<c>\n" + text.String() + indent + "</c>"
}

func xmlValue(l literal, indent string) string {
	if l.computed {
		return "<e>" + joblog.EscapeXML(l.text) + "</e>"
	}
	switch l.kind {
	case classad.KindUndefined:
		return "<un/>"
	case classad.KindBool:
		return `<b v="` + l.value.String()[:1] + `"/>`
	case classad.KindInt:
		return "<i>" + l.value.String() + "</i>"
	case classad.KindReal:
		n, _ := l.value.Number()
		if math.IsInf(n, 0) {
			return "<r>" + strings.TrimPrefix(strings.ToUpper(fmt.Sprint(n)), "+") + "</r>"
		}
		return fmt.Sprintf("<r>%.15E</r>", n)
	case classad.KindString:
		text, _ := l.value.Text()
		return "<s>" + joblog.EscapeXML(text) + "</s>"
	case classad.KindList:
		var items strings.Builder
		for _, item := range l.members {
			items.WriteString(xmlValue(readLiteral(string(item.text)), indent))
		}
		return "<l>" + items.String() + "</l>"
	case classad.KindAd:
		return xmlAd(l.members, indent)
	case classad.KindError:
		return "<er/>"
	default:
		return "<e>" + joblog.EscapeXML(l.text) + "</e>"
	}
}
