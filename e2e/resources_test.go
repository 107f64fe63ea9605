package e2e

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestAResourceTakesOnlyConfig(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("plain", "--cpus", "4")
	p.Agent("lab", "--cpus", "4", "--config", pool.WriteFile(t, p.Dir, "lab.config", "MACHINE_RESOURCE_Tape = t1 t2 t3\nMACHINE_RESOURCE_fpga = 1"))
	gate := pool.NewGate(t)
	ask := func(resources map[events.ResourceName]int64) events.JobID {
		spec := pool.Shell("echo $_CONDOR_Assignedtape; " + gate.Wait())
		spec.Resources = resources
		return p.Submit(spec)
	}
	expect := func(want string, args ...string) {
		t.Helper()
		if got := p.MustRun(args...); !strings.Contains(got, want) {
			t.Errorf("roost %s lacks %q:\n%s", strings.Join(args, " "), want, got)
		}
	}
	var holders []events.JobID
	for _, resources := range []map[events.ResourceName]int64{{"TAPE": 2}, {"tape": 1, "fpga": 1}} {
		holders = append(holders, ask(resources))
		if job := p.AwaitState(holders[len(holders)-1], events.Running); job.Hosts[0] != "lab" {
			t.Errorf("a job that asks for %v runs on %s", resources, job.Hosts[0])
		}
	}
	waiting, large := ask(map[events.ResourceName]int64{"tape": 1}), ask(map[events.ResourceName]int64{"fpga": 2})
	expect("is waiting for tape: it needs 1, and the hosts that match it have none free", "why", waiting.String())
	expect("can never run: it needs 2 fpga in one slot, and the most that one has is 1 (lab)", "why", large.String())
	expect("0/1 fpga free; 0/3 tape free", "status")
	expect("slot1@lab", "status", "--slots", "--constraint", "TotalTape == 3 && Tape == 0")
	p.MustRun("edit", large.String(), "+RequestFpga=1")

	picky := pool.Shell("true")
	picky.Requirements = "TotalFpga > 0"
	if job := p.AwaitState(p.Submit(picky), events.Completed); job.Hosts[0] != "lab" {
		t.Errorf("a job that requires a host with an fpga ran on %s", job.Hosts[0])
	}
	gate.Open()
	p.AwaitState(waiting, events.Completed)
	p.AwaitState(large, events.Completed)
	for i, want := range []string{"t1,t2\n", "t3\n"} {
		if p.AwaitState(holders[i], events.Completed); p.Stdout(holders[i]) != want {
			t.Errorf("job %s was given the tapes %q, want %q", holders[i], p.Stdout(holders[i]), want)
		}
	}
	p.Verify()
}

func TestStartSeesTheNumberThatARequestClaims(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	policyHost(t, p, "START = TARGET.RequestMemory =?= 201")
	spec := pool.Shell("true")
	// In a match, this would read the slot's Cpus. It is a real number too.
	spec.RequestMemoryExpr = "(Cpus ?: 200) + 0.5"
	p.AwaitState(p.Submit(spec), events.Completed)
}
