package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// network carries an exchange's messages, each late and some twice.
type network struct {
	*exchange
	*rand.Rand
	// due has what is yet to happen, soonest first, and inFlight counts the messages among it.
	due      []happening
	inFlight int
	exited   map[events.JobID]bool
	// lines has the line that submitted each cluster.
	lines map[events.ClusterID]string
}

type happening struct {
	at time.Time
	do func()
}

func (n *network) after(d time.Duration, do func()) {
	h := happening{n.Now().Add(d), do}
	at, _ := slices.BinarySearchFunc(n.due, h, func(a, b happening) int { return a.at.Compare(b.at) })
	n.due = slices.Insert(n.due, at, h)
}

func (n *network) late(do func()) {
	n.inFlight++
	n.after(time.Duration(n.IntN(30))*time.Millisecond, func() {
		n.inFlight--
		do()
	})
}

// read has a reader of the log look a little later, and send what it makes of it.
func (n *network) read(answer func() *rules.Command) {
	n.late(func() {
		if c := answer(); c != nil {
			for range 1 + n.IntN(5)/4 {
				n.late(func() { n.deliver(c) })
			}
		}
	})
}

func (n *network) readWork(host events.HostName) {
	n.read(func() *rules.Command {
		return n.agentReads(n.State.Host(host), func(id events.JobID) bool { return n.exited[id] })
	})
}

func (n *network) submit(line string) {
	n.do("%s", line)
	n.lines[n.State.LastCluster] = line
}

// follow wakes the readers of a commit, ends its jobs in time, and submits each again.
func (n *network) follow(commit []events.Event) {
	n.read(n.dedicatedReads)
	for _, h := range n.State.Hosts() {
		if h.WorkChanged >= commit[0].Seq {
			n.readWork(h.Name)
		}
	}
	for _, e := range commit {
		if started, ok := e.Data.(*events.ClaimActivated); ok && started.Node == 0 {
			n.after(time.Duration(5+n.IntN(115))*time.Second, func() {
				n.exited[started.Job] = true
				n.readWork(started.Host)
			})
		}
		if ended, ok := e.Data.(*events.JobCompleted); ok {
			n.late(func() { n.submit(n.lines[ended.Job.Cluster]) })
		}
	}
}

// stalled returns a job whose turn has come, if there is one: a gang that waits for
// its allocation, or a job that a planner without a past would start now.
func (n *network) stalled() (events.JobID, bool) {
	if turns := n.State.Turns(); len(turns) > 0 {
		return turns[0].Job.ID, true
	}
	if !slices.ContainsFunc(n.State.Hosts(), func(h *projection.Host) bool { return h.Slots[0].Free().CPUs > 0 }) {
		return events.JobID{}, false
	}
	if starts := policy.NewPlanner().Plan(n.State, n.Now(), policy.Options{Gangs: true}).Starts; len(starts) > 0 {
		return starts[0].Job, true
	}
	return events.JobID{}, false
}

// Two users have 200 unlike jobs waiting for 32 cores at all times, a quarter of
// them gangs. Whenever no message is on its way, no job's turn may have come:
// neither after an event, nor at any whole second between events.
func TestNoCoreIsIdleWhileAJobHasItsTurn(t *testing.T) {
	t.Parallel()
	const length = 9600 * time.Second
	n := &network{exchange: newExchange(t), Rand: rand.New(rand.NewPCG(1, 2)), exited: map[events.JobID]bool{}, lines: map[events.ClusterID]string{}}
	n.committed = n.follow
	for i := range 8 {
		n.do("host h%d cpus=4 Site=%d", i, i)
	}
	for i := range 200 {
		shape := []string{"", "", "cpus=2", fmt.Sprint("nodes=", 2+n.IntN(10))}[i/2%4]
		n.submit(fmt.Sprintf("submit %s %s requirements={Site != %d && Site != %d}", []string{"alice", "bob"}[i%2], shape, n.IntN(16), 100+i))
	}
	var attend func()
	attend = func() {
		n.matchmaker.HeardDedicated(n.Now())
		n.after(time.Second, attend)
	}
	attend()
	var rests int
	for n.Now().Sub(n.began) < length {
		next := n.due[0]
		n.due = n.due[1:]
		n.advance(next.at)
		next.do()
		if n.commit(); n.inFlight > 0 {
			continue
		}
		if id, stalled := n.stalled(); stalled {
			t.Fatalf("after %s, %s has its turn and nothing is on its way: %s", n.Now().Sub(n.began), id, n.lines[id.Cluster])
		}
		rests++
	}
	if done := n.State.Counts().Completed; done < 1000 || rests < int(length/time.Second) {
		t.Errorf("only %d jobs ran, and the pool was checked %d times", done, rests)
	}
}
