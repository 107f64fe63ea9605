package projection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
)

// UnsentRun is a node that has ended, while its outputs are still on its host.
type UnsentRun struct {
	Job  *Job
	Node int
	Run  events.Seq
}

// Unsent returns the first of the attempt's nodes whose outputs are on its host, or nil.
func (a *Attempt) Unsent() *Node {
	if at := slices.IndexFunc(a.Nodes, func(n Node) bool { return n.Artifacts.Unsent }); at >= 0 {
		return &a.Nodes[at]
	}
	return nil
}

// UnsentRuns returns those of a host, oldest first.
func (s *State) UnsentRuns(host events.HostName) []UnsentRun { return s.unsent[host] }

// WithoutRoom returns the oldest run of an owner whose outputs the pool has no room
// for, or false. The owner's other jobs do not start meanwhile: they would only fill the hosts' disks.
func (s *State) WithoutRoom(owner events.UserName) (UnsentRun, bool) {
	if runs := s.withoutRoom[owner]; len(runs) > 0 {
		return runs[0], true
	}
	return UnsentRun{}, false
}

// indexUnsent enters a node in the indexes that its artifacts call for, or in none once its attempt is over.
func (s *State) indexUnsent(j *Job, number int, over bool) {
	node, owner := &j.Attempt.Nodes[number], j.Origin.Owner
	run, unsent := UnsentRun{j, number, node.Run}, node.Artifacts.Unsent && !over
	setRun(s.unsent, node.Host, run, unsent)
	_, waited := s.WithoutRoom(owner)
	setRun(s.withoutRoom, owner, run, unsent && node.Artifacts.NoRoom != "")
	if _, waits := s.WithoutRoom(owner); waits != waited {
		s.refileOwner(owner)
	}
}

// refileOwner follows a change in whether files keep all of an owner's jobs from starting.
func (s *State) refileOwner(owner events.UserName) {
	for cluster := range s.Clusters(0) {
		if cluster.Owner == owner {
			s.unreserve(events.JobRange{Job: events.JobID{Cluster: cluster.ID}, Count: cluster.Total})
			s.refile(s.Selected(cluster.ID.Target()))
		}
	}
}

func setRun[K comparable](index map[K][]UnsentRun, key K, run UnsentRun, member bool) {
	runs := index[key]
	switch at, found := slices.BinarySearchFunc(runs, run.Run, func(r UnsentRun, seq events.Seq) int { return cmp.Compare(r.Run, seq) }); {
	case member && !found:
		index[key] = slices.Insert(runs, at, run)
	case !member && found && len(runs) == 1:
		delete(index, key)
	case !member && found:
		index[key] = slices.Delete(runs, at, at+1)
	}
}

func (p *Place) leave(left events.Artifacts) {
	if p.Artifacts = left; left.Delivered && left.Unsent {
		p.Written = left.Outputs
	} else if left.Delivered {
		p.Written = ""
	}
}

// takeArtifacts notes what a claim's run left.
func (s *State) takeArtifacts(c *Claim, left events.Artifacts) {
	node := &c.Job.Attempt.Nodes[c.Node]
	node.leave(left)
	if s.keepPaths(c, node); left.Unsent {
		node.Run = c.Run
		s.indexUnsent(c.Job, c.Node, false)
	}
}

func (s *State) outputsSent(e *events.OutputsSent) error {
	j := s.Job(e.Job)
	if j == nil || j.Attempt == nil || e.Node < 0 || e.Node >= len(j.Attempt.Nodes) || !j.Attempt.Nodes[e.Node].Artifacts.Unsent {
		return fmt.Errorf("node %d of job %s has no unsent outputs", e.Node, e.Job)
	}
	j.Attempt.Nodes[e.Node].leave(e.Artifacts)
	if s.indexUnsent(j, e.Node, false); j.Returning() {
		j.revise().Nodes = j.Attempt.places()
		if j.Attempt.Unsent() == nil {
			s.oweOutputs(j)
		}
	}
	if h := s.Host(e.Host); h != nil {
		s.wake(h)
	}
	return nil
}

// forgoUnsent tells the hosts of an attempt that ends to drop what they have not sent. What they have sent is owed.
func (s *State) forgoUnsent(j *Job) {
	if j.Attempt.Unsent() == nil {
		return
	}
	for i := range j.Attempt.Nodes {
		if node := &j.Attempt.Nodes[i]; node.Artifacts.Unsent {
			if s.indexUnsent(j, i, true); s.Host(node.Host) != nil {
				s.wake(s.Host(node.Host))
			}
		}
	}
	s.oweOutputs(j)
}

func (s *State) restoreUnsent(j *Job) {
	for i := range j.Attempt.Nodes {
		if j.Attempt.Nodes[i].Artifacts.Unsent {
			s.indexUnsent(j, i, false)
		}
	}
}

// waitsForFiles reports whether idle jobs stay out of the queues. An earlier
// attempt's outputs must not be written over those of the next.
func (s *State) waitsForFiles(j *Job) bool {
	_, full := s.WithoutRoom(j.Origin.Owner)
	_, tooMuch := s.OwedTooMuch(j.Origin.Owner)
	return full || tooMuch || s.AwaitsOutputs(j)
}
