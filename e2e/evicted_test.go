package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestAnEvictedJobGoesOnFromItsFiles(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("ash", "ash", 1)
	d.host("birch", "birch", 1)
	starts := filepath.Join(d.Dir, "starts")
	// It changes an input, adds to a listed directory, and makes its last listed output only at the end.
	dir := d.dir(files{"steps": "given\n", "run": `#!/bin/sh
mkdir -p work; echo step >>steps; echo part >>work/parts; : >empty
[ $(wc -l <steps) = 4 ] && exec cp steps result
echo $ROOST_HOST >>` + starts + `; exec sleep 300`})
	id, _ := d.submit(dir, "executable = DIR/run\ntransfer_input_files = steps\ntransfer_output_files = result, work\n"+
		"when_to_transfer_output = ON_EXIT_OR_EVICT\nqueue\n")
	for n := range 2 {
		pool.Eventually(t, fmt.Sprint("start ", n), func() bool { return len(pool.Lines(starts)) > n })
		if _, err := os.Stat(filepath.Join(dir, "work")); err == nil {
			t.Error("an evicted attempt's files were delivered")
		}
		d.MustRun("drain", "ash", "--undo")
		d.MustRun("drain", "birch", "--undo")
		d.MustRun("drain", pool.Lines(starts)[n], "--evict")
	}
	if job := d.succeeds(id); job.Attempts != 3 {
		t.Errorf("it took %d attempts", job.Attempts)
	}
	for name, want := range map[string]int{"result": 4, "work/parts": 3, "steps": 1} {
		if got := pool.Lines(filepath.Join(dir, name)); len(got) != want {
			t.Errorf("%s has %q, want %d lines", name, got, want)
		}
	}

	t.Run("a job that is killed while it saves goes on from the set before", func(t *testing.T) {
		d := d.in(t)
		starts := filepath.Join(d.Dir, "later starts")
		dir := d.dir(files{"run": `#!/bin/sh
found=$(cat state)
case $(cat '` + starts + `' | wc -l) in
0) echo whole >state;;
1) trap '' TERM; echo half >state;;
2) echo $found >result; exit;;
esac
echo $ROOST_HOST >>'` + starts + `'; exec sleep 300`})
		id, _ := d.submit(dir, "executable = DIR/run\njob_max_vacate_time = 2\n+WhenToTransferOutput = \"ON_EXIT_OR_EVICT\"\nqueue\n")
		for n := range 2 {
			pool.Eventually(t, fmt.Sprint("start ", n), func() bool { return len(pool.Lines(starts)) > n })
			d.MustRun("drain", "ash", "--undo")
			d.MustRun("drain", "birch", "--undo")
			d.MustRun("drain", pool.Lines(starts)[n], "--evict")
		}
		d.succeeds(id)
		if got := pool.Lines(dir + "/result"); len(got) != 1 || got[0] != "whole" {
			t.Errorf("the last attempt found %q", got)
		}
	})
	t.Run("ON_SUCCESS keeps a failure's files from the submitter", func(t *testing.T) {
		d := d.in(t)
		dir := d.dir(files{"result": "good\n", "run": "#!/bin/sh\necho $1 | tee result; exit $1"})
		for _, test := range []struct{ code, want string }{{"3", "good"}, {"0", "0"}} {
			id, _ := d.submit(dir, "executable = DIR/run\narguments = "+test.code+"\noutput = out\nwhen_to_transfer_output = on_success\nqueue\n")
			d.AwaitState(id, events.Completed)
			if result, out := pool.Lines(dir+"/result"), pool.Lines(dir+"/out"); result[0] != test.want || len(out) != 1 || out[0] != test.code {
				t.Errorf("after exit %s, the result is %q and the output %q", test.code, result, out)
			}
		}
	})
	d.Verify()
}
