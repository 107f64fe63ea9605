// Package bench measures the built binary beside its peers, in one run:
//
//	go test ./e2e/bench -bench . -benchtime 1x -timeout 1h
//
// It ends with a table of each figure and its target. Syncing is on throughout.
// HTCondor and Slurm are measured where they are installed and the run has root.
// docs/performance.md has the flags, and each benchmark's method.
package bench

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/roost-sched/roost/e2e/internal/pool"
)

// figures takes the rows of the closing table.
var figures io.Writer

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" || sandboxed() {
		os.Exit(m.Run())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	figures = table
	code := pool.Main(m)
	fmt.Println()
	if table.Flush() != nil {
		code = 1
	}
	os.Exit(code)
}

// note adds a figure that has no target.
func note(what, format string, values ...any) {
	fmt.Fprintf(figures, "%s\t%s\t\t\n", what, fmt.Sprintf(format, values...))
}

// judge adds a figure, its target and whether it is met.
func judge(what string, met bool, target, format string, values ...any) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Fprintf(figures, "%s\t%s\t%s\t%s\n", what, fmt.Sprintf(format, values...), target, verdict)
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median[T ~int64 | ~float64](n int, sample func() T) T {
	samples := make([]T, n)
	for i := range samples {
		samples[i] = sample()
	}
	return middle(samples)
}

func middle[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// syncTime is the median time to append a little to a file and sync it.
func syncTime(b *testing.B) time.Duration {
	b.Helper()
	file := pool.Must(os.Create(filepath.Join(pool.Dir(b), "sync"))).Or(b)
	defer file.Close()
	return median(201, func() time.Duration {
		return timed(func() {
			pool.Must(file.Write(make([]byte, 512))).Or(b)
			pool.Must(0, file.Sync()).Or(b)
		})
	})
}

// stamped waits for the time that a job writes with "date +%s%N".
func stamped(b *testing.B, path string) time.Time {
	b.Helper()
	await(b, "a job's timestamp", func() bool { return len(pool.Lines(path)) > 0 })
	return time.Unix(0, pool.Must(strconv.ParseInt(pool.Lines(path)[0], 10, 64)).Or(b))
}
