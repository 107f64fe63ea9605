package transport

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// counted is a server that counts its calls, probes aside.
type counted struct {
	*httptest.Server
	calls atomic.Int32
}

func serve(t *testing.T, answer func(call int32, w http.ResponseWriter, r *http.Request)) *counted {
	t.Helper()
	s := new(counted)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1") {
			answer(s.calls.Add(1), w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func fine(_ int32, w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `"fine"`) }

func hangUp(int32, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func open(t *testing.T, config Config) *Client {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func wantFine(t *testing.T, c *Client, r Request) {
	t.Helper()
	r.Path = "/v1/x"
	var answer string
	if err := c.JSON(t.Context(), r, &answer); err != nil || answer != "fine" {
		t.Fatalf("got %q, %v", answer, err)
	}
}

func missingSocket(t *testing.T) string {
	t.Helper()
	return "unix://" + filepath.Join(t.TempDir(), "s")
}

func TestStaysWithTheServerThatWorks(t *testing.T) {
	leaderless := serve(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	good := serve(t, fine)
	c := open(t, Config{URLs: []string{missingSocket(t) + ", " + leaderless.URL, good.URL + "/"}})
	for range 3 {
		wantFine(t, c, Request{})
	}
	if leaderless.calls.Load() != 1 || good.calls.Load() != 3 {
		t.Errorf("calls: %d and %d, want 1 and 3", leaderless.calls.Load(), good.calls.Load())
	}
}

func TestRepeatsOnlyWhatIsSafe(t *testing.T) {
	dying, good := serve(t, hangUp), serve(t, fine)
	post := Request{Method: http.MethodPost, Path: "/v1/x", JSON: 1}

	wantFine(t, open(t, Config{URLs: []string{missingSocket(t), good.URL}}), post)

	err := open(t, Config{URLs: []string{dying.URL, good.URL}}).JSON(t.Context(), post, nil)
	if unreachable, ok := errors.AsType[*UnreachableError](err); !ok || !unreachable.Uncertain || good.calls.Load() != 1 {
		t.Errorf("got %v, after %d calls of the second server", err, good.calls.Load())
	}

	post.Repeatable = true
	wantFine(t, open(t, Config{URLs: []string{dying.URL, good.URL}}), post)
}

func TestHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	s := serve(t, func(call int32, w http.ResponseWriter, r *http.Request) {
		if call == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	start := time.Now()
	wantFine(t, open(t, Config{URLs: []string{s.URL}}), Request{Method: http.MethodPost, JSON: "fine"})
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("tried again after %v", waited)
	}
}

func TestRefusalIsFinal(t *testing.T) {
	s := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"detail":"not for `+r.Header.Get("Authorization")+`"}`)
	})
	err := open(t, Config{URLs: []string{s.URL}, Token: "abc\r\n"}).JSON(t.Context(), Request{Path: "/v1/x"}, nil)
	if Status(err) != http.StatusForbidden || err.Error() != "not for Bearer abc" || s.calls.Load() != 1 {
		t.Errorf("got %v after %d calls", err, s.calls.Load())
	}
}

func TestPoolThatIsNotRunningGetsOneRound(t *testing.T) {
	var dials atomic.Int32
	c := open(t, Config{URLs: []string{"127.0.0.1:1,127.0.0.1:2"}, Dial: func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, os.ErrNotExist
	}})
	if err := c.JSON(t.Context(), Request{Path: "/v1/x"}, nil); !Temporary(err) || dials.Load() != 2 {
		t.Errorf("got %v after %d dials", err, dials.Load())
	}
}

func TestLeavesAPausedServer(t *testing.T) {
	t.Parallel()
	// Like a stopped process, it has a backlog and accepts nothing.
	paused, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer paused.Close()
	c := open(t, Config{URLs: []string{paused.Addr().String(), serve(t, fine).URL}})
	c.timing = timing{quiet: 20 * time.Millisecond, probe: 200 * time.Millisecond}
	wantFine(t, c, Request{Wait: time.Hour})
}

func TestWaitsForASlowServerThatLives(t *testing.T) {
	probes := make(chan struct{}, 1)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			select {
			case probes <- struct{}{}:
			default:
			}
			return
		}
		<-probes
		<-probes
		fine(0, w, r)
	}))
	defer s.Close()
	c := open(t, Config{URLs: []string{s.URL}})
	c.timing.quiet = 10 * time.Millisecond
	wantFine(t, c, Request{Method: http.MethodPost})
}

func TestStreamLeavesAServerThatIsCutOff(t *testing.T) {
	streaming := make(chan struct{})
	cutOff := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			select {
			case <-streaming:
				w.WriteHeader(http.StatusServiceUnavailable)
			default:
			}
			return
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer cutOff.Close()
	c := open(t, Config{URLs: []string{cutOff.URL, serve(t, fine).URL}})
	c.timing.quiet = 500 * time.Millisecond
	response, err := c.Stream(t.Context(), Request{Path: "/v1/x", Wait: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	close(streaming)
	if _, err := io.ReadAll(response.Body); !Temporary(err) || !errors.Is(err, errNotReady) {
		t.Errorf("got %v", err)
	}
	wantFine(t, c, Request{})
}

func TestTrustsOnlyTheCAFile(t *testing.T) {
	s := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fine(0, w, r) }))
	defer s.Close()
	err := open(t, Config{URLs: []string{s.URL}}).JSON(t.Context(), Request{Path: "/v1/x"}, nil)
	if err == nil || !strings.Contains(err.Error(), "ROOST_CA") {
		t.Errorf("got %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	wantFine(t, open(t, Config{URLs: []string{s.URL}, CAFile: file}), Request{})
}

func TestAddresses(t *testing.T) {
	open(t, Config{URLs: []string{"localhost:1", "http://[::1]:1", "https://head:1", "unix:///run/s"}, Token: "t"})
	for _, url := range []string{"HTTP://head:1/", "https://head:1,192.0.2.1:1"} {
		if _, err := New(Config{URLs: []string{url}, Token: "t"}); err == nil || !strings.Contains(err.Error(), "in the clear") {
			t.Errorf("a token for %s: %v", url, err)
		}
		open(t, Config{URLs: []string{url}, Token: "t", AllowCleartext: true})
		open(t, Config{URLs: []string{url}})
	}
	for _, bad := range []string{"", "ftp://head", "http://", "unix://run/s", "/run/s", "http://alice:secret@head"} {
		if _, err := New(Config{URLs: []string{bad}}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
