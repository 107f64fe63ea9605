package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// A run of seconds is short enough for one close decision to move its mean, so the test keeps to one recording.
const mixedRun = "testdata/mixed-run.ndjson.gz"

var recordRun = flag.Bool("record", false, "record "+mixedRun+" again, on a real pool")

// recordMixedRun has three users run serial jobs, wide ones, gangs and licensed ones on two hosts.
func recordMixedRun(t *testing.T) {
	p := pool.Serve(t, pool.Config(t, "SOLVER_LIMIT = 1"))
	p.Agent("ash", "--cpus", "4", "--attr", "Fast=true")
	p.Agent("birch", "--cpus", "4")
	var clusters []events.ClusterID
	for round := range 4 {
		for i, shape := range []events.JobSpec{
			{Count: 12},
			{Count: 4, ConcurrencyLimits: map[events.LimitName]events.Amount{"solver": 1}},
			{Count: 3, RequestCPUs: 3},
			{Universe: events.Parallel, MachineCount: 5},
			{Count: 6, Requirements: "Fast =?= true", RequestCPUs: 2},
		} {
			spec := pool.Shell(fmt.Sprintf("sleep 0.%d", 3+(i+2*round)%5))
			spec = shape.Over(&spec)
			spec.Owner = []events.UserName{"root", "daemon", "nobody"}[i%3]
			clusters = append(clusters, p.Submit(spec).Cluster)
		}
	}
	for _, id := range clusters {
		if cluster := p.AwaitCluster(id); cluster.Failed > 0 {
			t.Fatalf("jobs failed: %+v", cluster)
		}
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, p.MustRun("audit", "export"))
	if err = errors.Join(err, packer.Close(), os.WriteFile(mixedRun, packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestReplayReproducesARecordedRun(t *testing.T) {
	t.Parallel()
	if *recordRun {
		recordMixedRun(t)
	}
	p := (&pool.Pool{Binary: pool.Binary()}).For(t)
	type figures struct {
		Jobs     int
		MeanWait float64 `json:"mean_wait_s"`
	}
	replay := func(flags ...string) (c struct {
		figures
		Recorded figures
		Limits   []struct{ Peak float64 }
	},
	) {
		if err := json.Unmarshal([]byte(p.MustRun(append([]string{"sim", "--export", mixedRun, "--json"}, flags...)...)), &c); err != nil {
			t.Fatal(err)
		}
		return c
	}
	same := replay()
	t.Log(p.MustRun("sim", "--export", mixedRun))
	if same.Jobs != 104 || same.Recorded.Jobs != 104 || same.Recorded.MeanWait < 1 || math.Abs(same.MeanWait/same.Recorded.MeanWait-1) > 0.1 {
		t.Errorf("with nothing changed: %+v", same)
	}
	more := replay("--add-hosts", "ash=2", pool.Config(t, "SOLVER_LIMIT = 3"))
	if more.MeanWait > same.MeanWait/2 || more.Limits[0].Peak != 3 || more.Recorded != same.Recorded {
		t.Errorf("with more hosts and licences: %+v", more)
	}
}
