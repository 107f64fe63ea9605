package command

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/datadir"
)

// front is where a gateway listens, and the files by which local clients find it.
type front struct {
	dir         string
	tcp         *net.TCPListener
	socket      net.Listener
	tls         *tls.Config
	url, caFile string
	token       *adminToken
}

func openFront(flags *serverFlags, log *slog.Logger) (*front, error) {
	f := &front{dir: flags.broker.DataDir}
	err := f.listen(flags, log)
	if err == nil {
		err = f.publish()
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *front) listen(flags *serverFlags, log *slog.Logger) (err error) {
	if f.tls, err = flags.tls(); err != nil {
		return err
	}
	addr, err := net.ResolveTCPAddr("tcp", flags.listen)
	if err == nil {
		f.tcp, err = net.ListenTCP("tcp", addr)
	}
	if err != nil {
		return fmt.Errorf("--listen %s: %w", flags.listen, err)
	}
	f.url = f.localURL(addr.IP)
	if !flags.set.Changed("socket") {
		if f.socket, err = listenUnix(filepath.Join(f.dir, datadir.SocketFile), flags.socketMode()); err != nil {
			log.Warn("local users will need tokens; name another place with --socket", "error", err)
		}
	} else if flags.socket != "" {
		if f.socket, err = listenUnix(flags.socket, flags.socketMode()); err != nil {
			return fmt.Errorf("--socket: %w", err)
		}
	}
	return nil
}

// localURL returns a URL that works on this machine, and that the certificate is for.
func (f *front) localURL(ip net.IP) string {
	if ip == nil || ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	scheme, host := "http://", ip.String()
	if f.tls != nil {
		scheme = "https://"
		switch leaf := f.tls.Certificates[0].Leaf; {
		case leaf.VerifyHostname(host) == nil:
		case len(leaf.DNSNames) > 0:
			host = leaf.DNSNames[0]
		case len(leaf.IPAddresses) > 0:
			host = leaf.IPAddresses[0].String()
		}
	}
	addr, _ := f.tcp.Addr().(*net.TCPAddr)
	return scheme + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// listenUnix takes the place of a socket that a killed server left behind.
func listenUnix(path string, mode fs.FileMode) (net.Listener, error) {
	addr := &net.UnixAddr{Net: "unix", Name: path}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.DialUnix("unix", nil, addr); err == nil {
			return nil, errors.Join(fmt.Errorf("another server is listening on %s", path), conn.Close())
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	// Linux makes the file with the socket's mode, less the umask, so it is never more open than it should be.
	private := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), uint32(mode)) })
		return errors.Join(controlErr, err)
	}}
	listener, err := private.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// publish writes the URL last, since clients take it as the sign that the rest is there.
func (f *front) publish() (err error) {
	if f.token, err = loadAdminToken(filepath.Join(f.dir, datadir.TokenFile)); err != nil {
		return err
	}
	caFile := filepath.Join(f.dir, datadir.CAFile)
	if f.tls != nil {
		var chain []byte
		for _, der := range f.tls.Certificates[0].Certificate {
			chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
		}
		if err := renameio.WriteFile(caFile, chain, 0o644); err != nil {
			return err
		}
		f.caFile = caFile
	}
	return renameio.WriteFile(filepath.Join(f.dir, datadir.URLFile), []byte(f.url+"\n"), 0o644)
}

// close also takes the URL away, so that no client offers the admin token to
// whoever has the port next.
func (f *front) close() {
	_ = os.Remove(filepath.Join(f.dir, datadir.URLFile))
	if f.tcp != nil {
		_ = f.tcp.Close()
	}
	if f.socket != nil {
		_ = f.socket.Close()
	}
}

// excuse answers 503 if starting takes long, so that clients turn to another
// server. Calling stop hands the listener back.
func (f *front) excuse() (stop func()) {
	const quickStart = time.Second
	server := &http.Server{Handler: http.HandlerFunc(starting), ReadHeaderTimeout: time.Second}
	server.SetKeepAlivesEnabled(false)
	var listener net.Listener = borrowed{f.tcp}
	if f.tls != nil {
		listener = tls.NewListener(listener, f.tls)
	}
	done := make(chan struct{})
	timer := time.AfterFunc(quickStart, func() {
		defer close(done)
		_ = server.Serve(listener)
	})
	return func() {
		if !timer.Stop() {
			_ = server.Close()
			<-done
			_ = f.tcp.SetDeadline(time.Time{})
		}
	}
}

func starting(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		return
	}
	const status = http.StatusServiceUnavailable
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Problem{
		Status: status, Title: http.StatusText(status), Detail: "this server is reading the log, or waiting for the pool's other servers",
	})
}

// borrowed is a listener whose Close only interrupts Accept.
type borrowed struct{ *net.TCPListener }

func (b borrowed) Close() error { return b.SetDeadline(time.Now()) }
