package rules_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

func TestThePoolsTransferLimitsBindJobsThatHaveNone(t *testing.T) {
	b, path := newBench(t), filepath.Join(t.TempDir(), "site")
	b.must(os.WriteFile(path, []byte("max_transfer_input_mb = 2 * 1024\nSCHEDD.MAX_TRANSFER_OUTPUT_MB = Runs * 1.5\n"), 0o600))
	site, err := config.Load(path, config.Options{Environ: []string{}})
	b.must(err)
	pool, err := site.Pool()
	if b.must(err); len(site.Warnings()) > 0 {
		t.Error(site.Warnings())
	}
	_, err = b.do(rules.Command{Configure: &pool})
	b.must(err)
	runs := map[string]events.Expression{"Runs": "3"}
	for want, spec := range map[string]events.JobSpec{
		"{2048, -1}": {},
		"{2048, 4}":  {Attributes: runs},
		"{5000, -1}": {Attributes: runs, MaxTransferInput: 5000, MaxTransferOutput: -1},
	} {
		b.expect(b.queue(spec), map[events.Expression]string{"{MaxTransferInputMB, MaxTransferOutputMB}": want})
	}
}
