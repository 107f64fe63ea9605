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

// SetServerAccount names the account of the pool's server, as which no job runs.
func (r *Runner) SetServerAccount(name string) { r.accounts.SetServer(name) }

func (j *Job) chooseAccount(ctx context.Context) (err error) {
	j.account, err = j.runner.Account(ctx, j.task.Owner)
	return err
}
