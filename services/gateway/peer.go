package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/user"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// peerKey holds a [peer] in the context of a connection to the Unix socket.
type peerKey struct{}

// peer says who opened a connection.
type peer func() (api.Identity, error)

func withPeer(ctx context.Context, conn net.Conn) context.Context {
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
	account, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return api.Identity{}, refuse(http.StatusUnauthorized, "the server knows no account with uid %d; use a token", uid)
	}
	identity := api.Identity{Name: events.UserName(account.Username), Role: events.RoleUser}
	if uid == 0 || uid == serverUID {
		identity.Role = events.RoleAdmin
	}
	return identity, nil
}
