package bench

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// BenchmarkWhatIf runs that of the command, which makes its export with the pure core.
func BenchmarkWhatIf(b *testing.B) {
	cmd := exec.Command("go", "test", "./services/command", "-run", "^$", "-bench", "WhatIf", "-benchtime", "1x")
	cmd.Dir = need.Checkout()
	output := pool.Must(cmd.Output()).Or(b)
	match := regexp.MustCompile(`([0-9.]+) s/replay`).FindSubmatch(output)
	if match == nil {
		b.Fatalf("no figure in:\n%s", output)
	}
	seconds := pool.Must(strconv.ParseFloat(string(match[1]), 64)).Or(b)
	judge("roost sim --export of 1,000,000 jobs", seconds < 120, "under 120 s", "%.0f s", seconds)
}
