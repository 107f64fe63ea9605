package workflow

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
	"github.com/roost-sched/roost/internal/table"
)

// stateLog is the file that JOBSTATE_LOG names. A run that resumes goes over
// what it has told already, so the file itself says which lines to leave out.
type stateLog struct {
	file *os.File
	out  *bufio.Writer
	// told counts the lines of this workflow's earlier runs.
	told map[stateLine]int
	// numbers has the sequence number of each try of a node, and last the highest in the file.
	numbers map[string][]int
	last    int
	tags    map[*Node]string
}

type stateLine struct {
	node, event, id string
	number          int
}

func (sc *scope) jobStateLog(s *statement) {
	if path := s.word("the file"); sc.firstOfItsKind(s, sc.stateLog != "") {
		sc.stateLog = path
	}
}

// openStateLog begins a run's lines. Without one, or after a warning, nothing is logged.
func (r *runner) openStateLog() {
	if r.stateLog == "" {
		return
	}
	file, err := os.OpenFile(r.stateLog, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		r.warnf("%v", err)
		return
	}
	r.log = &stateLog{file: file, out: bufio.NewWriter(file), told: map[stateLine]int{}, numbers: map[string][]int{}, tags: map[*Node]string{}}
	started := fmt.Sprintf("DAGMAN_STARTED %d.0", r.id)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		r.log.recall(started, r.recovering)
	}
	if r.logRun(started); r.recovering {
		r.logRun("RECOVERY_STARTED")
	}
}

func (l *stateLog) recall(started string, resumes bool) {
	var ours bool
	for lines := bufio.NewScanner(l.file); lines.Scan(); {
		ours = ours || resumes && strings.Contains(lines.Text(), "*** "+started+" ***")
		words := strings.Fields(lines.Text())
		if len(words) != 7 {
			continue
		}
		line := stateLine{node: words[1], event: words[2], id: words[3]}
		line.number, _ = strconv.Atoi(words[6])
		if l.last = max(l.last, line.number); !ours {
			continue
		}
		if l.told[line]++; !slices.Contains(l.numbers[line.node], line.number) {
			l.numbers[line.node] = append(l.numbers[line.node], line.number)
		}
	}
}

func (r *runner) closeStateLog() {
	if r.log != nil {
		_ = r.log.file.Close() // Each line has been flushed.
	}
}

func (r *runner) flushStateLog() {
	if err := r.log.out.Flush(); err != nil {
		r.warnf("%v", err)
		r.log.out.Reset(r.log.file)
	}
}

func (r *runner) logRun(event string) {
	if r.log != nil {
		fmt.Fprintf(r.log.out, "%d INTERNAL *** %s ***\n", time.Now().Unix(), event)
		r.flushStateLog()
	}
}

// oneWord keeps a name from adding fields to its line.
func oneWord(text string) string { return strings.Join(strings.Fields(table.Clean(text)), "_") }

func (r *runner) logLine(at time.Time, of stepID, event, id string) {
	l, name := r.log, oneWord(of.Node)
	for len(l.numbers[name]) <= of.Try {
		l.last++
		l.numbers[name] = append(l.numbers[name], l.last)
	}
	line := stateLine{name, event, id, l.numbers[name][of.Try]}
	if l.told[line] > 0 {
		l.told[line]--
		return
	}
	fmt.Fprintf(l.out, "%d %s %s %s %s - %d\n", at.Unix(), name, event, id, r.tag(r.byName[of.Node]), line.number)
}

// logJobs tells of something that happened to each of some jobs.
func (r *runner) logJobs(at time.Time, c *cluster, event string, jobs events.JobRange) {
	if r.log == nil {
		return
	}
	for id := jobs.Job; id.Proc < jobs.Job.Proc+jobs.Count; id.Proc++ {
		r.logLine(at, c.of, event, id.String())
	}
	r.flushStateLog()
}

func (r *runner) logTask(t *task, id string, what ...string) {
	if r.log == nil {
		return
	}
	for _, event := range what {
		r.logLine(time.Now(), t.id(jobStep), event, id)
	}
	r.flushStateLog()
}

// scriptID is the job that a script's lines name.
func (t *task) scriptID() string {
	if t.jobs == nil {
		return "-"
	}
	return events.JobID{Cluster: t.jobs.id}.String()
}

func (r *runner) logStart(t *task, s step) {
	r.logTask(t, t.scriptID(), map[step]string{preStep: "PRE", postStep: "POST"}[s]+"_SCRIPT_STARTED")
}

func (r *runner) logEnd(t *task, s step, value int) {
	result := "_SUCCESS"
	if value != 0 {
		result = "_FAILURE"
	}
	switch {
	case s == preStep:
		r.logTask(t, "-", "PRE_SCRIPT"+result)
	case s == postStep:
		r.logTask(t, t.scriptID(), "POST_SCRIPT_TERMINATED", "POST_SCRIPT"+result)
	case value == notSubmitted:
		r.logTask(t, "-", "SUBMIT_FAILURE")
	default:
		r.logTask(t, strconv.Itoa(value), "JOB"+result)
	}
}

// tag returns the word that a node's submit file gives its lines, or a dash.
// The file is only looked through, since to read it could run commands.
func (r *runner) tag(n *Node) string {
	if tag, known := r.log.tags[n]; known || n == nil || n.Subdag {
		return cmp.Or(tag, "-")
	}
	var text string
	var err error
	if n.inline != nil {
		text = n.inline.text
	} else if text, err = new(file).text(within(n.Dir, n.File)); err != nil {
		return "-" // A script may yet write it.
	}
	values := map[string]string{}
	for lines := macro.NewLines(n.File, text); ; {
		line, _, ok := lines.Next()
		if !ok {
			break
		}
		name, value, _ := strings.Cut(line, "=")
		values[strings.ToLower(strings.TrimSpace(name))] = strings.Trim(strings.TrimSpace(value), `"'`)
	}
	r.log.tags[n] = oneWord(values[strings.ToLower(cmp.Or(values["+job_tag_name"], "+pegasus_site"))])
	return cmp.Or(r.log.tags[n], "-")
}
