package workflow

import (
	"cmp"
	"context"
	"errors"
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

const (
	// fileAttribute has the whole path of the workflow that a job runs.
	fileAttribute = "DAGFile"
	// totalAttribute has the number of its nodes.
	totalAttribute = "DAG_NodesTotal"
	// runAgainIfKilled gives up in the end on a run that something always kills.
	runAgainIfKilled = "ExitBySignal =!= true || NumJobStarts >= 100"
)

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
	if w.Graph, err = Read(dir, file, options); err != nil {
		return nil, err
	}
	environment := w.environment(environ, options)
	if err := w.configure(dir, environment, options.given); err != nil {
		return nil, err
	}
	if options.Force && options.RescueFrom != 0 {
		return nil, errors.New("a workflow cannot both start over and resume from a rescue file")
	}
	if !options.Force {
		if w.Rescue, err = w.rescue(dir, options.stem(file), options.RescueFrom); err != nil {
			return nil, err
		}
	}
	w.Job = api.JobSpec{
		Universe: events.Local, APIAccess: true, OnExitRemove: runAgainIfKilled,
		Executable: events.AgentProgram, Arguments: options.arguments(file), InitialDir: dir,
		Environment: environment, Attributes: w.Attributes, BatchName: filepath.Base(file),
	}
	w.Job.Attributes[fileAttribute], w.Job.Attributes[totalAttribute] = quote(filepath.Clean(within(dir, file))), integer(w.nodeCount())
	w.draw()
	if w.needsExtras(environment, &options) {
		w.Job.Attributes[events.WorkflowExtrasAttribute] = "true"
	}
	// Only submit macros can put the id in the name, and they would take "$$(" for one of theirs.
	texts := slices.AppendSeq(append([]string{dir}, w.Job.Arguments...), maps.Values(w.Job.Environment))
	if w.Job.SubmitMacros = !strings.Contains(strings.Join(texts, " "), "$$("); w.Job.SubmitMacros {
		w.Job.BatchName += "+$(Cluster)"
	}
	if len(options.Append) > 0 {
		err = w.amend(options.Append, environ)
	}
	return w, err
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
