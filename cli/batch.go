package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/cli/internal/workflow"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

// batch is submit files and DAGs that have been read and not yet queued.
type batch struct {
	files []string
	specs []api.ClusterSpec
	// workflows has the DAGs, by their place among the files.
	workflows map[int]*workflow.Workflow
}

// ReadBatch reads submit files and DAGs, and prints their warnings. It needs no
// pool. The function that it returns queues them and shows their progress.
func ReadBatch(files []string, stderr io.Writer) (func(ctx context.Context, client *sdk.Client, stdout, stderr io.Writer) (bool, error), error) {
	batch := &batch{files: files, workflows: map[int]*workflow.Workflow{}}
	for i, file := range files {
		if workflow.IsFile(file) {
			loaded, err := loadWorkflow(&console{stderr: stderr}, file, workflow.Options{})
			if err != nil {
				return nil, errors.New(table.Clean(err.Error()))
			}
			batch.workflows[i], batch.specs = loaded, append(batch.specs, api.ClusterSpec{Jobs: []api.JobSpec{loaded.Job}})
			continue
		}
		parsed, err := parseFile(&console{stderr: stderr}, file, os.Stdin, submitfile.Options{})
		if err == nil && len(parsed.Cluster.Jobs) == 0 {
			err = queuesNothing(file)
		}
		if err != nil {
			return nil, errors.New(table.Clean(err.Error()))
		}
		batch.specs = append(batch.specs, parsed.Cluster)
	}
	return batch.run, nil
}

// run queues each file as a cluster and shows the jobs' progress, with a bar if
// stdout is a terminal. It returns once every job has finished, is held or can
// never run on the pool as it is, and reports whether all succeeded.
func (b *batch) run(ctx context.Context, client *sdk.Client, stdout, stderr io.Writer) (bool, error) {
	if len(b.specs) == 0 {
		return true, nil
	}
	before, err := client.Seq(ctx)
	if err != nil {
		return false, err
	}
	out := &console{stdout: stdout, stderr: stderr}
	progress := newProgress(client, out)
	for i := range b.specs {
		submitted, text, err := b.queue(ctx, client, i, submission.Options{
			Warn: func(why api.Why) { out.explain(stderr, "warning: ", why) },
		})
		if err != nil {
			return false, fmt.Errorf("%s: %w", b.files[i], err)
		}
		out.warnOf(submitted)
		out.sayf("%s: %s", b.files[i], text)
		progress.watch(submitted, submission.KindsOf(&b.specs[i]))
		if b.workflows[i] != nil {
			progress.workflows = append(progress.workflows, submitted.First)
		}
	}
	return progress.show(ctx, before)
}

// queue also returns what to say of the file.
func (b *batch) queue(ctx context.Context, client *sdk.Client, i int, options submission.Options) (api.Submitted, string, error) {
	if workflow := b.workflows[i]; workflow != nil {
		return queueWorkflow(ctx, client, workflow, options)
	}
	submitted, err := submission.Submit(ctx, client, b.specs[i], options)
	return submitted, submittedText(submitted), err
}
