package execute

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/services/agent/internal/shell"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// Guest is one more process in a running job. It has the job's account, directory,
// environment, limits and driver, and ends with the job.
type Guest struct {
	Ends *shell.Ends
	job  *Job
	name string
}

// Enter starts what a client asks for.
func (j *Job) Enter(start *api.ShellStart) (_ *Guest, err error) {
	g := &Guest{job: j, name: "shell-" + rand.Text()}
	if start.Terminal != nil {
		g.Ends, err = shell.OpenTerminal(start.Terminal.WindowSize, j.account.Credential)
	} else {
		g.Ends, err = shell.OpenPipes(len(j.named), j.account.Credential)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a terminal or pipes on %s: %w", j.runner.host, err)
	}
	defer g.Ends.CloseTheirs()
	if _, err := g.call(supervisor.Visit(g.name, j.guestCommand(start), g.Ends.Theirs)); err != nil {
		g.Ends.Close()
		return nil, err
	}
	return g, nil
}

func (j *Job) guestCommand(start *api.ShellStart) *supervisor.Command {
	env := map[string]string{}
	for _, variable := range j.command.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	addClientVariables(env, start)
	command := j.command
	command.Args = shellstream.DefaultCommand()
	if len(start.Command) > 0 {
		// The search of PATH is left to a process that sees what the job sees.
		command.Args = slices.Concat([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, start.Command)
	}
	command.Path, command.Env, command.Terminal = command.Args[0], flatten(env), start.Terminal != nil
	return &command
}

// call needs no context: the supervisor answers every call, or is dead.
func (g *Guest) call(call *supervisor.Call) (supervisor.Answer, error) {
	answer := g.job.Call(context.Background(), call)
	if answer.Error == "" && answer.Exit.Signal != int(syscall.SIGKILL) {
		return answer, nil
	}
	ended := fmt.Errorf("the program of job %s has ended, and its shells with it", g.job.task.Job)
	select {
	case <-g.job.Gone():
		return answer, ended
	case <-g.job.First().Done():
		if len(g.job.task.Gang) == 0 {
			return answer, ended
		}
	default:
	}
	if answer.Error == "" {
		return answer, nil
	}
	return answer, fmt.Errorf("on %s: %s", g.job.runner.host, answer.Error)
}

// Wait implements [shell.Process].
func (g *Guest) Wait() (events.Exit, error) {
	for number := 1; ; number++ {
		if answer, err := g.call(&supervisor.Call{Name: g.name, Output: number}); err != nil || answer.Exited {
			g.HangUp() // The supervisor counts it until then.
			return answer.Exit, err
		}
	}
}

// HangUp implements [shell.Process].
func (g *Guest) HangUp() { _, _ = g.call(&supervisor.Call{Name: g.name, Close: true}) }

// OpenFile opens a file of the job's working directory, or else of its scratch directory, with the job's rights.
func (j *Job) OpenFile(ctx context.Context, name string) (file *os.File, err error) {
	for _, dir := range slices.Compact([]string{j.command.Dir, j.scratch}) {
		if file, err = j.runner.awaitOutput(ctx, j.task.Owner, j.account, within(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil && file.Name() == os.DevNull {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, err
}
