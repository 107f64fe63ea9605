package workflow

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/roost-sched/roost/events"
)

// RunCommand is the command of roost that calls [Run]. Its flags are [Options.RunFlags].
const RunCommand = "dag-runner"

// Options are what a command line says of a workflow.
type Options struct {
	// Force starts over, whatever earlier runs have finished.
	Force bool
	// RescueFrom is the number of the rescue file to resume from, if not the newest.
	RescueFrom int
	// More are further files, which run with the first as one workflow.
	More []string
	// UseDagDir starts each file's paths at its own directory.
	UseDagDir bool
	// ConfigFile is what a CONFIG line would name.
	ConfigFile string
	// Finishes is a removed workflow, whose FINAL node is all that is left to run.
	Finishes events.ClusterID

	// Getenv names more of the submitter's variables for the workflow, as the submit command does.
	Getenv string
	// Variables are set in its environment, and Append are submit commands for its own job.
	Variables map[string]string
	Append    []string

	given map[Setting]string
}

// Set gives a setting a value that wins over the config file's and the environment's.
func (o *Options) Set(name Setting, value string) error {
	if o.given == nil {
		o.given = map[Setting]string{}
	}
	o.given[name] = value
	_, err := new(settings).set(name, value)
	return err
}

// settingFlags names the runner's flag for each setting.
func settingFlags() map[Setting]string {
	return map[Setting]string{
		MaxJobs: "max-jobs", MaxIdle: "max-idle", MaxPre: "max-pre", MaxPost: "max-post", Priority: "priority",
		AlwaysRunPost: "always-run-post", AutoRescue: "auto-rescue", SuppressNotification: "suppress-notification",
	}
}

// Flag declares the flag of a setting.
func (o *Options) Flag(flags *pflag.FlagSet, name Setting, usage string) {
	flags.Func(settingFlags()[name], usage, func(value string) error { return o.Set(name, value) })
}

// RunFlags declares the flags by which a workflow's job is told its options.
func (o *Options) RunFlags(flags *pflag.FlagSet) {
	for name := range settingFlags() {
		o.Flag(flags, name, "the `VALUE` of "+string(name))
	}
	flags.BoolVar(&o.Force, "force", false, "start over")
	flags.IntVar(&o.RescueFrom, "rescue-from", 0, "resume from the rescue file with this `NUMBER`")
	flags.BoolVar(&o.UseDagDir, "use-dag-dir", false, "start each file's paths at its own directory")
	flags.StringVar(&o.ConfigFile, "config", "", "read DAGMan's settings from this `FILE`")
	flags.Int64Var((*int64)(&o.Finishes), "finishes", 0, "run only the FINAL node of this removed `CLUSTER`")
}

func (o *Options) arguments(file string) []string {
	words := []string{RunCommand}
	add := func(given bool, flag, value string) {
		if given {
			words = append(words, "--"+flag+"="+value)
		}
	}
	add(o.Force, "force", "true")
	for _, name := range slices.Sorted(maps.Keys(o.given)) {
		add(true, settingFlags()[name], o.given[name])
	}
	add(o.RescueFrom != 0, "rescue-from", strconv.Itoa(o.RescueFrom))
	add(o.UseDagDir, "use-dag-dir", "true")
	add(o.ConfigFile != "", "config", o.ConfigFile)
	add(o.Finishes != 0, "finishes", string(integer(o.Finishes)))
	for _, file := range o.files(file) {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		words = append(words, file)
	}
	return words
}

func (o *Options) files(first string) []string { return append([]string{first}, o.More...) }

// stem starts the names of the rescue files and the state file.
func (o *Options) stem(first string) string {
	if len(o.More) > 0 {
		return first + "_multi"
	}
	return first
}
