package execute

import (
	"cmp"
	"context"
	"errors"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/shell"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Client is the one of an interactive job.
type Client struct {
	api.ShellStart
	// Ends are set by the steps. Once the job has started, they are the agent's to close.
	Ends *shell.Ends
}

// HasClient reports whether a run's own process is connected to one.
func HasClient(task *hostapi.Task) bool { return task.Spec.Interactive != "" && task.Node == 0 }

// connectClient puts a terminal in the place of the job's three streams, or a pipe in that of its input.
func (j *Job) connectClient(context.Context) (err error) {
	client := j.run.Client
	if client == nil {
		return nil
	}
	if j.task.Spec.Interactive == events.InteractTTY {
		client.Terminal = cmp.Or(client.Terminal, new(api.Terminal))
		client.Ends, err = shell.OpenTerminal(client.Terminal.WindowSize, j.account.Credential)
	} else {
		client.Terminal = nil
		client.Ends, err = shell.OpenPipes(1, j.account.Credential)
	}
	if err != nil {
		return j.fault(events.HoldCannotStart, "cannot open a terminal or a pipe for its client", err)
	}
	addClientVariables(j.env, &client.ShellStart)
	for i, file := range client.Ends.Theirs {
		if file != nil {
			_ = j.named[i].Close() // An edit may have named one.
			j.named[i] = file
		}
	}
	return nil
}

// resumeClient refuses the job: its input ended with the agent, so even an exit may be a wrong result.
func (j *Job) resumeClient(context.Context) error {
	if HasClient(j.task) {
		return errors.New("its client was connected through that agent")
	}
	return nil
}

func (j *Job) disconnectClient() {
	if client := j.run.Client; client != nil && client.Ends != nil && j.Processes == nil {
		client.Ends.Close()
	}
}

func (j *Job) onTerminal() bool { return j.run.Client != nil && j.run.Client.Terminal != nil }

func addClientVariables(env map[string]string, start *api.ShellStart) {
	for name, value := range start.Environment {
		if _, own := env[name]; !own {
			env[name] = value
		}
	}
	if start.Terminal != nil {
		env["TERM"] = cmp.Or(start.Terminal.Type, env["TERM"], "dumb")
	}
}
