package access

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
	"github.com/roost-sched/roost/services/internal/passwd"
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
	var known atomic.Pointer[api.Identity]
	return context.WithValue(ctx, peerKey{}, peer(func() (api.Identity, error) {
		if identity := known.Load(); identity != nil {
			return *identity, nil
		}
		uid, err := peerUID(socket)
		if err != nil {
			return api.Identity{}, err
		}
		identity, err := localIdentity(ctx, uid, uint32(os.Geteuid()))
		if err == nil {
			known.Store(&identity)
		}
		return identity, err
	}))
}

func peerUID(socket *net.UnixConn) (uint32, error) {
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
	return credentials.Uid, nil
}

// localIdentity makes admins of root and of the server's own account, which can
// read the admin token anyway.
func localIdentity(ctx context.Context, uid, serverUID uint32) (api.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	account, err := passwd.ByUID(ctx, uid)
	if errors.Is(err, passwd.ErrUnknown) {
		return api.Identity{}, problem.New(http.StatusUnauthorized, "the server knows no account with uid %d; use a token", uid)
	} else if err != nil {
		return api.Identity{}, problem.New(http.StatusServiceUnavailable, "the server cannot look up the account with uid %d: %v", uid, err)
	}
	identity := api.Identity{Name: events.UserName(account.Name), Role: events.RoleUser}
	if uid == 0 || uid == serverUID {
		identity.Role = events.RoleAdmin
	}
	return identity, nil
}
