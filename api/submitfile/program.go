package submitfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
)

func parseUniverse(text string) (events.Universe, error) {
	switch strings.ToLower(text) {
	case "vanilla", "5", "docker", "container":
		return events.Vanilla, nil
	case "parallel", "11":
		return events.Parallel, nil
	case "local", "12", "scheduler", "7":
		return events.Local, nil
	case "grid", "9", "globus", "java", "10", "vm", "13":
		return "", errors.New("this universe is not one that Roost has; use vanilla, with an executable that starts what it needs")
	case "standard", "1":
		return "", errors.New("the standard universe is obsolete; use vanilla")
	case "mpi", "8":
		return "", errors.New("the mpi universe is obsolete; use parallel")
	}
	return "", errors.New("unknown universe; use vanilla, container, docker, parallel or local")
}

func (j *job) universe() (events.Universe, error) {
	universe, err := optional(j, "universe", parseUniverse)
	if err != nil {
		return "", err
	}
	parallel, err := optional(j, "want_parallel_scheduling", parseBool)
	if parallel {
		universe = events.Parallel
	}
	return universe, err
}

func (j *job) applyUniverse() (err error) {
	if j.spec.Universe, err = j.universe(); err != nil {
		return err
	}
	nodes, err := optional(j, "machine_count", func(text string) (int, error) { return parseWhole(text, 1) })
	leftOver := nodes == j.spec.MachineCount
	j.spec.MachineCount = 0
	switch {
	case err != nil:
		return err
	case (j.spec.Universe == events.Parallel) != (j.variables.node.Raw == nodeMacro):
		return errors.New("the jobs of one queue statement must all be parallel, or none")
	case j.spec.Universe == events.Parallel && nodes == 0:
		return errors.New("a parallel job needs machine_count, its number of nodes")
	case j.spec.Universe == events.Parallel:
		j.spec.MachineCount = nodes
	case nodes > 1 && !leftOver:
		j.warn("machine_count", "no effect without universe = parallel; for several CPUs on one host, use request_cpus")
	}
	return nil
}

func (j *job) applyProgram() error {
	transfer, err := optional(j, "transfer_executable", parseBool)
	if err != nil {
		return err
	}
	j.commands["arguments"].rule.stale = true
	if j.value("shell") != "" {
		j.spec.Executable, j.spec.ExecutableOnHost = "/bin/sh", true
		return nil
	}
	name := j.value("executable")
	if j.spec.ContainerImage != "" {
		j.spec.Executable, j.spec.ExecutableOnHost = j.programInImage(name, transfer)
		return nil
	}
	if name == "" {
		return fmt.Errorf("there is no executable before this queue statement%s", j.hintAtMisspelling("executable"))
	}
	j.spec.Executable, j.spec.ExecutableOnHost = j.disk.path(name), !transfer && j.value("transfer_executable") != ""
	return nil
}

func (j *job) applyArguments() (err error) {
	if script := j.value("shell"); script != "" {
		j.spec.Arguments = []string{"-c", script}
		if j.value("executable") != "" || j.value("arguments") != "" {
			j.warn("shell", "this takes the place of executable and arguments")
		}
		return nil
	}
	j.spec.Arguments, err = optional(j, "arguments", splitArguments)
	j.textBytes += perString * cap(j.spec.Arguments)
	return err
}

func (j *job) applyInitialDir() error {
	j.spec.InitialDir = j.disk.path(j.value("initialdir"))
	return nil
}

// parseSignal knows Linux's numbers, because jobs run there wherever they are submitted.
func parseSignal(text string) (int, error) {
	const (
		names   = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
		highest = 64
	)
	if i := slices.Index(strings.Fields(names), strings.TrimPrefix(strings.ToUpper(unquote(text)), "SIG")); i >= 0 {
		return i + 1, nil
	}
	if number, err := strconv.Atoi(text); err == nil && number >= 1 && number <= highest {
		return number, nil
	}
	return 0, errors.New("unknown signal; use a name such as SIGINT, or its number")
}
