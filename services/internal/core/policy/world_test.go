package policy_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/core/sim"
)

// world is a simulated pool that is driven by lines of text.
type world struct {
	*sim.Pool
	tb    testing.TB
	began time.Time
}

func newWorld(tb testing.TB, lines ...string) *world {
	began := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	w := &world{Pool: sim.NewPool(began), tb: tb, began: began}
	for _, line := range lines {
		w.do("%s", line)
	}
	return w
}

func (w *world) must(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

func parse[T any](w *world, read func(string) (T, error), text string) T {
	w.tb.Helper()
	value, err := read(text)
	w.must(err)
	return value
}

// settings are a line's name=value words. Braces keep a value with spaces whole.
type settings map[string]string

func split(line string) (words []string, set settings) {
	set = settings{}
	depth := 0
	for _, word := range strings.FieldsFunc(line, func(r rune) bool {
		depth += strings.Count(string(r), "{") - strings.Count(string(r), "}")
		return r == ' ' && depth == 0
	}) {
		if name, value, ok := strings.Cut(word, "="); ok {
			set[name] = strings.Trim(value, "{}")
		} else {
			words = append(words, word)
		}
	}
	return words, set
}

func (w *world) int(set settings, name string, otherwise int) int {
	return parse(w, strconv.Atoi, cmp.Or(set[name], strconv.Itoa(otherwise)))
}

func (w *world) float(text string) float64 {
	return parse(w, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }, text)
}

func (w *world) duration(text string) time.Duration {
	return parse(w, time.ParseDuration, cmp.Or(text, "0s"))
}

// attributes returns the settings that begin with a capital.
func (set settings) attributes() map[string]events.Expression {
	attributes := map[string]events.Expression{}
	for name, value := range set {
		if name[0] <= 'Z' {
			attributes[name] = events.Expression(value)
		}
	}
	return attributes
}

// do carries out one line, and makes no pass after it.
func (w *world) do(format string, args ...any) {
	w.tb.Helper()
	line := fmt.Sprintf(format, args...)
	words, set := split(line)
	switch words[0] {
	case "host":
		w.host(events.HostName(words[1]), set)
	case "submit":
		w.submit(events.UserName(words[1]), line)
	case "finish":
		for _, id := range words[1:] {
			w.must(w.Finish(parse(w, events.ParseJobID, id)))
		}
	case "wait":
		w.must(w.RunUntil(w.Now().Add(w.duration(words[1]))))
	default:
		w.must(w.Do(w.command(words, set)))
	}
}

func (w *world) command(words []string, set settings) (c rules.Command) {
	action := func() *rules.JobAction { return &rules.JobAction{Target: parse(w, events.ParseTarget, words[1])} }
	switch words[0] {
	case "limit":
		c.SetLimit = &events.LimitSet{Name: events.LimitName(words[1]), Limit: events.Amount(w.float(words[2]))}
	case "factor":
		c.SetFactor = &events.FactorSet{User: events.UserName(words[1]), Factor: w.float(words[2])}
	case "config":
		config := w.State.Config
		config.Policy = cmp.Or(events.Policy(set["policy"]), config.Policy)
		config.PriorityHalflife = cmp.Or(events.Seconds(w.duration(set["halflife"]).Seconds()), config.PriorityHalflife)
		config.MaxCPUs, config.MaxGPUs = cmp.Or(w.optional(set, "max_cpus"), config.MaxCPUs), cmp.Or(w.optional(set, "max_gpus"), config.MaxGPUs)
		config.SlotWeight = cmp.Or(events.Expression(set["weight"]), config.SlotWeight)
		config.PreemptionRequirements = cmp.Or(events.Expression(set["preempt"]), config.PreemptionRequirements)
		c.Configure = &config
	case "group":
		config := w.State.Config
		config.Groups = map[events.UserName]events.Group{}
		maps.Copy(config.Groups, w.State.Config.Groups)
		config.Groups[events.UserName(words[1])] = w.group(words, set)
		c.Configure = &config
	case "ceiling":
		c.SetCeiling = &events.CeilingSet{User: events.UserName(words[1]), Ceilings: events.Ceilings{MaxCPUs: w.optional(set, "cpus"), MaxGPUs: w.optional(set, "gpus")}}
	case "drain":
		c.Drain = &rules.Drain{Host: events.HostName(words[1]), Reason: set["reason"], Evict: slices.Contains(words, "evict")}
		for name, at := range map[string]*time.Time{"at": &c.Drain.At, "until": &c.Drain.Until} {
			if set[name] != "" {
				*at = w.began.Add(w.duration(set[name]))
			}
		}
	case "undrain":
		c.Undrain = &events.HostUndrained{Host: events.HostName(words[1])}
	case "hold":
		c.Hold = action()
	case "release":
		c.Release = action()
	case "rm":
		c.Remove = action()
	default:
		w.tb.Fatalf("unknown command %q", words[0])
	}
	return c
}

