package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

type drainCommand struct {
	api.Drain
	undo, remove bool
}

func newDrainCommand() *cobra.Command {
	c := new(drainCommand)
	cmd := poolCommand(&cobra.Command{
		Use:     "drain HOST",
		Short:   "Keep new jobs off a host",
		Long:    "Keep new jobs off a host. Those that run there finish, unless --evict is given.",
		Example: "  roost drain node07 --reason 'new disk'\n  roost drain node07 --undo",
		Args:    takes(1, 1),
	}, c.run)
	flags := cmd.Flags()
	flags.StringVar(&c.Reason, "reason", "", "the `TEXT` that status shows")
	flags.BoolVar(&c.Evict, "evict", false, "stop the host's jobs and queue them again")
	flags.BoolVar(&c.undo, "undo", false, "let the host take jobs again")
	flags.BoolVar(&c.remove, "remove", false, "take an absent host out of the pool for good")
	cmd.MarkFlagsMutuallyExclusive("undo", "remove", "evict")
	cmd.MarkFlagsMutuallyExclusive("undo", "remove", "reason")
	return cmd
}

func (c *drainCommand) run(ctx context.Context, s *session, args []string) (err error) {
	host := api.Host{Name: events.HostName(args[0])}
	var done string
	switch {
	case c.remove:
		done, err = "has left the pool", s.client.RemoveHost(ctx, host.Name)
	case c.undo:
		done = "is no longer drained"
		host, err = s.client.Undrain(ctx, host.Name)
	default:
		done = "is drained"
		if host, err = s.client.Drain(ctx, host.Name, c.Drain); host.Jobs > 0 && c.Evict {
			done += ", and is stopping " + count(host.Jobs, "job")
		} else if host.Jobs > 0 {
			done += ", and still runs " + count(host.Jobs, "job")
		}
	}
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s.stdout, host)
	}
	s.sayf("%s %s.", host.Name, done)
	return nil
}
