package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

type attributes = map[string]events.Expression

func testMachine() Machine {
	return Machine{Hostname: "node07", CPUs: 8, Memory: 16000, Disk: 100_000}
}

func mustHost(t *testing.T, text string, m Machine) Host {
	t.Helper()
	host, err := mustLoad(t, text).Host(m)
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// evaluate gives a policy expression's value for a slot and a job.
func evaluate(t *testing.T, e *classad.Expr, slot, job string) string {
	t.Helper()
	my, err := classad.ParseAd(slot)
	if err != nil {
		t.Fatal(err)
	}
	target, err := classad.ParseAd(job)
	if err != nil {
		t.Fatal(err)
	}
	return e.Eval(&classad.Env{My: my, Target: target, Now: time.Unix(10_000, 0)}).String()
}

func TestHostDefaults(t *testing.T) {
	host := mustHost(t, "", testMachine())
	wantSame(t, host.Ad, events.HostAd{
		Machine: "node07", FilesystemDomain: "node07",
		Attributes: attributes{"Start": "True", "Rank": "0", "MaxJobRetirementTime": "0", "DedicatedScheduler": `"DedicatedScheduler@roost"`},
		Slots:      []events.SlotAd{{Resources: events.Resources{CPUs: 8, Memory: 16000, Disk: 100_000}, Partitionable: true}},
	})
	var values []string
	p := host.SlotPolicies[0]
	for _, e := range []*classad.Expr{
		p.Suspend, p.Continue, p.Preempt, p.Kill, p.WantSuspend, p.WantVacate, p.WantHold,
		p.WantHoldReason, p.WantHoldSubcode, p.MaxJobRetirementTime, p.MachineMaxVacateTime,
	} {
		values = append(values, e.Eval(nil).String())
	}
	wantSame(t, values, []string{"false", "true", "false", "false", "false", "true", "false", "undefined", "undefined", "0", "600"})
	if host.Execute != "" || host.PollingInterval != time.Second {
		t.Errorf("execute %q, polling %v", host.Execute, host.PollingInterval)
	}
}

func TestARealPoolsFile(t *testing.T) {
	c := mustLoad(t, `DedicatedScheduler = "DedicatedScheduler@ubuntu"
STARTD_ATTRS = $(STARTD_ATTRS), DedicatedScheduler
START = True
SUSPEND   = False
CONTINUE  = True
PREEMPT   = False
KILL      = False
WANT_SUSPEND   = False
WANT_VACATE    = False
RANK      = Scheduler =?= $(DedicatedScheduler)
MPI_CONDOR_RSH_PATH = $(LIBEXEC)
CONDOR_SSHD = /usr/sbin/sshd
CONDOR_SSH_KEYGEN = /usr/bin/ssh-keygen
`)
	host, err := c.Host(testMachine())
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, host.Ad.Attributes, attributes{
		"Start": "True", "Rank": `Scheduler =?= "DedicatedScheduler@ubuntu"`,
		"MaxJobRetirementTime": "0", "DedicatedScheduler": `"DedicatedScheduler@ubuntu"`,
	})
	wantSame(t, host.Policy.WantVacate.Eval(nil).String(), "false")
	wantPool(t, c, events.DefaultPoolConfig())
	wantSame(t, c.Warnings(), []string{
		"condor_config:11: MPI_CONDOR_RSH_PATH has no effect: Roost starts MPI ranks itself",
		"condor_config:12: CONDOR_SSHD has no effect: Roost starts MPI ranks itself",
		"condor_config:13: CONDOR_SSH_KEYGEN has no effect: Roost starts MPI ranks itself",
	})
}

func TestHostSettings(t *testing.T) {
	host := mustHost(t, "STARTD.EXECUTE = /scratch/$(HOSTNAME)\nPOLLING_INTERVAL = 0.5\nFILESYSTEM_DOMAIN = example.org", testMachine())
	if host.Execute != "/scratch/node07" || host.PollingInterval != time.Second/2 || host.Ad.FilesystemDomain != "example.org" {
		t.Errorf("got %+v", host)
	}
}

func TestFlagsWin(t *testing.T) {
	m := testMachine()
	m.CPUsFlag, m.MemoryFlag = new(100), new(events.Megabytes(50_000))
	m.Attributes = attributes{"START": "false", "rack": "2"}
	const text = `
STARTD.NUM_CPUS = 2
MAX_NUM_CPUS = 2
MEMORY = 10
RESERVED_MEMORY = 5
Rack = 1
SLOT1_Rack = 3
Size = $(NUM_CPUS) + $(DETECTED_CPUS)
STARTD_ATTRS = Rack Size
DedicatedScheduler =`
	ad := mustHost(t, text, m).Ad
	wantSame(t, ad.Slots, []events.SlotAd{{Resources: events.Resources{CPUs: 100, Memory: 50_000, Disk: 100_000}, Partitionable: true}})
	wantSame(t, ad.Attributes, attributes{
		"Start": "false", "Rank": "0", "MaxJobRetirementTime": "0", "DedicatedScheduler": `""`, "Rack": "2", "Size": "100 + 8",
	})

	m.CPUsFlag = new(0)
	wantSame(t, len(mustHost(t, "NUM_SLOTS = 4", m).Ad.Slots), 0)

	m.Attributes = attributes{"Queue": "two words"}
	_, err := mustLoad(t, "").Host(m)
	wantError(t, err, `--attr Queue: "two words" is not an expression`)
}

func TestHostErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nSTART = (A > 1":                      `condor_config:2: START: "(A > 1" is not an expression`,
		"PREEMPT = $(NOPE) || A":                "check that each $(MACRO) in it is defined",
		"KILL = False # never":                  "a comment needs a line of its own",
		"DedicatedScheduler = Dedicated@ubuntu": "text needs double quotes",
		"STARTD_ATTRS = a-b":                    `condor_config:1: STARTD_ATTRS: "a-b" is not the name of an attribute`,
		"NUM_CPUS = many":                       `NUM_CPUS: "many" is not a number from 0 to 1000000`,
		"MEMORY = 4 GB":                         "a number of MiB, without a unit",
		"RESERVED_MEMORY = 16000":               "not a number from 0 to 15999",
		"MACHINE_RESOURCE_GPUs = a b a":         "a is listed twice",
	} {
		_, err := mustLoad(t, text).Host(testMachine())
		wantError(t, err, want)
	}
}
