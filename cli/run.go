package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

type runCommand struct {
	// settings are the submit commands that the flags stand for.
	settings      []string
	limits, env   []string
	name, dir     string
	scratch, wait bool
	mode          runMode
}

// settingFlag is a flag that stands for submit commands.
type settingFlag struct {
	settings *[]string
	commands func(value string) ([]string, error)
}

func (settingFlag) String() string { return "" }
func (settingFlag) Type() string   { return "string" }

func (f settingFlag) Set(value string) error {
	commands, err := f.commands(value)
	*f.settings = append(*f.settings, commands...)
	return err
}

func newRunCommand() *cobra.Command {
	c := new(runCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG…]",
		Short: "Run a command as a job, and show its output",
		Long: "Run a command as a job, show its output, and exit as it does: with its code, or 128\n" +
			"plus its signal. The status is 125 if the job cannot run. Ctrl-C removes the job.\n\n" +
			"The job runs in this directory if every host shares it, and else in its scratch directory.\n" +
			"With --dir it runs in that directory of whichever host it gets, and fails if there is none.",
		Example: "  roost run --cpus 4 --memory 8G -- make -j4\n  roost run --nodes 2 --limit license1 -- mpirun ./solver\n  roost run --tty --gpus 1",
	}, c.run)
	c.addRequestFlags(cmd)
	c.mode.addFlags(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringSliceVar(&c.limits, "limit", nil, "a concurrency limit, as `NAME[:AMOUNT]` (repeats)")
	flags.StringArrayVarP(&c.env, "env", "e", nil, "set `NAME=VALUE` for the job, or pass on your NAME (repeats)")
	flags.StringVar(&c.name, "name", "", "the `NAME` that the queue shows")
	flags.StringVarP(&c.dir, "dir", "C", "", "run in this `DIR`; . is the present one")
	flags.BoolVar(&c.scratch, "scratch", false, "run in the job's scratch directory")
	flags.BoolVar(&c.wait, "wait", false, "wait even if the pool as it is can never run the job")
	cmd.MarkFlagsMutuallyExclusive("dir", "scratch")
	return cmd
}

func (c *runCommand) addRequestFlags(cmd *cobra.Command) {
	add := func(name, usage, prefix string, also ...string) {
		cmd.Flags().Var(settingFlag{&c.settings, func(value string) ([]string, error) {
			return append([]string{prefix + value}, also...), nil
		}}, name, usage)
	}
	add("cpus", "`N` CPUs for each node (default 1)", "request_cpus=")
	add("memory", "the `SIZE` of memory for each node, such as 4G (default 128M)", "request_memory=")
	add("disk", "the `SIZE` of scratch disk for each node", "request_disk=")
	add("gpus", "`N` GPUs for each node", "request_gpus=")
	add("require-gpus", "a ClassAd `EXPR` that each GPU must meet, such as 'Capability >= 8'", "require_gpus=")
	add("gpu-memory", "the least `SIZE` of memory on each GPU, such as 40G", "gpus_minimum_memory=")
	add("nodes", "run as a parallel job of `N` nodes, and show node 0's output", "machine_count=", "universe=parallel")
	add("requirements", "a ClassAd `EXPR` that the host must meet", "requirements=")
	add("priority", "the job's place `N` among your own, highest first", "priority=")
	cmd.Flags().Var(settingFlag{&c.settings, imageSetting}, "image", "run in a container: a registry's `IMAGE` such as python:3.12, a .sif file or a directory")
	add("set", "any `name=value` of a submit file (repeats)", "")
	cmd.Flags().Var(settingFlag{&c.settings, func(value string) ([]string, error) {
		limit, err := when.Duration(value)
		seconds := fmt.Sprintf("%.0f", max(limit.Seconds(), 1))
		return []string{"allowed_execute_duration=" + seconds, "estimated_runtime=" + seconds}, err
	}}, "time", "stop the job after this `TIME`, such as 30m; backfill uses it too")
}

func (c *runCommand) run(ctx context.Context, s *session, args []string) error {
	spec, err := c.spec(commandOrShell(args))
	if err != nil {
		return err
	}
	hosts, err := sdk.Collect(s.client.Hosts(ctx))
	if err != nil {
		return err
	}
	inPlace, err := c.place(ctx, s.client, &spec, len(hosts) > 0)
	if err != nil {
		return err
	}
	// A pool without hosts is most likely still starting.
	job := &foreground{session: s, patient: c.wait || len(hosts) == 0, inPlace: inPlace}
	if c.mode.detach {
		return job.detach(ctx, &spec)
	}
	spec.Interactive = c.mode.interaction()
	return job.run(ctx, &spec)
}

func (c *runCommand) spec(args []string) (api.JobSpec, error) {
	if len(c.limits) > 0 {
		c.settings = append(c.settings, "concurrency_limits="+strings.Join(c.limits, ","))
	}
	spec, err := readSettings(c.settings...)
	if err != nil {
		return spec, err
	}
	if spec.Executable != placeholder || len(spec.Arguments) > 0 {
		return spec, fmt.Errorf("the command is %q, so --set cannot give another", args[0])
	}
	// A submit file's directory is always the present one, but that is not a wish to run there, unless files travel from or to it.
	if here, _ := os.Getwd(); spec.InitialDir == here && !hasFiles(&spec) {
		spec.InitialDir = ""
	}
	spec.Executable, spec.Arguments, spec.SubmitMacros = args[0], args[1:], false
	if spec.ExecutableOnHost = !isOwnProgram(&spec); !spec.ExecutableOnHost {
		spec.Executable, err = filepath.Abs(args[0])
	}
	if c.dir != "" && err == nil {
		spec.InitialDir, err = filepath.Abs(c.dir)
	}
	if c.name != "" {
		spec.BatchName = c.name
	}
	spec.Environment = withVariables(spec.Environment, c.env)
	return spec, err
}

func withVariables(base map[string]string, variables []string) map[string]string {
	environment := map[string]string{}
	maps.Copy(environment, base)
	for _, variable := range variables {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if given {
			environment[name] = value
		}
	}
	return environment
}
