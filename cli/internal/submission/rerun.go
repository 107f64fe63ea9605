package submission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/sdk"
)

// Rerun queues again the finished jobs that a request names, which are of one
// cluster. Like [Release], it uploads their inputs anew where no agent can read them.
func Rerun(ctx context.Context, client *sdk.Client, rerun api.Rerun, options Options) (api.Submitted, error) {
	first, err := client.Job(ctx, rerun.Jobs[0].JobID())
	if err != nil {
		return api.Submitted{}, err
	}
	var missing string
	editJob(&first, &rerun.Edit)
	uploads := uploadsAgain(ctx, client, &first)
	if uploads {
		if rerun.Inputs, missing, err = uploadEdited(ctx, client, first.Owner, &rerun); err != nil {
			return api.Submitted{}, err
		}
	}
	submitted, err := client.Rerun(ctx, first.ID.Cluster, rerun, sdk.IdempotencyKey(options.IdempotencyKey))
	if err != nil {
		return submitted, err
	}
	if missing != "" {
		submitted.Warning = strings.TrimPrefix(submitted.Warning+"; "+missing+" is not there to be sent, so a job that needs it will be held", "; ")
	}
	if options.Warn != nil {
		warnOfHopeless(ctx, client, submitted.Cluster, Kinds{All: []int{0}}, options.Warn)
	}
	if uploads && options.Stranded != nil && first.InitialDir != "" {
		options.Stranded(submitted)
	}
	return submitted, nil
}

func uploadEdited(ctx context.Context, client *sdk.Client, owner events.UserName, rerun *api.Rerun) (inputs events.Digest, missing string, err error) {
	u := newRenewal(client, owner)
	for _, target := range rerun.Jobs {
		for job, err := range client.Jobs(ctx, sdk.JobFilter{Job: target}) {
			if err != nil {
				return "", "", err
			}
			editJob(&job, &rerun.Edit)
			gone, err := u.again(ctx, &job)
			if missing = cmp.Or(missing, gone); err != nil {
				return "", "", fmt.Errorf("job %s: %w", job.ID, err)
			}
		}
	}
	if inputs, err = u.renewed(ctx, missing != ""); errors.Is(err, manifest.ErrTooMany) {
		err = errors.New("the jobs have too many inputs to send at once; rerun them in several ranges")
	}
	return inputs, missing, err
}

// editJob gives a job the input paths that its rerun will have.
func editJob(job *api.Job, edit *api.JobEdit) {
	job.JobSpec = *job.Edited(edit)
	job.TransferInputFiles = slices.Clone(job.TransferInputFiles)
	paths := []*string{&job.Executable, &job.InitialDir, &job.Input, &job.ContainerImage}
	for i := range job.TransferInputFiles {
		paths = append(paths, &job.TransferInputFiles[i])
	}
	for _, path := range paths {
		*path = strings.ReplaceAll(*path, "$(Process)", strconv.Itoa(job.ID.Proc+job.ProcessOffset))
	}
}
