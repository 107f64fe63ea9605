package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

type drainCommand struct {
	api.Drain
	at, until         string
	all, undo, remove bool
}

func newDrainCommand() *cobra.Command {
	c := new(drainCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "drain HOST... | --all",
		Short: "Keep new jobs off hosts, now or for a maintenance window",
		Long: "Keep new jobs off hosts. Those that run there finish, unless --evict is given.\n" +
			"Before a window that --at sets, only jobs that should end in time start there.",
		Example: `  roost drain node07 --reason 'new disk'
  roost drain --all --at 'saturday 8am' --until +4h
  roost drain node07 --undo`,
		Args: takes(0, math.MaxInt),
	}, c.run)
	flags := cmd.Flags()
	flags.BoolVar(&c.all, "all", false, "every host, also those that join before the drain ends")
	flags.StringVar(&c.Reason, "reason", "", "the `TEXT` that status shows")
	flags.StringVar(&c.at, "at", "", "begin at `TIME`: \"2026-12-24 14:05\", \"tomorrow 8am\", \"in 2h\"")
	flags.StringVar(&c.until, "until", "", "take jobs again at `TIME`, or after as long as in +4h")
	flags.BoolVar(&c.Evict, "evict", false, "stop the hosts' jobs when the drain begins, and queue them again")
	flags.BoolVar(&c.undo, "undo", false, "let the hosts take jobs again, and call off their windows")
	flags.BoolVar(&c.remove, "remove", false, "take absent hosts out of the pool for good")
	for _, flag := range []string{"evict", "reason", "at", "until"} {
		cmd.MarkFlagsMutuallyExclusive("undo", "remove", flag)
	}
	cmd.MarkFlagsMutuallyExclusive("all", "remove")
	return cmd
}

func (c *drainCommand) run(ctx context.Context, s *session, args []string) error {
	if err := c.readTimes(); err != nil {
		return err
	}
	if c.all == (len(args) > 0) {
		return errors.New("name the hosts, or give --all")
	}
	change := c.changeNamed
	if c.all {
		change = c.changeAll
	}
	hosts, err := change(ctx, s, args)
	for i := 0; i < len(hosts) && !s.json; i++ {
		s.sayf("%s %s.", hosts[i].Name, c.done(&hosts[i]))
	}
	switch {
	case err != nil:
		return err
	case !s.json:
		if c.all && !c.undo {
			s.sayf("Hosts that join are drained too. To call that off: roost drain --all --undo")
		}
		return nil
	case len(args) == 1:
		return printJSON(s.stdout, hosts[0])
	default:
		return printJSON(s.stdout, map[string][]api.Host{"items": append([]api.Host{}, hosts...)})
	}
}

func (c *drainCommand) readTimes() (err error) {
	now := time.Now()
	from := now
	if c.at != "" {
		if c.At, err = when.Ahead(c.at, now, now, time.Local); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
		from = c.At
	}
	if c.until != "" {
		if c.Until, err = when.Ahead(c.until, now, from, time.Local); err != nil {
			return fmt.Errorf("--until: %w", err)
		}
	}
	return nil
}

func (c *drainCommand) changeAll(ctx context.Context, s *session, _ []string) (_ []api.Host, err error) {
	if c.undo {
		err = s.client.UndrainPool(ctx)
	} else {
		err = s.client.DrainPool(ctx, c.Drain)
	}
	if err != nil {
		return nil, err
	}
	return sdk.Collect(s.client.Hosts(ctx))
}

// changeNamed checks several names first, so that a wrong one changes nothing.
func (c *drainCommand) changeNamed(ctx context.Context, s *session, names []string) (changed []api.Host, err error) {
	for i := 0; i < len(names) && len(names) > 1; i++ {
		if _, err := s.client.Host(ctx, events.HostName(names[i])); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		host := api.Host{Name: events.HostName(name)}
		switch {
		case c.remove:
			err = s.client.RemoveHost(ctx, host.Name)
		case c.undo:
			host, err = s.client.Undrain(ctx, host.Name)
		default:
			host, err = s.client.Drain(ctx, host.Name, c.Drain)
		}
		if err != nil {
			break
		}
		changed = append(changed, host)
	}
	return changed, err
}

// done says what has become of a host.
func (c *drainCommand) done(host *api.Host) (done string) {
	switch {
	case c.remove:
		return "has left the pool"
	case c.undo:
		return "is no longer drained"
	}
	if done = "is drained"; host.Window != nil {
		done = "will be drained from " + moment(host.Window.At)
	}
	if !c.Until.IsZero() {
		done += " until " + moment(c.Until)
	}
	switch {
	case host.Jobs == 0 || host.Window != nil:
	case c.Evict:
		done += ", and is stopping " + count(host.Jobs, "job")
	default:
		done += ", and still runs " + count(host.Jobs, "job")
	}
	return done
}
