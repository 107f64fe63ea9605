package classad_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

// ladder returns an ad whose a0 is base and whose a1 to aN are rung, with @ for the one before.
func ladder(n int, base, rung string) string {
	text := "a0 = " + base
	for i := 1; i <= n; i++ {
		text += fmt.Sprintf("; a%d = %s", i, strings.ReplaceAll(rung, "@", fmt.Sprint("a", i-1)))
	}
	return fmt.Sprintf("[%s].a%d", text, n)
}

// runaways are expressions that would take hours or gigabytes without a budget.
func runaways() map[string]string {
	often := func(e string) string { return ladder(40, "isError("+e+")", "@ + @") }
	long := classad.Quote(strings.Repeat("a,", 5000))
	return map[string]string{
		"attribute graph":  ladder(60, "1", "@ + @"),
		"hidden by a test": "isError(" + ladder(60, "1", "@ + @") + ")",
		"attribute chain":  ladder(2000, "1", "@"),
		"tall attributes":  ladder(100, "1", strings.Repeat("!", 190)+"@"),
		"strcat doubling":  ladder(60, `"0123456789"`, "strcat(@, @)"),
		"list doubling":    ladder(60, "{1}", "{@, @}"),
		"quoting":          ladder(60, `"\\"`, "string({@})"),
		"join":             fmt.Sprintf("join(%s, split(%[1]s))", long),
		"shared items":     fmt.Sprintf("evalInEachContext(%s, {%s})", long, strings.Repeat("[],", 5000)),
		"replace":          fmt.Sprintf(`replaceAll("", %s, %[1]s)`, long),
		"eval recursion":   `[s = "eval(s)"; a = eval(s)].a`,
		"backtracking":     fmt.Sprintf(`regexp("^(a+)+$", "%s!")`, strings.Repeat("a", 60)),
		"empty loops":      `regexp("(((a?|b?){9}){9})*x", "abc")`,
		"look-behind":      fmt.Sprintf(`regexp("(?<=(.*)*b)c", %s)`, long),
		"pattern":          often(fmt.Sprintf(`regexp(strcat("%s"), "")`, strings.Repeat(".[^a]", 50))),
		"folded ranges":    often(`regexp("[A-\\xff][B-\\xff]\\pL", "", "i")`),
		"comparison":       often(long + " == " + strings.ToUpper(long)),
		"long name":        often(strings.Repeat("n", 30000)),
		"deep scopes":      strings.Repeat("[a = ", 40) + often("Missing") + strings.Repeat("].a", 40),
		"split":            often("split(" + long + ")"),
		"string list":      often(fmt.Sprintf("stringListsIntersect(%s, %[1]s)", long)),
		"list sum":         often("sum({" + strings.Repeat("1,", 1000) + "})"),
		"numbers":          often(`real("4.9406564584124654417656879286822137236505980e-324")`),
		"number lists":     often(`stringListSum("` + strings.Repeat("5e-324,", 100) + `")`),
		"times":            often(`splitTime(absTime("2001-09-09T01:46:40Z"))`),
		"formats":          often(`formatTime(0, "%c%c%c%c%c%c")`),
		"environments":     often(`mergeEnvironment("a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8 i=9")`),
	}
}

func TestRunawaysAreErrorsInLittleMemory(t *testing.T) {
	for name, text := range runaways() {
		e := mustParse(t, text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		v := e.Eval(nil)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; v.Kind() != classad.KindError || used > 8<<20 {
			t.Errorf("%s: got a value of type %s, using %d bytes", name, v.Kind(), used)
		}
	}
}

func TestLargeOrdinaryExpressionsFitTheBudget(t *testing.T) {
	var hosts []string
	for i := range 2000 {
		hosts = append(hosts, fmt.Sprintf("node%d.lab", i))
	}
	const host = `"node1999.lab"`
	for name, text := range map[string]string{
		"|| chain":        `[m = ` + host + `; r = m == "` + strings.Join(hosts, `" || m == "`) + `"].r`,
		"list":            `member(` + host + `, {"` + strings.Join(hosts, `", "`) + `"})`,
		"string list":     `stringListMember(` + host + `, "` + strings.Join(hosts, ",") + `")`,
		"split":           `member(` + host + `, split("` + strings.Join(hosts, ",") + `"))`,
		"alternatives":    `regexp("^(` + strings.Join(hosts[1000:], "|") + `)$", ` + host + `)`,
		"long text":       `!regexp(".*gpu.*", "` + strings.Join(hosts, ",") + `")`,
		"attribute chain": ladder(300, "true", "@"),
	} {
		if v := mustParse(t, text).Eval(nil); !v.IsTrue() {
			t.Errorf("%s: got %s", name, v)
		}
	}
}

func BenchmarkRunaway(b *testing.B) {
	for name, text := range runaways() {
		e := mustParse(b, text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				e.Eval(nil)
			}
		})
	}
}
