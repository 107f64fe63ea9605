package overview

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// story writes a log by hand, and records it.
type story struct {
	*Recording
	t     *testing.T
	claim events.ClaimID
}

func second(s float64) time.Time { return time.Unix(1e9, 0).Add(events.Seconds(s).Duration()) }

func newStory(t *testing.T, hosts ...events.HostName) *story {
	t.Helper()
	s := &story{Recording: Record(projection.New()), t: t}
	for _, host := range hosts {
		slot := events.SlotAd{Resources: events.Resources{CPUs: 4, Memory: 4096}, Partitionable: true}
		s.at(0, &events.HostJoined{Host: host, Ad: events.HostAd{Slots: []events.SlotAd{slot}}})
	}
	return s
}

func (s *story) at(when float64, data ...events.Data) {
	s.t.Helper()
	commit := make([]events.Event, len(data))
	for i := range data {
		commit[i] = events.Event{Seq: s.state.Seq + events.Seq(i+1), Time: second(when), Type: data[i].Type(), Data: data[i]}
	}
	if err := s.Take(commit); err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) submit(when float64, owner events.UserName, spec events.JobSpec) events.JobID {
	s.t.Helper()
	id := events.JobID{Cluster: s.state.LastCluster + 1}
	spec.Executable = "x"
	s.at(when, &events.JobSubmitted{
		JobRange: events.JobRange{Job: id, Count: 1}, Cluster: id.Cluster, Owner: owner, Spec: events.ClusterSpec{Jobs: []events.JobSpec{spec}},
	})
	return id
}

