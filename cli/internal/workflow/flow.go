package workflow

import (
	"context"
	"fmt"
	"strings"

	"github.com/roost-sched/roost/events"
)

// status is DAGMan's DAG_Status.
type status int

const (
	statusOK      status = 0
	statusFailed  status = 2
	statusAborted status = 3
	statusRemoved status = 4
)

// The values of a step that has no exit code. A signal's is its number, negated.
const (
	noPreScript  = -1
	notSubmitted = -1001
	jobRemoved   = -1002
	preFailed    = -1004
)

// task is one try of a node.
type task struct {
	*Node
	try int
	// pre and result are the values of its PRE script and its jobs.
	pre, result int
	jobs        *cluster
	stage       stage
	// failure says why the node failed, if this was its last try.
	failure string
}

func (t *task) id(s step) stepID { return stepID{t.Name, t.try, s} }

// flow is how far the nodes have come. A step whose result is known already is
// not run but takes that result, which is how a run resumes.
type flow struct {
	countdown countdown
	ready     []*task
	done      map[*Node]bool
	failed    []*Node
	// futile has the nodes that come after one that failed.
	futile map[*Node]bool
	doomed map[*link]bool
	status status
	// finale says that the FINAL node has begun.
	finale bool
	// over says that the workflow has ended, and succeeded how.
	over, succeeded bool
	// latest has each node's last try, and changes counts what has happened to them.
	latest  map[*Node]*task
	changes int
}

func newFlow() flow {
	return flow{
		countdown: newCountdown(), done: map[*Node]bool{}, futile: map[*Node]bool{}, doomed: map[*link]bool{},
		latest: map[*Node]*task{}, changes: 1,
	}
}

// stopping says that nothing more may start.
func (f *flow) stopping() bool { return f.status >= statusAborted && !f.finale }

// resume goes over all that is known, before anything new starts.
func (r *runner) resume(ctx context.Context) {
	r.quiet = true
	if _, aborted := r.state.values[stepID{Step: abortStep}]; aborted {
		r.status = statusAborted
	}
	if r.Finishes != 0 {
		r.status = statusRemoved
	}
	for _, n := range r.Nodes {
		if _, done := r.state.values[stepID{Node: n.Name, Step: wholeNode}]; done || n.Done {
			r.done[n] = true
		}
	}
	r.release(r.Services)
	for _, n := range r.Nodes {
		if r.done[n] {
			r.release(r.countdown.end(n))
		} else if len(n.in) == 0 {
			r.release([]*Node{n})
		}
	}
	r.advance(ctx)
	if r.quiet = false; r.recovering {
		r.logRun("RECOVERY_FINISHED")
	}
	r.sayf("%s: %d of %d nodes are done.", r.File, len(r.done), r.nodeCount())
}

func (r *runner) release(nodes []*Node) {
	for _, n := range nodes {
		if !r.done[n] {
			r.ready = append(r.ready, &task{Node: n})
		}
	}
}

// advance takes every step that needs no waiting.
func (r *runner) advance(ctx context.Context) {
	for r.tendJobs(ctx); len(r.ready) > 0; r.tendJobs(ctx) {
		t := r.ready[0]
		r.ready, t.pre = r.ready[1:], noPreScript
		if r.enter(t, stageReady); t.Node.pre != nil {
			r.wantScript(t, preStep)
		} else {
			r.wantJobs(t)
		}
	}
}

// dispatch starts scripts, and submits one node. It reports whether it did that.
func (r *runner) dispatch(ctx context.Context) (bool, error) {
	if r.delayed = false; r.stopping() {
		return false, nil
	}
	r.startScripts(ctx)
	t := r.nextToSubmit()
	if t == nil {
		return false, nil
	}
	return true, r.submit(ctx, t)
}

// idle says that nothing runs but services, and that nothing more will start.
func (r *runner) idle() bool {
	pre, post := r.scripts[preStep], r.scripts[postStep]
	return r.queuedNodes()+r.scriptsUnderWay() == 0 && (r.stopping() || len(r.waiting)+len(pre.waiting)+len(post.waiting) == 0)
}

func (r *runner) scriptsUnderWay() (n int) {
	for _, queue := range r.scripts {
		n += queue.running + queue.paused
	}
	return n
}

