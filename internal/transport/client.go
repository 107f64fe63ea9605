// Package transport is the HTTP client under the SDK and the agent.
//
// A client knows one or more servers of a pool. It stays with the one that
// works and moves on when that one fails or falls silent. It sends a request
// again only where that cannot do a thing twice. A refusal is an
// [*api.Problem], and a pool that did not answer an [*UnreachableError].
package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/roost-sched/roost/internal/patient"
)

// DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// CleartextVariable sets [Config.AllowCleartext] for commands, agents and the SDK.
const CleartextVariable = "ROOST_ALLOW_CLEARTEXT"

// CleartextAllowed reports whether the environment has [CleartextVariable] as 1 or true.
func CleartextAllowed() bool {
	allowed, _ := strconv.ParseBool(os.Getenv(CleartextVariable))
	return allowed
}

// Config says where a pool is and how to sign in to it.
type Config struct {
	// URLs are http://HOST:PORT, https://HOST:PORT or unix:///PATH. An entry
	// may be a comma list, and HOST:PORT alone means http.
	URLs  []string
	Token string
	// CAFile holds PEM certificates to trust in place of the system's.
	CAFile string
	// AllowCleartext lets the token go to an http URL of another machine.
	AllowCleartext bool
	// Dial, if set, opens every connection.
	Dial DialFunc
}

// Client is safe for concurrent use.
type Client struct {
	servers []*server
	token   string
	timing  timing
	// current is the server that the next request tries first.
	current atomic.Pointer[server]
	// reached is set once any server has taken a connection.
	reached atomic.Bool
}

// New checks the configuration. It opens no connection.
func New(config Config) (*Client, error) {
	tlsConfig, err := trust(config.CAFile)
	if err != nil {
		return nil, err
	}
	c := &Client{token: strings.TrimSpace(config.Token)}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token has a space or a control character in it")
	}
	for text := range strings.SplitSeq(strings.Join(config.URLs, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		s, err := newServer(text, tlsConfig, config.Dial)
		if err != nil {
			return nil, err
		}
		if s.cleartext && c.token != "" && !config.AllowCleartext {
			return nil, fmt.Errorf("the token would cross the network in the clear to %s; use https, or --allow-cleartext or %s=1", s.url, CleartextVariable)
		}
		c.servers = append(c.servers, s)
	}
	if len(c.servers) == 0 {
		return nil, errors.New("no server URL is given")
	}
	for i, s := range c.servers {
		s.next = c.servers[(i+1)%len(c.servers)]
	}
	c.current.Store(c.servers[0])
	c.timing = timingFor(len(c.servers))
	return c, nil
}

func trust(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	certificates, err := patient.ReadFile(context.Background(), caFile)
	if err != nil {
		return nil, fmt.Errorf("reading the CA file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// URLs returns the servers' addresses, in the order given.
func (c *Client) URLs() []string {
	urls := make([]string, len(c.servers))
	for i, s := range c.servers {
		urls[i] = s.url
	}
	return urls
}

// Close drops the idle connections. Calls under way go on.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.http.CloseIdleConnections()
	}
}

// leave moves on from a server that failed, unless another call already has.
func (c *Client) leave(s *server) { c.current.CompareAndSwap(s, s.next) }
