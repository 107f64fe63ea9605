package submission

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/sdk"
)

// Release lets held jobs run their files as those are now. Where no agent can read
// them, and they are the caller's on this machine, it uploads them again.
func Release(ctx context.Context, client *sdk.Client, target events.Target, reason string) (api.Changed, error) {
	first, err := client.Job(ctx, target.JobID())
	if err != nil || !uploadsAgain(ctx, client, &first) {
		return client.Release(ctx, target, reason)
	}
	u := newRenewal(client, first.Owner)
	held := client.Jobs(ctx, sdk.JobFilter{Job: target, States: []events.JobState{events.Held}})
	if target.Single() {
		held = func(yield func(api.Job, error) bool) { _ = first.State == events.Held && yield(first, nil) }
	}
	var missing string
	for job, err := range held {
		if err != nil {
			return api.Changed{}, err
		}
		gone, err := u.again(ctx, &job)
		if missing = cmp.Or(missing, gone); err != nil {
			return api.Changed{}, fmt.Errorf("job %s stays held: %w", job.ID, err)
		}
	}
	inputs, err := u.renewed(ctx, missing != "")
	if errors.Is(err, manifest.ErrTooMany) {
		return api.Changed{}, fmt.Errorf("%s stays held, as its jobs have too many inputs to send at once; release them one by one", target)
	} else if err != nil {
		return api.Changed{}, fmt.Errorf("%s stays held: %w", target, err)
	}
	changed, err := client.ReleaseWithInputs(ctx, target, api.Release{Reason: reason, Inputs: inputs})
	if err == nil && missing != "" {
		changed.Warning = missing + " is not there to be sent, so a job that needs it will be held again"
	}
	return changed, err
}

// newRenewal returns an uploader that puts the inputs of some jobs in one batch.
func newRenewal(client *sdk.Client, owner events.UserName) *uploader {
	return &uploader{client: client, owner: owner, mustRead: true, jobs: make([]api.JobSpec, 1), sent: map[string]*manifest.Tree{}, batched: map[string]bool{}}
}

// renewed uploads that batch, and returns its manifest.
func (u *uploader) renewed(ctx context.Context, someMissing bool) (events.Digest, error) {
	if err := u.endBatch(ctx); err != nil || u.jobs[0].Inputs != "" || !someMissing {
		return u.jobs[0].Inputs, err
	}
	// The old copies must not stand in for files that are gone.
	none, err := u.client.Upload(ctx, u.owner, strings.NewReader("{}"), 2)
	return none.Digest, err
}

// uploadsAgain leaves it to the pool to refuse or to warn wherever it cannot tell.
func uploadsAgain(ctx context.Context, client *sdk.Client, job *api.Job) bool {
	if host, err := os.Hostname(); err != nil || job.SubmitHost != host || !mayTravel(&job.JobSpec) {
		return false
	}
	if pool, err := survey(ctx, client, &job.JobSpec); err != nil || pool.home || pool.near && !pool.foreign && job.Inputs == "" {
		return false
	}
	// Another user's paths would be read with the caller's rights.
	me, err := client.WhoAmI(ctx)
	return err == nil && me.Name == job.Owner
}

// again adds a job's inputs to the batch, and returns the first that does not exist.
func (u *uploader) again(ctx context.Context, job *api.Job) (missing string, _ error) {
	sources, err := u.sourcesOf(ctx, job)
	for _, source := range sources {
		had, known := len(u.batch.Trees), u.batched[source.Path]
		if err = cmp.Or(err, u.add(ctx, source, true)); !known && len(u.batch.Trees) == had && !strings.Contains(source.Path, "$") {
			missing = cmp.Or(missing, source.Path)
		}
	}
	return missing, err
}

func (u *uploader) sourcesOf(ctx context.Context, job *api.Job) (sources []manifest.Source, _ error) {
	for node := range max(job.MachineCount, 1) {
		for _, source := range manifest.Sources(&job.JobSpec) {
			source.Path = strings.ReplaceAll(source.Path, "$(Node)", strconv.Itoa(node))
			sources = append(sources, source)
		}
	}
	if job.Universe != events.Parallel || job.Inputs == "" {
		return sources, nil
	}
	// A gang shows only its first part, so its last upload names the others' files.
	var text bytes.Buffer
	if _, err := u.client.Download(ctx, sdk.File{Digest: job.Inputs, Owner: job.Owner}, &text); err != nil {
		return nil, err
	}
	last, err := manifest.Decode(&text)
	if err != nil {
		return nil, err
	}
	for _, tree := range last.Trees {
		sources = append(sources, manifest.Source{Path: string(tree.Name), Optional: len(tree.Entries) == 0})
	}
	return sources, nil
}

// Fetched tells the pool that jobs' owed outputs are written. Jobs that come after
// them were submitted with older inputs, so they are held meanwhile and get theirs anew.
func Fetched(ctx context.Context, client *sdk.Client, owner events.UserName, jobs []events.JobID) error {
	var children []events.Target
	fetched := map[events.Target]bool{}
	for _, id := range jobs {
		fetched[id.Target()], fetched[id.Cluster.Target()] = true, true
	}
	for job, err := range client.Jobs(ctx, sdk.JobFilter{Owner: owner, States: []events.JobState{events.Idle}}) {
		if err != nil {
			return err
		}
		for _, parent := range job.Parents() {
			if fetched[parent] && len(manifest.Sources(&job.JobSpec)) > 0 {
				children = append(children, job.ID.Target())
				break
			}
		}
	}
	var err error
	held := 0
	for ; held < len(children); held++ {
		if _, err = client.Hold(ctx, children[held], manifest.ResendReason); err != nil {
			break
		}
	}
	for i := 0; i < len(jobs) && err == nil; i++ {
		_, err = client.OutputsFetched(ctx, jobs[i])
	}
	for _, child := range children[:held] {
		_, failure := Release(ctx, client, child, "its inputs were sent again")
		err = errors.Join(err, failure)
	}
	return err
}
