// Package pool starts the built roost binary as real processes, for black-box
// tests and benchmarks. All that a test starts ends with the test.
package pool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/roost-sched/roost/internal/need"
)

// binaryVariable names a binary to test, which spares building one.
const binaryVariable = "ROOST_TEST_BINARY"

// Patience is how long a test waits for anything. Only a failure takes so long.
const Patience = 60 * time.Second

// binaries is the directory of what the tests build.
var binaries string

// Main builds the binary and runs a package's tests. Call it from TestMain.
func Main(m *testing.M) int {
	var err error
	if binaries, err = os.MkdirTemp("", "roost-bin-"); err == nil {
		defer os.RemoveAll(binaries)
		// Jobs run the binaries too, under other accounts.
		err = errors.Join(os.Chmod(binaries, 0o755), build())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "build roost:", err)
		return 1
	}
	return m.Run()
}

func build() error {
	if Binary() != "" {
		return nil
	}
	binary := filepath.Join(binaries, "roost")
	build := exec.Command("go", "build", "-ldflags=-s", "-o", binary, ".")
	build.Dir, build.Stderr = need.Checkout(), os.Stderr
	return errors.Join(build.Run(), os.Setenv(binaryVariable, binary))
}

// Binary returns the path of the binary under test.
func Binary() string { return os.Getenv(binaryVariable) }

// Dir returns a new directory in which a job of any account can write.
func Dir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "roost-test-") //nolint:usetesting // Only its owner can enter tb.TempDir.
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o777); err != nil {
		tb.Fatal(err)
	}
	return dir
}

// Eventually waits for a condition, and fails the test if it does not come.
func Eventually(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	Within(tb, Patience, what, condition)
}

// Within is Eventually for what takes long by design.
func Within(tb testing.TB, patience time.Duration, what string, condition func() bool) {
	tb.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(patience); !condition(); pause = min(pause*3/2, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("timed out waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Environ returns this process's environment without what would lead roost to another pool.
func Environ(extra ...string) []string {
	var env []string
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "ROOST_") && !strings.HasPrefix(entry, "_CONDOR_") {
			env = append(env, entry)
		}
	}
	return append(env, extra...)
}

// Process is a running roost command.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	output syncBuffer
}

// Spawn starts the binary. Its output is logged if the test fails.
func Spawn(tb testing.TB, env []string, args ...string) *Process {
	tb.Helper()
	return SpawnBinary(tb, Binary(), env, args...)
}

// SpawnBinary is Spawn for any roost binary, such as a release's.
func SpawnBinary(tb testing.TB, binary string, env []string, args ...string) *Process {
	tb.Helper()
	p := &Process{cmd: exec.Command(binary, args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = Environ(env...), &p.output, &p.output, time.Second
	if err := p.cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	tb.Cleanup(func() {
		p.Signal(syscall.SIGCONT)
		p.Stop(tb)
		if tb.Failed() {
			tb.Logf("roost %s:\n%s", strings.Join(args, " "), p.Output())
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what it has printed so far, on both streams.
func (p *Process) Output() string { return p.output.String() }

// Signal signals it, if it still runs.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Exited reports whether it has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait(tb testing.TB) int {
	tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		// Its goroutines' stacks say why.
		p.Signal(syscall.SIGQUIT)
		<-p.exited
		tb.Errorf("%s did not end", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and returns the exit code.
func (p *Process) Stop(tb testing.TB) int {
	tb.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait(tb)
}

// Kill is kill -9.
func (p *Process) Kill(tb testing.TB) {
	tb.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait(tb)
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
