package launcher

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// ownFailure is ssh's exit status for a failure that is not the command's.
const ownFailure = 255

// Main takes over a process that was started as the launcher, and never returns
// there. In any other process it does nothing.
func Main() {
	if len(os.Args) == 0 || filepath.Base(os.Args[0]) != ProgramName {
		return
	}
	exit, err := run(os.Args[1:])
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, ProgramName+":", err)
		os.Exit(ownFailure)
	case exit.Signal != 0:
		os.Exit(128 + exit.Signal)
	}
	os.Exit(exit.Code)
}

func run(args []string) (events.Exit, error) {
	var stdin io.Reader = os.Stdin
	if len(args) > 1 && args[0] == rankOption {
		var err error
		if args, err = rankCommand(args[1:]); err != nil {
			return events.Exit{}, err
		}
	}
	if len(args) > 0 && args[0] == "-n" {
		stdin, args = strings.NewReader(""), args[1:]
	}
	if len(args) < 2 || strings.HasPrefix(args[0], "-") {
		return events.Exit{}, errors.New("usage: " + ProgramName + " [-n] NODE COMMAND [ARG…]")
	}
	if args[0] == standbyName {
		return events.Exit{}, standBy()
	}
	agent, err := dial(args[0])
	if err != nil {
		return events.Exit{}, err
	}
	id, command := rand.Text(), &Command{Line: []byte(strings.Join(args[1:], " "))}
	for _, entry := range os.Environ() {
		command.Env = append(command.Env, []byte(entry))
	}
	if _, err := agent.ask(Step{ID: id, Start: command}); err != nil {
		return events.Exit{}, err
	}
	go sendInput(args[0], id, stdin)
	return receiveOutput(agent, id)
}

// standBy keeps mpirun waiting until the node's own process is gone. Then it
// ends mpirun, which would wait on for a daemon that never comes.
func standBy() error {
	mpirun := os.Getppid()
	fmt.Fprintf(os.Stderr, "roost: mpirun waits here on node %s, since node 0 starts the ranks\n", os.Getenv("ROOST_NODE"))
	if _, err := dial(standbyName); err != nil || os.Getppid() != mpirun {
		return err
	}
	return syscall.Kill(mpirun, syscall.SIGKILL)
}

// sendInput has a connection of its own, since a step may wait for long. It
// stops where the command no longer reads.
func sendInput(target, id string, stdin io.Reader) {
	agent, err := dial(target)
	buffer := make([]byte, supervisor.ChunkSize)
	for number, n := 1, 1; n > 0 && err == nil; number++ {
		n, _ = stdin.Read(buffer) // an input that cannot be read has ended
		_, err = agent.ask(Step{ID: id, Input: &Input{Number: number, Data: buffer[:n]}})
	}
}

func receiveOutput(agent *connection, id string) (events.Exit, error) {
	for number := 1; ; number++ {
		result, err := agent.ask(Step{ID: id, Output: number})
		if err == nil {
			err = errors.Join(write(os.Stdout, result.Stdout), write(os.Stderr, result.Stderr))
		}
		if err != nil {
			return events.Exit{}, err
		}
		if result.Exit != nil {
			return *result.Exit, nil
		}
	}
}

func write(file *os.File, data []byte) (err error) {
	if len(data) > 0 {
		_, err = file.Write(data)
	}
	return err
}

// connection leads to the host's agent, and to the next one if that ends. It lasts as long as the process.
type connection struct {
	greeting Greeting
	conn     net.Conn
	decoder  *json.Decoder
}

// errHungUp is the end of an agent. The supervisor keeps its socket open, so a new connection waits for the next.
var errHungUp = errors.New("the host's agent hung up")

func dial(target string) (*connection, error) {
	run, err := strconv.ParseUint(os.Getenv(RunVariable), 10, 64)
	if err != nil {
		return nil, errors.New("it works only in a parallel job, with the job's ROOST_LAUNCHER_ variables")
	}
	c := &connection{greeting: Greeting{Run: hostapi.RunID(run), Target: target}}
	return c, c.connect()
}

func (c *connection) connect() (err error) {
	for {
		if c.conn, err = net.Dial("unix", os.Getenv(SocketVariable)); err != nil {
			return fmt.Errorf("cannot reach the host's agent: %w", err)
		}
		c.decoder = json.NewDecoder(c.conn)
		if _, err = exchange(c, c.greeting); !errors.Is(err, errHungUp) {
			return err
		}
	}
}

func (c *connection) ask(step Step) (Result, error) {
	for {
		result, err := exchange(c, step)
		if !errors.Is(err, errHungUp) {
			return result, err
		}
		if err := c.connect(); err != nil {
			return Result{}, err
		}
	}
}

func exchange[Message Greeting | Step](c *connection, message Message) (result Result, err error) {
	if json.NewEncoder(c.conn).Encode(message) != nil || c.decoder.Decode(&result) != nil {
		const pause = 50 * time.Millisecond
		_ = c.conn.Close()
		time.Sleep(pause)
		return Result{}, errHungUp
	}
	if result.Error != "" {
		err = errors.New(result.Error)
	}
	return result, err
}
