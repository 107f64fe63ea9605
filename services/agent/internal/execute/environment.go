package execute

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

const plainPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// threadVariables tell libraries how many threads to start.
func threadVariables() []string {
	return []string{
		"CUBACORES", "GOMAXPROCS", "JULIA_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS",
		"OPENBLAS_NUM_THREADS", "PYTHON_CPU_COUNT", "RAYON_NUM_THREADS", "ROOT_MAX_THREADS", "TF_NUM_THREADS",
	}
}

// setEnvironment makes the command, whose variables have three layers: defaults, the job's own variables, and the facts of the run.
func (j *Job) setEnvironment(context.Context) error {
	task, spec := j.task, &j.task.Spec
	j.command = supervisor.Command{
		Path: spec.Executable, Args: append([]string{spec.Executable}, spec.Arguments...),
		Dir: within(j.scratch, cmp.Or(spec.InitialDir, j.scratch)), Credential: j.account.Credential,
	}
	env := make(map[string]string, 32+len(task.Spec.Environment))
	env["PATH"], env["TMPDIR"], env["TMP"], env["TEMP"] = plainPath, j.scratch, j.scratch, j.scratch
	if task.Slot > 0 {
		for _, name := range threadVariables() {
			env[name] = strconv.Itoa(max(task.Resources.CPUs, 1))
		}
	}
	maps.Copy(env, task.Spec.Environment)
	node, nodes := strconv.Itoa(task.Node), strconv.Itoa(max(len(task.Gang), 1))
	env["ROOST_JOB_ID"], env["ROOST_HOST"] = task.Job.String(), string(j.runner.host)
	env["ROOST_CLUSTER"], env["ROOST_PROCESS"] = task.Job.Cluster.Target().String(), strconv.Itoa(task.Job.Proc)
	env["ROOST_NODE"], env["ROOST_NODES"], env["_CONDOR_PROCNO"], env["_CONDOR_NPROCS"] = node, nodes, node, nodes
	env["_CONDOR_SCRATCH_DIR"] = j.scratch
	if task.Slot > 0 {
		env["CUDA_VISIBLE_DEVICES"] = strings.Join(task.GPUIDs, ",")
	}
	maps.Copy(env, j.run.Variables)
	j.env = env
	return nil
}

func flatten(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
