package audit

import (
	"strings"
	"testing"
)

func TestCeilingsAndQuotas(t *testing.T) {
	const (
		alices = "slot.matched 1.0/1" + one + "\nslot.matched 1.1/2" + one + "\n"
		gpu    = `slot.matched 1.0/1 "slot":1,"nodes":1,"resources":{"cpus":1,"gpus":1}` + "\n"
	)
	config := func(settings string) string { return `config.changed "config":{"owners_pay":true,` + settings + "}\n" }
	lab := func(group string) string { return config(`"groups":{"lab":{` + group + `}}`) }
	for _, c := range []struct{ story, want string }{
		{config(`"max_cpus":2`) + alices, ""},
		{config(`"max_cpus":1`) + alices, "gives alice 2 CPUs, and their ceiling is 1"},
		{config(`"max_cpus":1`) + ended + "slot.matched 1.1/2" + one, ""},
		{config(`"max_cpus":1`) + `ceiling.set "user":"alice","max_cpus":2` + "\n" + alices, ""},
		{config(`"max_cpus":1`) + `ceiling.set "user":"alice","max_cpus":-1` + "\n" + alices, "their ceiling is 1"},
		{config(`"max_gpus":0`) + gpu, "gives alice 1 GPUs"},
		{lab(`"quota":2`) + twoLics, ""},
		{lab(`"quota":1`) + twoLics, "gives group lab 2, and its quota is 1"},
		{lab(`"quota":1,"accept_surplus":true`) + twoLics, ""},
		{lab(`"quota":1,"members":["carol"]`) + twoLics, ""},
		{lab(`"quota":0.5,"dynamic":true`) + twoLics, ""},
		{lab(`"quota":0.25,"dynamic":true`) + twoLics, "its quota is 1"},
		{config(`"slot_weight":"3 * Cpus","groups":{"lab":{"quota":5}}`) + twoLics, "gives group lab 6"},
	} {
		checker, problem := NewChecker(), ""
		for _, e := range story(t, pool+c.story) {
			if err := checker.Check(&e); err != nil {
				problem = err.Error()
				break
			}
		}
		if !strings.Contains(problem, c.want) || c.want == "" && problem != "" {
			t.Errorf("got %q, want %q, after\n%s", problem, c.want, c.story)
		}
	}
}