func (w *world) optional(set settings, name string) *int {
	if set[name] == "" {
		return nil
	}
	return new(w.int(set, name, 0))
}

func (w *world) group(words []string, set settings) events.Group {
	g := events.Group{Dynamic: slices.Contains(words, "dynamic"), AcceptSurplus: slices.Contains(words, "surplus")}
	if set["quota"] != "" {
		g.Quota = new(w.float(set["quota"]))
	}
	for member := range strings.FieldsFuncSeq(set["members"], func(r rune) bool { return r == ',' }) {
		g.Members = append(g.Members, events.UserName(member))
	}
	return g
}

func (w *world) host(name events.HostName, set settings) {
	ad := events.HostAd{Attributes: set.attributes(), FilesystemDomain: set["domain"], Machine: cmp.Or(set["machine"], string(name))}
	ad.Account = events.UserName(set["account"])
	cpus := w.int(set, "cpus", 1)
	slot := events.SlotAd{
		Resources:     events.Resources{CPUs: cpus, Memory: events.Megabytes(w.int(set, "memory", 1024*cpus)), GPUs: w.int(set, "gpus", 0)},
		Partitionable: set["static"] == "",
	}
	for i := range slot.GPUs {
		slot.GPUIDs = append(slot.GPUIDs, strconv.Itoa(i))
	}
	addGPUs(&slot, set["kinds"])
	for range min(cpus, 1) * w.int(set, "static", 1) {
		ad.Slots = append(ad.Slots, slot)
	}
	w.must(w.Join(name, ad))
}

// submit takes the parts of a gang with " + " between them.
func (w *world) submit(owner events.UserName, line string) {
	w.tb.Helper()
	var spec events.ClusterSpec
	var length time.Duration
	for part := range strings.SplitSeq(line, " + ") {
		_, set := split(part)
		spec.Jobs, length = append(spec.Jobs, w.spec(set)), max(length, w.duration(set["runs"]))
	}
	spec.Gang = len(spec.Jobs) > 1
	_, err := w.Submit(owner, spec, length)
	w.must(err)
}

func (w *world) spec(set settings) events.JobSpec {
	spec := events.JobSpec{
		Executable: "/job", Count: w.int(set, "count", 1), Universe: events.Universe(set["universe"]), MachineCount: w.int(set, "nodes", 0),
		RequestCPUs: w.int(set, "cpus", 0), RequestMemory: events.Megabytes(w.int(set, "memory", 0)), RequestGPUs: w.int(set, "gpus", 0),
		Requirements: events.Expression(set["requirements"]), Rank: events.Expression(set["rank"]), Attributes: set.attributes(),
		Priority: w.int(set, "priority", 0), EstimatedRuntime: events.Seconds(w.duration(set["estimate"]).Seconds()),
		RequireGPUs: events.Expression(set["require"]), ConcurrencyLimitsExpr: events.Expression(set["limits_expr"]), OneSchedulingGroup: set["one_group"] != "",
		AccountingGroup: events.UserName(set["group"]), BatchName: set["name"], SubmitHost: set["from"], FilesystemDomain: set["domain"],
	}
	if spec.MachineCount > 0 {
		spec.Universe = events.Parallel
	}
	if spec.FilesystemDomain != "" {
		spec.ShouldTransferFiles = events.TransferNever
	}
	if set["after"] != "" {
		spec.After = []events.Target{parse(w, events.ParseTarget, set["after"])}
	}
	if set["limits"] != "" {
		spec.ConcurrencyLimits = map[events.LimitName]events.Amount{}
		for use := range strings.SplitSeq(set["limits"], ",") {
			name, amount, _ := strings.Cut(use, ":")
			spec.ConcurrencyLimits[events.LimitName(name)] = events.Amount(w.float(cmp.Or(amount, "1")))
		}
	}
	return spec
}

// run makes a pass, and lets time go by.
func (w *world) run(d time.Duration) {
	w.tb.Helper()
	w.must(w.Schedule())
	w.must(w.RunUntil(w.Now().Add(d)))
	w.must(w.Schedule())
}
