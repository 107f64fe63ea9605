package cli

import (
	"context"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// countDelay gathers the events that one count of the jobs answers for.
const countDelay = 100 * time.Millisecond

// progress follows clusters until none of their jobs can go on by itself. The
// events tell what happened. The counts are the pool's, asked for after events.
type progress struct {
	client   *sdk.Client
	clusters []*watched
	display  *display
	narrator narrator
	// workflows are the jobs whose own output tells their progress.
	workflows []events.JobID
	// stalled counts those that run but cannot go on.
	stalled int
}

// watched is one cluster and its latest counts.
type watched struct {
	api.Cluster
	kinds submission.Kinds
}

func newProgress(client *sdk.Client, out *console) *progress {
	return &progress{client: client, display: &display{console: out}, narrator: newNarrator()}
}

func (p *progress) watch(submitted api.Submitted, kinds submission.Kinds) {
	p.clusters = append(p.clusters, &watched{api.Cluster{ID: submitted.Cluster, Total: submitted.Count}, kinds})
	p.narrator.watch(submitted)
}

func (p *progress) show(ctx context.Context, seen events.Seq) (bool, error) {
	feed := startFeed(ctx, p.client, sdk.EventFilter{After: seen})
	defer feed.stop()
	p.display.open(p.sum().Total)
	defer p.display.close()
	told, stopRelays := relayAll(ctx, p.client, p.workflows)
	defer stopRelays()
	due := time.After(0)
	// end is 0 until the jobs have settled, and then the last event to tell of.
	for end := events.Seq(0); end == 0 || seen < end; {
		select {
		case event, open := <-feed.events:
			if !open {
				return false, feed.err
			}
			seen = event.Seq
			p.display.tell(p.narrator.line(&event))
			if due == nil && end == 0 {
				due = time.After(countDelay)
			}
		case line, open := <-told:
			if p.display.tell(line); !open {
				told = nil
			} else if isStall(line) && end == 0 {
				p.stalled, due = p.stalled+1, time.After(0)
			}
		case <-due:
			var err error
			if end, err = p.count(ctx); err != nil {
				return false, err
			}
			due = nil
		}
	}
	// A workflow that is held, or has no host, has no end to its output.
	if sum := p.sum(); told != nil && sum.Idle+sum.Held == 0 {
		for line := range told {
			p.display.tell(line)
		}
	}
	p.display.conclude(p.sum())
	return succeeded(p.sum()), nil
}

// count returns the log's end if the jobs have settled, and otherwise 0.
func (p *progress) count(ctx context.Context) (_ events.Seq, err error) {
	for _, cluster := range p.clusters {
		if cluster.Done {
			continue
		}
		if cluster.Cluster, err = p.client.Cluster(ctx, cluster.ID); err != nil {
			return 0, err
		}
	}
	sum := p.sum()
	p.display.update(sum, p.narrator.thinned)
	if sum.Running > p.stalled {
		return 0, nil
	}
	for _, cluster := range p.clusters {
		if stuck, err := cluster.stuck(ctx, p.client); err != nil || !stuck {
			return 0, err
		}
	}
	return p.client.Seq(ctx)
}

func (p *progress) sum() (sum api.Cluster) {
	for _, cluster := range p.clusters {
		addUp(&sum, cluster.Cluster)
	}
	return sum
}

// stuck reports whether a cluster that runs nothing, or only a stalled workflow, will stay so.
func (w *watched) stuck(ctx context.Context, client *sdk.Client) (bool, error) {
	if w.Idle == 0 {
		return w.Done || w.Held+w.Running > 0, nil
	}
	hopeless, idle := map[int]bool{}, 0
	for job, err := range client.Jobs(ctx, sdk.JobFilter{Cluster: w.ID, States: []events.JobState{events.Idle}}) {
		if err != nil {
			return false, err
		}
		idle++
		if kind := w.kinds.Of(job.ID.Proc); !hopeless[kind] {
			why, err := client.Why(ctx, job.ID)
			if err != nil || !why.Never {
				return false, err
			}
			hopeless[kind] = true
		}
		if len(hopeless) == len(w.kinds.All) {
			return true, nil
		}
	}
	// With fewer than were counted, one has started meanwhile.
	return idle == w.Idle, nil
}
