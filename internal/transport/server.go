package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const idleConnections = 128

// server is one address of a pool.
type server struct {
	url string
	// base is what a request's path is appended to.
	base      string
	cleartext bool
	// http is used without an http.Client, so no redirect takes the token elsewhere.
	http *http.Transport
	next *server

	// heard is when the server last sent anything.
	heard  atomic.Pointer[time.Time]
	probes singleflight.Group
}

func newServer(text string, tlsConfig *tls.Config, dial DialFunc) (*server, error) {
	address, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	s := &server{url: strings.TrimSuffix(address.String(), "/")}
	s.base = s.url
	s.heard.Store(new(time.Time))
	if dial == nil {
		dial = (&net.Dialer{
			Timeout:         10 * time.Second,
			KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3},
		}).DialContext
		s.cleartext = Cleartext(text)
	}
	s.http = &http.Transport{
		DialContext:           dial,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   10 * time.Second,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       time.Minute,
		ExpectContinueTimeout: 30 * time.Second,
		DisableCompression:    true,
	}
	if address.Scheme == "unix" {
		s.base = "http://localhost"
		s.http.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dial(ctx, "unix", address.Path)
		}
	}
	return s, nil
}

// URLsFlag reads a --server. An empty one, as from a variable that is not set, must not lead to the default pool.
func URLsFlag(urls *[]string) func(list string) error {
	return func(list string) error {
		given := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		if len(given) == 0 || strings.HasPrefix(list, "-") {
			return errors.New("it needs a URL")
		}
		*urls = append(*urls, given...)
		return nil
	}
}

func parseURL(text string) (*url.URL, error) {
	full := text
	if !strings.Contains(text, "://") {
		full = "http://" + text
	}
	address, err := url.Parse(full)
	if err == nil && address.User == nil && address.RawQuery == "" && address.Fragment == "" {
		web := (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" && !strings.HasSuffix(address.Host, ":")
		socket := address.Scheme == "unix" && address.Host == "" && address.Path != ""
		if web || socket {
			return address, nil
		}
	}
	return nil, fmt.Errorf("%q is not a server URL; use http://HOST:PORT, https://HOST:PORT or unix:///PATH", text)
}

// Cleartext reports whether a server's URL leads over a network without TLS.
func Cleartext(text string) bool {
	address, err := parseURL(text)
	return err == nil && address.Scheme == "http" && !IsLoopback(address.Hostname())
}

// IsLoopback reports whether a URL's host is this machine by its very name.
func IsLoopback(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

func (s *server) hear() { s.heard.Store(new(time.Now())) }
