package submitfile

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
)

const sweep = `executable = /bin/sh
arguments = "--input '$(file)' --seed $(seed) --job $(Process)"
output = out/$Fn(file).out
error = out/$(Cluster).$(Process).err
log = sweep.log
getenv = true
request_memory = 2 GB
requirements = OpSys == "LINUX" && Memory > 1024
+Project = "sweep"
`

func benchmarkParse(b *testing.B, files map[string]string, entries int) {
	opts := Options{Dir: b.TempDir()}
	for i := range 100 {
		opts.Environ = append(opts.Environ, fmt.Sprintf("NAME%d=value", i))
	}
	writeFiles(b, opts.Dir, files)
	b.ReportAllocs()
	for b.Loop() {
		// A command parses once, in a new process. Without this, only a small
		// file would be spared the page faults, by the heap of the round before.
		b.StopTimer()
		debug.FreeOSMemory()
		b.StartTimer()
		s, err := ParseFile("job.sub", opts)
		if err != nil {
			b.Fatal(err)
		}
		if len(s.Cluster.Jobs) != entries {
			b.Fatalf("%d entries, want %d", len(s.Cluster.Jobs), entries)
		}
	}
}

func repeated(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func BenchmarkQueueFrom(b *testing.B) {
	for _, rows := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			benchmarkParse(b, map[string]string{"job.sub": sweep + "queue file,seed from rows", "rows": repeated("data/s%[1]d.csv, %[1]d\n", rows)}, rows)
		})
	}
}

func BenchmarkQueueStatements(b *testing.B) {
	const statements = 100_000
	benchmarkParse(b, map[string]string{"job.sub": sweep + repeated("seed = %d\nqueue\n", statements)}, statements)
}

func BenchmarkMillionLikeJobs(b *testing.B) {
	benchmarkParse(b, map[string]string{"job.sub": sweep + "queue 1000000"}, 1)
}
