package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/table"
	"github.com/roost-sched/roost/sdk"
)

type statusCommand struct {
	sdk.SlotFilter
	slots, gpus bool
}

func newStatusCommand() *cobra.Command {
	c := new(statusCommand)
	cmd := withAt(poolCommand(&cobra.Command{
		Use:     "status [HOST]",
		Aliases: []string{"hosts"},
		Short:   "List the pool's hosts, or their slots",
		Long:    "List the pool's hosts, or their slots. What is free is what a job could be given now.",
		Example: "  roost status\n  roost status --slots --constraint 'Memory > 4096'",
		Args:    takes(0, 1),
	}, c.run))
	cmd.Flags().BoolVar(&c.slots, "slots", false, "a row for each slot")
	cmd.Flags().BoolVar(&c.gpus, "gpus", false, "a row for each GPU, with its kind and its job")
	cmd.MarkFlagsMutuallyExclusive("slots", "gpus")
	cmd.Flags().StringVar((*string)(&c.Constraint), "constraint", "", "with --slots, only those of which this ClassAd `EXPR` is true")
	return cmd
}

func (c *statusCommand) run(ctx context.Context, s *session, args []string) error {
	hosts := s.client.Hosts(ctx, s.past())
	if len(args) > 0 {
		c.Host = events.HostName(args[0])
		hosts = func(yield func(api.Host, error) bool) { yield(s.client.Host(ctx, c.Host, s.past())) }
	}
	switch {
	case c.slots:
		return printSlots(s, s.client.Slots(ctx, c.SlotFilter, s.past()))
	case c.Constraint != "":
		return errors.New("--constraint selects slots; add --slots")
	case c.gpus:
		return printGPUs(s, hosts)
	}
	return printHosts(s, hosts)
}

func printHosts(s *session, hosts iter.Seq2[api.Host, error]) error {
	var rows, cpus, free int
	err := listing[api.Host]{
		header: []string{"HOST", "STATE", "JOBS", "FREE_CPUS", "FREE_MEMORY", "FREE_GPUS", "DETAIL"},
		row: func(h api.Host) []any {
			rows, cpus, free = rows+1, cpus+h.CPUs, free+h.FreeCPUs
			gpus := ""
			if h.GPUs > 0 {
				gpus = fmt.Sprintf("%d/%d", h.FreeGPUs, h.GPUs)
			}
			return []any{
				h.Name, h.State, h.Jobs, fmt.Sprintf("%d/%d", h.FreeCPUs, h.CPUs), h.FreeMemory.Short() + "/" + h.Memory.Short(),
				gpus, withResources(h.Detail, h.Resources, func(name events.ResourceName, all int64) string {
					return fmt.Sprintf("%d/%d %s free", h.FreeResources[name], all, name)
				}),
			}
		},
		none: "No hosts. `roost token create HOST --role agent` prints the line that joins one.",
	}.print(s, hosts)
	if err == nil && rows > 1 {
		s.notef("%d hosts: %d of %d CPUs are free.", rows, free, cpus)
	}
	return err
}

func printSlots(s *session, slots iter.Seq2[api.Slot, error]) error {
	return listing[api.Slot]{
		header: []string{"SLOT", "TYPE", "STATE", "ACTIVITY", "CPUS", "MEMORY", "GPUS", "JOB", "OWNER", "DETAIL"},
		row: func(slot api.Slot) []any {
			job := ""
			if slot.Job.Cluster != 0 {
				job = slot.Job.String()
			}
			return []any{
				slot.Name, slot.Type, slot.State, slot.Activity, slot.CPUs, slot.Memory.Short(), slot.GPUs, job, slot.Owner,
				withResources(slot.Detail, slot.Resources, func(name events.ResourceName, n int64) string { return fmt.Sprint(n, " ", name) }),
			}
		},
		none: "No slots.",
	}.print(s, slots)
}

// withResources puts custom resources before a detail, since they have no columns.
func withResources(detail string, amounts map[events.ResourceName]int64, show func(events.ResourceName, int64) string) string {
	var parts []string
	for name, amount := range events.CountsOf(amounts).All() {
		parts = append(parts, show(name, amount))
	}
	if detail != "" {
		parts = append(parts, table.Shorten(detail, reasonWidth))
	}
	return strings.Join(parts, "; ")
}
