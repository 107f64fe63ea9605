package e2e

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
)

func TestADeferredJobWaitsWithoutASlot(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 1)
	dir := d.dir(nil)
	tomorrow, _ := d.submit(dir, "executable = /bin/true\n+DeferralTime = time() + 86400\nqueue\n")
	at := time.Now().Add(time.Second).In(time.FixedZone("", -5*3600))
	soon := d.raw(dir, "true", func(s *api.JobSpec) { s.NotBefore = at })
	if job := d.succeeds(soon); job.StartedAt.Before(at) {
		t.Errorf("it started at %v, before %v", job.StartedAt, at)
	}
	d.explains(tomorrow, api.Deferred, "is deferred until")
	d.MustRun("edit", tomorrow.String(), "deferral_time=0")
	d.succeeds(tomorrow)
	d.Verify()
}
