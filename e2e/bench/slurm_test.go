package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// isolatedVariable marks a run that has a network of its own.
const isolatedVariable = "BENCH_ISOLATED"

// rerunIsolated runs the benchmarks again where only loopback exists, if Slurm
// is to be measured: its daemons listen on every address.
func rerunIsolated() (code int, ran bool) {
	if _, err := exec.LookPath("slurmctld"); err != nil || os.Geteuid() != 0 || os.Getenv(isolatedVariable) != "" {
		return 0, false
	}
	// Slurm resolves no name on a host whose only address is 127.0.0.1.
	const prepare = `ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost && exec "$@"`
	cmd := exec.Command("sh", append([]string{"-c", prepare, "sh"}, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS}
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "Slurm is left out:", err)
		return 0, false
	}
	return cmd.ProcessState.ExitCode(), true
}

// tuning is a way to configure Slurm.
type tuning string

const (
	stock tuning = "stock"
	tuned tuning = "tuned"
)

// slurm is a one-host Slurm with 16 CPUs.
type slurm struct {
	b   *testing.B
	dir string
}

// withSlurm measures each tuning, and returns the tuned one's figure. It
// returns 0 where Slurm cannot run.
func withSlurm(b *testing.B, measure func(*slurm, tuning) float64) (figure float64) {
	b.Helper()
	for _, how := range []tuning{stock, tuned} {
		b.Run("slurm-"+string(how), func(b *testing.B) {
			if os.Getenv(isolatedVariable) == "" {
				b.Skip("needs root, iproute2, and Debian's slurmctld, slurmd, slurm-client and munge")
			}
			figure = measure(startSlurm(b, how), how)
		})
	}
	return figure
}

func startSlurm(b *testing.B, how tuning) *slurm {
	b.Helper()
	s := &slurm{b, pool.Dir(b)}
	pool.Must(0, os.Chmod(s.dir, 0o755)).Or(b)
	settings := []string{
		"ClusterName=bench", "SlurmctldHost=localhost(127.0.0.1)", "MailProg=/bin/true", "ProctrackType=proctrack/pgid",
		"SelectType=select/cons_tres", "SelectTypeParameters=CR_Core", "SlurmdParameters=config_overrides",
		"NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=16384", "PartitionName=all Nodes=localhost Default=YES State=UP",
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
	s.daemon("slurmctld", "-D")
	s.daemon("slurmd", "-D")
	s.awaitIdle()
	return s
}

func (s *slurm) path(name string) string { return filepath.Join(s.dir, name) }

func (s *slurm) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + s.path("slurm.conf")}
	return cmd
}

func (s *slurm) daemon(name string, args ...string) {
	cmd := s.command(name, args...)
	pool.Must(0, cmd.Start()).Or(s.b)
	s.b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

func (s *slurm) run(name string, args ...string) {
	if out, err := s.command(name, args...).CombinedOutput(); err != nil {
		s.b.Errorf("%s: %v\n%s", name, err, out)
	}
}

func (s *slurm) sbatch(args ...string) {
	s.run("sbatch", append([]string{"--quiet", "--output=/dev/null"}, args...)...)
}

func (s *slurm) awaitIdle() {
	pool.Eventually(s.b, "Slurm to be idle", func() bool {
		state, _ := s.command("sinfo", "--noheader", "--format=%T").Output()
		queue, err := s.command("squeue", "--noheader").Output()
		return err == nil && len(queue) == 0 && strings.TrimSpace(string(state)) == "idle"
	})
}

// succeeded counts from the log, since asking the controller would slow it.
func (s *slurm) succeeded() int {
	log, _ := os.ReadFile(s.path("Slurmctld.log"))
	return strings.Count(string(log), " WEXITSTATUS 0\n")
}
