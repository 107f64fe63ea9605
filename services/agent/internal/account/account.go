// Package account chooses the account that a job runs as, and lends its rights
// to the agent for the job's files.
package account

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/internal/passwd"
)

const (
	// remembered is how long a change to the user database may go unseen.
	remembered = time.Minute
	// patience is how long a name service may take.
	patience = 30 * time.Second
)

// Account is a user of this host, or a guest.
type Account struct {
	Name string
	Home string
	// Credential is nil where it is the agent's own account.
	Credential *syscall.Credential
	// whyGuest says why the owner's own account does not serve. It is empty if that does.
	whyGuest string
}

// Same reports whether two accounts have one uid. A user's name may be that of a guest.
func (a *Account) Same(other *Account) bool {
	return a == other || a.Credential != nil && other.Credential != nil && a.Credential.Uid == other.Credential.Uid
}

// String names the account in a message, and says why it is a guest's.
func (a *Account) String() string {
	if a.whyGuest != "" {
		return "a guest (" + a.whyGuest + ")"
	}
	return a.Name
}

// Directory finds jobs' accounts. It is safe for concurrent use.
type Directory struct {
	// AllowRoot lets root's jobs run as root.
	AllowRoot bool
	// Guests is a directory of the agent's, which records the uids that it has given out.
	Guests string
	Logger *slog.Logger

	lookups singleflight.Group
	mu      sync.Mutex
	server  string
	known   map[events.UserName]*Account
	since   time.Time
}

// SetServer names the account of the pool's server, as which no job runs: it can read and write the log.
func (d *Directory) SetServer(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.server != name {
		d.server, d.since = name, time.Time{}
	}
}

// For returns the account for an owner's jobs. An agent that is not root has only
// its own. Root uses the owner's if that is a person's, and otherwise a guest's.
// While a name service fails it waits, since a guest in the owner's place would
// find other files and make other results. Its only error is that of ctx.
func (d *Directory) For(ctx context.Context, owner events.UserName) (*Account, error) {
	account, err := d.Try(ctx, owner)
	if err != nil && ctx.Err() == nil {
		d.Logger.Warn("an owner's jobs and files wait", "error", err)
	}
	for pauses := (transport.Backoff{}); err != nil; account, err = d.Try(ctx, owner) {
		if err := transport.Sleep(ctx, pauses.Next()); err != nil {
			return nil, err
		}
	}
	return account, nil
}

// Try is [Directory.For] without the wait: it fails while a name service does.
func (d *Directory) Try(ctx context.Context, owner events.UserName) (*Account, error) {
	d.mu.Lock()
	if time.Since(d.since) > remembered {
		d.known, d.since = map[events.UserName]*Account{}, time.Now()
	}
	known, server, account := d.known, d.server, d.known[owner]
	d.mu.Unlock()
	if account != nil {
		return account, nil
	}
	// A name service that hangs on one owner holds up no other.
	answer := d.lookups.DoChan(server+":"+string(owner), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		account, err := d.choose(ctx, string(owner), server)
		if err != nil {
			return nil, fmt.Errorf("cannot look up the account %s: %w", owner, err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		known[owner] = account
		return account, nil
	})
	select {
	case result := <-answer:
		account, _ = result.Val.(*Account)
		return account, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *Directory) choose(ctx context.Context, owner, server string) (*Account, error) {
	if os.Geteuid() != 0 {
		self, err := user.Current()
		if err != nil {
			return &Account{Name: strconv.Itoa(os.Geteuid())}, nil // A container's uid often has no name.
		}
		return &Account{Name: self.Username, Home: self.HomeDir}, nil
	}
	entry, err := passwd.ByName(ctx, owner)
	switch {
	case errors.Is(err, passwd.ErrUnknown):
		return d.guest(ctx, owner, "has no account there")
	case err != nil:
		return nil, err
	case entry.UID == 0 && d.AllowRoot:
		return &Account{Name: owner, Home: entry.Home}, nil
	case entry.System():
		return d.guest(ctx, owner, "is a system account")
	}
	// An account can have several names.
	if server != "" {
		switch its, err := passwd.ByName(ctx, server); {
		case err == nil && its.UID == entry.UID:
			return d.guest(ctx, owner, "is the server's account")
		case err != nil && !errors.Is(err, passwd.ErrUnknown):
			return nil, err
		}
	}
	groups, err := entry.Groups(ctx)
	return &Account{Name: owner, Home: entry.Home, Credential: &syscall.Credential{Uid: entry.UID, Gid: entry.GID, Groups: groups}}, err
}
