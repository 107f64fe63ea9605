package transfer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/net/http/httpproxy"

	"github.com/roost-sched/roost/services/agent/internal/account"
)

const (
	webTries = 4
	// webStall is how long a server may neither send nor take a byte.
	webStall = 2 * time.Minute
)

// ProxiesOf returns those that a job's environment names. The agent's own are not the job's to use.
func ProxiesOf(environment map[string]string) httpproxy.Config {
	get := func(name string) string { return cmp.Or(environment[name], environment[strings.ToUpper(name)]) }
	return httpproxy.Config{HTTPProxy: get("http_proxy"), HTTPSProxy: get("https_proxy"), NoProxy: get("no_proxy")}
}

// web makes a job's requests. It has none of the agent's credentials.
type web struct{ client *http.Client }

func newWeb(who *account.Account, proxies httpproxy.Config) web {
	const mostRedirects = 10
	proxy := proxies.ProxyFunc()
	return web{&http.Client{
		Transport: &http.Transport{
			Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := who.Dial(ctx, network, address)
				return watched{conn}, err
			},
			// A file arrives as the server has it, compressed or not.
			DisableCompression: true,
		},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// A PUT that is followed as a GET would succeed, and store nothing.
			if next.Method != earlier[0].Method || len(earlier) >= mostRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}}
}

// watched is a connection that fails once nothing has moved on it for webStall.
type watched struct{ net.Conn }

func (w watched) Read(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(webStall))
	return w.Conn.Read(p)
}

func (w watched) Write(p []byte) (int, error) {
	_ = w.SetDeadline(time.Now().Add(webStall))
	return w.Conn.Write(p)
}

// do makes a request until take accepts the body of a good answer, or another try could not help.
func (w web) do(ctx context.Context, request func() (*http.Request, error), take func(io.Reader) error) error {
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		var mayPass bool
		if mayPass, last = w.try(request, take); last != nil && !mayPass {
			return struct{}{}, backoff.Permanent(last)
		}
		return struct{}{}, last
	}, backoff.WithMaxTries(webTries), backoff.WithMaxElapsedTime(0))
	return last
}

func (w web) try(request func() (*http.Request, error), take func(io.Reader) error) (mayPass bool, _ error) {
	r, err := request()
	if err != nil {
		return false, err
	}
	response, err := w.client.Do(r)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return !errors.As(err, new(*tls.CertificateVerificationError)), failed.Err
	} else if err != nil {
		return true, err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 {
		return status/100 == 5 || status == http.StatusTooManyRequests, fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	}
	err = take(response.Body)
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)), err
}

// withoutQuery is a URL as messages show it.
func withoutQuery(address string) string {
	shown, _, _ := strings.Cut(address, "?")
	return shown
}
