package e2e

import (
	"slices"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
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
}
