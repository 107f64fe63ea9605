package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
)

var dawn = time.Date(2026, 3, 28, 22, 0, 0, 0, time.UTC)

// story reads events, one a line, as a type and its data without the braces.
// A line such as "+90m" moves the clock, and "run REF" claims and activates.
// A claim's REF is JOB/CLAIM or JOB/CLAIM/NODE, on the host a.
func story(tb testing.TB, text string) (evs []events.Event) {
	tb.Helper()
	now := dawn
	for line := range strings.Lines(text) {
		kind, data, _ := strings.Cut(strings.TrimSpace(line), " ")
		if later, err := time.ParseDuration(kind); err == nil || kind == "" {
			now = now.Add(later)
			continue
		}
		if ref, rest, _ := strings.Cut(data, " "); !strings.HasPrefix(ref, `"`) {
			parts := strings.Split(ref+"/0", "/")
			data = strings.TrimSuffix(fmt.Sprintf(`"job":%q,"claim":%s,"node":%s,"host":"a",%s`, parts[0], parts[1], parts[2], rest), ",")
		}
		for _, kind := range strings.Fields(strings.Replace(kind, "run", "slot.claimed claim.activated", 1)) {
			e := events.Event{Seq: events.Seq(len(evs) + 1), Time: now, Type: events.Type(kind), Actor: "alice", Data: events.Type(kind).New()}
			if err := json.Unmarshal([]byte("{"+data+"}"), e.Data); err != nil {
				tb.Fatalf("%s: %v", line, err)
			}
			evs = append(evs, e)
		}
	}
	return evs
}

// pool has a host of 4 CPUs, ten serial jobs, three that take a licence, and a gang of two.
const pool = `
	config.changed "config":{"limits":{"lic":2}}
	host.joined "host":"a","ad":{"slots":[{"cpus":4,"memory_mb":100,"disk_kb":10,"gpus":2,"partitionable":true}]}
	job.submitted "job":"1.0","count":10,"cluster":1,"owner":"alice","spec":{"jobs":[{"count":9},{"hold":true}]}
	job.submitted "job":"2.0","count":3,"cluster":2,"owner":"bob","spec":{"common":{"accounting_group":"lab","concurrency_limits":{"lic":1}},"jobs":[{},{},{}]}
	job.submitted "job":"3.0","count":1,"cluster":3,"owner":"alice","spec":{"gang":true,"jobs":[{},{}]}
`

const (
	one      = ` "slot":1,"nodes":1,"resources":{"cpus":1}`
	licensed = one + `,"limits":{"lic":1}`
	ofTwo    = ` "slot":1,"nodes":2,"resources":{"cpus":1}`
	running  = "slot.matched 1.0/1" + one + "\nrun 1.0/1\n"
	ended    = running + "claim.deactivated 1.0/1\n"
	done     = ended + `job.completed "job":"1.0"` + "\n"
	gang     = "slot.matched 3.0/1/0" + ofTwo + "\nslot.matched 3.0/2/1" + ofTwo + "\nslot.claimed 3.0/1/0\n"
	twoLics  = "slot.matched 2.0/1" + licensed + "\nslot.matched 2.1/2" + licensed + "\n"
	thirdLic = "slot.matched 2.2/3" + licensed
)

func checkAll(evs []events.Event) error {
	c := NewChecker()
	for i := range evs {
		if err := c.Check(&evs[i]); err != nil {
			return err
		}
	}
	return c.EndCommit()
}

