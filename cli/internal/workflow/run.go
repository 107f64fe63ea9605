package workflow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/sdk"
)

// ErrInterrupted ends a run that another must take up. For the pool to start
// one, the process has to die by a signal.
var ErrInterrupted = errors.New("interrupted")

// lastWords is within the time that an agent gives a job that it stops.
const lastWords = 2500 * time.Millisecond

// Config is what a workflow's job runs with. Paths start at the working directory.
type Config struct {
	Options
	File   string
	Client *sdk.Client
	// Self is the job that this process is.
	Self events.JobID
	// Say takes a line of progress.
	Say func(line string)
}

// runner is one run. Only the goroutine of [Run] touches it: others send it functions.
type runner struct {
	Config
	*Graph
	own api.Job
	// id is the workflow's, which is that of Self unless this run only finishes it.
	id    events.ClusterID
	state state
	seen  events.Seq
	// removed says that Self was.
	removed bool
	// recovering says that an earlier run of this job, or of the one that it finishes, had begun.
	recovering bool
	// quiet is set while it goes over what an earlier run has told.
	quiet  bool
	warned map[string]bool

	flow
	jobBook
	scripts map[step]*scriptQueue
	// scripting ends when the scripts that run are to be killed.
	scripting   context.Context
	killScripts context.CancelFunc

	reports []*report
	// log is nil unless the workflow has one.
	log *stateLog

	inbox   chan func()
	workers sync.WaitGroup
}

// Run runs a workflow to its end, and returns its exit code. SIGTERM interrupts it.
func Run(ctx context.Context, config Config) (int, error) {
	r := &runner{
		Config: config, id: config.Self.Cluster, warned: map[string]bool{}, inbox: make(chan func(), 256),
		flow: newFlow(), jobBook: newJobBook(),
	}
	if r.Finishes != 0 {
		r.id = r.Finishes
	}
	err := r.state.open(r.stem(r.File)+".state", func() { r.sayf("Waiting for another run of %s to end.", r.File) })
	defer r.state.close()
	if err != nil && r.state.file != nil {
		return 0, err
	} else if err != nil {
		r.sayf("warning: %v; if this job is interrupted, scripts will run again", err)
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	run, err := r.recall(ctx)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInterrupted, err)
	}
	if code, ended := r.state.ended(); ended && r.state.run == run {
		r.sayf("The workflow had ended, with exit code %d.", code)
		return code, nil
	}
	if err := r.read(run); err != nil {
		return 0, err
	}
	r.openStateLog()
	defer r.closeStateLog()
	if err := r.catchUp(ctx); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInterrupted, err)
	}
	if err := r.work(ctx); err != nil || r.removed {
		return 1, r.leave(ctx, err)
	}
	return r.conclude(ctx), nil
}

func (r *runner) sayf(format string, args ...any) {
	if !r.quiet {
		r.Say(fmt.Sprintf(format, args...))
	}
}

// warnf says a thing once, however many nodes it is true of.
func (r *runner) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !r.warned[text] {
		r.warned[text] = true
		r.Say("warning: " + text)
	}
}

func (r *runner) note(id stepID, value int) {
	if err := r.state.note(id, value); err != nil {
		r.warnf("%v; if this job is interrupted, scripts may run again", err)
	}
}

// recall learns what the pool knows of this job, and returns the name of the workflow's run.
func (r *runner) recall(ctx context.Context) (run string, err error) {
	var birth events.Event
	err = persist(ctx, r.warnf, func() (err error) {
		if r.own, err = r.Client.Job(ctx, r.Self); err != nil {
			return err
		}
		for birth, err = range r.Client.Follow(ctx, sdk.EventFilter{Job: r.id.Target(), Limit: 1}) {
			break
		}
		return err
	})
	r.seen = birth.Seq
	return birth.ID.String(), err
}

// read reads the workflow's files, and begins the run unless the state file is of it.
func (r *runner) read(run string) (err error) {
	if r.Graph, err = Read("", r.File, r.Options); err != nil {
		return err
	}
	if err := r.configure("", r.own.Environment, r.given); err != nil {
		return err
	}
	r.scripts = map[step]*scriptQueue{preStep: {limit: r.settings.maxPre}, postStep: {limit: r.settings.maxPost}}
	if r.recovering = r.state.run == run; !r.recovering {
		chosen := r.Force || r.RescueFrom != 0
		if chosen {
			r.retireRescues(r.RescueFrom)
		}
		if err := r.state.begin(run, !chosen && r.settings.resumes()); err != nil {
			r.warnf("%v", err)
		}
	}
	rescue, err := r.rescue("", r.stem(r.File), r.RescueFrom)
	if rescue != "" {
		r.sayf("Resuming from %s.", rescue)
	}
	return err
}

func (r *runner) retireRescues(past int) {
	if err := retireRescues(r.stem(r.File), past); err != nil {
		r.warnf("%v", err)
	}
}

