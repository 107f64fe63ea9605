package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/sdk"
)

type eventsCommand struct {
	types        []string
	after, until string
	limit        uint
	follow       bool
	jobs         jobFilter
}

func newEventsCommand() *cobra.Command {
	c := new(eventsCommand)
	cmd := poolCommand(&cobra.Command{
		Use:   "events [ID]",
		Short: "Print the pool's log, or follow it",
		Long:  "Print the pool's log, or the events of some jobs. --json prints an event a line.\n" + idsHelp,
		Example: `  roost events --after now --follow
  roost events --type job.held,job.requeued --after yesterday`,
		Args: takes(0, 1),
	}, c.run)
	c.jobs.addConditions(cmd, allStates)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.types, "type", nil, "only these `TYPES`, such as job.completed")
	flags.StringVar(&c.after, "after", "0", "start after `SEQ|TIME`")
	flags.StringVar(&c.until, "until", "", "stop at `SEQ|TIME`")
	flags.UintVarP(&c.limit, "limit", "n", 0, "stop after `N` events")
	flags.BoolVarP(&c.follow, "follow", "f", false, "go on with new events as they happen")
	cmd.MarkFlagsMutuallyExclusive("until", "follow")
	return cmd
}

func (c *eventsCommand) run(ctx context.Context, s *session, args []string) error {
	filter, err := c.filter(ctx, s, args)
	if err != nil {
		return err
	}
	until := when.Point{Seq: ^events.Seq(0)}
	if c.until != "" {
		if until, err = when.Parse(c.until, time.Now(), time.Local); err != nil {
			return fmt.Errorf("--until: %w", err)
		}
	}
	buffer := bufio.NewWriterSize(s.stdout, 64<<10)
	out := io.Writer(buffer)
	if c.follow {
		out = s.stdout
	}
	log, err := c.log(ctx, s, args, filter)
	if err != nil {
		return err
	}
	for event, err := range log {
		if err == nil && isAfter(&event, until) {
			break
		} else if err == nil {
			err = printEvent(out, &event, s.json)
		}
		if err != nil {
			return errors.Join(err, buffer.Flush())
		}
	}
	return buffer.Flush()
}

// log leaves out the events of jobs that do not meet the conditions now.
func (c *eventsCommand) log(ctx context.Context, s *session, args []string, filter sdk.EventFilter) (iter.Seq2[events.Event, error], error) {
	read := s.client.Events
	if c.follow {
		read = s.client.Follow
	}
	if !c.jobs.hasConditions() {
		return read(ctx, filter), nil
	}
	targets, err := c.jobs.selected(ctx, s, args)
	if err != nil || len(targets) == 0 {
		return nil, cmp.Or(err, errNoneSelected)
	}
	left := filter.Limit
	filter.Limit = 0
	return func(yield func(events.Event, error) bool) {
		for event, err := range read(ctx, filter) {
			if about, ok := event.Data.(events.AboutJobs); err == nil && (!ok || !targets.overlaps(about.Jobs())) {
				continue
			}
			if left--; !yield(event, err) || left == 0 {
				return
			}
		}
	}, nil
}

func (c *eventsCommand) filter(ctx context.Context, s *session, args []string) (filter sdk.EventFilter, err error) {
	filter.Limit = int(min(c.limit, unlimited))
	for _, name := range c.types {
		filter.Types = append(filter.Types, events.Type(name))
	}
	if len(args) > 0 {
		if filter.Job, err = events.ParseRange(args[0]); err != nil {
			return filter, err
		}
	}
	after, err := when.Parse(c.after, time.Now(), time.Local)
	if err != nil {
		return filter, fmt.Errorf("--after: %w", err)
	}
	if filter.After = after.Seq; after.IsTime() {
		filter.After, err = seqAt(ctx, s.client, after)
	}
	return filter, err
}

// seqAt finds the last event at or before a time, by halving: event times never go back.
func seqAt(ctx context.Context, client *sdk.Client, point when.Point) (events.Seq, error) {
	high, err := client.Seq(ctx)
	var low events.Seq
	for err == nil && low < high {
		middle := high - (high-low)/2
		var found []events.Event
		found, err = sdk.Collect(client.Events(ctx, sdk.EventFilter{After: middle - 1, Limit: 1}))
		if len(found) == 0 || isAfter(&found[0], point) {
			high = middle - 1
		} else {
			low = middle
		}
	}
	return low, err
}

func isAfter(event *events.Event, point when.Point) bool {
	if point.IsTime() {
		return event.Time.After(point.Time)
	}
	return event.Seq > point.Seq
}

func printEvent(w io.Writer, event *events.Event, asJSON bool) error {
	if asJSON {
		return printJSON(w, event)
	}
	text := events.Describe(event.Data)
	if about, ok := event.Data.(events.AboutJobs); ok {
		text = jobRange(about.Jobs()) + " " + text
	}
	_, err := fmt.Fprintln(w, table.Clean(fmt.Sprintf("%6d  %s  %-18s  %-16s  %s", event.Seq, moment(event.Time), event.Type, event.Actor, text)))
	return err
}
