package condor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// shellRun is condor_run.
type shellRun struct {
	*call
	lines []string
}

func declareRun(c *call, flags *flagSet) action {
	r := &shellRun{call: c}
	add := func(prefix string) func([]string) error {
		return func(operands []string) error { r.lines = append(r.lines, prefix+operands[0]); return nil }
	}
	flags.stopAtWord = true
	flags.on("u un|iverse", "UNIVERSE", "the job's universe", add("universe = "))
	flags.on("a|ppend", "LINE", "a submit command, such as request_memory=1024 (repeats)", add(""))
	flags.when("g|etenv", "give the job this environment, as always", func() {})
	return r.run
}

func (r *shellRun) describe(command string) (api.ClusterSpec, error) {
	const description = "executable = /bin/sh\ntransfer_executable = false\nshould_transfer_files = NO\ngetenv = true\nqueue"
	needs := constraints{os.Getenv("CONDOR_REQUIREMENTS")}
	for _, name := range []string{"Arch", "OpSys"} {
		if value := os.Getenv("CONDOR_" + strings.ToUpper(name)); value != "" {
			needs = append(needs, name+" == "+classad.Quote(value))
		}
	}
	options := submitfile.Options{Environ: os.Environ(), Append: r.lines}
	if requirements := needs.and(); requirements != "" {
		options.Definitions = []string{"requirements = " + string(requirements)}
	}
	parsed, err := submitfile.Parse(r.name, strings.NewReader(description), options)
	if err != nil {
		return api.ClusterSpec{}, err
	}
	for _, warning := range parsed.Warnings {
		r.warnf("WARNING: %s", warning)
	}
	job := parsed.Cluster.Jobs[0].Over(&parsed.Cluster.Common)
	if job.Executable != "/bin/sh" || len(job.Arguments) > 0 {
		return api.ClusterSpec{}, errors.New("-a cannot give another command")
	}
	job.Executable, job.Arguments, job.SubmitMacros = cmp.Or(os.Getenv("SHELL"), job.Executable), []string{"-c", command}, false
	return api.ClusterSpec{Jobs: []api.JobSpec{job}}, nil
}

func (r *shellRun) run(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return errors.New(`give a command, as in: condor_run "make -j1 all"`)
	}
	spec, err := r.describe(strings.Join(words, " "))
	if err = cmp.Or(err, r.connect()); err != nil {
		return err
	}
	// A signal during the submission must not leave a job behind.
	waiting, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer stop()
	submitted, err := submission.Submit(ctx, r.client, spec, submission.Options{Warn: func(why api.Why) { r.warnf("WARNING: %s", why.Summary) }})
	if err != nil {
		return err
	}
	job, err := r.await(waiting, submitted)
	if stop(); err != nil {
		_, failed := r.client.Remove(ctx, submitted.Cluster.Target(), "condor_run was stopped")
		return cmp.Or(failed, errors.New("stopped; its job is removed"))
	}
	return r.report(ctx, &job)
}

func (r *shellRun) await(ctx context.Context, submitted api.Submitted) (api.Job, error) {
	news := sdk.EventFilter{
		Job: submitted.Cluster.Target(), After: submitted.Seq,
		Types: []events.Type{events.TypeJobHeld, events.TypeJobCompleted, events.TypeJobRemoved},
	}
	for event, err := range r.client.Follow(ctx, news) {
		hold, isHold := event.Data.(*events.JobHeld)
		if err != nil || !isHold {
			break
		}
		r.warnf("WARNING: job %s waits until it is released or removed. It is held: %s", hold.Job, hold.Reason)
	}
	return r.client.WaitJob(ctx, submitted.First)
}

func (r *shellRun) report(ctx context.Context, job *api.Job) error {
	if job.State == events.Removed {
		r.warnf("The job was aborted")
		return errReported
	}
	if _, err := r.client.Output(ctx, job.ID, r.Stdout, sdk.OutputOptions{}); err != nil {
		return err
	}
	if _, err := r.client.Output(ctx, job.ID, r.Stderr, sdk.OutputOptions{Stderr: true}); err != nil {
		return err
	}
	if job.ExitSignal != nil {
		r.warnf("Condor job killed by signal %d.", *job.ExitSignal)
		return exitStatus(128 + *job.ExitSignal)
	}
	return exitStatus(*cmp.Or(job.ExitCode, new(1)))
}