func TestSoundHistoriesPass(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"reuse":             done + "slot.matched 1.5/1" + one + `,"reused":true` + "\nclaim.activated 1.5/1",
		"retry":             ended + `job.requeued "job":"1.0"` + "\nclaim.released 1.0/1\nslot.matched 1.0/2" + one,
		"refusal":           gang + "slot.refused 3.0/2/1\nclaim.released 3.0/1/0\nclaim.released 3.0/2/1\n" + `job.requeued "job":"3.0"`,
		"gang":              gang + "slot.claimed 3.0/2/1\nclaim.activated 3.0/1/0\nclaim.activated 3.0/2/1\nnode.exited 3.0/1/0",
		"hold of a cluster": running + `job.held "job":"1.0","count":9` + "\nclaim.deactivated 1.0/1\n" + `job.released "job":"1.0","count":10` + "\nslot.matched 1.0/2" + one,
		"limit raised":      twoLics + `limit.set "name":"lic","limit":3` + "\n" + `config.changed "config":{"limits":{"lic":2}}` + "\n" + thirdLic,
		"limit lowered":     twoLics + `limit.set "name":"lic","limit":1`,
		"limit given back":  twoLics + `job.removed "job":"2.0","count":1` + "\nclaim.released 2.0/1\n" + thirdLic,
		"limit edited away": twoLics + `job.edited "job":"2.0","count":3,"edit":{"concurrency_limits":{}}` + "\nslot.matched 2.2/3" + one,
		"tenths add up": `limit.set "name":"x","limit":0.3` + "\nslot.matched 1.0/1" + one + `,"limits":{"x":0.1}` +
			"\nslot.matched 1.1/2" + one + `,"limits":{"x":0.2}`,
	} {
		if err := checkAll(story(t, pool+text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheLastEventOfEachBreaksAnInvariant(t *testing.T) {
	t.Parallel()
	const wide = `slot.matched 1.1/2 "slot":1,"nodes":1,"resources":`
	for _, c := range []struct{ text, problem string }{
		{running + wide + `{"cpus":4}`, "and 5 CPUs"},
		{done + wide + `{"cpus":4}`, "and 5 CPUs"},
		{wide + `{"memory_mb":101}`, "101 MiB"},
		{wide + `{"disk_kb":11}`, "11 KiB"},
		{wide + `{"gpus":3}`, "3 GPUs"},
		{wide + `{"cpus":-1}`, "-1 CPUs"},
		{"slot.matched 1.0/1" + one + `,"gpu_ids":["0"]` + "\n" + wide + `{},"gpu_ids":["0"]`, "GPU 0 of a is held"},
		{wide + `{},"slot":2`, "no slot 2"},
		{`host.removed "host":"a"` + "\n" + wide + "{}", "not in the pool"},
		{running + `host.removed "host":"a"`, "still has claims"},
		{twoLics + thirdLic, "puts 3 in use, and the limit is 2"},
		{twoLics + `job.held "job":"2.0","count":1` + "\n" + thirdLic, "puts 3 in use"},
		{`limit.set "name":"lic","limit":9` + "\n" + `config.changed "config":{"limit_defaults":{"":2}}` + "\n" + twoLics + thirdLic, "the limit is 2"},
		{`config.changed "config":{"limit_defaults":{"":9,"set":1}}` + "\n" + wide + `{},"limits":{"set.a":2}`, "the limit is 1"},
		{"slot.matched 2.0/1" + one, "asks for 1 of lic, and its match takes 0"},

		{running + "slot.matched 1.0/2" + one, "live attempt already"},
		{"slot.matched 1.0/1" + one + "\nclaim.deactivated 1.0/1", "matched, not active"},
		{"slot.matched 1.0/1" + one + "\nclaim.released 1.0/1\n" + `job.completed "job":"1.0"`, "never activated"},
		{running + `job.requeued "job":"1.0"`, "still has 1 of its claims"},
		{"slot.matched 1.0/1" + one + "\n" + `job.removed "job":"1.0","count":1` + "\nrun 1.0/1", "asked to stop"},

		{"slot.matched 3.0/1" + one, "has 2 nodes"},
		{"slot.matched 3.0/1" + ofTwo, "were matched together"},
		{"slot.matched 3.0/1" + ofTwo + "\nslot.matched 1.0/2" + one, "were matched together"},
		{gang + "claim.activated 3.0/1/0", "were activated together"},
		{gang + "claim.activated 3.0/1/0\nslot.claimed 3.0/2/1", "were activated together"},
		{gang + "claim.released 3.0/2/1\nclaim.activated 3.0/1/0", "lost a node"},

		{"slot.matched 1.0/1" + one + "\nclaim.activated 1.0/1", "matched, not claimed"},
		{"slot.matched 1.0/1" + one + "\nslot.refused 1.0/1\nslot.claimed 1.0/1", "refused, not matched"},
		{running + "claim.released 1.0/1", "still active"},
		{done + "claim.released 1.0/1\nclaim.released 1.0/1", "released already"},
		{done + "claim.released 1.0/1\nslot.matched 1.1/1" + one, "not new"},
		{running + "slot.matched 1.1/1" + one + `,"reused":true`, "no unused claim"},
		{running + "claim.deactivated 1.1/1", "is that of node 0 of job 1.0"},

		{done + "slot.matched 1.0/2" + one, "not in the queue"},
		{done + `job.completed "job":"1.0"`, "has no attempt"},
		{done + `job.removed "job":"1.0","count":2`, "job 1.0 is not in the queue"},
		{`job.removed "job":"1.4","count":1` + "\n" + `job.held "job":"1.0","count":9`, "job 1.4 is not in the queue"},
		{"slot.matched 1.9/1" + one, "job 1.9 is held"},
		{`job.released "job":"1.8","count":2`, "job 1.8 is idle, not held"},
		{`job.submitted "job":"3.0","count":1,"cluster":3,"spec":{"jobs":[{}]}`, "not new"},
		{`job.submitted "job":"4.0","count":2,"cluster":4,"spec":{"jobs":[{}]}`, "its spec has 1"},
		{"-1s\n" + `host.absent "host":"a"`, "earlier"},
	} {
		evs := story(t, pool+c.text)
		err := checkAll(evs)
		if v, ok := errors.AsType[*Violation](err); !ok || int(v.Seq) != len(evs) || !strings.Contains(v.Problem, c.problem) {
			t.Errorf("%s\ngot %v, want %q at event %d", c.text, err, c.problem, len(evs))
		}
	}
}
