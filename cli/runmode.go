package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/cli/internal/submission"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/sdk"
)

// runMode is how roost run stays with its job.
type runMode struct{ stdin, tty, detach bool }

func (m *runMode) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&m.stdin, "stdin", "i", false, "pass standard input on to the job")
	flags.BoolVarP(&m.tty, "tty", "t", false, "give the job a terminal; without a command, it is a shell")
	flags.BoolVarP(&m.detach, "detach", "d", false, "print the job's id and return")
	cmd.MarkFlagsMutuallyExclusive("detach", "stdin")
	cmd.MarkFlagsMutuallyExclusive("detach", "tty")
	cmd.MarkFlagsMutuallyExclusive("json", "tty")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if m.tty {
			return nil
		}
		return takes(1, unlimited)(cmd, args)
	}
}

func (m *runMode) interaction() events.Interaction {
	switch {
	case m.tty:
		return events.InteractTTY
	case m.stdin:
		return events.InteractStdin
	}
	return ""
}

func commandOrShell(args []string) []string {
	if len(args) == 0 {
		// By a bare name it is the host's own, and not one to send there.
		return append([]string{"sh"}, shellstream.DefaultCommand()[1:]...)
	}
	return args
}

// detach queues the job and prints nothing but its id, which is what workflow engines read.
func (f *foreground) detach(ctx context.Context, spec *api.JobSpec) error {
	var hopeless bool
	submitted, err := submission.Submit(ctx, f.client, api.ClusterSpec{Common: *spec, Jobs: []api.JobSpec{{Count: 1}}}, submission.Options{
		InPlace: f.inPlace, Stranded: f.noteStranded,
		Warn: func(why api.Why) { hopeless = true; f.console.explain(f.stderr, "", why) },
	})
	f.warnOf(submitted)
	switch f.id = submitted.First; {
	case err != nil:
		return err
	case hopeless && !f.patient:
		f.remove(ctx)
		return errHopeless()
	case f.json:
		return printJSON(f.stdout, submitted)
	}
	f.sayf("%s", f.id)
	return nil
}

func errHopeless() error {
	return &exitError{exitNotRun, "the job cannot run; --wait keeps it queued until the pool changes"}
}

// attendFor runs an interactive job for condor_submit, and returns its exit status.
func attendFor(ctx context.Context, client *sdk.Client, spec *api.JobSpec, queued func(api.Submitted)) int {
	s := &session{console: &console{stdout: os.Stdout, stderr: os.Stderr}, client: client}
	err := s.failure((&foreground{session: s, patient: true, queued: queued}).run(ctx, spec))
	ending, failed := errors.AsType[*exitError](err)
	if !failed {
		return 0
	}
	if ending.text != "" {
		fmt.Fprintln(s.stderr, "ERROR:", ending.text)
	}
	return ending.code
}
