package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

const snakefile = `
localrules: total

rule total:
    input: expand("{n}.part", n=[1])
    output: "total"
    shell: "cat {input} > {output}"

rule part:
    output: "{n}.part"
    threads: 2
    resources: mem_mb=300
    shell: "echo {wildcards.n} $(grep -E '^Request(Cpus|Memory) ' $_CONDOR_JOB_AD | sort) > {output}"

rule slow:
    output: "slow"
    shell: "sleep 600"
`

func TestSnakemakeWithTheManualsLines(t *testing.T) {
	t.Parallel()
	need.Program(t, "snakemake")
	manual := string(pool.Must(os.ReadFile("../docs/snakemake.md")).Or(t))
	line := regexp.MustCompile("(?s)```sh\n(snakemake .*?)\n```").FindStringSubmatch(manual)[1]
	l := newLab(t, pool.Up(t, "--cpus=4", "--memory=8192")).as("root")
	l.write("Snakefile", snakefile)
	// With CI set, Snakemake looks for finished jobs each second, and not each tenth.
	line = "env CI=true HOME=" + l.Dir + " " + line

	whole := l.terminal(line)
	whole.Expect("Submitted job")
	if whole.Expect(`100%\) done`); whole.Wait(t) != 0 {
		t.Error("the workflow failed")
	}
	l.expect("cat total", "1 RequestCpus = 2 RequestMemory = 300\n")

	// A job that never gets to write Snakemake's own marker must still end the workflow.
	slow := l.terminal(line + " slow")
	id := slow.Expect(`external jobid '(\d+\.\d+)'`)[0]
	l.MustRun("rm", id)
	if slow.Expect("Error in rule slow"); slow.Wait(t) == 0 {
		t.Error("the workflow succeeded without its job")
	}

	held := strings.TrimSpace(l.MustRun("run", "--detach", "--", "no-such-program"))
	pool.Eventually(t, "a held job to count as failed", func() bool { return l.MustRun("outcome", held) == "failed\n" })
	if out := l.Run("run", "--detach", "--cpus=99", "--", "true"); out.Code != 125 || out.Stdout != "" {
		t.Errorf("a job that can never run gives %+v", out)
	}
}
