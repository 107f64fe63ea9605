package submitfile

import (
	"errors"
	"slices"

	"github.com/roost-sched/roost/events"
)

// cluster gathers the entries of a submission as its job changes.
type cluster struct {
	job                *job
	entries            []events.JobSpec
	jobs, parallelJobs int
}

// add queues count jobs as the job now stands. At most ahead entries, this one
// included, are expected of the statement.
func (c *cluster) add(changed bool, count, ahead int) error {
	parallel := c.job.spec.Universe == events.Parallel
	if c.jobs > 0 && !slices.Equal(c.job.spec.After, c.entries[0].After) {
		return errors.New("after must be the same for all the jobs of a file")
	}
	if c.jobs > 0 && !slices.Equal(c.job.spec.AfterAny, c.entries[0].AfterAny) {
		return errors.New("after_any must be the same for all the jobs of a file")
	}
	c.jobs += count
	switch {
	case parallel:
		c.parallelJobs += count
		for range count {
			c.appendEntry(1, max(count, ahead))
		}
	case changed || len(c.entries) == 0:
		c.appendEntry(count, ahead)
	default:
		c.entries[len(c.entries)-1].Count += count
	}
	if c.job.size() > maxText {
		return errTooMuchText
	}
	return nil
}

func (c *cluster) appendEntry(count, ahead int) {
	// An entry is large, so room is made in few steps, and only as the jobs prove to differ.
	if have := len(c.entries); have == cap(c.entries) {
		const boldest = 16
		want := have + max(ahead, have)
		for want/boldest > have {
			want /= boldest
		}
		c.entries = slices.Grow(c.entries, want-have)
	}
	c.entries = append(c.entries, c.job.spec)
	entry := &c.entries[len(c.entries)-1]
	entry.Count, entry.Environment, entry.Attributes = count, c.job.environment.next(), c.job.attributes.next()
}

// isGang reports whether the jobs are the parts of one parallel job. Beside
// jobs of other universes, each parallel job is a gang of its own.
func (c *cluster) isGang() bool { return c.parallelJobs > 1 && c.parallelJobs == c.jobs }

func (c *cluster) finish() events.ClusterSpec {
	if len(c.entries) == 0 {
		return events.ClusterSpec{}
	}
	environment := c.job.environment.finish(func(i int) *map[string]string { return &c.entries[i].Environment })
	attributes := c.job.attributes.finish(func(i int) *map[string]events.Expression { return &c.entries[i].Attributes })
	common := takeCommon(c.entries)
	common = common.Over(&events.JobSpec{Environment: environment, Attributes: attributes, SubmitMacros: c.job.submitMacros})
	return events.ClusterSpec{Common: common, Jobs: c.entries, Gang: c.isGang()}
}
