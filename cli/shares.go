package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

func newLimitsCommand() *cobra.Command {
	cmd := withAt(poolCommand(&cobra.Command{Use: "limits", Short: "List the concurrency limits, or set one", Args: takes(0, 0)},
		func(ctx context.Context, s *session, _ []string) error {
			return limitListing().print(s, s.client.Limits(ctx, s.past()))
		}))
	cmd.AddCommand(setCommand("set NAME LIMIT", "Size a concurrency limit", limitListing(),
		func(ctx context.Context, s *session, name string, limit float64) (api.Limit, error) {
			return s.client.SetLimit(ctx, events.LimitName(name), events.Amount(limit))
		}))
	return cmd
}

func limitListing() listing[api.Limit] {
	return listing[api.Limit]{
		header: []string{"NAME", "LIMIT", "IN_USE"},
		row: func(l api.Limit) []any {
			size := "unlimited"
			if l.Limit != nil {
				size = number(*l.Limit)
			}
			return []any{l.Name, size, number(l.InUse)}
		},
		none: "No limits. `roost limits set NAME LIMIT` makes one.",
	}
}

func newUsersCommand() *cobra.Command {
	cmd := withAt(poolCommand(&cobra.Command{
		Use:   "users",
		Short: "List users' fair shares, or set a priority factor",
		Long:  "List users and accounting groups. Priority is recent usage, in cores, times the\nfactor. Lower is better.",
		Args:  takes(0, 0),
	}, func(ctx context.Context, s *session, _ []string) error {
		return userListing().print(s, s.client.Users(ctx, s.past()))
	}))
	cmd.AddCommand(setCommand("set NAME FACTOR", "Set a priority factor; twice the factor is half the share", userListing(),
		func(ctx context.Context, s *session, name string, factor float64) (api.User, error) {
			return s.client.SetFactor(ctx, events.UserName(name), factor)
		}))
	return cmd
}

func userListing() listing[api.User] {
	return listing[api.User]{
		header: []string{"NAME", "PRIORITY", "USAGE", "FACTOR", "CPUS_IN_USE", "IDLE_JOBS"},
		row: func(u api.User) []any {
			return []any{u.Name, number(u.Priority), number(u.Usage), number(u.Factor), u.CPUsInUse, u.Idle}
		},
		none: "No users yet.",
	}
}

// setCommand gives a named thing a number, and shows the thing.
func setCommand[T any](use, short string, rows listing[T], set func(context.Context, *session, string, float64) (T, error)) *cobra.Command {
	return poolCommand(&cobra.Command{Use: use, Short: short, Args: takes(2, 2)}, func(ctx context.Context, s *session, args []string) error {
		value, err := strconv.ParseFloat(strings.TrimSpace(args[1]), 64)
		if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Errorf("%q is not a number", args[1])
		}
		changed, err := set(ctx, s, args[0], value)
		if err != nil {
			return err
		}
		if s.json {
			return printJSON(s.stdout, changed)
		}
		return rows.print(s, each([]T{changed}))
	})
}
