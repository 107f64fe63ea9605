package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

// Small files travel within other requests, up to a size and a number, and through tunnels that earlier jobs left.
func TestSmallFilesTravelOnBothSidesOfEachBound(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 2)
	sizes := []int{0, 1, 8 << 10, 8<<10 + 1, 32 << 10, 32<<10 + 1, 32 << 10, 32 << 10, 32 << 10}
	for range 40 {
		sizes = append(sizes, 100)
	}
	const script = `for f in in.*; do tr a-z A-Z <$f >out.$f; done; cp out.in.2 twin; echo same; echo same >&2`
	for round := range 4 {
		given, made := files{}, files{"stdout": "same\n", "stderr": "same\n"}
		var names []string
		for i, size := range sizes {
			name, text := fmt.Sprint("in.", i), strings.Repeat(fmt.Sprintf("file %d of round %d\n", i, round), size)[:size]
			names, given[name], made["out."+name] = append(names, name), text, strings.ToUpper(text)
		}
		made["twin"] = made["out.in.2"]
		dir := d.dir(given)
		var id events.JobID
		if round%2 == 0 {
			id = d.raw(dir, script, func(s *api.JobSpec) { s.TransferInputFiles, s.Output, s.Error = names, "stdout", "stderr" })
		} else {
			id, _ = d.submit(dir, "shell = "+script+"\ntransfer_input_files = "+strings.Join(names, ",")+"\noutput = stdout\nerror = stderr\nqueue")
		}
		d.succeeds(id)
		d.has(dir, given, made)
		copied := d.dir(nil)
		d.MustRun("fetch", id.String(), "--to", copied)
		d.has(copied, made)
		if round == 1 {
			desk.Stop(t)
			desk.Restart()
		}
	}
}
