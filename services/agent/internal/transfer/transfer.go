// Package transfer moves the files of jobs that do not use them in place. It
// fills a scratch directory, sends back what the job made, and reads and writes
// the submitter's side for jobs on other hosts.
//
// Whatever a job or its spec names is opened with the job's rights. Contents are
// streamed, and checked against their digests wherever they come from.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Options describe the agent that a mover works for.
type Options struct {
	Agent  events.AgentID
	Host   events.HostName
	Client *transport.Client
	// CacheDir holds inputs by content hash, up to CacheSize.
	CacheDir  string
	CacheSize events.Megabytes
	Logger    *slog.Logger
}

// Mover is safe for concurrent use.
type Mover struct {
	Options
	cache    *cache
	sums     sums
	partials manifest.Partials

	sacking sync.Mutex
	sacks   map[events.UserName]*sacks
}

// Open takes over the cache that an earlier agent left.
func Open(options Options) (*Mover, error) {
	cache, err := openCache(options.CacheDir, int64(options.CacheSize)<<20)
	return &Mover{Options: options, cache: cache, partials: manifest.Partials{Agent: options.Agent}, sacks: map[events.UserName]*sacks{}}, err
}

// disk is the host as an account sees it.
func (m *Mover) disk(who *account.Account) manifest.Disk {
	return manifest.Disk{
		As: who.Do, Remember: m.sums.remember,
		OpenFile: func(name string) (*os.File, error) { return account.Open(name, os.O_RDONLY) },
		// os.OpenRoot alone would follow /proc/self/fd into the agent's own directories.
		OpenRoot: func(name string) (*os.Root, error) {
			dir, err := account.Open(name, os.O_RDONLY|syscall.O_DIRECTORY)
			if err != nil {
				return nil, err
			}
			defer dir.Close()
			return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(dir.Fd())))
		},
	}
}

// fault says where a failure happened and, where rights are the cause, to whom.
func (m *Mover) fault(who *account.Account, err error) *hostapi.Fault {
	fault := hostapi.FaultOf(err)
	if fault != nil && fault.Errno.Is(os.ErrPermission) {
		fault.Reason += fmt.Sprintf(" (on %s, as %s)", m.Host, who)
	} else if fault != nil {
		fault.Reason += fmt.Sprintf(" (on %s)", m.Host)
	}
	return fault
}

func (m *Mover) runPath(run hostapi.RunID, route string) string {
	return fmt.Sprintf("/v1/hosts/%s/runs/%d/%s", url.PathEscape(string(m.Host)), run, route)
}

// oneRound has the client try each server once, and leave the pauses to persist.
const oneRound = time.Nanosecond

// call persists in one request.
func (m *Mover) call(ctx context.Context, request transport.Request, answer any) error {
	request.Patience = oneRound
	return m.persist(ctx, func() error { return m.Client.JSON(ctx, request, answer) })
}

// persist tries again while the pool is out of reach or in trouble, until ctx ends.
func (m *Mover) persist(ctx context.Context, try func() error) error {
	var backoff transport.Backoff
	for warnAt := time.Now(); ; {
		err := try()
		if status := transport.Status(err); status != http.StatusUnauthorized && status != http.StatusInternalServerError && !transport.Temporary(err) {
			return err
		}
		if ctx.Err() == nil && time.Now().After(warnAt) {
			m.Logger.Warn("cannot transfer a job's files, and will keep trying", "error", err)
			warnAt = time.Now().Add(time.Minute)
		}
		if err := transport.Sleep(ctx, backoff.Next()); err != nil {
			return err
		}
	}
}

// limitError is a transfer past a limit that its job set.
type limitError struct {
	code events.HoldCode
	text string
}

func (e *limitError) Error() string { return e.text }

// Hold describes a failed transfer.
func Hold(code events.HoldCode, what string, err error) events.Hold {
	const longest = 1000
	if limit, ok := errors.AsType[*limitError](err); ok {
		code = limit.code
	}
	reason := what + ": " + err.Error()
	return events.Hold{Code: code, Subcode: int(hostapi.FaultOf(err).Errno), Reason: string([]rune(reason[:min(len(reason), longest)]))}
}
