package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// The scenarios of package rules take such jobs through their due times, which are a minute apart at least.
func TestACronJobKeepsItsTimeThroughARestart(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 1)
	// India's clocks are never changed.
	due := time.Now().Add(6 * time.Hour).Truncate(time.Minute).In(time.FixedZone("", 5*3600+1800))
	id, _ := d.submit(d.dir(nil), fmt.Sprintf("executable = /bin/true\ncron_minute = %d\n+CronHour = %d\ncron_time_zone = Asia/Kolkata\nqueue\n", due.Minute(), due.Hour()))
	pool.Eventually(t, "its due time", func() bool { return d.Job(id).DueAt.Equal(due) })
	d.Server.Kill(t)
	d.Restart()
	d.succeeds(d.Submit(pool.Shell("true")))
	d.explains(id, api.Deferred, due.UTC().Format(time.RFC3339))
	if times := d.Events(sdk.EventFilter{Types: []events.Type{events.TypeJobScheduled}}); len(times) != 1 {
		t.Errorf("it was scheduled %d times", len(times))
	}
	d.MustRun("edit", id.String(), fmt.Sprint("cron_hour=", due.Add(time.Hour).Hour()))
	pool.Eventually(t, "its new time", func() bool { return d.Job(id).DueAt.Equal(due.Add(time.Hour)) })
	d.MustRun("edit", id.String(), "cron_hour=", "cron_minute=")
	d.succeeds(id)
	d.Verify()
}
