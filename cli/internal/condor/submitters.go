package condor

import (
	"context"
	"maps"
	"slices"

	"github.com/roost-sched/roost/events"
)

// queueAds returns the ad of the pool's one queue, or with perUser that of each user who has jobs in it.
func (s *status) queueAds(ctx context.Context, perUser bool) (all []*ad, err error) {
	whole, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	host, _ := s.server()
	add := func(kind, name, prefix string, t totals) *ad {
		a := newAd(nil, s.now)
		a.setText("MyType", kind)
		a.setText("Name", name)
		a.setText("Machine", host)
		a.setInteger("MyCurrentTime", int(s.now.Unix()))
		a.setInteger(prefix+"RunningJobs", t[running]+t[suspended])
		a.setInteger(prefix+"IdleJobs", t[idle])
		a.setInteger(prefix+"HeldJobs", t[held])
		all = append(all, a)
		return a
	}
	owners := map[events.UserName]bool{}
	for _, cluster := range whole {
		owners[cluster.owner] = true
	}
	if !perUser {
		sum := whole.totals("")
		a := add("Scheduler", host, "Total", sum)
		a.setInteger("TotalRemovedJobs", sum[removed])
		a.setInteger("TotalJobAds", sum.all())
		a.setInteger("NumUsers", len(owners))
		return all, nil
	}
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		add("Submitter", string(owner)+userDomain, "", whole.totals(owner)).setText("ScheddName", host)
	}
	return all, nil
}

func (s *status) printQueues(all []*ad) {
	prefix := "Total"
	if s.view == viewSubmitters {
		prefix = ""
	}
	name := func(a *ad) string { return a.cell("Name") }
	names, machines := widest(all, 15, name), widest(all, 12, func(a *ad) string { return a.cell("Machine") })
	if !s.totalsOnly {
		s.sayf("%-*s %-*s RunningJobs   IdleJobs   HeldJobs", names, "Name", machines, "Machine")
		s.sayf("")
	}
	var run, wait, hold int
	counts := func(a *ad) (int, int, int) {
		return a.integer(prefix + "RunningJobs"), a.integer(prefix + "IdleJobs"), a.integer(prefix + "HeldJobs")
	}
	for _, a := range all {
		r, w, h := counts(a)
		if run, wait, hold = run+r, wait+w, hold+h; !s.totalsOnly {
			s.sayf("%-*s %-*s %11d %10d %10d", names, name(a), machines, a.cell("Machine"), r, w, h)
		}
	}
	if s.sayf(""); s.view == viewSchedd {
		s.sayf("%32s %18s %18s", "TotalRunningJobs", "TotalIdleJobs", "TotalHeldJobs")
		s.sayf("")
		s.sayf("%14s", "")
		s.sayf("%14s %17d %18d %18d", "Total", run, wait, hold)
		return
	}
	names = widest(all, 5, name)
	s.sayf("%*sRunningJobs   IdleJobs   HeldJobs", names, "")
	s.sayf("")
	for _, a := range all {
		r, w, h := counts(a)
		s.sayf("%*s %10d %10d %10d", names, name(a), r, w, h)
	}
	s.sayf("")
	s.sayf("%*s %10d %10d %10d", names, "Total", run, wait, hold)
}
