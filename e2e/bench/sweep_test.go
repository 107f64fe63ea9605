package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// inputs says whether the jobs of a sweep read a file each, or all the same one.
type inputs string

const (
	ownInputs   inputs = "own"
	sharedInput inputs = "shared"
)

// place is where a job with files runs.
type place string

const (
	inPlace  place = "in-place"
	onCopies place = "copies"
)

// sweepScript is a small job. It takes its number, its input and the sweep's tag.
// No two files of any sweep are alike, so a store by content saves nothing.
const sweepScript = `echo out $2 $0; echo $2 $0 $PWD >&2; exec >result.$0; echo $2 $0; exec cat $1`

// sweep is a directory for small jobs, each with a 4 KB input, an output file, stdout and stderr.
type sweep struct {
	b        *testing.B
	dir, tag string
	jobs     int
	inputs   inputs
	place    place
}

func newSweep(b *testing.B, jobs int, in inputs, where place) sweep {
	b.Helper()
	s := sweep{b, pool.Dir(b), rand.Text(), jobs, in, where}
	for n := range jobs {
		if n == 0 || in == ownInputs {
			data := make([]byte, 4096)
			rand.Read(data)
			pool.WriteFile(b, s.dir, s.input(fmt.Sprint(n)), string(data))
		}
	}
	return s
}

// input names the input of the job with a number, which may be a macro.
func (s sweep) input(number string) string {
	if s.inputs == sharedInput {
		return "in"
	}
	return "in." + number
}

// submitFile writes the file that Roost and HTCondor both read.
func (s sweep) submitFile() string {
	s.b.Helper()
	input := s.input("$(Process)")
	transfer := "should_transfer_files = NO"
	if s.place == onCopies {
		transfer = "should_transfer_files = YES\ntransfer_input_files = " + input
	}
	return pool.WriteFile(s.b, s.dir, "sweep.sub", strings.Join([]string{
		"executable = /bin/sh", "transfer_executable = false", "initialdir = " + s.dir, transfer,
		fmt.Sprintf(`arguments = "-c '%s' $(Process) %s %s"`, sweepScript, input, s.tag),
		"output = out.$(Process)", "error = err.$(Process)", "log = sweep.log", fmt.Sprintln("queue", s.jobs),
	}, "\n"))
}

func (s sweep) read(name string) string {
	s.b.Helper()
	return string(pool.Must(os.ReadFile(filepath.Join(s.dir, name))).Or(s.b))
}

// loggedSuccess is in a job log once for each job that succeeded.
const loggedSuccess = "(return value 0)"

// logged reports whether the job log has every job's success.
func (s sweep) logged() bool {
	return count(filepath.Join(s.dir, "sweep.log"), loggedSuccess) == s.jobs
}

// check fails unless every job's files are in the directory, and it ran where it should.
func (s sweep) check() {
	s.b.Helper()
	for n := range s.jobs {
		number := fmt.Sprint(n)
		label := s.tag + " " + number
		stdout, stderr := s.read("out."+number), s.read("err."+number)
		ranIn, labelled := strings.CutPrefix(stderr, label+" ")
		if stdout != "out "+label+"\n" || !labelled || (ranIn == s.dir+"\n") != (s.place == inPlace) {
			s.b.Fatalf("job %d, to run %s, printed %q and %q", n, s.place, stdout, stderr)
		}
		if s.read("result."+number) != label+"\n"+s.read(s.input(number)) {
			s.b.Fatalf("job %d has a wrong result", n)
		}
	}
}
