package condor

import (
	"context"
	"errors"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/cli/internal/terminal"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
)

// parseInteractive reads a file that may lack an executable. With no file, standard input is the shell's.
func (s *submit) parseInteractive() (*submitfile.Submission, error) {
	s.options.Definitions = append([]string{"executable = " + shellstream.DefaultCommand()[0]}, s.options.Definitions...)
	switch {
	case s.adsFile != "" || s.verbose:
		return nil, errors.New("-interactive goes with neither -dry-run nor -verbose")
	case s.file == "":
		return submitfile.Parse("interactive", strings.NewReader("queue"), s.options)
	case s.file == "-":
		return nil, errors.New("-interactive gives standard input to the shell, so the submit file cannot come from there")
	}
	return submitfile.ParseFile(s.file, s.options)
}

// interact runs a shell in the place of a file's first job.
func (s *submit) interact(ctx context.Context, cluster *api.ClusterSpec) error {
	if cluster.Gang {
		return errors.New("-interactive takes a parallel job of one part only")
	}
	spec := cluster.Jobs[0].Over(&cluster.Common)
	shell := shellstream.DefaultCommand()
	// The program is there for the user to start.
	if spec.Executable != shell[0] && !spec.ExecutableOnHost && spec.ShouldTransferFiles != events.TransferNever {
		spec.TransferInputFiles = append(spec.TransferInputFiles, spec.Executable)
	}
	spec.Executable, spec.Arguments, spec.ExecutableOnHost, spec.Count = shell[0], shell[1:], true, 0
	spec.Input, spec.Output, spec.Error, spec.StreamOutput, spec.StreamError = "", "", "", false, false
	spec.MaxRetries, spec.RetryUntil, spec.OnExitRemove, spec.OnExitHold, spec.RetryRequestMemory = 0, "", "", "", nil
	spec.CheckpointExitCode, spec.TransferCheckpointFiles, spec.ContainerEntrypoint = 0, nil, false
	// The outputs that the file lists are the program's, and their absence must not hold a shell.
	spec.TransferOutputFiles = nil
	spec.Interactive = events.InteractStdin
	if (terminal.Local{Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr}).Attended() {
		spec.Interactive = events.InteractTTY
	}
	return exitStatus(s.Attend(ctx, s.client, &spec, func(submitted api.Submitted) {
		s.report(submitted)
		s.sayf("Waiting for job to start...")
		_ = s.out.Flush() // The buffer keeps a failure for the end.
	}))
}
