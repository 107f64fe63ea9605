package execute

import (
	"context"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// Account returns the one that an owner's jobs run as.
func (r *Runner) Account(ctx context.Context, owner events.UserName) (*account.Account, error) {
	return r.accounts.For(ctx, owner)
}

func (j *Job) chooseAccount(ctx context.Context) (err error) {
	if j.account, err = j.runner.Account(ctx, j.task.Owner); err != nil {
		return hold(events.HoldCannotStart, "cannot start on "+string(j.runner.host), err)
	}
	return nil
}
