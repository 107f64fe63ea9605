package transfer

import (
	"os"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// Resume is [Sandbox.Fill] for a scratch directory that an earlier agent filled.
func (b *Sandbox) Resume(scratch string, who *account.Account, given map[api.FileName]Version, received int64) (err error) {
	b.who, b.Given, b.Received = who, given, received
	b.root, err = os.OpenRoot(scratch)
	return err
}
