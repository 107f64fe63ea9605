package dashboard_test

import (
	"testing"
	"time"

	"github.com/roost-sched/roost/services/gateway/internal/dashboard"
	"github.com/roost-sched/roost/services/gateway/internal/dashboard/overview"
	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestAWindowWithTooManyEventsStartsLater(t *testing.T) {
	t.Parallel()
	p := gatewaytest.NewPool(t)
	charts := dashboard.ChartsOfFewEvents(t, p.Config.Journal, p.Config.Replica, 5)
	began := time.Now()
	var shown overview.Charts
	for jobs := 1; jobs <= 30; jobs++ {
		p.Admin.Submit(`{"executable":"x"}`)
		shown = charts()
		gatewaytest.Same(t, "the idle jobs at the end", shown.Waiting[len(shown.Waiting)-1], float64(jobs))
	}
	if shown.From.Before(began) || shown.Waiting[0] < 20 {
		t.Errorf("the window starts at %s with %v jobs: it shows time that was not recorded", shown.From, shown.Waiting[0])
	}
}
