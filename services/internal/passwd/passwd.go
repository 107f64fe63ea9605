// Package passwd finds a host's accounts. It asks getent for those of LDAP and
// the like, which a binary without cgo cannot see.
package passwd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
)

// ErrUnknown says that there is no such account. Any other error says that nobody knows.
var ErrUnknown = errors.New("no such account")

// Account is a user of this host.
type Account struct {
	Name, Home string
	UID, GID   uint32
}

// ByName returns the account that has a name.
func ByName(ctx context.Context, name string) (Account, error) {
	if local, err := user.Lookup(name); err == nil {
		return accountOf(local)
	}
	account, err := getent(ctx, "--", name)
	if err == nil && account.Name != name {
		// getent also takes a number, and would give the name "1000" that uid.
		return Account{}, ErrUnknown
	}
	return account, err
}

// ByUID returns the account that has a uid.
func ByUID(ctx context.Context, uid uint32) (Account, error) {
	key := strconv.FormatUint(uint64(uid), 10)
	if local, err := user.LookupId(key); err == nil {
		return accountOf(local)
	}
	return getent(ctx, key)
}

// getent believes "no such account" only from before and after the directories have
// answered: one that returns just then may have it.
func getent(ctx context.Context, args ...string) (Account, error) {
	account, err := askGetent(ctx, args)
	// A host without getent, such as a bare container, has only /etc/passwd.
	if errors.Is(err, exec.ErrNotFound) {
		return Account{}, ErrUnknown
	}
	if !errors.Is(err, ErrUnknown) {
		return account, err
	}
	if err := checkSources(ctx, "passwd"); err != nil {
		return Account{}, err
	}
	return askGetent(ctx, args)
}

func askGetent(ctx context.Context, args []string) (Account, error) {
	const keyNotFound = 2
	line, err := exec.CommandContext(ctx, "getent", append([]string{"passwd"}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == keyNotFound {
		return Account{}, ErrUnknown
	}
	if err != nil {
		return Account{}, fmt.Errorf("getent passwd: %w", err)
	}
	fields := strings.Split(string(line), ":")
	if len(fields) < 7 {
		return Account{}, fmt.Errorf("getent passwd: %.80q is not an account", line)
	}
	return accountOf(&user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]})
}

func accountOf(entry *user.User) (Account, error) {
	ids, err := parseIDs(entry.Uid, entry.Gid)
	if err != nil {
		return Account{}, err
	}
	return Account{Name: entry.Username, Home: entry.HomeDir, UID: ids[0], GID: ids[1]}, nil
}

// Groups returns the ids of the groups that an account is in. A local account can be in a directory's.
func (a Account) Groups(ctx context.Context) ([]uint32, error) {
	groups, err := exec.CommandContext(ctx, "id", "-G", "--", a.Name).Output()
	if errors.Is(err, exec.ErrNotFound) {
		local := user.User{Username: a.Name, Gid: strconv.FormatUint(uint64(a.GID), 10)}
		groups, _ := local.GroupIds() // Without /etc/group it has its own group alone.
		return parseIDs(groups...)
	}
	if err != nil {
		return nil, fmt.Errorf("id -G: %w", err)
	}
	if err := checkSources(ctx, "group"); err != nil {
		return nil, err
	}
	return parseIDs(strings.Fields(string(groups))...)
}

func parseIDs(texts ...string) ([]uint32, error) {
	ids := make([]uint32, len(texts))
	for i, text := range texts {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids[i] = uint32(id)
	}
	return ids, nil
}