// start runs a job with a node on each host, and returns what ends it.
func (s *story) start(when float64, id events.JobID, cpus int, hosts ...events.HostName) (end func(float64)) {
	s.t.Helper()
	var matches, starts, ends []events.Data
	for node, host := range hosts {
		s.claim++
		ref := events.ClaimRef{Job: id, Claim: s.claim, Host: host, Node: node}
		matches = append(matches, &events.SlotMatched{
			ClaimRef: ref, Slot: 1, Nodes: len(hosts), Resources: events.Resources{CPUs: cpus}, Limits: s.state.Job(id).Spec.Get().ConcurrencyLimits,
		})
		starts = append(starts, &events.SlotClaimed{ClaimRef: ref}, &events.ClaimActivated{ClaimRef: ref})
		ends = append(ends, &events.ClaimDeactivated{ClaimRef: ref}, &events.ClaimReleased{ClaimRef: ref})
	}
	s.at(when, append(matches, starts...)...)
	return func(when float64) { s.at(when, append(ends, &events.JobCompleted{Job: id})...) }
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestATimelineShowsRunsGangsReservationsAndOutages(t *testing.T) {
	t.Parallel()
	s := newStory(t, "a", "b")
	serial := s.submit(0, "alice", events.JobSpec{})
	endSerial := s.start(10, serial, 3, "a")
	gang := s.submit(20, "bob", events.JobSpec{Universe: events.Parallel, MachineCount: 2})
	for _, when := range []float64{20, 30} {
		s.at(when, &events.ReservationMade{Job: gang, Expires: second(when + 60), Slots: []events.ReservedSlot{
			{Host: "b", Slot: 1, Resources: events.Resources{CPUs: 4}},
		}})
	}
	endSerial(40)
	s.start(40, gang, 4, "a", "b")
	s.at(70, &events.HostDrained{Host: "b"})
	s.at(80, &events.HostAbsent{Host: "b"})

	timeline := s.Timeline(Window{second(15), second(100)}, "", 0)
	node := Bar{Kind: Run, Start: 25, End: 85, CPUs: 4, Job: gang, Owner: "bob", Nodes: 2, Jobs: 1}
	same(t, "the tracks", timeline.Tracks, []Track{
		{"a", 4, []Bar{{Kind: Run, End: 25, CPUs: 3, Job: serial, Owner: "alice", Jobs: 1}, node}},
		{"b", 4, []Bar{
			{Kind: Reservation, Start: 5, End: 25, CPUs: 4, Job: gang, Owner: "bob"},
			node,
			{Kind: Drained, Start: 55, End: 65},
			{Kind: Absent, Start: 65, End: 85},
		}},
	})

	late := Record(s.state).Timeline(Window{second(80), second(100)}, "B", 0)
	node.Start, node.End = 0, 20
	same(t, "a recording that begins late", late.Tracks, []Track{{"b", 4, []Bar{{Kind: Absent, End: 20}, node}}})
}

func TestATimelineHasTheHostsOfItsTime(t *testing.T) {
	t.Parallel()
	var hosts []events.HostName
	for i := range 60 {
		hosts = append(hosts, events.HostName(fmt.Sprintf("n%02d", i)))
	}
	s := newStory(t, hosts...)
	s.at(10, &events.HostAbsent{Host: "n00"}, &events.HostRemoved{Host: "n00"})
	for _, want := range []struct {
		from, to            float64
		skip, hosts, tracks int
	}{{-9, -1, 0, 0, 0}, {0, 20, 0, 60, 50}, {0, 20, 50, 60, 10}, {11, 20, 50, 59, 9}, {0, 20, 99, 60, 0}} {
		got := s.Timeline(Window{second(want.from), second(want.to)}, "", want.skip)
		same(t, fmt.Sprintf("%+v", want), []int{got.Hosts, len(got.Tracks)}, []int{want.hosts, want.tracks})
	}
}

func TestShortRunsShareABarAndAllCount(t *testing.T) {
	t.Parallel()
	const runs = 5000
	s := newStory(t, "a")
	for i := range runs {
		s.start(float64(i), s.submit(float64(i), events.UserName(fmt.Sprint("user", i%20)), events.JobSpec{}), 2, "a")(float64(i) + 0.5)
	}
	whole := Window{second(0), second(runs)}
	bars, jobs := s.Timeline(whole, "", 0).Tracks[0].Bars, 0
	for _, bar := range bars {
		jobs += bar.Jobs
	}
	if len(bars) > grains || jobs != runs {
		t.Errorf("%d bars stand for %d runs", len(bars), jobs)
	}
	shares, mean := s.Charts(whole).Shares, 0.0
	for _, share := range shares {
		mean += share.Mean
	}
	if len(shares) != shownOwners+1 || shares[shownOwners].Owner != "" || math.Abs(mean-1) > 0.01 {
		t.Errorf("%d shares add up to %v CPUs, want ten and the rest, and 1", len(shares), mean)
	}
}

func TestChartsHaveMeansOfShareAndPeaksOfLimits(t *testing.T) {
	t.Parallel()
	s := newStory(t, "a")
	s.at(0, &events.LimitSet{Name: "matlab", Limit: 3})
	licensed := s.submit(0, "alice", events.JobSpec{ConcurrencyLimits: map[events.LimitName]events.Amount{"matlab": 2}})
	s.start(1.25, licensed, 4, "a")(1.5)
	s.start(2.5, s.submit(2.5, "bob", events.JobSpec{}), 2, "a")

	charts := s.Charts(Window{second(0), second(columns)})
	same(t, "the owners", []events.UserName{charts.Shares[0].Owner, charts.Shares[1].Owner}, []events.UserName{"bob", "alice"})
	same(t, "bob", charts.Shares[0].CPUs[:4], []float64{0, 0, 1, 2})
	same(t, "alice", charts.Shares[1].CPUs[:4], []float64{0, 1, 0, 0})
	same(t, "matlab", charts.Limits[0].InUse[:4], []float64{0, 2, 0, 0})
	same(t, "its size", slices.Compact(charts.Limits[0].Size), []float64{3})
	same(t, "the pool", slices.Compact(charts.Capacity), []float64{4})
	same(t, "waiting", charts.Waiting[:4], []float64{1, 1, 1, 0})
}