// persist repeats a call for as long as the pool cannot take it.
func persist(ctx context.Context, warnf func(string, ...any), call func() error) error {
	err := retry.With(ctx, transport.Pauses(), func() error {
		err := call()
		refusal, refused := errors.AsType[*api.Problem](err)
		tooMany := refused && refusal.Field == api.FieldQueuedJobs
		if ctx.Err() != nil || !errors.Is(err, sdk.ErrUnavailable) && !errors.Is(err, sdk.ErrFull) && !tooMany {
			return backoff.Permanent(err)
		}
		warnf("%v; trying again", err)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// post has the runner call then, unless ctx ends first.
func (r *runner) post(ctx context.Context, then func()) {
	select {
	case r.inbox <- then:
	case <-ctx.Done():
	}
}

// work returns when the nodes have ended, or Self is removed.
func (r *runner) work(ctx context.Context) (err error) {
	defer r.workers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r.scripting, r.killScripts = context.WithCancel(ctx)
	filter := r.news()
	r.workers.Go(func() { fail(r.follow(ctx, filter)) })
	r.resume(ctx)
	r.planReports(ctx)
	for !r.removed {
		r.advance(ctx)
		wake := r.writeReports(ctx)
		if len(r.inbox) == 0 {
			acted, err := r.dispatch(ctx)
			if err != nil {
				return err
			}
			if acted {
				continue
			}
		}
		if r.idle() {
			if r.dismissServices() || r.serving == 0 && r.beginFinal(ctx) {
				continue
			}
			if r.serving == 0 {
				return nil
			}
		}
		if err := r.await(ctx, wake); err != nil {
			return err
		}
	}
	return nil
}

// await takes one piece of news, unless it is time to wake, or to submit, before any comes.
func (r *runner) await(ctx context.Context, wake time.Time) error {
	if len(r.inbox) == 0 {
		r.noticeStall(ctx)
	}
	if r.delayed && (wake.IsZero() || r.nextSubmission.Before(wake)) {
		wake = r.nextSubmission
	}
	var alarm <-chan time.Time
	if !wake.IsZero() {
		alarm = time.After(time.Until(wake))
	}
	select {
	case then := <-r.inbox:
		then()
	case <-alarm:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// leave ends a run that was stopped. The signal may be ahead of the news of a removal.
func (r *runner) leave(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	if !r.removed {
		if own, err := r.Client.Job(ctx, r.Self); err != nil || own.State != events.Removed {
			return fmt.Errorf("%w: %w", ErrInterrupted, cause)
		}
	}
	r.sayf("The workflow was removed.")
	r.status = statusRemoved
	if r.Final != nil && !r.finale && r.Finishes == 0 {
		err := r.handOver(ctx)
		if err == nil {
			return nil
		}
		r.warnf("the FINAL node will not run: %v", err)
	}
	r.end(ctx, 1, true)
	return r.removeStragglers(ctx)
}

// handOver queues a job for the FINAL node, since a removed job has only seconds left.
func (r *runner) handOver(ctx context.Context) error {
	options := r.Options
	options.Force, options.Finishes = false, r.id
	heir := api.JobSpec{
		Universe: events.Local, APIAccess: true, OnExitRemove: runAgainIfKilled,
		Executable: events.AgentProgram, Arguments: options.arguments(r.File), InitialDir: r.own.InitialDir,
		Environment: r.own.Environment, BatchName: r.own.BatchName, AccountingGroup: r.own.AccountingGroup,
		Attributes: map[string]events.Expression{fileAttribute: r.own.Attributes[fileAttribute]},
		SubmitHost: r.own.SubmitHost, FilesystemDomain: r.own.FilesystemDomain,
	}
	if extras, needed := r.own.Attributes[events.WorkflowExtrasAttribute]; needed {
		heir.Attributes[events.WorkflowExtrasAttribute] = extras
	}
	submitted, err := r.Client.Submit(ctx, heir)
	if err == nil {
		r.sayf("Job %s runs its FINAL node.", submitted.First)
	}
	return err
}

func (r *runner) conclude(ctx context.Context) int {
	code, aborted := r.state.values[stepID{Step: abortStep}]
	switch {
	case r.Final != nil && r.done[r.Final]:
		code = 0
	case r.Final != nil && code == 0, !aborted && r.status != statusOK:
		code = 1
	}
	r.end(ctx, code, code != 0 || r.status == statusRemoved)
	return code
}

func (r *runner) end(ctx context.Context, code int, rescue bool) {
	var done []string
	for _, n := range r.Nodes {
		if r.done[n] {
			done = append(done, n.Name)
		}
	}
	summary := r.summary()
	if r.sayf("%s", summary); !rescue {
		r.retireRescues(0)
		r.sayf("The workflow succeeded.")
	} else if name, err := writeRescue(r.stem(r.File), r.settings.maxRescue, summary, done); err == nil {
		r.sayf("The workflow did not finish. Submit %s again to resume from %s.", strings.Join(r.files(r.File), " "), name)
	} else {
		r.sayf("The workflow did not finish, and has no rescue file: %v", err)
	}
	r.note(stepID{Step: endStep}, code)
	r.over, r.succeeded = true, !rescue
	r.logRun("DAGMAN_FINISHED " + strconv.Itoa(code))
	r.writeReports(ctx)
}

// environ returns the submitter's environment, without what the agent added for this job.
func (r *runner) environ() []string {
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(r.own.Environment)) {
		environ = append(environ, name+"="+r.own.Environment[name])
	}
	return environ
}
