package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/sdk"
)

type fetchCommand struct {
	*session
	filter  jobFilter
	to      string
	me      events.UserName
	written []fetched
	// taken has the job that wrote each path.
	taken map[string]events.JobID
}

// fetched is a file that was written.
type fetched struct {
	Job  events.JobID `json:"job"`
	Path string       `json:"path"`
	Size int64        `json:"size"`
}

func newFetchCommand() *cobra.Command {
	c := &fetchCommand{written: []fetched{}, taken: map[string]events.JobID{}}
	cmd := poolCommand(&cobra.Command{
		Use:   "fetch ID…",
		Short: "Write the output files that the pool holds for jobs",
		Long: "Write the output files of jobs or clusters, where no agent could. They go where the job says,\n" +
			"or to this directory if it has no initial directory.\n" + idsHelp,
		Example: "  roost fetch 12\n  roost fetch 12.3 --to results",
	}, c.run)
	c.filter.addConditions(cmd, allStates)
	cmd.Flags().StringVar(&c.to, "to", "", "write all files within `DIR`, even those that were delivered")
	return cmd
}

func (c *console) noteStranded(submitted api.Submitted) {
	c.notef("note: no agent shares this machine's files, so get the outputs with: roost fetch %d", submitted.Cluster)
}

func (c *fetchCommand) run(ctx context.Context, s *session, args []string) error {
	targets, err := c.filter.selected(ctx, s, args)
	if err != nil {
		return err
	} else if len(targets) == 0 {
		s.notef("No job meets the conditions.")
	}
	me, err := s.client.WhoAmI(ctx)
	if err != nil {
		return err
	}
	c.session, c.me = s, me.Name
	parts := slices.Collect(slices.Chunk(targets, 1))
	if c.filter.hasConditions() {
		parts = targets.byCluster() // A cluster's event log is read once.
	}
	for _, part := range parts {
		err = errors.Join(err, c.target(ctx, part))
	}
	if s.json {
		return errors.Join(err, printJSON(s.stdout, api.Page[fetched]{Items: c.written}))
	}
	return err
}

func (c *fetchCommand) target(ctx context.Context, target targetList) error {
	jobs, err := c.jobsOf(ctx, target)
	if err != nil {
		return err
	}
	before, unfinished, delivered := len(c.written), 0, 0
	var paid []events.JobID
	for i := range jobs {
		job := &jobs[i]
		waiting := slices.ContainsFunc(job.Artifacts, func(a events.Artifacts) bool { return a.Outputs != "" && !a.Delivered })
		switch {
		case !job.State.Finished() && job.State != events.Held && !isOwed(job):
			unfinished++
		case !slices.ContainsFunc(job.Artifacts, func(a events.Artifacts) bool { return a.Outputs != "" }):
		case !waiting && c.to == "":
			delivered++
		default:
			failure := c.job(ctx, job)
			if err = errors.Join(err, failure); failure == nil && c.to == "" && isOwed(job) {
				paid = append(paid, job.ID)
			}
		}
	}
	if len(paid) > 0 {
		err = errors.Join(err, submission.Fetched(ctx, c.client, c.me, paid))
	}
	// A job that waited for its outputs has only now got its last entry.
	err = errors.Join(err, c.logs(ctx, jobs))
	if delivered > 0 {
		c.notef("%s: the outputs of %s were delivered already; --to DIR gets a copy", target, count(delivered, "job"))
	} else if len(c.written) == before && unfinished == 0 && err == nil {
		c.notef("%s: the pool holds no output files", target)
	}
	if unfinished > 0 {
		err = errors.Join(err, fmt.Errorf("%s: %s yet to finish; roost wait %s waits for that", target, count(unfinished, "job"), target))
	}
	return err
}

func isOwed(job *api.Job) bool {
	return slices.ContainsFunc(job.Artifacts, func(a events.Artifacts) bool { return a.Owed })
}

func (c *fetchCommand) jobsOf(ctx context.Context, targets targetList) (jobs []api.Job, _ error) {
	for _, target := range targets {
		some, err := sdk.Collect(c.client.Jobs(ctx, sdk.JobFilter{Job: target}))
		if err == nil && len(some) == 0 && target.Whole {
			_, err = c.client.Cluster(ctx, target.Cluster)
		} else if err == nil && len(some) == 0 {
			_, err = c.client.Job(ctx, target.JobID())
		}
		if jobs = append(jobs, some...); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// job goes on past a file that cannot be written, and tells of the first.
func (c *fetchCommand) job(ctx context.Context, job *api.Job) error {
	if job.Owner != c.me && c.to == "" {
		// Its paths are another user's choice, and would be written with the caller's rights.
		return fmt.Errorf("job %s belongs to %s, so say where its files go with --to DIR", job.ID, job.Owner)
	}
	files, err := c.client.Outputs(ctx, job.ID)
	for _, file := range files {
		if c.to != "" {
			file = c.within(job, file)
		} else if job.Artifacts[min(file.Node, len(job.Artifacts)-1)].Delivered {
			continue
		}
		err = cmp.Or(err, c.write(ctx, job, file))
	}
	if err != nil && c.to == "" && len(files) > 0 {
		return fmt.Errorf("job %s: %w; --to DIR writes elsewhere", job.ID, err)
	}
	return err
}

// within moves a file to the directory of --to. One from outside the initial directory keeps its last name.
func (c *fetchCommand) within(job *api.Job, file api.OutputFile) api.OutputFile {
	name := path.Join(file.Dir, string(file.Path))
	if relative, err := filepath.Rel(job.InitialDir, name); err == nil && filepath.IsLocal(relative) {
		file.Path = api.FileName(relative)
	} else if !path.IsAbs(file.Dir) || file.Dir[len(file.Dir)-1] != '/' {
		file.Path = api.FileName(path.Join(path.Base("/"+file.Dir), string(file.Path)))
	}
	file.Dir, file.Remapped, file.Path = c.to, true, api.FileName(path.Join(".", string(file.Path)))
	return file
}

func (c *fetchCommand) write(ctx context.Context, job *api.Job, file api.OutputFile) error {
	to := path.Join(file.Dir, string(file.Path))
	if other, taken := c.taken[to]; taken && !file.Directory && (c.to != "" || other == job.ID) {
		file.Path, to = file.Path+api.FileName("."+job.ID.String()), to+"."+job.ID.String()
	}
	var content io.Reader = http.NoBody
	if file.Size > 0 {
		reader, writer := io.Pipe()
		downloaded := make(chan struct{})
		go func() {
			defer close(downloaded)
			_, err := c.client.Download(ctx, sdk.File{Digest: file.Digest, Owner: job.Owner, OutputOf: job.ID}, writer)
			writer.CloseWithError(err)
		}()
		defer func() { _ = reader.Close(); <-downloaded }()
		content = reader
	}
	if err := manifest.Own().Write(ctx, file, content); err != nil || file.Directory {
		return err
	}
	if c.written, c.taken[to] = append(c.written, fetched{job.ID, to, file.Size}), job.ID; !c.json {
		c.sayf("%s", to)
	}
	return nil
}
