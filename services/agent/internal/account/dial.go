package account

import (
	"context"
	"net"
	"time"
)

// Dial makes a connection that is the account's own, to a firewall and to any
// server on this host that asks who is calling.
func (a *Account) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	// Without a race between address families, the socket is made on the calling thread.
	dialer := &net.Dialer{Timeout: 30 * time.Second, FallbackDelay: -1}
	err = a.Do(func() error {
		conn, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return conn, err
}
