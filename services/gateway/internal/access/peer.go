package access

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// peerKey holds a [peer] in the context of a connection to the Unix socket.
type peerKey struct{}

// peer says who opened a connection.
type peer func() (api.Identity, error)

// WithPeer lets [Guard.Identify] find who opened a connection to the Unix socket.
func WithPeer(ctx context.Context, conn net.Conn) context.Context {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return ctx
	}
	return context.WithValue(ctx, peerKey{}, peer(sync.OnceValues(func() (api.Identity, error) {
		uid, err := peerUID(socket)
		if err != nil {
			return api.Identity{}, err
		}
		return localIdentity(uid, os.Geteuid())
	})))
}

func peerUID(socket *net.UnixConn) (int, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var credentials *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		credentials, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}

// localIdentity makes admins of root and of the server's own account, which can
// read the admin token anyway.
func localIdentity(uid, serverUID int) (api.Identity, error) {
	name := accountName(strconv.Itoa(uid))
	if name == "" {
		return api.Identity{}, problem.New(http.StatusUnauthorized, "the server knows no account with uid %d; use a token", uid)
	}
	identity := api.Identity{Name: events.UserName(name), Role: events.RoleUser}
	if uid == 0 || uid == serverUID {
		identity.Role = events.RoleAdmin
	}
	return identity, nil
}

// accountName is empty for an unknown uid. It asks getent for users of LDAP and
// the like, which a binary without cgo cannot see.
func accountName(uid string) string {
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	line, _ := exec.CommandContext(ctx, "getent", "passwd", uid).Output()
	name, _, _ := strings.Cut(string(line), ":")
	return name
}
