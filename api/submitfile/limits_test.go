package submitfile

import (
	"fmt"
	"strings"
	"testing"
)

// doubling defines $(m0) to $(m<levels>), each twice as long as the one before.
func doubling(levels int) string {
	text := "m0 = xxxxxxxx"
	for i := range levels {
		text += fmt.Sprintf(" / m%d = $(m%d)$(m%[2]d)", i+1, i)
	}
	return text
}

func pastLimits() []example {
	return []example{
		{text: "queue 1000001", err: "job.sub:2: more than the limit of 1,000,000 jobs"},
		{text: "queue 600000 / queue 200001 in (a, b)", err: "job.sub:3: more than the limit of 1,000,000 jobs"},
		{text: "queue from rows", files: map[string]string{"rows": strings.Repeat("a\n", maxItems+1)}, err: "limit of 2,000,000 items"},
		{text: "a = $(b) / b = $(a) / arguments = $(a)", err: "a loop"},
		{text: "include : loop", files: map[string]string{"loop": "include : loop"}, err: "limit of 20 levels"},
		{text: "arguments = $(m60) / " + doubling(60), err: "job.sub:2: arguments: "},
		{text: "output = $INT(Process) " + strings.Repeat("x", 20_000) + " / queue 1000000", err: "job.sub:3: the jobs grow past the limit of 256 MiB"},
		{text: "+Long = " + strings.Repeat("1+", 40_000) + "1", err: "64 KiB"},
	}
}

func TestLimits(t *testing.T) { check(t, pastLimits()) }

func BenchmarkRefusal(b *testing.B) {
	for i, e := range pastLimits() {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := e.parse(b); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}
