package view

import (
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Work returns all that a host should be doing. Only runs that were matched
// after the given event come with their tasks.
func Work(s *projection.State, h *projection.Host, after events.Seq) hostapi.Work {
	work := hostapi.Work{Seq: s.Seq, Lease: s.Config.JobLease, Runs: make([]hostapi.Run, 0, len(h.Claims))}
	work.FiguresEvery = figuresEvery(len(s.Hosts()))
	work.JobLogs = s.WritesLogs(h.Name)
	gangs := gangs{state: s, host: h, work: &work}
	for c := range h.Runs() {
		run := hostapi.Run{ID: hostapi.RunID(c.Run), Claim: c.ID}
		switch stop := c.Job.Attempt.Stop; {
		case stop != nil:
			run.Phase, run.Cause, run.Signal = hostapi.Stopping, stop.Cause, stopSignal(c)
			run.Removed = c.Job.State == events.Removed
		case c.Phase == projection.Matched:
			run.Phase = hostapi.Offered
		case c.Phase == projection.Claimed:
			run.Phase = hostapi.Waiting
		default:
			run.Phase, run.Paused = hostapi.Active, c.Job.Attempt.Pause != nil
		}
		if c.Run > after {
			run.Task = task(s, c, &gangs)
		}
		work.Runs = append(work.Runs, run)
	}
	return work
}

// figuresEvery slows a large pool's hosts down to some 400 polls a second in all.
func figuresEvery(hosts int) events.Seconds { return events.Seconds(min(max(hosts/400, 2), 10)) }

// stopSignal returns the one that takes the place of the job's kill signal, or 0.
func stopSignal(c *projection.Claim) syscall.Signal {
	switch part, _ := c.Job.Attempt.Part(c.Node); c.Job.State {
	case events.Removed:
		return syscall.Signal(part.RemoveKillSignal)
	case events.Held:
		return syscall.Signal(part.HoldKillSignal)
	default:
		return 0
	}
}

func task(s *projection.State, c *projection.Claim, gangs *gangs) *hostapi.Task {
	job := c.Job
	// Rules activate no claim whose spec does not expand, so such a task never runs.
	spec, _ := s.SpecToRun(c)
	t := &hostapi.Task{
		Job: c.JobID, Owner: job.Origin.Owner, Spec: spec, Attempt: job.History().Starts,
		SlotName: c.Name(), Resources: c.Resources, GPUIDs: c.GPUIDs, Devices: c.CustomDevices, Node: c.Node, Ad: s.AdForHost(c), JobAd: s.AdFile(c),
	}
	t.Checkpoints = job.Setbacks().Checkpoints
	t.Travels = manifest.Travels(&spec, !AtHome(&spec, c.Host) || gangs.strays(job, &spec))
	if spec.Universe == events.Parallel {
		gangs.list(job, t)
	}
	t.AtHome = t.Travels && AtHome(&spec, c.Host)
	if job.Attempt.StartedAt.IsZero() {
		t.Attempt++
	}
	if c.Slot != nil {
		t.Slot = c.Slot.Number
	} else {
		// A local job holds nothing, and is limited all the same.
		t.Resources = events.Resources{CPUs: 1, Memory: job.Attempt.Nodes[0].Memory}
	}
	return t
}
