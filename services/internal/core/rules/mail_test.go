package rules_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// post is a mailer that is often behind.
type post struct {
	*history
	wanted map[events.ClusterID]bool
	// ends and holds count the messages that were sent.
	ends, holds map[events.ClusterID]int
}

func (p *post) submit() {
	common := events.JobSpec{Notification: events.NotifyAlways, AfterAny: []events.Target{p.target()}}
	spec := p.spec()
	if p.oneIn(2) {
		spec.Interactive, spec.MaxRetries, spec.RetryRequestMemory = events.InteractStdin, 0, nil
	}
	if result, err := p.world.submit(admin(), events.ClusterSpec{Common: common, Jobs: []events.JobSpec{spec}}, ""); err == nil {
		p.acknowledged, p.wanted[result.Cluster] = p.acknowledged+result.Count, true
	}
}

func (p *post) send() {
	restored, err := projection.Restore(bytes.NewReader(p.snapshot(p.State)))
	p.must(err)
	if diff := cmp.Diff(p.State.OwedMail(), restored.OwedMail()); diff != "" {
		p.t.Fatalf("a snapshot owes other mail:\n%s", diff)
	}
	for _, mail := range p.State.OwedMail() {
		if mail.Final() {
			p.ends[mail.Cluster]++
		} else {
			p.holds[mail.Cluster]++
		}
		_, err := p.do(rules.Command{Mail: &rules.Mail{MailRef: mail.MailRef, To: mail.To()}})
		p.must(err)
	}
}

func (p *post) check() {
	for j := range p.State.Jobs(events.JobID{}) {
		if !p.wanted[j.ID.Cluster] {
			continue
		}
		spec := j.Spec.Get()
		parent := spec.AfterAny[0]
		live := p.State.Job(parent.JobID()) != nil || parent.Whole && p.State.Cluster(parent.Cluster) != nil
		if j.Cluster.Terms().Broken != nil || live != (len(j.Cluster.Terms().Awaits) > 0) {
			p.t.Fatalf("job %s awaits %v, and its parent's life is %v: %+v", j.ID, j.Cluster.Terms().Awaits, live, j.Cluster.Terms().Broken)
		}
		if spec.Interactive != "" && j.History().Starts > j.History().Holds+1 {
			p.t.Fatalf("the interactive job %s started again by itself", j.ID)
		}
	}
}

func TestMailAfterAnyAndInteractiveJobsOverRandomHistories(t *testing.T) {
	var ends, holds int
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			p := &post{newHistory(t, seed), map[events.ClusterID]bool{}, map[events.ClusterID]int{}, map[events.ClusterID]int{}}
			config := events.DefaultPoolConfig()
			config.Mail.Relay = "relay:25"
			_, err := p.do(rules.Command{Configure: &config})
			p.must(err)
			for range 400 {
				_ = pick(p.history, p.submitSomething, p.actOnJobs, p.changeHost, p.allocate, p.agentsReport, p.agentsReport, p.agentsReport)() // Many are refused.
				if p.oneIn(8) {
					p.submit()
				}
				if p.oneIn(30) {
					p.send()
				}
				p.gangs, err = p.decide()
				p.must(err)
				p.commit()
				p.check()
			}
			p.send()
			p.compare()
			for id := events.ClusterID(1); id <= p.State.LastCluster; id++ {
				if over := p.wanted[id] && p.State.Cluster(id) == nil; over != (p.ends[id] > 0) || p.ends[id] > 1 || p.holds[id] > 1 {
					t.Errorf("cluster %d got %d messages of its end, and %d of its holds", id, p.ends[id], p.holds[id])
				}
			}
			ends, holds = ends+len(p.ends), holds+len(p.holds)
		})
	}
	if ends == 0 || holds == 0 {
		t.Errorf("the histories have %d messages of ends, and %d of holds", ends, holds)
	}
}
