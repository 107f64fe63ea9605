package e2e

import (
	"slices"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

func TestStreamingAndTransferLimits(t *testing.T) {
	t.Parallel()
	p := newDomains(t)
	p.host("desk", "home", 0)
	p.host("far", "away", 2)

	t.Run("only the stream that is asked for", func(t *testing.T) {
		d := p.in(t)
		first, second, dir := pool.NewGate(t), pool.NewGate(t), d.dir(nil)
		id, _ := d.submit(dir, "shell = echo one; echo quiet >&2; "+first.Wait()+"; echo two; "+second.Wait()+"; echo three\n"+
			"output = out\nerror = err\nstream_output = true\nqueue")
		for i, gate := range []pool.Gate{first, second} {
			pool.Eventually(t, "the next line", func() bool { return slices.Equal(pool.Lines(dir+"/out"), []string{"one", "two"}[:i+1]) })
			if early := pool.Lines(dir + "/err"); early != nil {
				t.Errorf("stderr has %q already", early)
			}
			gate.Open()
		}
		d.succeeds(id)
		d.has(dir, files{"out": "one\ntwo\nthree\n", "err": "quiet\n"})
	})

	t.Run("too much input", func(t *testing.T) {
		d := p.in(t)
		id, _ := d.submit(d.dir(files{"in": string(make([]byte, 1<<20+1))}), "shell = true\ntransfer_input_files = in\nmax_transfer_input_mb = 1\nqueue")
		d.isHeld(id, events.HoldOverInputSize, "1048577 bytes")
		d.MustRun("edit", id.String(), "max_transfer_input_mb=2")
		d.MustRun("release", id.String())
		d.succeeds(id)
	})

	t.Run("too much output loses no other", func(t *testing.T) {
		d := p.in(t)
		dir := d.dir(nil)
		id, _ := d.submit(dir, "shell = echo said; head -c 1048576 /dev/zero > big; echo 42 > small\noutput = out\nmax_transfer_output_mb = 1\nqueue")
		d.isHeld(id, events.HoldOverOutputSize, "big has 1048576 bytes")
		d.has(dir, files{"out": "said\n", "small": "42\n"})
	})
}
