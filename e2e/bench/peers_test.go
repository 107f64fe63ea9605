package bench

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

var (
	peersFlag    = flag.Bool("peers", true, "measure HTCondor and Slurm, where they are installed")
	slowFlag     = flag.Bool("slow", false, "measure stock HTCondor's handover too, which takes over ten minutes")
	htcondorRoot = flag.String("htcondor-root", "/", "the root `directory` of a system that has HTCondor")
	slurmRoot    = flag.String("slurm-root", "/", "the root `directory` of a system that has Slurm")
)

// peer is another scheduler, on one host with 16 CPUs.
type peer interface {
	// runTrue and runSweep return once all their jobs have succeeded.
	runTrue(jobs int)
	runSweep(work sweep)
	// stamp queues a job that writes the time to a file.
	stamp(path string)
	// gang queues a job for all the CPUs. It writes the time to end.up, and to end once it has run.
	gang(end string, runs time.Duration)
	// queueUnlike queues a job like no other number's. It is safe for concurrent use.
	queueUnlike(n int)
	// closeHost keeps all jobs waiting.
	closeHost()
	idle() bool
	// queuePID is the process that holds the queue.
	queuePID() int
}

type product string

const (
	htcondorName product = "HTCondor"
	slurmName    product = "Slurm"
)

// tuning is a way to configure a peer.
type tuning string

const (
	stock tuning = "stock"
	tuned tuning = "tuned"
)

// setup is a peer in one configuration.
type setup struct {
	product product
	tuning  tuning
}

func (s setup) String() string { return string(s.product) + ", " + string(s.tuning) }

// jobs is as many short jobs as it runs in about half a minute.
func (s setup) jobs() int {
	if s == (setup{slurmName, stock}) {
		return jobsOr(96)
	}
	return jobsOr(400)
}

// each runs a sub-benchmark, such as htcondor-tuned, for each tuning of a product.
// measure runs in a sandbox. each returns its figure for the tuned one, or 0 if that did not run.
func (p product) each(b *testing.B, measure func(*testing.B, setup) float64) (figure float64) {
	b.Helper()
	if !*peersFlag {
		return 0
	}
	root, daemon := *htcondorRoot, "condor_master"
	if p == slurmName {
		root, daemon = *slurmRoot, "slurmctld"
	}
	for _, how := range []tuning{stock, tuned} {
		b.Run(strings.ToLower(string(p))+"-"+string(how), func(b *testing.B) {
			if os.Geteuid() != 0 || !installed(root, daemon) {
				b.Skipf("needs root, and %s in %s", daemon, root)
			}
			if measured := inSandbox(b, root, func() float64 { return measure(b, setup{p, how}) }); how == tuned {
				figure = measured
			}
		})
	}
	return figure
}

// withPeers measures HTCondor and Slurm, and returns tuned Slurm's figure, on which targets rest.
func withPeers(b *testing.B, measure func(*testing.B, setup) float64) float64 {
	b.Helper()
	htcondorName.each(b, measure)
	return slurmName.each(b, measure)
}

func (s setup) start(b *testing.B) (p peer) {
	b.Helper()
	if s.product == slurmName {
		p = startSlurm(b, s.tuning)
	} else {
		p = startHTCondor(b, s.tuning)
	}
	await(b, "the peer to start", p.idle)
	return p
}

// await is [pool.Eventually] with the patience that a peer needs. It asks less and less often, so as not to slow it.
func await(b *testing.B, what string, condition func() bool) {
	b.Helper()
	for began := time.Now(); !condition(); time.Sleep(min(20*time.Millisecond+time.Since(began)/200, time.Second)) {
		if time.Since(began) > 15*time.Minute {
			b.Fatalf("timed out waiting for %s", what)
		}
	}
}

// commands runs a peer's programs in its directory. Its daemons end with the sandbox.
type commands struct {
	b   *testing.B
	dir string
	env string
	// user is nil for root.
	user *syscall.Credential
}

func (c commands) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.dir, []string{"PATH=" + os.Getenv("PATH"), c.env}, &syscall.SysProcAttr{Credential: c.user}
	return cmd
}

func (c commands) daemon(name string, args ...string) (pid int) {
	cmd := c.command(name, args...)
	pool.Must(0, cmd.Start()).Or(c.b)
	return cmd.Process.Pid
}

func (c commands) run(name string, args ...string) { succeed(c.command(name, args...)) }

// succeed ends the sandbox if a command fails, since it may be called from any goroutine.
func succeed(cmd *exec.Cmd) {
	if out, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// ask returns what a command prints, and whether it succeeded.
func (c commands) ask(name string, args ...string) (string, bool) {
	out, err := c.command(name, args...).Output()
	return strings.TrimSpace(string(out)), err == nil
}

// count returns how often a text is in a file, which may not be there yet.
func count(path, text string) int {
	content, _ := os.ReadFile(path)
	return strings.Count(string(content), text)
}
