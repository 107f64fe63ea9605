package submitfile

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/internal/macro"
)

// reach says how often the value of a definition can change within a queue statement.
type reach int

const (
	perStatement reach = iota
	perItem
	perJob
)

// variables are the macros that are set for each job, and that a file may read
// or, by defining the same name, replace.
type variables struct {
	table                             *macro.Table
	cluster, process, node, step, row *macro.Def
	// loop are the variables of the queue statement, and values their scratch space.
	loop   []*macro.Def
	values []string

	proc, stepNumber int
	// stepIsProcess says that $(Step) equals $(Process) in all the statement's jobs.
	stepIsProcess bool
	// late says that the pool will expand $$() in the value at hand.
	late           bool
	inFirstCluster map[string]string
}

func newVariables(table *macro.Table) *variables {
	// The names that users know are aliases, so that "process = ttbar" leaves $(ProcId) alone.
	builtIn := func(value string, names ...string) *macro.Def {
		d := table.Live("roost/" + names[0])
		d.Raw, d.Literal = value, true
		for _, name := range names {
			table.Live(name).Raw = referenceTo(d)
		}
		return d
	}
	v := &variables{
		table:          table,
		cluster:        builtIn(clusterMacro, "Cluster", "ClusterId", "JobListId"),
		process:        builtIn("0", "Process", "ProcId"),
		node:           builtIn("", "Node"),
		step:           builtIn("0", "Step"),
		row:            builtIn("0", "Row", "ItemIndex"),
		inFirstCluster: map[string]string{},
	}
	table.DeferInt = v.deferInt
	now := time.Now()
	for _, constant := range [][2]string{
		{"JobId", "$(roost/Cluster).$(roost/Process)"},
		{"ARCH", architecture()},
		{"OPSYS", "LINUX"},
		{"IsLinux", "true"},
		{"IsWindows", "false"},
		{"SUBMIT_TIME", strconv.FormatInt(now.Unix(), 10)},
		{"YEAR", now.Format("2006")},
		{"MONTH", now.Format("01")},
		{"DAY", now.Format("02")},
	} {
		table.Live(constant[0]).Raw = constant[1]
	}
	return v
}

// knownWithoutFile reports whether a name is built in, and is not a place in a queue statement.
func (v *variables) knownWithoutFile(name string) bool {
	d := v.table.Lookup(name)
	if d == nil {
		return strings.EqualFold(name, "DOLLAR")
	}
	return d.Raw != referenceTo(v.step) && d.Raw != referenceTo(v.row)
}

func referenceTo(d *macro.Def) string { return "$(" + d.Name + ")" }

// architecture is this machine's, as HTCondor spells it.
func architecture() string {
	switch runtime.GOARCH {
	case "amd64":
		return "X86_64"
	case "arm64":
		return "aarch64"
	}
	return runtime.GOARCH
}

// written reports whether a line of the description made the definition.
func written(d *macro.Def) bool { return d.Pos.File != "" }

func (v *variables) setFile(path string) {
	d := v.table.Live("SUBMIT_FILE")
	d.Raw, d.Literal = path, true
}

// linkRequests lets $(request_cpus) and $(request_memory) read the commands
// under their attribute names too, once a file has used those.
func (v *variables) linkRequests() {
	for _, names := range [...][2]string{{"request_cpus", "RequestCpus"}, {"request_memory", "RequestMemory"}} {
		if v.table.Lookup(names[1]) != nil && v.table.Lookup(names[0]) == nil {
			v.table.Live(names[0]).Raw = "$(" + names[1] + ")"
		}
	}
}

// beginLoop defines the variables of a queue statement, until end is called.
func (v *variables) beginLoop(names []string, pos macro.Pos) (end func()) {
	earlier := make([]macro.Def, len(names))
	v.loop, v.values = v.loop[:0], make([]string, len(names))
	for i, name := range names {
		d := v.table.Live(name)
		earlier[i] = *d
		d.Pos, d.Literal = pos, false
		v.loop = append(v.loop, d)
	}
	return func() {
		for i, d := range v.loop {
			*d = earlier[i]
			d.Read = true
		}
		v.row.Raw, v.node.Raw = "0", ""
		v.setJob(v.proc+1, 0)
		v.showJob(false)
		v.late = false
	}
}

// setItem gives the variables their values for one item, and returns those.
func (v *variables) setItem(row int, text string, split bool) []string {
	v.row.Raw = strconv.Itoa(row)
	if len(v.loop) == 0 {
		return nil
	}
	if v.values[0] = text; split {
		splitRow(text, v.values)
	}
	for i, d := range v.loop {
		d.Raw = v.values[i]
	}
	return v.values
}

