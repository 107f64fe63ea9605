// Package condor is HTCondor's commands, as thin layers on the SDK.
//
// Scripts parse what these print, so flags, layouts, messages and exit codes are
// HTCondor's. A flag that Roost does not honour is an error. Text that a user
// wrote cannot steer a terminal or break a line: only JSON has it unchanged.
package condor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

// command is one of the programs. It declares its flags, and returns what runs
// once they are parsed, with the words that are left.
type command struct {
	usage   string
	declare func(*call, *flagSet) action
}

type action func(ctx context.Context, words []string) error

func commands() map[string]command {
	const jobs = "CLUSTER | CLUSTER.PROC | USER"
	return map[string]command{
		"condor_submit":     {"[options] [name=value…] [FILE | -]", declareSubmit},
		"condor_submit_dag": {"[options] FILE.dag…", declareSubmitDAG},
		"condor_q":          {"[options] [" + jobs + "]…", declareQueue},
		"condor_history":    {"[options] [" + jobs + "]…", declareHistory},
		"condor_status":     {"[options] [HOST | SLOT]…", declareStatus},
		"condor_rm":         {"[options] [" + jobs + "]…", declareRemove},
		"condor_hold":       {"[options] [" + jobs + "]…", declareHold},
		"condor_release":    {"[options] [" + jobs + "]…", declareRelease},
		"condor_vacate_job": {"[options] [" + jobs + "]…", declareVacateJob},
		"condor_suspend":    {"[options] [" + jobs + "]…", declareSuspend},
		"condor_continue":   {"[options] [" + jobs + "]…", declareContinue},
		"condor_qedit":      {"[options] {" + jobs + "} {NAME VALUE | NAME=VALUE}…", declareEdit},
		"condor_prio":       {"{+N | -N | -p N} {" + jobs + " | -a}…", declarePrio},
		"condor_userprio":   {"[options] [USER]…", declareUserprio},
		"condor_wait":       {"[options] LOG [CLUSTER[.PROC]]", declareWait},
		"condor_watch_q":    {"[options]", declareWatch},
		"condor_run":        {"[options] COMMAND…", declareRun},
		"condor_drain":      {"[options] HOST", declareDrain},
		"condor_reconfig":   {"[options] [HOST]…", declareReconfig},
		"condor_reschedule": {"[options]", declareReschedule},
		"condor_ssh_to_job": {"[options] CLUSTER[.PROC[.NODE]] [COMMAND…]", declareSSHToJob},
		"condor_tail":       {"[options] CLUSTER[.PROC[.NODE]] [FILE]…", declareTail},
		"condor_config_val": {"[options] NAME…", declareConfigVal},
		"condor_version":    {"[options]", declareVersion},
	}
}

// Names lists the commands.
func Names() []string { return slices.Sorted(maps.Keys(commands())) }

// Process is what a command is given to work with.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Setting expands a name in a config file, or without one in the defaults.
	Setting func(file, name string) (value string, defined bool, err error)
	// Attend queues an interactive job, stays with it until it ends, and returns its exit status.
	Attend func(ctx context.Context, client *sdk.Client, spec *api.JobSpec, queued func(api.Submitted)) int
}

// call is one run of a command.
type call struct {
	Process
	name   string
	out    *bufio.Writer
	now    time.Time
	client *sdk.Client
	// width, if set, is where lines are cut.
	width int
	debug bool
}

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// exitStatus ends a command that has nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run runs one of [Names], and returns its exit status.
func Run(ctx context.Context, name string, args []string, process Process) int {
	c := &call{Process: process, name: name, out: bufio.NewWriter(process.Stdout), now: time.Now()}
	err := errors.Join(c.run(ctx, commands()[name], args), c.out.Flush())
	if c.client != nil {
		c.client.Close()
	}
	if c.debugf("done after %v", time.Since(c.now).Round(time.Millisecond)); err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if !errors.Is(err, errReported) {
		c.warnf("%s: %v", name, err)
	}
	return 1
}

func (c *call) run(ctx context.Context, cmd command, args []string) error {
	var flags flagSet
	var help, version bool
	act := cmd.declare(c, &flags)
	flags.toggle("h|elp", "print this text", &help)
	if !slices.ContainsFunc(flags.flags, func(f flag) bool { return f.answersTo("debug") }) {
		flags.toggle("deb|ug", "tell on standard error which pool is asked, and how long it takes", &c.debug)
	}
	flags.toggle("vers|ion", "print the version", &version)
	words, err := flags.parse(args)
	switch {
	case err != nil:
		return fmt.Errorf("%w; see %s -help", err, c.name)
	case help:
		c.sayf("Usage: %s %s", c.name, cmd.usage)
		return flags.describe(c.out)
	case version:
		c.printVersion()
		return nil
	}
	for _, warning := range flags.warnings {
		c.warnf("WARNING: %s", warning)
	}
	return act(ctx, words)
}

func (c *call) connect() (err error) {
	if c.client == nil {
		if c.client, err = sdk.FromEnv(); err == nil {
			c.debugf("the pool is at %s", strings.Join(c.client.URLs(), ", "))
		}
	}
	return err
}

func (c *call) debugf(format string, args ...any) {
	if c.debug {
		c.warnf("%s %s", time.Now().Format("01/02/06 15:04:05"), fmt.Sprintf(format, args...))
	}
}

// sayf prints one clean line. The buffer keeps a failure to write for the end.
func (c *call) sayf(format string, args ...any) {
	line := table.Clean(fmt.Sprintf(format, args...))
	if c.width > 0 {
		line = fmt.Sprintf("%.*s", c.width, line)
	}
	fmt.Fprintln(c.out, line)
}

// warnf is sayf for standard error.
func (c *call) warnf(format string, args ...any) {
	_ = c.out.Flush()
	fmt.Fprintln(c.Stderr, table.Clean(fmt.Sprintf(format, args...)))
}
