package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// ProgramName is the name by which the binary knows that it is to follow a plan.
const ProgramName = "roost-container"

// Verb is what to do with a plan.
type Verb string

// The verbs.
const (
	// Start becomes the job's own process, and Enter a further one.
	Start Verb = "start"
	Enter Verb = "enter"
	// Explain finds out whether a job that exited with [Failed] ever started.
	Explain Verb = "explain"
	// Fetch unpacks an image in the plan's directory.
	Fetch Verb = "fetch"
	// Check fails if the runtime does, without any user's image.
	Check Verb = "check"

	// These run inside a container, and have no plan.
	hold    Verb = "hold"
	await   Verb = "await"
	find    Verb = "find"
	environ Verb = "environ"
)

// Failed is the exit code of a command that could not be started. Apptainer has the same one, and so may a job.
const Failed = 255

// Wrap returns the command that does a verb for another. The program is this binary.
func Wrap(program string, verb Verb, dir string, c supervisor.Command) supervisor.Command {
	c.Path, c.Args = program, slices.Concat([]string{ProgramName, string(verb), dir, c.Path}, c.Args[min(1, len(c.Args)):])
	return c
}

// Unwrap undoes [Wrap].
func Unwrap(c supervisor.Command) supervisor.Command {
	c.Path, c.Args = c.Args[3], c.Args[3:]
	return c
}

// Main takes over a process that [Wrap] started, and never returns there. In any other process it does nothing.
func Main() {
	if len(os.Args) < 3 || filepath.Base(os.Args[0]) != ProgramName {
		return
	}
	verb, operand := Verb(os.Args[1]), os.Args[2]
	err := do(verb, operand, os.Args[3:])
	if err == nil {
		os.Exit(0)
	}
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		fault = &Fault{Code: events.HoldBadImage, Text: err.Error()}
	}
	if text, _ := json.Marshal(fault); !slices.Contains([]Verb{Start, Explain, Fetch, Check}, verb) || os.WriteFile(filepath.Join(operand, faultFile), text, 0o600) != nil {
		fmt.Fprintln(os.Stderr, "roost:", err)
	}
	os.Exit(Failed)
}

func do(verb Verb, operand string, args []string) error {
	switch verb {
	case hold:
		return holdOpen(operand, args)
	case await:
		return awaitEntry(operand)
	case find:
		_, err := findProgram("/", operand, os.Getenv("PWD"), os.Getenv("PATH"))
		return err
	case environ:
		_, err := os.Stdout.WriteString(strings.Join(os.Environ(), "\x00"))
		return err
	default:
	}
	p, err := readPlan(operand)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		return errors.New("the command is missing")
	case verb == Fetch:
		return p.fetch()
	case verb == Check:
		return p.check()
	case verb == Explain:
		return p.explain(args[0])
	case verb == Start:
		p.first = true
		_ = os.Remove(p.path(faultFile)) // of an earlier start in the same directory
	}
	entrypoint := p.first && (p.Entrypoint || args[0] == "")
	if args[0] == "" {
		args = args[1:]
	}
	if p.Runtime.Kind == Apptainer {
		return p.becomeApptainer(args, entrypoint)
	}
	return p.becomeInPodman(args, entrypoint)
}

// become replaces this process. The thread that does so must have the signal that follows the supervisor's death.
func become(args, env []string) error {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0) // It fails only for a bad signal.
	return fmt.Errorf("cannot run %s: %w", args[0], unix.Exec(args[0], args, env))
}

// check runs this binary in an empty image, after the part of a fetch that needs no registry.
func (p *Plan) check() error {
	p.Image, p.Scratch = p.path("empty"), p.path("scratch")
	if err := errors.Join(os.Mkdir(p.Image, 0o755), os.Mkdir(p.Scratch, 0o700)); err != nil {
		return err
	}
	if p.Runtime.Kind == Apptainer {
		return p.explain("")
	}
	if err := p.inPodmanStore(`"$podman" images`); err != nil {
		return err
	}
	pid, err := p.startPodman()
	if err != nil {
		return err
	}
	self, _ := selfInside()
	return p.run(p.nsenter(pid, "/", nil, append(self, string(environ), "-")))
}

// Fault is why a verb failed.
type Fault struct {
	// Code is HoldCannotStart if the command is to blame, and else HoldBadImage.
	Code events.HoldCode
	Text string
}

func (f *Fault) Error() string { return f.Text }

// ReadFault returns the one in a plan's directory, or nil. The account could have written anything there.
func ReadFault(who *account.Account, dir string) *Fault {
	const most = 16 << 10
	var fault Fault
	err := who.Do(func() error {
		file, err := account.Open(filepath.Join(dir, faultFile), os.O_RDONLY|unix.O_NOFOLLOW)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return os.ErrInvalid
		}
		return json.NewDecoder(io.LimitReader(file, most)).Decode(&fault)
	})
	if err != nil {
		return nil
	}
	if fault.Text = lastWords(fault.Text); fault.Code != events.HoldCannotStart {
		fault.Code = events.HoldBadImage
	}
	return &fault
}
