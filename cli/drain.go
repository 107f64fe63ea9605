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
	flags.BoolVar(&c.all, "all", false, "every host that is in the pool now")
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
	names, err := c.hosts(ctx, s, args)
	if err != nil {
		return err
	}
	hosts := []api.Host{}
	for _, name := range names {
		host, done, err := c.change(ctx, s, name)
		if err != nil {
			return err
		}
		if hosts = append(hosts, host); !s.json {
			s.sayf("%s %s.", name, done)
		}
	}
	switch {
	case !s.json:
		return nil
	case len(args) == 1:
		return printJSON(s.stdout, hosts[0])
	default:
		return printJSON(s.stdout, map[string][]api.Host{"items": hosts})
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

// hosts checks several names first, so that a wrong one changes nothing.
func (c *drainCommand) hosts(ctx context.Context, s *session, args []string) (names []events.HostName, err error) {
	if c.all == (len(args) > 0) {
		return nil, errors.New("name the hosts, or give --all")
	}
	if c.all {
		all, err := sdk.Collect(s.client.Hosts(ctx))
		for i := range all {
			names = append(names, all[i].Name)
		}
		return names, err
	}
	for _, arg := range args {
		if names = append(names, events.HostName(arg)); len(args) > 1 && err == nil {
			_, err = s.client.Host(ctx, events.HostName(arg))
		}
	}
	return names, err
}

func (c *drainCommand) change(ctx context.Context, s *session, name events.HostName) (host api.Host, done string, err error) {
	switch {
	case c.remove:
		return api.Host{Name: name}, "has left the pool", s.client.RemoveHost(ctx, name)
	case c.undo:
		host, err = s.client.Undrain(ctx, name)
		return host, "is no longer drained", err
	}
	host, err = s.client.Drain(ctx, name, c.Drain)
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
	return host, done, err
}
