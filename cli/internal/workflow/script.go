package workflow

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
)

const (
	// cannotRun is the value of a script that does not start, as in a shell.
	cannotRun = 127
	// doubt is how long a killed script's value is held back: what killed it may be about to stop this process too.
	doubt = 250 * time.Millisecond
)

// scriptQueue is the PRE scripts, or the POST scripts.
type scriptQueue struct {
	waiting                []*task
	running, paused, limit int
}

func (r *runner) wantScript(t *task, s step) {
	r.enter(t, map[step]stage{preStep: stagePre, postStep: stagePost}[s])
	if value, known := r.state.values[t.id(s)]; known {
		r.stepEnded(t, s, value)
	} else {
		r.scripts[s].waiting = append(r.scripts[s].waiting, t)
	}
}

func (r *runner) startScripts(ctx context.Context) {
	for s, queue := range r.scripts {
		for ; len(queue.waiting) > 0 && (queue.limit == 0 || queue.running < queue.limit); queue.waiting = queue.waiting[1:] {
			r.startScript(ctx, queue.waiting[0], s)
		}
	}
}

func (r *runner) startScript(ctx context.Context, t *task, s step) {
	program, queue, wanted := t.Node.pre, r.scripts[s], r.scripting
	if s == postStep {
		program = t.post
	}
	var arguments []string
	for _, word := range program.words[1:] {
		arguments = append(arguments, r.expand(word, t, s))
	}
	queue.running++
	r.logStart(t, s)
	r.workers.Go(func() {
		value, err := program.run(wanted, within(r.own.InitialDir, t.Dir), arguments)
		if value < 0 {
			_ = transport.Sleep(wanted, doubt)
		}
		r.post(ctx, func() {
			queue.running--
			switch {
			case wanted.Err() != nil:
			case program.pause != nil && value == program.deferOn:
				r.pause(ctx, t, queue, *program.pause)
			default:
				if err != nil {
					r.sayf("%s: its %s cannot run: %v", t.Name, s, err)
				}
				r.note(t.id(s), value)
				r.stepEnded(t, s, value)
			}
		})
	})
}

func (r *runner) pause(ctx context.Context, t *task, queue *scriptQueue, pause time.Duration) {
	wanted := r.scripting
	queue.paused++
	r.workers.Go(func() {
		_ = transport.Sleep(wanted, pause) // A workflow that is stopping starts no script.
		r.post(ctx, func() { queue.paused, queue.waiting = queue.paused-1, append(queue.waiting, t) })
	})
}

// run returns the script's value. A bare name is looked for in dir, and then in PATH.
func (s *script) run(ctx context.Context, dir string, arguments []string) (int, error) {
	path := within(dir, s.words[0])
	if info, err := os.Stat(path); (err != nil || info.IsDir()) && !strings.Contains(s.words[0], "/") {
		path = s.words[0]
	}
	cmd := exec.CommandContext(ctx, path, arguments...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, os.Stdout, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if s.debugFile != "" {
		debug, err := os.OpenFile(within(dir, s.debugFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return cannotRun, err
		}
		defer debug.Close()
		if s.debugStreams != "STDERR" {
			cmd.Stdout = debug
		}
		if s.debugStreams != "STDOUT" {
			cmd.Stderr = debug
		}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return cannotRun, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// expand replaces an argument that is a macro and nothing else.
func (r *runner) expand(word string, t *task, s step) string {
	name := strings.ToUpper(word)
	if name == "$JOB" || name == "$NODE" {
		return t.Name
	}
	numbers := map[string]int{
		"$RETRY": t.try, "$MAX_RETRIES": t.Retries, "$DAGID": int(r.id), "$DAG_STATUS": int(r.status),
		"$NODE_COUNT": r.nodeCount(), "$QUEUED_COUNT": r.queuedNodes(), "$DONE_COUNT": len(r.done),
		"$FAILED_COUNT": len(r.failed), "$FUTILE_COUNT": len(r.futile),
	}
	if n, ok := numbers[name]; ok {
		return strconv.Itoa(n)
	}
	if text, ok := t.afterJobs(name); ok && s == postStep {
		return text
	}
	return word
}

// afterJobs expands the macros that only a POST script has.
func (t *task) afterJobs(name string) (string, bool) {
	c := t.jobs
	if c == nil {
		c = &cluster{id: -1}
	}
	switch name {
	case "$RETURN":
		return strconv.Itoa(t.result), true
	case "$PRE_SCRIPT_RETURN":
		return strconv.Itoa(t.pre), true
	case "$SUCCESS":
		return map[bool]string{true: "True", false: "False"}[t.result == 0], true
	case "$JOBID":
		return events.JobID{Cluster: c.id, Proc: c.count - 1}.String(), true
	case "$CLUSTERID":
		return string(integer(c.id)), true
	case "$JOB_COUNT":
		return strconv.Itoa(c.count), true
	case "$JOB_ABORT_COUNT":
		return strconv.Itoa(c.removals), true
	case "$EXIT_CODE_LIST":
		return c.exitList(), true
	case "$EXIT_CODES":
		return c.exitCounts("%[1]d"), true
	case "$EXIT_CODE_COUNTS":
		return c.exitCounts("%d:%d"), true
	}
	return "", false
}

func (c *cluster) exitList() string {
	list := make([]string, c.count)
	for proc, value := range c.exits {
		list[proc] = strconv.Itoa(value)
	}
	return strings.Join(list, ",")
}

// exitCounts formats each distinct exit value, with how many jobs had it.
func (c *cluster) exitCounts(format string) string {
	counts := map[int]int{}
	for _, value := range c.exits {
		counts[value]++
	}
	var list []string
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf(format, value, counts[value]))
	}
	return strings.Join(list, ",")
}
