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

// noHome is what Debian gives as the home of an account that has none.
const noHome = "/nonexistent"

// threadVariables tell libraries how many threads to start.
func threadVariables() []string {
	return []string{
		"CUBACORES", "GOMAXPROCS", "JULIA_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS",
		"OPENBLAS_NUM_THREADS", "PYTHON_CPU_COUNT", "RAYON_NUM_THREADS", "ROOT_MAX_THREADS", "TF_NUM_THREADS",
		"TF_LOOP_PARALLEL_ITERATIONS",
	}
}

// setEnvironment makes the command, whose variables have three layers: defaults, the job's own variables, and the facts of the run.
func (j *Job) setEnvironment(context.Context) error {
	spec := &j.task.Spec
	j.command = supervisor.Command{
		Path: spec.Executable, Args: append([]string{spec.Executable}, spec.Arguments...),
		Dir: within(j.scratch, cmp.Or(spec.InitialDir, j.scratch)), Credential: j.account.Credential,
	}
	env := make(map[string]string, 48+len(spec.Environment))
	j.setDefaults(env)
	maps.Copy(env, spec.Environment)
	j.setFacts(env)
	maps.Copy(env, j.run.Variables)
	j.env = env
	return nil
}

func (j *Job) setDefaults(env map[string]string) {
	env["PATH"], env["USER"], env["LOGNAME"], env["HOME"] = plainPath, j.account.Name, j.account.Name, j.account.Home
	if j.account.Home == "" || j.account.Home == noHome {
		env["HOME"] = j.scratch
	}
	for _, name := range [...]string{"TMPDIR", "TMP", "TEMP", "APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"} {
		env[name] = j.scratch
	}
	if j.task.Slot == 0 {
		return
	}
	cpus := strconv.Itoa(max(j.task.Resources.CPUs, 1))
	for _, name := range threadVariables() {
		env[name] = cpus
	}
	// The limit would overrule the job's own count.
	if _, own := j.task.Spec.Environment["OMP_NUM_THREADS"]; !own {
		env["OMP_THREAD_LIMIT"] = cpus
	}
}

func (j *Job) setFacts(env map[string]string) {
	task := j.task
	node, nodes := strconv.Itoa(task.Node), strconv.Itoa(max(len(task.Gang), 1))
	env["ROOST_JOB_ID"], env["ROOST_HOST"] = task.Job.String(), string(j.runner.host)
	env["ROOST_CLUSTER"], env["ROOST_PROCESS"] = task.Job.Cluster.Target().String(), strconv.Itoa(task.Job.Proc+task.Spec.ProcessOffset)
	env["ROOST_NODE"], env["ROOST_NODES"], env["_CONDOR_PROCNO"], env["_CONDOR_NPROCS"] = node, nodes, node, nodes
	// Programs read BATCH_SYSTEM to learn whose variables to expect.
	env["BATCH_SYSTEM"], env["_CONDOR_SCRATCH_DIR"], env["_CONDOR_JOB_IWD"] = "HTCondor", j.scratch, j.command.Dir
	env["_CONDOR_JOB_AD"], env["_CONDOR_MACHINE_AD"] = j.scratch+jobAdFile, j.scratch+machineAdFile
	if task.Slot > 0 {
		env["_CONDOR_SLOT"], _, _ = strings.Cut(string(task.SlotName), "@")
	}
	gpus := strings.Join(task.GPUIDs, ",")
	env["CUDA_VISIBLE_DEVICES"], env["_CONDOR_AssignedGPUs"], env["NVIDIA_VISIBLE_DEVICES"] = gpus, gpus, cmp.Or(gpus, "none")
	for name, ids := range task.Devices {
		env["_CONDOR_Assigned"+string(name)] = strings.Join(ids, ",")
	}
}

func flatten(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
