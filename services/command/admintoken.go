package command

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/retry"
	"github.com/roost-sched/roost/services/internal/bearer"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/log/bus"
	"github.com/roost-sched/roost/services/internal/log/replica"
)

// adminToken is the token in a server's data directory.
type adminToken struct {
	path, secret string
	// fresh says that this run made it, so the pool does not know it yet.
	fresh bool
}

func loadAdminToken(path string) (*adminToken, error) {
	text, err := os.ReadFile(path)
	t := &adminToken{path: path, secret: strings.TrimSpace(string(text))}
	if errors.Is(err, fs.ErrNotExist) {
		err = t.renew()
	}
	return t, err
}

func (t *adminToken) renew() error {
	t.secret, t.fresh = bearer.New(), true
	return renameio.WriteFile(t.path, []byte(t.secret+"\n"), 0o600, renameio.WithStaticPermissions(0o600))
}

// renewUnlessValid replaces a token that was revoked, rather than bring it back.
func (t *adminToken) renewUnlessValid(r *replica.Replica) error {
	var valid bool
	r.View(func(state *projection.State) { _, valid = state.Token(bearer.Hash(t.secret), time.Now()) })
	if valid || t.fresh {
		return nil
	}
	return t.renew()
}

// register returns true once the pool knows the token, or false if ctx ends first.
func (t *adminToken) register(ctx context.Context, b *bus.Client, r *replica.Replica) bool {
	if !t.fresh {
		return true
	}
	// Jobs submitted with it are then those of whoever runs the server.
	name := events.UserName("admin")
	if account, err := user.Current(); err == nil && rules.CheckUser("name", events.UserName(account.Username)) == nil {
		name = events.UserName(account.Username)
	}
	command := &rules.Command{By: rules.Server(), IssueToken: bearer.Issue(t.secret, name, events.RoleAdmin)}
	return retry.While(ctx, 100*time.Millisecond, retry.Always, func() error {
		result, err := b.Do(ctx, command)
		if err != nil {
			return err
		}
		return r.Wait(ctx, result.Seq)
	}) == nil
}
