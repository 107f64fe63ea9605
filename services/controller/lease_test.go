package controller

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
	"github.com/roost-sched/roost/services/internal/log/bus"
)

// leasePool is a leader with a clock of its own, and one job running on one host.
type leasePool struct {
	*leader
	t   *testing.T
	now time.Time
}

func newLeasePool(t *testing.T) *leasePool {
	t.Helper()
	p := &leasePool{leader: &leader{config: &Config{do: (*rules.Tx).Do}, panics: new(panics), tx: rules.Tx{State: projection.New()}}, t: t, now: time.Now()}
	p.tx.SetTime(p.now)
	p.setLease(60)
	p.leases = newLeases(p.now, p.tx.State)
	p.join("first")
	submit, err := rules.NewSubmit(rules.Server(), events.ClusterSpec{Jobs: []events.JobSpec{{Executable: "job", Owner: "alice"}}}, "", nil)
	if err == nil {
		_, err = p.tx.Do(&rules.Command{Submit: submit})
	}
	if err != nil {
		t.Fatal(err)
	}
	start := rules.Start{Job: events.JobID{Cluster: 1}, Nodes: []rules.Placement{{Host: "a", Slot: 1}}}
	if err := p.tx.Propose(&rules.Proposal{Starts: []rules.Start{start}}); err != nil {
		t.Fatal(err)
	}
	accepted := hostapi.Report{Run: hostapi.RunID(p.tx.State.Seq), Claim: 1, Kind: hostapi.Accepted}
	p.do(&rules.Command{Report: &rules.Report{Host: "a", Reports: hostapi.Reports{Session: "first", Reports: []hostapi.Report{accepted}}}})
	return p
}

func (p *leasePool) do(c *rules.Command) {
	p.t.Helper()
	c.By = rules.Server()
	p.command(c, func(bus.Reply) {}, p.now)
	if refusal := p.waiting[len(p.waiting)-1].reply.Refusal; refusal != nil {
		p.t.Fatal(refusal)
	}
}

func (p *leasePool) setLease(lease events.Seconds) {
	config := events.DefaultPoolConfig()
	config.JobLease = lease
	p.do(&rules.Command{Configure: &config})
}

func (p *leasePool) join(agent events.AgentID) {
	ad := events.HostAd{Slots: []events.SlotAd{{Resources: events.Resources{CPUs: 1, Memory: 128}}}}
	p.do(&rules.Command{Join: &rules.Join{Host: "a", Join: hostapi.Join{Agent: agent, Session: events.SessionID(agent), Ad: ad}}})
}

func (p *leasePool) runsAfter(d time.Duration) bool {
	p.now = p.now.Add(d)
	p.tx.SetTime(p.now)
	p.leases.check(&p.tx, p.now)
	return p.tx.State.Counts().Running == 1
}

// An agent learns of a longer lease from the answer to a poll that is under way,
// and may then be cut off before it asks again.
func TestLongerLeaseHoldsWithoutARenewal(t *testing.T) {
	for name, then := range map[string]func(*leasePool){
		"nothing else happens":     func(*leasePool) {},
		"it is shortened again":    func(p *leasePool) { p.setLease(60) },
		"another agent takes over": func(p *leasePool) { p.join("second") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newLeasePool(t)
			p.setLease(600)
			if !p.runsAfter(40 * time.Second) {
				t.Fatal("the job is not running")
			}
			then(p)
			if !p.runsAfter(560 * time.Second) {
				t.Error("the job was queued again while its agent may be running it")
			}
			if p.runsAfter(time.Minute) {
				t.Error("the job outlived its lease")
			}
		})
	}
}

func TestAReplacedAgentsJobsExpireThoughItsSuccessorIsHeard(t *testing.T) {
	p := newLeasePool(t)
	heardFor := func(seconds int) (runs bool) {
		for range seconds / 10 {
			p.leases.renew(p.tx.State, "a", p.now)
			runs = p.runsAfter(10 * time.Second)
		}
		return runs
	}
	if !heardFor(200) || !p.runsAfter(25*time.Second) {
		t.Fatal("the job is not running")
	}
	if p.join("second"); !heardFor(20) {
		t.Error("the job was queued again while the first agent may be running it")
	}
	if heardFor(20) {
		t.Error("the job outlived its lease")
	}
}
