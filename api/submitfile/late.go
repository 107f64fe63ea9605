package submitfile

import (
	"iter"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/lazy"
)

// The macros that stay in a spec for the pool to expand.
const (
	clusterMacro = "$(Cluster)"
	processMacro = "$(Process)"
	nodeMacro    = "$(Node)"
	// slotMacro opens a reference that is expanded from the slot when the job starts.
	slotMacro = "$$("
)

// slotReferenceLen returns the length of the $$(…) that text starts with, or 0.
func slotReferenceLen(text string) int {
	// The bound keeps a text full of unclosed references linear.
	const longest = 1 << 10
	if !strings.HasPrefix(text, slotMacro) {
		return 0
	}
	text = text[:min(len(text), longest)]
	if strings.HasPrefix(text, slotMacro+"[") {
		if end := strings.Index(text, "])"); end >= 0 {
			return end + len("])")
		}
		return 0
	}
	// A name has no blanks, which tells it from the shell's "$$(date +%s)".
	if end := strings.IndexAny(text, `):'" `); end >= 0 && (text[end] == ')' || text[end] == ':') {
		return strings.IndexByte(text, ')') + 1
	}
	return 0
}

// slotReferences yields the start and end of each $$(…) in text.
func slotReferences(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			i := strings.Index(text[at:], slotMacro)
			if i < 0 {
				return
			}
			at += i
			length := slotReferenceLen(text[at:])
			if length > 0 && !yield(at, at+length) {
				return
			}
			at += max(length, 1)
		}
	}
}

func inSlotReference(text, part string) bool {
	for start, end := range slotReferences(text) {
		if strings.Contains(text[start:end], part) {
			return true
		}
	}
	return false
}

// asFirstCluster fills in the cluster's id as 1. Deferred has the values of the
// references that stand for arithmetic on it.
func asFirstCluster(text string, deferred map[string]string) string {
	if !strings.Contains(text, clusterMacro) {
		return text
	}
	var out strings.Builder
	done := 0
	for start, end := range slotReferences(text) {
		if value, ok := deferred[text[start:end]]; ok {
			out.WriteString(text[done:start] + value)
			done = end
		}
	}
	return strings.ReplaceAll(out.String()+text[done:], clusterMacro, "1")
}

var intFormat = lazy.Regexp(`^([^%]*)%(?:0(\d|1[0-8]))?[di]([^%]*)$`)

// splitIntFormat reads the formats that a ClassAd expression can follow: %d and
// %05d, with any text around them.
func splitIntFormat(format string) (before string, width int, after string, ok bool) {
	parts := intFormat().FindStringSubmatch(format)
	if parts == nil {
		return "", 0, "", format == ""
	}
	width, _ = strconv.Atoi(parts[2]) // No width is 0.
	return parts[1], width, parts[3], true
}
