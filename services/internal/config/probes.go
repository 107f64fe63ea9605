package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/internal/lazy"
	"github.com/roost-sched/roost/internal/macro"
)

const (
	probeList   = "STARTD_CRON_JOBLIST"
	autopublish = "STARTD_CRON_AUTOPUBLISH"
	maxProbes   = 100
)

// ProbeMode says when a probe runs.
type ProbeMode string

// The modes.
const (
	// Periodic starts it once in each period.
	Periodic ProbeMode = "periodic"
	// WaitForExit starts it again a period after it has ended.
	WaitForExit ProbeMode = "waitforexit"
	// OneShot runs it when the agent starts.
	OneShot ProbeMode = "oneshot"
)

// Probe is a program whose output becomes attributes of a host: a STARTD_CRON job.
type Probe struct {
	Name, Executable, Dir string
	Args, Env             []string
	// Prefix goes before the name of each attribute.
	Prefix string
	Mode   ProbeMode
	Period time.Duration
	// Kill ends a periodic run when the next is due, and Rerun runs a OneShot again at each reload.
	Kill, Rerun bool
	// Slots are the numbers of those that get the attributes. None means all.
	Slots []int
}

func probeSettings() []string {
	return []string{"EXECUTABLE", "ARGS", "ENV", "CWD", "PREFIX", "MODE", "PERIOD", "KILL", "RECONFIG_RERUN", "SLOTS"}
}

// probeSettingNames lists the settings of the probes that are in the list.
func (v *view) probeSettingNames() []string {
	names := []string{probeList, autopublish}
	list, _ := v.text(probeList)
	probes := splitList(list)
	for _, probe := range probes[:min(len(probes), maxProbes)] {
		for _, setting := range probeSettings() {
			names = append(names, "STARTD_CRON_"+probe+"_"+setting)
		}
	}
	return names
}

// probes reads the list. Relative paths start at dir.
func (v *view) probes(dir string) (probes []Probe) {
	list, def := v.text(probeList)
	for _, name := range splitList(list) {
		switch {
		case !classad.ValidName("_" + name):
			v.failf(def, "%q is not a probe's name, which has letters, digits and _%s", macro.Excerpt(name), commentHint(list))
		case len(probes) == maxProbes:
			v.failf(def, "a host may have at most %d probes", maxProbes)
			return nil
		case !slices.ContainsFunc(probes, func(p Probe) bool { return strings.EqualFold(p.Name, name) }):
			probes = append(probes, v.probe(name, def, dir))
		}
	}
	return probes
}

func (v *view) probe(name string, listed *macro.Def, dir string) Probe {
	setting := "STARTD_CRON_" + name + "_"
	path := func(name string) string {
		text, _ := v.text(setting + name)
		if text != "" && !filepath.IsAbs(text) {
			text, _ = filepath.Abs(filepath.Join(dir, text))
		}
		return text
	}
	p := Probe{
		Name: name, Executable: path("EXECUTABLE"), Dir: path("CWD"), Mode: v.probeMode(setting + "MODE"),
		Kill: v.boolean(setting+"KILL", false), Rerun: v.boolean(setting+"RECONFIG_RERUN", false),
	}
	if p.Executable == "" {
		v.failf(listed, "it lists %s, and %sEXECUTABLE is not set", name, setting)
	}
	p.Args, p.Env = v.words(setting+"ARGS", submitfile.SplitArguments), v.words(setting+"ENV", splitProbeEnvironment)
	var def *macro.Def
	if p.Prefix, def = v.text(setting + "PREFIX"); def != nil && !classad.ValidName(p.Prefix) {
		v.failf(def, "%q cannot begin the name of an attribute", macro.Excerpt(p.Prefix))
	}
	if p.Period = v.period(setting + "PERIOD"); p.Period == 0 && p.Mode == Periodic {
		v.failf(listed, "it lists %s, which is periodic, and %sPERIOD is not above 0", name, setting)
	}
	slots, def := v.text(setting + "SLOTS")
	for _, text := range splitList(slots) {
		n, err := strconv.Atoi(text)
		if p.Slots = append(p.Slots, n); err != nil || n < 1 {
			v.failf(def, "%q is not the number of a slot", macro.Excerpt(text))
		}
	}
	return p
}

func (v *view) probeMode(setting string) ProbeMode {
	text, def := v.text(setting)
	mode := ProbeMode(strings.ToLower(text))
	if def == nil {
		return Periodic
	} else if mode != Periodic && mode != WaitForExit && mode != OneShot {
		v.failf(def, "%q is not Periodic, WaitForExit or OneShot%s", macro.Excerpt(text), commentHint(text))
	}
	return mode
}

var withTimeUnit = lazy.Regexp(`(?i)^(.*?)\s*([smh]?)$`)

// period reads seconds, or a number with s, m or h after it.
func (v *view) period(setting string) time.Duration {
	const most = 366 * 86400
	text, def := v.text(setting)
	if def == nil {
		return 0
	}
	var n float64
	match, ok := withTimeUnit().FindStringSubmatch(text), false
	if match != nil {
		n, ok = constantNumber(match[1])
		n *= map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600}[strings.ToLower(match[2])]
	}
	if !ok || n < 0 || n > most {
		v.failf(def, "%q is not a time of up to a year, such as 90, 5m or 2h%s", macro.Excerpt(text), commentHint(text))
		return 0
	}
	return time.Duration(n * float64(time.Second))
}

func (v *view) words(setting string, split func(string) ([]string, error)) []string {
	text, def := v.text(setting)
	if def == nil {
		return nil
	}
	words, err := split(text)
	if err != nil {
		v.failf(def, "%v", err)
	}
	return words
}

// splitProbeEnvironment reads A=1;B=2, or "A=1 B=2".
func splitProbeEnvironment(text string) (entries []string, err error) {
	if strings.HasPrefix(text, `"`) {
		entries, err = submitfile.SplitArguments(text)
	} else {
		entries = strings.FieldsFunc(text, func(r rune) bool { return r == ';' })
	}
	for i, entry := range entries {
		if entries[i] = strings.TrimLeft(entry, " \t"); strings.IndexByte(entries[i], '=') < 1 {
			return nil, fmt.Errorf("%q is not NAME=value", macro.Excerpt(entry))
		}
	}
	return entries, err
}

// probeTemplate is use FEATURE : StartdCronPeriodic(name, period, program, arguments) and its like.
func probeTemplate(mode ProbeMode) func(*view, template) error {
	return func(v *view, t template) error {
		if strings.HasSuffix(strings.ToLower(t.name), "hook") {
			if !strings.EqualFold(t.arg(0, ""), "STARTD_CRON") {
				return noEffect(reasonProbes)(v, t)
			}
			t.args = t.args[1:]
		}
		name, period := t.arg(0, ""), "0"
		if mode == Periodic && name != "" {
			period, t.args = t.arg(1, ""), t.args[1:]
		}
		if name == "" || period == "" || t.arg(1, "") == "" {
			return fmt.Errorf("it needs a name%s and a program", map[ProbeMode]string{Periodic: ", a period"}[mode])
		}
		v.set(probeList, "$("+probeList+") "+name, t.pos)
		for setting, value := range map[string]string{
			"MODE": string(mode), "PERIOD": period, "EXECUTABLE": t.arg(1, ""), "ARGS": t.argsFrom(2, ""), "RECONFIG_RERUN": strconv.FormatBool(mode == OneShot),
		} {
			v.set("STARTD_CRON_"+name+"_"+setting, value, t.pos)
		}
		return nil
	}
}