func (r *runner) beginFinal(ctx context.Context) bool {
	if r.Final == nil || r.finale {
		return false
	}
	r.killScripts()
	r.scripting, r.killScripts = context.WithCancel(ctx)
	clear(r.waiting)
	r.scripts[preStep].waiting, r.scripts[postStep].waiting = nil, nil
	r.finale = true
	r.release([]*Node{r.Final})
	return true
}

// stepEnded decides what follows a step.
func (r *runner) stepEnded(t *task, s step, value int) {
	if r.logEnd(t, s, value); s == preStep {
		t.pre = value
	}
	if s == jobStep {
		t.result = value
	}
	switch {
	case t.Service:
		r.serviceEnded(t, value)
	case s == jobStep && t.post != nil:
		r.wantScript(t, postStep)
	case s == preStep && t.preSkip != nil && value == *t.preSkip:
		r.succeed(t, "is skipped, as its PRE script asks")
	case t.abort != nil && value == t.abort.on:
		r.abort(t, s, value)
	case s == preStep && value == 0:
		r.wantJobs(t)
	case s == preStep && r.settings.alwaysRunPost && t.post != nil:
		t.result = preFailed
		r.wantScript(t, postStep)
	case value == 0:
		r.succeed(t, "succeeded")
	case t.try < t.Retries && (t.unlessExit == nil || value != *t.unlessExit):
		if !r.stopping() {
			r.sayf("%s: its %s %s; retry %d of %d", t.Name, s, outcome(value), t.try+1, t.Retries)
		}
		r.ready = append(r.ready, &task{Node: t.Node, try: t.try + 1})
	default:
		r.fail(t, s, value)
	}
}

func outcome(value int) string {
	switch {
	case value == notSubmitted:
		return "could not be submitted"
	case value == jobRemoved:
		return "was removed"
	case value < 0:
		return fmt.Sprintf("was killed by signal %d", -value)
	}
	return fmt.Sprintf("exited with %d", value)
}

func (r *runner) succeed(t *task, how string) {
	r.enter(t, stageDone)
	if r.done[t.Node] = true; t.Node != r.Final {
		r.note(stepID{Node: t.Name, Step: wholeNode}, 0)
	}
	r.sayf("%s %s (%d of %d)", t.Name, how, len(r.done), r.nodeCount())
	r.release(r.countdown.end(t.Node))
}

func (r *runner) fail(t *task, s step, value int) {
	r.failed, r.status = append(r.failed, t.Node), max(r.status, statusFailed)
	t.failure = fmt.Sprintf("its %s %s", s, outcome(value))
	r.enter(t, stageFailed)
	r.sayf("%s failed: %s", t.Name, t.failure)
	for after := []*Node{t.Node}; len(after) > 0; after = after[1:] {
		for _, l := range after[0].out {
			if r.doomed[l] {
				continue
			}
			r.doomed[l] = true
			for _, child := range l.children {
				if !r.futile[child] && !r.done[child] {
					r.futile[child], after = true, append(after, child)
				}
			}
		}
	}
}

func (r *runner) abort(t *task, s step, value int) {
	if value == 0 && s != preStep {
		r.succeed(t, "succeeded")
	} else {
		r.fail(t, s, value)
	}
	if r.stopping() {
		return
	}
	r.sayf("%s aborts the workflow.", t.Name)
	r.status = statusAborted
	r.note(stepID{Step: abortStep}, t.abort.exit)
	r.killScripts()
	for other := range r.active {
		r.touch(other.jobs)
	}
}

func (r *runner) summary() string {
	const mostNamed = 10
	text := fmt.Sprintf("%d of %d nodes are done", len(r.done), r.nodeCount())
	var names []string
	for _, n := range r.failed[:min(len(r.failed), mostNamed)] {
		names = append(names, n.Name)
	}
	if len(r.failed) > mostNamed {
		names = append(names, "…")
	}
	if len(names) > 0 {
		text += fmt.Sprintf(", and %d failed: %s", len(r.failed), strings.Join(names, " "))
	}
	return text + "."
}

func exitValue(exit events.Exit) int {
	if exit.Signal != 0 {
		return -exit.Signal
	}
	return exit.Code
}
