// Package account chooses the account that a job runs as, and lends its rights
// to the agent for the job's files.
package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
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
	case errors.Is(err, errUnknown), err == nil && account.Credential.Uid == 0 && !d.AllowRoot:
		return &Account{Name: "nobody", Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, nil
	case err != nil:
		return nil, fmt.Errorf("cannot look up the account %s: %w", owner, err)
	case account.Credential.Uid == 0:
		account.Credential = nil
	}
	return account, nil
}

var errUnknown = errors.New("no such account")

func lookup(ctx context.Context, name string) (*Account, error) {
	entry, err := user.Lookup(name)
	var groups []string
	if err == nil {
		groups, _ = entry.GroupIds() // without /etc/group it has its own group alone
	} else if entry, groups, err = askNameService(ctx, name); err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{entry.Uid, entry.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &Account{Name: name, Home: entry.HomeDir, Credential: &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}

// askNameService finds users of LDAP and the like, which a binary without cgo cannot see.
func askNameService(ctx context.Context, name string) (*user.User, []string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	line, _ := exec.CommandContext(ctx, "getent", "passwd", "--", name).Output()
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	// getent also takes a number, and would give the owner "1000" that uid.
	fields := strings.Split(string(line), ":")
	if len(fields) < 7 || fields[0] != name {
		return nil, nil, errUnknown
	}
	groups, err := exec.CommandContext(ctx, "id", "-G", "--", name).Output()
	return &user.User{Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, strings.Fields(string(groups)), err
}
