package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/joblog"
)

// logs adds to the jobs' event logs the entries that they lack. Like outputs,
// another user's are written only within --to.
func (c *fetchCommand) logs(ctx context.Context, jobs []api.Job) error {
	at := slices.IndexFunc(jobs, func(job api.Job) bool { return job.Log != "" })
	if at < 0 || jobs[at].Owner != c.me && c.to == "" {
		return nil
	}
	var entries []api.JobLogEntry
	for entry, err := range c.client.JobLog(ctx, jobs[0].ID.Cluster) {
		if err != nil {
			return err
		}
		if c.to != "" {
			entry.Path = filepath.Join(c.to, filepath.Base("/"+entry.Path))
		}
		if _, wanted := slices.BinarySearchFunc(jobs, entry.Job, func(job api.Job, id events.JobID) int { return job.ID.Compare(id) }); wanted {
			entries = append(entries, entry)
		}
	}
	for _, file := range joblog.ByPath(entries) {
		if err := c.log(file); err != nil {
			return fmt.Errorf("job %s: its event log: %w; --to DIR writes elsewhere", file[0].Job, err)
		}
	}
	return nil
}

func (c *fetchCommand) log(entries []api.JobLogEntry) error {
	if c.to != "" {
		if err := os.MkdirAll(c.to, 0o777); err != nil {
			return err
		}
	}
	path := entries[0].Path
	file, err := os.OpenFile(path, joblog.OpenFlags, 0o666)
	if err != nil {
		return err
	}
	before, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	size, err := joblog.Append(file, entries, joblog.Unknown, time.Now().Add(joblog.LockPatience))
	if err = errors.Join(err, file.Close()); err != nil || size <= before.Size() {
		return err
	}
	if c.written = append(c.written, fetched{entries[0].Job, path, size}); !c.json {
		c.sayf("%s", path)
	}
	return nil
}
