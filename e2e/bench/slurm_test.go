package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// slurm is a [peer].
type slurm struct {
	commands
	controller int
}

func startSlurm(b *testing.B, how tuning) *slurm {
	b.Helper()
	s := &slurm{commands: commands{b: b, dir: pool.Dir(b)}}
	s.env = "SLURM_CONF=" + s.path("slurm.conf")
	pool.Must(0, os.Chmod(s.dir, 0o755)).Or(b)
	settings := []string{
		"ClusterName=bench", "SlurmctldHost=node1(127.0.0.1)", "MailProg=/bin/true", "ProctrackType=proctrack/pgid",
		"SelectType=select/cons_tres", "SelectTypeParameters=CR_Core", "SlurmdParameters=config_overrides",
		"NodeName=node1 NodeAddr=127.0.0.1 CPUs=16 RealMemory=16384", "PartitionName=all Nodes=node1 Default=YES State=UP",
		"MaxArraySize=100001", "MaxJobCount=200000", "AuthInfo=socket=" + s.path("munge"),
		"StateSaveLocation=" + s.path("state"), "SlurmdSpoolDir=" + s.path("spool"),
	}
	for _, daemon := range []string{"Slurmctld", "Slurmd"} {
		settings = append(settings, daemon+"PidFile="+s.path(daemon+".pid"), daemon+"LogFile="+s.path(daemon+".log"))
	}
	threads := "2"
	if how == tuned {
		// The High Throughput guide's settings. An epilog makes Slurm schedule
		// when a job ends, and not only once a second.
		threads = "10"
		settings = append(settings, "SchedulerType=sched/builtin", "SchedulerParameters=batch_sched_delay=0",
			"SlurmctldPort=6820-6823", "SlurmdDebug=error", "MinJobAge=2", "Epilog=/bin/true", "EpilogMsgTime=1")
	}
	pool.WriteFile(b, s.dir, "slurm.conf", strings.Join(settings, "\n")+"\n")
	pool.WriteFile(b, s.dir, "true", "#!/bin/true\n")
	s.run("mungekey", "--create", "--keyfile", s.path("key"))
	s.daemon("munged", "--foreground", "--num-threads", threads, "--key-file", s.path("key"), "--socket", s.path("munge"),
		"--pid-file", s.path("munged.pid"), "--seed-file", s.path("seed"))
	pool.Eventually(b, "munged", func() bool { _, err := os.Stat(s.path("munge")); return err == nil })
	s.controller = s.daemon("slurmctld", "-D")
	s.daemon("slurmd", "-D")
	return s
}

func (s *slurm) path(name string) string { return filepath.Join(s.dir, name) }

func (s *slurm) sbatch(args ...string) {
	s.run("sbatch", append([]string{"--quiet", "--output=/dev/null"}, args...)...)
}

// runArray counts the successes in the log, since asking the controller would slow it.
func (s *slurm) runArray(jobs int, args ...string) {
	s.sbatch(append([]string{fmt.Sprint("--array=0-", jobs-1)}, args...)...)
	await(s.b, "Slurm's jobs", func() bool { return count(s.path("Slurmctld.log"), " WEXITSTATUS 0\n") >= jobs })
}

func (s *slurm) runTrue(jobs int) { s.runArray(jobs, "true") }

// runSweep runs it in place and without a job log, as Slurm has neither transfer nor such a log.
func (s *slurm) runSweep(work sweep) {
	const number = "$SLURM_ARRAY_TASK_ID"
	script := strings.NewReplacer("$0", number, "$1", work.input(number), "$2", work.tag).Replace(sweepScript)
	s.runArray(work.jobs, "--chdir", work.dir, "--output=out.%a", "--error=err.%a", "--wrap", script)
}

func (s *slurm) stamp(path string) { s.sbatch("--output="+path, "--wrap", "exec date +%s%N") }

// gang has tasks in place of nodes, since one host cannot give a job 16 nodes.
func (s *slurm) gang(end string, runs time.Duration) {
	s.sbatch(fmt.Sprint("--ntasks=", slots), "--wrap", fmt.Sprintf("date +%%s%%N > %[1]s.up; srun sleep %.2[2]f; exec date +%%s%%N > %[1]s", end, runs.Seconds()))
}

func (s *slurm) queueUnlike(n int) {
	s.sbatch(fmt.Sprint("--mem=", 100+n), fmt.Sprint("--output=out.", n), "true", "--sample", fmt.Sprint("sample-", n))
}

func (s *slurm) closeHost() {
	s.run("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=bench")
}

func (s *slurm) idle() bool {
	state, _ := s.ask("sinfo", "--noheader", "--format=%T")
	queue, ok := s.ask("squeue", "--noheader")
	return ok && queue == "" && state == "idle"
}

func (s *slurm) queuePID() int { return s.controller }
