package sdk

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/shellstream"
	"github.com/roost-sched/roost/internal/transport"
)

// Streams are this side of a process in a job.
type Streams struct {
	// Stdin is empty if it is nil. A read of it may still be under way when the call returns.
	Stdin io.Reader
	// Stdout and Stderr may be nil. On a terminal, all goes to Stdout.
	Stdout, Stderr io.Writer
	// Environment has variables to set where the job does not.
	Environment map[string]string
	// Terminal, if set, gives the process one, and Resize has its later sizes.
	Terminal *api.Terminal
	Resize   <-chan api.WindowSize
	// Connected, if set, is called once, before anything is read or written.
	Connected func()
}

// ShellOptions say what to start in a job. The zero value is a shell on node 0, without input or output.
type ShellOptions struct {
	Streams
	// Command is looked up in the job's PATH. Without one, a shell starts.
	Command []string
	// Node is the node of a parallel job.
	Node int
	// Wait waits until the job runs.
	Wait bool
}

// Shell runs one more process in a running job, with the job's account,
// directory, environment, limits and container, and returns how it ended.
// It resumes across a lost connection or server, for up to a minute. The
// process gets SIGHUP if ctx ends. A job that ends first is an [ErrConflict].
func (c *Client) Shell(ctx context.Context, id events.JobID, options ShellOptions) (events.Exit, error) {
	request := get(jobPath(id.Target())+"/shell", nil, unlessZero("node", options.Node), onlyIf(options.Wait, "wait", "true"))
	return c.converse(ctx, request, options.Command, &options.Streams)
}

// Attach is [Client.Shell] for the own process of a job whose spec has Interactive.
// It waits until the job runs. If ctx ends after that, the job is removed.
// A job that only takes its input from here prints as any other: see [Client.Output].
func (c *Client) Attach(ctx context.Context, id events.JobID, streams Streams) (events.Exit, error) {
	return c.converse(ctx, get(jobPath(id.Target())+"/attach", nil), nil, &streams)
}

func (c *Client) converse(ctx context.Context, request transport.Request, command []string, streams *Streams) (events.Exit, error) {
	start := api.ShellFrame{Start: &api.ShellStart{Command: command, Environment: streams.Environment, Terminal: streams.Terminal}}
	if err := checkStart(&start); err != nil {
		return events.Exit{}, &kindError{ErrInvalid, err}
	}
	request.Method, request.Repeatable, request.Wait = http.MethodPost, true, shellstream.Pulse
	request.Query.Set("name", rand.Text())
	// The connection outlasts ctx, to say that the client is leaving.
	connected, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer disconnect()
	stopDialling := context.AfterFunc(ctx, disconnect)
	conn, err := c.http.Upgrade(connected, request, api.ShellProtocol)
	if stopDialling(); err != nil {
		return events.Exit{}, cmp.Or(context.Cause(ctx), typed(err))
	}
	if streams.Connected != nil {
		streams.Connected()
	}
	host := shellstream.New(shellstream.Patience)
	_ = host.Send(start) // The stream is new.
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer host.Leave()
	defer context.AfterFunc(ctx, host.Leave)()
	helpers.Go(func() { c.carry(connected, host, conn, request) })
	helpers.Go(func() {
		defer disconnect()
		followSizes(host, streams.Resize)
	})
	go sendInput(host, streams.Stdin)
	exit, err := showOutput(host, streams)
	if errors.Is(err, shellstream.ErrLost) {
		err = &kindError{ErrUnavailable, fmt.Errorf("the job's host has not been heard from for %v: %w", shellstream.Patience, err)}
	} else if errors.Is(err, shellstream.ErrLeft) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return exit, err
}

func checkStart(start *api.ShellFrame) error {
	const roomForNumbers = 128
	if err := checkUTF8(start.Start); err != nil {
		return err
	}
	text, err := json.Marshal(start)
	if err == nil && len(text) > api.MaxShellLine-roomForNumbers {
		err = fmt.Errorf("the command and its variables are past the limit of %d KiB", api.MaxShellLine>>10)
	}
	return err
}

// carry gives a stream one connection after another, until it ends.
func (c *Client) carry(ctx context.Context, host *shellstream.Stream, conn io.ReadWriteCloser, request transport.Request) {
	request.Query.Set("resume", "true")
	for pauses := (transport.Backoff{}); ; {
		if conn := conn; conn != nil {
			// Closing TLS can wait for the other end.
			host.Carry(conn, func() { go conn.Close() })
		}
		if host.Err() != nil || transport.Sleep(ctx, pauses.Next()) != nil {
			return
		}
		var err error
		if conn, err = c.http.Upgrade(ctx, request, api.ShellProtocol); err == nil {
			pauses = transport.Backoff{}
		} else if transport.Status(err) == http.StatusGone {
			host.End(&kindError{ErrUnavailable, err})
		} else if !transport.Temporary(err) {
			host.End(typed(err))
		}
	}
}

func followSizes(host *shellstream.Stream, sizes <-chan api.WindowSize) {
	for {
		select {
		case size, open := <-sizes:
			if open {
				host.Resize(size)
			} else {
				sizes = nil
			}
		case <-host.Done():
			return
		}
	}
}

// sendInput ends the stream on a failed read, which the process must not take for the end of its input.
func sendInput(host *shellstream.Stream, input io.Reader) {
	for buffer := make([]byte, api.MaxShellData); input != nil; {
		n, err := input.Read(buffer)
		if n > 0 && host.Send(api.ShellFrame{Stdin: append([]byte(nil), buffer[:n]...)}) != nil {
			return
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			host.End(fmt.Errorf("reading the input: %w", err))
			return
		}
	}
	_ = host.Send(api.ShellFrame{StdinEnd: true}) // Receive has the same error.
}

func showOutput(host *shellstream.Stream, streams *Streams) (events.Exit, error) {
	for {
		frame, err := host.Receive()
		switch {
		case err != nil:
		case frame.Exit != nil:
			return *frame.Exit, nil
		case frame.Error != "":
			err = &kindError{ErrConflict, errors.New(frame.Error)}
		case len(frame.Stdout) > 0 && streams.Stdout != nil:
			_, err = streams.Stdout.Write(frame.Stdout)
		case len(frame.Stderr) > 0 && streams.Stderr != nil:
			_, err = streams.Stderr.Write(frame.Stderr)
		}
		if err != nil {
			return events.Exit{}, err
		}
	}
}
