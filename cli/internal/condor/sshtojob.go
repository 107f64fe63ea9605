package condor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/cli/internal/terminal"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// sshToJob is condor_ssh_to_job.
type sshToJob struct {
	*call
	wait, removeOnInterrupt bool
	tty, noTTY              bool
}

func declareSSHToJob(c *call, flags *flagSet) action {
	s := &sshToJob{call: c}
	flags.toggle("a|uto-retry", "wait until the job runs", &s.wait)
	flags.toggle("r|emove-on-interrupt", "remove the job if Ctrl-C ends this command", &s.removeOnInterrupt)
	flags.toggle("t tt", "give the command a terminal", &s.tty)
	flags.toggle("T", "give the shell no terminal", &s.noTTY)
	flags.when("x", "forward no X11, as always", func() {})
	flags.stopAtWord = true
	return func(ctx context.Context, words []string) error {
		if len(words) == 0 {
			return errors.New("give a job, as CLUSTER, CLUSTER.PROC or CLUSTER.PROC.NODE")
		}
		// As for ssh, flags may also stand between the job and the command.
		command, err := flags.parse(words[1:])
		if err != nil {
			return err
		}
		return s.run(ctx, words[0], command)
	}
}

func (s *sshToJob) run(ctx context.Context, job string, command []string) error {
	id, node, err := parseNode(job)
	if err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	local, options := terminal.Local{Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr}, sdk.ShellOptions{Node: node, Wait: s.wait}
	if len(command) > 0 {
		// Programs that call it in the place of ssh, such as rsync, count on a shell to read the words.
		options.Command = []string{"/bin/sh", "-c", strings.Join(command, " ")}
	}
	status, err := local.Shell(ctx, s.client, id, options, s.tty || !s.noTTY && len(command) == 0 && local.Attended())
	if interrupted, ok := errors.AsType[terminal.Interruption](err); ok {
		if err = nil; s.removeOnInterrupt && syscall.Signal(interrupted) != syscall.SIGPIPE {
			_, err = s.client.Remove(ctx, id.Target(), "condor_ssh_to_job was interrupted")
		}
	}
	if err != nil {
		return err
	}
	return exitStatus(status)
}

// parseNode reads CLUSTER, CLUSTER.PROC or CLUSTER.PROC.NODE.
func parseNode(word string) (id events.JobID, node int, _ error) {
	job, number := word, "0"
	if strings.Count(word, ".") == 2 {
		dot := strings.LastIndexByte(word, '.')
		job, number = word[:dot], word[dot+1:]
	}
	target, err := events.ParseTarget(job)
	n, bad := strconv.ParseUint(number, 10, 31)
	if err != nil || bad != nil {
		return id, 0, fmt.Errorf("%q is not CLUSTER, CLUSTER.PROC or CLUSTER.PROC.NODE", word)
	}
	return target.JobID(), int(n), nil
}
