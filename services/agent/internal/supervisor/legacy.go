package supervisor

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// rollPatience is how long a supervisor may take to greet a new agent, before it counts as hung.
const rollPatience = 20 * time.Second

// Legacy is what earlier agents left with the supervisor.
type Legacy struct {
	// Scratch is the directory that the supervisor was started with.
	Scratch string
	Notes   map[string][]byte
	// File is the one that went with a note, or nil.
	File     *os.File
	Families []Inherited
}

// Inherited is a family of an earlier agent's. It may be gone.
type Inherited struct {
	*Family
	Launch *Launch
	Born   time.Time
	Notes  map[string][]byte
}

// inherit connects to a supervisor that is there, and returns nil if none is that can serve.
func (c *Client) inherit() *Legacy {
	conn, err := dialAt(c.settings.Socket)
	if err != nil {
		return nil
	}
	l := newLink(conn)
	var r roll
	_ = conn.SetReadDeadline(time.Now().Add(rollPatience))
	err = l.decoder.Decode(&r)
	if err == nil && r.Version != protocolVersion {
		c.log.Warn("this release cannot take over the earlier one's jobs, so they are killed")
	}
	if err = errors.Join(err, conn.SetReadDeadline(time.Time{})); err != nil || r.Version != protocolVersion {
		closeAll(l.in.files)
		_ = conn.Close()
		return nil
	}
	l.process, _ = os.FindProcess(r.PID) // It cannot fail on Unix.
	legacy := &Legacy{Scratch: r.Settings.Scratch, Notes: r.Notes}
	for _, fd := range l.in.take(r.Files) {
		legacy.File = os.NewFile(uintptr(fd), "kept")
	}
	for _, e := range r.Families {
		f := newFamily(l, e.ID)
		l.add(f)
		l.deliver(e.Notices)
		legacy.Families = append(legacy.Families, Inherited{f, e.Launch, time.Now().Add(time.Duration(e.Born - Now())), e.Notes})
	}
	c.settings, c.link, c.families, c.deadline = r.Settings, l, r.LastFamily, r.Deadline
	go c.listen(l)
	return legacy
}

// atSocket gives a socket's path in a form that fits an address, however deep the data directory is.
func atSocket(path string, use func(*net.UnixAddr) error) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Name: "/proc/self/fd/" + strconv.Itoa(int(dir.Fd())) + "/" + filepath.Base(path)})
}

func dialAt(path string) (conn *net.UnixConn, err error) {
	err = atSocket(path, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	return conn, err
}

func listenAt(path string) (file *os.File, err error) {
	_ = os.Remove(path) // that of a supervisor that died
	err = atSocket(path, func(address *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		file, err = listener.File()
		return err
	})
	return file, err
}
