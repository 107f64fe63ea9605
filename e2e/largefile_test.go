package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
)

// roundTrip sends a file to a job in another domain, which renames it so that it
// comes back. It returns the processes that the bytes went through.
func roundTrip(tb testing.TB, size int64, uploaded bool) map[string]*pool.Process {
	tb.Helper()
	d := newDomains(tb)
	processes := map[string]*pool.Process{"server": d.Server, "file-agent": d.host("desk", "home", 0).Process, "agent": d.host("far", "away", 1).Process}
	dir, hash := d.dir(nil), sha256.New()
	file := pool.Must(os.Create(dir + "/large")).Or(tb)
	pool.Must(io.CopyN(io.MultiWriter(file, hash), rand.NewChaCha8([32]byte{}), size)).Or(tb)
	pool.Must(0, file.Close()).Or(tb)

	const script = "sha256sum < large; mv large back"
	var id events.JobID
	if uploaded {
		id, _ = d.submit(dir, "shell = "+script+"\ntransfer_input_files = large\nqueue")
	} else {
		id = d.raw(dir, script, func(s *api.JobSpec) { s.TransferInputFiles = []string{"large"} })
	}
	for range size >> 27 { // Each wait has its own patience.
		_, _ = d.Admin.Wait(d.Context(), id.Cluster)
	}
	d.succeeds(id)
	back := pool.Must(os.Open(dir + "/back")).Or(tb)
	defer back.Close()
	returned, _, err := manifest.Sum(back)
	if want := fmt.Sprintf("%x", hash.Sum(nil)); err != nil || string(returned) != want || !strings.HasPrefix(d.Stdout(id), want) {
		tb.Errorf("sent %s; the job read %q, and %s came back (%v)", want, d.Stdout(id), returned, err)
	}
	return processes
}

func TestLargeFileTravelsBothWays(t *testing.T) {
	t.Parallel()
	for _, uploaded := range []bool{true, false} {
		roundTrip(t, 9<<20+1, uploaded)
	}
}

// BenchmarkGibibyteTransfer reports each process's peak resident memory.
func BenchmarkGibibyteTransfer(b *testing.B) {
	const limitMiB = 256
	for _, way := range []string{"uploaded", "relayed"} {
		b.Run(way, func(b *testing.B) {
			var processes map[string]*pool.Process
			for b.Loop() {
				processes = roundTrip(b, 1<<30, way == "uploaded")
			}
			for name, process := range processes {
				_, peak, _ := strings.Cut(string(pool.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))).Or(b)), "VmHWM:")
				var kib float64
				pool.Must(fmt.Sscan(peak, &kib)).Or(b)
				if b.ReportMetric(kib/1024, name+"-peak-MiB"); kib/1024 > limitMiB {
					b.Errorf("the %s took %.0f MiB", name, kib/1024)
				}
			}
		})
	}
}