func (v *variables) setJob(proc, step int) { v.proc, v.stepNumber = proc, step }

// showJob sets $(Process) and $(Step), as numbers or as the macro that the pool expands.
func (v *variables) showJob(symbolic bool) {
	v.process.Raw, v.step.Raw = processMacro, processMacro
	if !symbolic {
		v.process.Raw = strconv.Itoa(v.proc)
	}
	if !symbolic || !v.stepIsProcess {
		v.step.Raw = strconv.Itoa(v.stepNumber)
	}
}

// expandLate is expand for a command in which the pool expands $(Process). It
// fails, with ok false, where the number is needed now.
func (v *variables) expandLate(d *macro.Def) (text string, r reach, ok bool) {
	text, r, err := v.expandAs(d, true)
	computed := v.process.Computed || v.step.Computed && v.stepIsProcess
	return text, r, err == nil && !computed && !inSlotReference(text, processMacro)
}

// expand returns the value of a definition for the present job.
func (v *variables) expand(d *macro.Def) (string, reach, error) { return v.expandAs(d, false) }

func (v *variables) expandAs(d *macro.Def, symbolic bool) (string, reach, error) {
	v.showJob(symbolic)
	v.table.Random = false
	for _, live := range [...]*macro.Def{v.cluster, v.process, v.node, v.step, v.row} {
		live.Read, live.Computed = false, false
	}
	for _, live := range v.loop {
		live.Read = false
	}
	text, err := v.table.Value(d)
	r := perStatement
	switch {
	case v.table.Random, v.process.Read && !symbolic, v.step.Read && (!symbolic || !v.stepIsProcess):
		r = perJob
	case v.row.Read, slices.ContainsFunc(v.loop, func(live *macro.Def) bool { return live.Read }):
		r = perItem
	}
	if v.cluster.Computed && !v.table.Random && !v.holdsForAnyCluster(d, text, err) {
		err = d.Pos.Errorf("%s: %w", d.Name, errClusterUnknown)
	}
	if literal := v.literalID(text); literal != "" {
		err = d.Pos.Errorf("%s: %s cannot be kept as text, because the pool would expand it", d.Name, literal)
	}
	return strings.TrimSpace(text), r, err
}

// literalID finds a macro of the pool's that an expansion made out of plain
// text, as $(DOLLAR)(Process) does.
func (v *variables) literalID(text string) string {
	switch {
	case !strings.Contains(text, "$("):
	case !v.cluster.Read && strings.Contains(text, clusterMacro):
		return clusterMacro
	case v.late && !v.process.Read && !v.step.Read && strings.Contains(text, processMacro):
		return processMacro
	case v.late && !v.node.Read && strings.Contains(text, nodeMacro):
		return nodeMacro
	}
	return ""
}

var errClusterUnknown = errors.New("the cluster's id is not known until the jobs are queued; $(Cluster) can stand as text anywhere, and in $INT() with %d or %05d in arguments, environment and paths")

// holdsForAnyCluster checks an expansion that passed $(Cluster) through a
// function. Some functions leave the text whole, and others would cut it up.
func (v *variables) holdsForAnyCluster(d *macro.Def, text string, failure error) bool {
	defer func() { v.cluster.Raw = clusterMacro }()
	v.cluster.Raw = "1"
	want, err := v.table.Value(d)
	if err != nil {
		return failure != nil
	}
	return failure == nil && asFirstCluster(text, v.inFirstCluster) == asFirstCluster(want, v.inFirstCluster)
}

// deferInt leaves $INT() of the cluster's id to the pool, as a $$([…]).
func (v *variables) deferInt(operand, format string) (string, bool) {
	if !strings.Contains(operand, clusterMacro) {
		return "", false
	}
	before, width, after, ok := splitIntFormat(format)
	if ok && operand == clusterMacro && width == 0 {
		return before + clusterMacro + after, true
	}
	first, err := constantNumber(strings.ReplaceAll(operand, clusterMacro, "1"))
	if !ok || !v.late || err != nil || first < 0 {
		return "", false
	}
	reference := "$$([int(" + operand + ")])"
	if width > 0 {
		reference = fmt.Sprintf(`$$([strcat(substr(string(%s), 1, max({0, %d - size(string(int(%s)))})), int(%[3]s))])`,
			"1"+strings.Repeat("0", width), width, operand)
	}
	v.inFirstCluster[reference] = fmt.Sprintf("%0*d", width, int64(first))
	return before + reference + after, true
}
