package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// lab is a shell with the condor_* links on its PATH.
type lab struct {
	*pool.Pool
	t          *testing.T
	bin, token string
}

func newLab(t *testing.T, p *pool.Pool) lab {
	t.Helper()
	l := lab{p, t, filepath.Join(p.Dir, "bin"), p.Token}
	p.MustRun("condor", "install", l.bin)
	return l
}

func (l lab) as(user events.UserName) lab {
	l.token = l.NewToken(user, events.RoleUser)
	return l
}

func (l lab) shell(script string) (stdout, stderr string, ok bool) {
	var out, problems strings.Builder
	cmd := exec.CommandContext(l.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = l.Dir, &out, &problems
	cmd.Env = pool.Environ("ROOST_URL="+l.URL, "ROOST_TOKEN="+l.token, "PATH="+l.bin+":/usr/bin:/bin")
	err := cmd.Run()
	return out.String(), problems.String(), err == nil
}

func (l lab) must(script string) string {
	l.t.Helper()
	stdout, stderr, ok := l.shell(script)
	if !ok {
		l.t.Fatalf("%s failed:\n%s%s", script, stdout, stderr)
	}
	return stdout
}

func (l lab) expect(script, want string) {
	l.t.Helper()
	if got := l.must(script); got != want {
		l.t.Errorf("%s printed\n%q, want\n%q", script, got, want)
	}
}

func (l lab) match(script, pattern string) {
	l.t.Helper()
	if got := l.must(script); !regexp.MustCompile(pattern).MatchString(got) {
		l.t.Errorf("%s printed\n%s\nwhich does not match %s", script, got, pattern)
	}
}

func (l lab) refused(script, want string) {
	l.t.Helper()
	if _, stderr, ok := l.shell(script); ok || !strings.Contains(stderr, want) {
		l.t.Errorf("%s: succeeded is %v, with %q; want a failure with %q", script, ok, stderr, want)
	}
}

func (l lab) write(name, text string) { pool.WriteFile(l.t, l.Dir, name, text) }

func TestCondorCommandsOnALivePool(t *testing.T) {
	t.Parallel()
	const date = `[ \d]\d/\d[ \d] \d\d:\d\d`
	admin := newLab(t, pool.Up(t, "--cpus", "4", "--memory", "4096", "--name", "node1"))
	alice, bob := admin.as("alice"), admin.as("bob")
	alice.write("job.sub", "executable = /bin/sleep\narguments = $(time)\nrequirements = ProcId == 0 && Owner == \"alice\"\n")
	alice.expect("condor_submit time=300 job.sub -queue 3", "Submitting job(s)...\n3 job(s) submitted to cluster 1.\n")
	bob.expect("condor_submit -terse -a time=300 -batch-name nightly -queue 1 < job.sub", "2.0 - 2.0\n")
	alice.AwaitState(events.JobID{Cluster: 1}, events.Running)
	alice.expect("condor_hold 1.2", "Job 1.2 held\n")
	alice.match("condor_q -all", `\nOWNER BATCH_NAME    SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS\n`+
		`alice ID: 1       `+date+`      _      1      1      1      3 1.0-2\nbob   nightly     `+date+`      _      _      1      _      1 2.0\n\n`+
		`Total for query: 4 jobs; 0 completed, 0 removed, 2 idle, 1 running, 1 held, 0 suspended`)
	alice.match("condor_q -hold", `\n   1.2   alice          `+date+`    1/0   via condor_hold \(by user alice\)\n`)
	alice.match("condor_q -run", `\n   1.0   alice          `+date+`   0\+00:0\d:\d\d slot1_1@node1\n$`)
	alice.match("condor_q -better-analyze 1.1", `001.001:  1.1 `)
	bob.expect("condor_q -af:j Owner", "2.0 bob\n")
	bob.expect("condor_status -af Name Cpus", "slot1@node1 3\nslot1_1@node1 1\n")
	bob.match("condor_status", `\nslot1_1@node1 {22}LINUX      \w+ +Claimed   Busy +\S+  128  0\+`)

	bob.refused("condor_rm 1.0", "Permission denied to remove job 1.0")
	bob.refused("condor_release 2.0", "Job 2.0 not held to be released")
	bob.refused("condor_rm 9.0", "Job 9.0 not found")
	bob.refused("condor_rm -forcex 2.0", "not in `X' state")
	bob.refused("condor_q -dag-of-mine", "is not an option that Roost supports")
	bob.expect(`condor_qedit 2 RequestMemory 256 'Tag="x"' Arguments '"a b"' >/dev/null; condor_prio -5 2.0; condor_q 2 -af RequestMemory Tag Arguments JobPrio`, "256 x a b -5\n")
	admin.expect("condor_userprio -setfactor alice 10 >/dev/null; condor_userprio alice -af PriorityFactor", "10.0\n")
	bob.expect("condor_config_val claim_worklife", "1200\n")
	bob.match("condor_version", "Roost")
	alice.expect("condor_rm -constraint 'JobStatus == 5'", "All jobs matching constraint (JobStatus == 5) have been marked for removal\n")
	bob.expect("condor_rm -all", "All jobs have been marked for removal\n")
	admin.expect("condor_history -af:j JobStatus; condor_q -af:j JobStatus", "2.0 3\n1.2 3\n1.0 2\n1.1 1\n")

	bob.must("condor_submit job.sub -a hold=true -a requirements=true -queue 1000000")
	bob.match("condor_q", ` 1000000 1000000 3.0-999999\n\nTotal for query: 1000000 jobs; .* 1000000 held`)
}

// The files and calls below have the shape of those that each tool's back end makes.
func TestCondorServesWorkflowTools(t *testing.T) {
	t.Parallel()
	l := newLab(t, pool.Up(t, "--cpus", "8", "--memory", "8192"))
	l.write("long", "#!/bin/sh\nexec sleep 600\n")
	l.write("short", "#!/bin/sh\necho done\n")

	l.write(".command.condor", "universe = vanilla\nexecutable = long\nlog = .command.log\ngetenv = true\nrequest_cpus = 2\nmachine_count = 1\n"+
		"request_memory = 1 GB\nperiodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600\nqueue\n")
	l.expect("condor_submit --terse .command.condor", "1.0 - 1.0\n")
	l.AwaitState(events.JobID{Cluster: 1}, events.Running)
	l.expect(`condor_q -nobatch | awk 'on && !NF {exit} on {print $1, $6} /^ ID / {on=1}'`, "1.0 R\n")
	l.expect("condor_rm 1.0", "Job 1.0 marked for removal\n")

	l.write("parsl.submit", "universe = vanilla\nshould_transfer_files = YES\nwhen_to_transfer_output = ON_EXIT_OR_EVICT\nTransfer_Executable = false\n"+
		"transfer_input_files = short\nmachine_count = 1\noutput = block.out\nlog = block.log\nexecutable = /bin/sh\narguments = short\n"+
		"requirements =\n+projectname =\nleave_in_queue = TRUE\nenvironment = \"JOBNAME='block'\"\n\nqueue\n")
	l.match("condor_submit parsl.submit", `\n1 job\(s\) submitted to cluster 2\.\n$`)
	l.expect("condor_wait block.log; condor_q 2.0 -af:jr JobStatus", "All jobs done.\n2.0 4\n")
	l.must("condor_rm 2.0; condor_rm -forcex 2.0")
	l.expect("condor_q 2.0 -af:jr JobStatus; condor_history 2 -af ExitCode", "0\n")

	l.write("cromwell", "Iwd="+l.Dir+"\nrequirements=\nleave_in_queue=true\nrequest_memory=512.0\nrequest_disk=256000.0\noutput=stdout\n"+
		"log_xml=true\nrequest_cpus=1\nexecutable=short\nlog=execution.log\nqueue\n")
	l.match("condor_submit cromwell", `cluster 3\.`)
	l.match("condor_wait execution.log; cat execution.log", `<a n="ReturnValue"><i>0</i></a>`)
	l.match("condor_q 3", `Total for query: 1 jobs; 1 completed`)
	l.as("bob").refused("condor_rm -forcex 3", "Permission denied")
	l.expect("condor_qedit 3 LeaveJobInQueue false >/dev/null; condor_q 3 -af ProcId", "")

	l.write("dask", "#!/usr/bin/env condor_submit\nMY.JobId = \"$(ClusterId).$(ProcId)\"\nRequestCpus = MY.DaskWorkerCores\nMY.DaskWorkerCores = 2\n"+
		"Output = worker-$F(MY.JobId).out\nLog = worker-$(ClusterId).log\nStream_Output = True\n"+
		"Arguments = \"-c 'echo ''a  b'' $OMP_NUM_THREADS'\"\nExecutable = /bin/sh\nQueue\n")
	l.match("condor_submit dask", `submitted to cluster 4`)
	l.expect("condor_wait worker-4.log; cat worker-4.0.out", "All jobs done.\na  b 2\n")
	l.Verify()
}
