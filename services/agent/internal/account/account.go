// Package account chooses the account that a job runs as, and lends its rights
// to the agent for the job's files.
package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/passwd"
)

const (
	// nobody is the id that Linux gives to users whom it does not know.
	nobody = 65534
	// remembered is how long a change to the user database may go unseen.
	remembered = time.Minute
)

// Account is a user of this host.
type Account struct {
	Name string
	Home string
	// Credential is nil where it is the agent's own account.
	Credential *syscall.Credential
}

// Directory finds jobs' accounts. The zero value is ready for use.
type Directory struct {
	// AllowRoot lets root's jobs run as root.
	AllowRoot bool

	mu    sync.Mutex
	known map[events.UserName]*Account
	since time.Time
}

// For returns the account for an owner's jobs. An agent that is not root has
// only its own. Root uses the owner's, or nobody where there is none.
func (d *Directory) For(ctx context.Context, owner events.UserName) (*Account, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.since) > remembered {
		d.known, d.since = map[events.UserName]*Account{}, time.Now()
	}
	if account := d.known[owner]; account != nil {
		return account, nil
	}
	account, err := d.choose(ctx, string(owner))
	d.known[owner] = account
	return account, err
}

func (d *Directory) choose(ctx context.Context, owner string) (*Account, error) {
	if os.Geteuid() != 0 {
		self, err := user.Current()
		if err != nil {
			return &Account{Name: strconv.Itoa(os.Geteuid())}, nil // A container's uid often has no name.
		}
		return &Account{Name: self.Username, Home: self.HomeDir}, nil
	}
	account, err := lookup(ctx, owner)
	switch {
	case errors.Is(err, passwd.ErrUnknown), err == nil && account.Credential.Uid == 0 && !d.AllowRoot:
		return &Account{Name: "nobody", Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, nil
	case err != nil:
		return nil, fmt.Errorf("cannot look up the account %s: %w", owner, err)
	case account.Credential.Uid == 0:
		account.Credential = nil
	}
	return account, nil
}

func lookup(ctx context.Context, name string) (*Account, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	entry, err := passwd.ByName(ctx, name)
	if err != nil {
		return nil, err
	}
	groups, err := entry.Groups(ctx)
	if err != nil {
		return nil, err
	}
	return &Account{Name: name, Home: entry.Home, Credential: &syscall.Credential{Uid: entry.UID, Gid: entry.GID, Groups: groups}}, nil
}
