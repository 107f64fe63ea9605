package execute

import (
	"context"
	"fmt"
	"syscall"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// Account returns the one that an owner's jobs run as.
func (r *Runner) Account(ctx context.Context, owner events.UserName) (*account.Account, error) {
	return r.accounts.For(ctx, owner)
}

// SetServerAccount names the account of the pool's server, as which no job runs.
func (r *Runner) SetServerAccount(name string) { r.accounts.SetServer(name) }

// chooseAccount waits for a name service only if the job runs already. Otherwise
// the fault is one of the moment, and the job waits in the queue and holds no slot.
func (j *Job) chooseAccount(ctx context.Context) (err error) {
	if j.past != nil {
		j.account, err = j.runner.Account(ctx, j.task.Owner)
		return err
	}
	if j.account, err = j.runner.accounts.Try(ctx, j.task.Owner); err != nil {
		return &HoldError{events.Hold{Code: events.HoldCannotStart, Subcode: int(syscall.EAGAIN), Reason: fmt.Sprintf("%s %v", j.runner.host, err)}}
	}
	return nil
}
