package e2e

import (
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestCondorDrainsAndReconfigures(t *testing.T) {
	t.Parallel()
	config := pool.WriteFile(t, pool.Dir(t), "config", "db_LIMIT = 1\nSTARTD_ATTRS = Rack\nRack = 1\n")
	p := pool.Up(t, "--cpus", "2", "--name", "node1", "--config", config)
	admin := newLab(t, p)
	alice := admin.as("alice")
	rewrite := func(text string) { pool.WriteFile(t, filepath.Dir(config), filepath.Base(config), text) }

	rewrite("db_LIMIT = 2\nSTARTD_ATTRS = Rack\nRack = 2\n")
	alice.refused("condor_reconfig", "admin")
	admin.expect("condor_reconfig -schedd; condor_config_val -schedd db_LIMIT; condor_status -af Rack", "Sent \"Reconfig\" command to local schedd\n2\n1\n")
	admin.expect("condor_reconfig -all", "Sent \"Reconfig\" command to master node1\n")
	pool.Eventually(t, "the host's new attribute", func() bool { return admin.must("condor_status -af Rack") == "2\n" })
	rewrite("this is no setting\n")
	admin.refused("condor_reconfig -schedd", "the old config stays in force on the server")
	admin.refused("condor_reconfig node1", "node1: the old config stays in force: "+config+":1")
	admin.refused("condor_reconfig node2", `there is no host "node2"`)
	alice.expect("condor_reschedule", "Sent \"Reschedule\" command to local schedd\n")

	alice.write("job.sub", "executable = /bin/sleep\narguments = 300\nqueue\n")
	alice.match("condor_submit -verbose job.sub", `^Submitting job\(s\)\n\*\* Proc 1\.0:\n(?s:.*)\nCmd = "/bin/sleep"\n`)
	job := events.JobID{Cluster: 1}
	p.AwaitState(job, events.Running)
	alice.expect("condor_status -submitters -af Name RunningJobs; condor_status -schedd -af TotalRunningJobs TotalIdleJobs", "alice@roost 1\n1 0\n")
	alice.refused("condor_drain node1", "admin")
	admin.refused("condor_drain -check 'State == \"Unclaimed\"' node1", "not true of slot1_1@node1")
	admin.refused("condor_drain -resume-on-completion node1", "not an option that Roost supports")
	admin.must("condor_drain -quick -reason disk slot1@node1")
	p.AwaitState(job, events.Idle)
	admin.match("condor_status -compact", `\nnode1 .* D\w +_`)
	admin.expect("condor_drain -cancel node1", "Sent request to cancel draining on node1\n")
	p.AwaitState(job, events.Running)

	// The job is removed only once condor_watch_q has shown it.
	alice.match("condor_watch_q -interval 0.1 -exit none,active >seen & until grep -q '1 running' seen; do sleep 0.05; done; condor_rm 1 >&2; wait $!; cat seen",
		`(?s)\nID: 1 +- +1 +- +1 +1\.0 .*Total: 1 jobs; 1 removed\n.*Exiting with code 0 because of condition "none active"`)
	alice.expect("condor_run 'sleep 300' & until condor_q -af JobStatus | grep -q 2; do sleep 0.05; done; kill $!; wait $!; echo $?; condor_history 2 -af JobStatus", "1\n3\n")
	p.Verify()
}
