package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// RunCommand is the command of roost that calls [Run]. Its flags are those that [Options.arguments] writes.
const RunCommand = "dag-runner"

const (
	// fileAttribute has the whole path of the workflow that a job runs.
	fileAttribute = "DAGFile"
	// runAgainIfKilled gives up in the end on a run that something always kills.
	runAgainIfKilled = "ExitBySignal =!= true || NumJobStarts >= 100"
)

// Options say how a workflow runs. A limit of 0 is none.
type Options struct {
	// Force starts over, whatever earlier runs have finished.
	Force bool
	// MaxJobs limits the nodes that have jobs in the queue, and MaxPre and MaxPost the scripts that run.
	MaxJobs, MaxPre, MaxPost int
	// Priority is added to each node's.
	Priority int
	// AlwaysRunPost lets a POST script decide for a node whose PRE script failed.
	AlwaysRunPost bool
	// Getenv names more of the submitter's variables for the workflow, as the submit command does.
	Getenv string
	// Finishes is a removed workflow, whose FINAL node is all that is left to run.
	Finishes events.ClusterID
}

// Defaults returns the options that DAGMan has.
func Defaults() Options { return Options{MaxPre: 20, MaxPost: 20} }

func (o Options) arguments(file string) []string {
	words, usual := []string{RunCommand}, Defaults()
	add := func(flag string, value, usual any) {
		if value != usual {
			words = append(words, fmt.Sprintf("--%s=%v", flag, value))
		}
	}
	add("force", o.Force, usual.Force)
	add("max-jobs", o.MaxJobs, usual.MaxJobs)
	add("max-pre", o.MaxPre, usual.MaxPre)
	add("max-post", o.MaxPost, usual.MaxPost)
	add("priority", o.Priority, usual.Priority)
	add("always-run-post", o.AlwaysRunPost, usual.AlwaysRunPost)
	add("finishes", o.Finishes, usual.Finishes)
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	return append(words, file)
}

// Workflow is one that has been checked, and can be queued.
type Workflow struct {
	*Graph
	// Job is the workflow's own. A caller may add to it.
	Job api.JobSpec
	// Rescue is the file from which it will resume, if any.
	Rescue string
}

// Load checks a workflow for a submitter who is in dir, with this environment.
func Load(dir, file string, environ []string, options Options) (*Workflow, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	w := new(Workflow)
	if w.Graph, err = Read(dir, file); err != nil {
		return nil, err
	}
	if !options.Force {
		if w.Rescue, err = w.rescue(dir, file); err != nil {
			return nil, err
		}
	}
	w.Job = api.JobSpec{
		Universe: events.Local, APIAccess: true, OnExitRemove: runAgainIfKilled,
		Executable: events.AgentProgram, Arguments: options.arguments(file), InitialDir: dir,
		Environment: w.environment(environ, options), Attributes: w.Attributes, BatchName: filepath.Base(file),
	}
	for _, name := range slices.Sorted(maps.Keys(w.Job.Environment)) {
		if err := refuseSetting(name); err != nil {
			return nil, fmt.Errorf("your environment: %w", err)
		}
	}
	w.Job.Attributes[fileAttribute] = quote(filepath.Clean(within(dir, file)))
	// Only submit macros can put the id in the name, and they would take "$$(" for one of theirs.
	texts := slices.AppendSeq([]string{dir, file}, maps.Values(w.Job.Environment))
	if w.Job.SubmitMacros = !strings.Contains(strings.Join(texts, " "), "$$("); w.Job.SubmitMacros {
		w.Job.BatchName += "+$(Cluster)"
	}
	return w, nil
}

func quote(text string) events.Expression { return events.Expression(classad.Quote(text)) }

func integer[T ~int | ~int64](n T) events.Expression {
	return events.Expression(strconv.FormatInt(int64(n), 10))
}

// QueuedError refuses a workflow whose earlier submission has not finished.
type QueuedError struct{ Job api.Job }

func (e *QueuedError) Error() string {
	return fmt.Sprintf("this workflow is in the queue already, as job %s (%s); wait for it, or remove it", e.Job.ID, e.Job.State)
}

// Submit queues the workflow's job, or returns a [*QueuedError].
func (w *Workflow) Submit(ctx context.Context, client *sdk.Client, options submission.Options) (api.Submitted, error) {
	// A repeat with a key is for the pool to answer.
	if options.IdempotencyKey == "" {
		if err := w.refuseTwin(ctx, client); err != nil {
			return api.Submitted{}, err
		}
	}
	return submission.Submit(ctx, client, api.ClusterSpec{Jobs: []api.JobSpec{w.Job}}, options)
}

func (w *Workflow) refuseTwin(ctx context.Context, client *sdk.Client) error {
	me, err := client.WhoAmI(ctx)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // Submitting reports it.
	filter := sdk.JobFilter{Owner: cmp.Or(w.Job.Owner, me.Name), Queued: true, Constraint: fileAttribute + " =?= " + w.Job.Attributes[fileAttribute]}
	for job, err := range client.Jobs(ctx, filter) {
		if err != nil {
			return err
		}
		if job.SubmitHost == host && !job.State.Finished() {
			return &QueuedError{job}
		}
	}
	return nil
}
