package supervisor

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// agentEnd is the supervisor's connection to one agent.
type agentEnd struct {
	conn     *net.UnixConn
	in       *receiver
	decoder  *gob.Decoder
	requests chan delivery
	notices  chan []notice
}

type delivery struct {
	request
	files []int
}

func newAgentEnd(conn *net.UnixConn) *agentEnd {
	in := &receiver{conn: conn}
	return &agentEnd{conn, in, gob.NewDecoder(bufio.NewReaderSize(in, 64<<10)), make(chan delivery, 64), make(chan []notice)}
}

// start sends the roll, if there is one, ahead of any notice.
func (a *agentEnd) start(first *roll, files []int) {
	go func() {
		defer close(a.requests)
		for {
			var r request
			if a.decoder.Decode(&r) != nil {
				closeAll(a.in.files)
				return
			}
			a.requests <- delivery{r, a.in.take(r.Files)}
		}
	}()
	go func() {
		// The reader notices a dead agent.
		out := newSender(a.conn)
		if first != nil {
			_ = out.send(first, files)
		}
		for batch := range a.notices {
			_ = out.send(batch, nil)
		}
	}()
}

// acceptAgents lets in the supervisor's own account alone.
func acceptAgents() (<-chan *net.UnixConn, error) {
	file := os.NewFile(listenerFD, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	arrivals := make(chan *net.UnixConn)
	go func() {
		for {
			accepted, _ := listener.Accept()
			conn, ok := accepted.(*net.UnixConn)
			if !ok {
				time.Sleep(time.Second) // It is out of descriptors.
			} else if peer, err := PeerOf(conn); err == nil && int(peer.Uid) == os.Getuid() {
				arrivals <- conn
			} else {
				_ = conn.Close()
			}
		}
	}()
	return arrivals, nil
}

// PeerOf returns the process at the other end of a connection.
func PeerOf(conn *net.UnixConn) (peer *unix.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	failed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return peer, errors.Join(failed, err)
}

// greet hands every family to a new agent.
func (s *server) greet(conn *net.UnixConn) {
	if s.quitting {
		_ = conn.Close()
		return
	}
	r := &roll{
		Version: protocolVersion, PID: os.Getpid(), Settings: s.settings, Deadline: s.deadline,
		Notes: maps.Clone(s.notes), Files: len(s.files), LastFamily: s.lastFamily,
	}
	for _, families := range []map[familyID]*family{s.families, s.gone} {
		for _, f := range families {
			e := entry{ID: f.id, Launch: f.launch, Born: f.born, Notes: maps.Clone(f.notes)}
			if f.ending != nil {
				e.Notices = append(e.Notices, *f.ending)
			}
			if s.gone[f.id] != nil {
				e.Notices = append(e.Notices, f.farewell())
			}
			r.Families = append(r.Families, e)
		}
	}
	s.agent = newAgentEnd(conn)
	s.agent.start(r, slices.Clone(s.files))
}

func (s *server) loseAgent() {
	close(s.agent.notices)
	_ = s.agent.conn.Close()
	s.agent, s.backlog = nil, nil
	// Whoever reads the agent's log must not wait for the supervisor.
	_ = unix.Dup3(unix.Stdout, unix.Stderr, 0)
	s.arm()
}

// awaited reports whether there is an agent, or a result that only the supervisor could tell the next one.
func (s *server) awaited() bool {
	if s.quitting || s.agent != nil {
		return !s.quitting
	}
	for _, f := range s.gone {
		if f.fate != LeaseExpired {
			return true
		}
	}
	return false
}

// reachable is false once the data directory is gone, and with it any way for an agent to return.
func (s *server) reachable() bool {
	_, err := os.Lstat(s.settings.Socket)
	return !errors.Is(err, fs.ErrNotExist)
}
