package cli

import (
	"cmp"
	"context"
	"errors"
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
	cmd.AddCommand(poolCommand(&cobra.Command{Use: "set NAME LIMIT", Short: "Size a concurrency limit", Args: takes(2, 2)},
		func(ctx context.Context, s *session, args []string) error {
			size, err := parseNumber(args[1])
			if err != nil {
				return err
			}
			limit, err := s.client.SetLimit(ctx, events.LimitName(args[0]), events.Amount(size))
			if err != nil {
				return err
			}
			return printOne(s, limitListing(), limit)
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
		Short: "List users' fair shares, or set a priority factor or a ceiling",
		Long:  "List users and accounting groups. Priority is recent usage, in cores, times the\nfactor. Lower is better.",
		Args:  takes(0, 0),
	}, func(ctx context.Context, s *session, _ []string) error {
		return userListing().print(s, s.client.Users(ctx, s.past()))
	}))
	cmd.AddCommand(newSetUserCommand())
	return cmd
}

func newSetUserCommand() *cobra.Command {
	var cmd *cobra.Command
	var cpus, gpus int
	cmd = poolCommand(&cobra.Command{
		Use: "set NAME [FACTOR]", Short: "Set a priority factor or a user's ceilings; twice the factor is half the share", Args: takes(1, 2),
		Example: "  roost users set alice 2000\n  roost users set alice --max-cpus 64",
	}, func(ctx context.Context, s *session, args []string) (err error) {
		var change api.UserChange
		if cmd.Flags().Changed("max-cpus") {
			change.MaxCPUs = &cpus
		}
		if cmd.Flags().Changed("max-gpus") {
			change.MaxGPUs = &gpus
		}
		if len(args) == 2 {
			if change.Factor, err = parseNumber(args[1]); err != nil || change.Factor <= 0 {
				return cmp.Or(err, fmt.Errorf("the factor is %s, and must be above 0", args[1]))
			}
		} else if change == (api.UserChange{}) {
			return errors.New("give a factor, --max-cpus or --max-gpus")
		}
		user, err := s.client.ChangeUser(ctx, events.UserName(args[0]), change)
		if err != nil {
			return err
		}
		return printOne(s, userListing(), user)
	})
	cmd.Flags().IntVar(&cpus, "max-cpus", 0, "let the user's jobs hold at most `N` CPUs at once; -1 for the pool's ceiling")
	cmd.Flags().IntVar(&gpus, "max-gpus", 0, "the same for `N` GPUs")
	return cmd
}

func userListing() listing[api.User] {
	return listing[api.User]{
		header: []string{"NAME", "PRIORITY", "USAGE", "FACTOR", "CPUS_IN_USE", "IDLE_JOBS", "BOUNDS"},
		row: func(u api.User) []any {
			return []any{u.Name, number(u.Priority), number(u.Usage), number(u.Factor), u.CPUsInUse, u.Idle, boundsOf(&u)}
		},
		none: "No users yet.",
	}
}

func boundsOf(u *api.User) string {
	var bounds []string
	if u.Quota != nil {
		bounds = append(bounds, "quota "+number(*u.Quota))
	}
	if u.MaxCPUs != nil {
		bounds = append(bounds, count(*u.MaxCPUs, "CPU"))
	}
	if u.MaxGPUs != nil {
		bounds = append(bounds, count(*u.MaxGPUs, "GPU"))
	}
	return cmp.Or(strings.Join(bounds, ", "), "-")
}

func parseNumber(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return value, nil
}

// printOne shows what a command has changed.
func printOne[T any](s *session, rows listing[T], changed T) error {
	if s.json {
		return printJSON(s.stdout, changed)
	}
	return rows.print(s, each([]T{changed}))
}
