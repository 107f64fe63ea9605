package overview

import (
	"math"
	"slices"
	"strings"

	"github.com/roost-sched/roost/events"
)

const (
	// pageHosts is the most hosts on a page of the timeline.
	pageHosts = 50
	// grains is how many parts of a window the eye can tell apart.
	grains = 600
	// pageBars is shared out among a page's hosts. A host that has more is drawn more coarsely.
	pageBars = 20_000
)

// BarKind is what a bar stands for.
type BarKind string

// The kinds of bar.
const (
	Run         BarKind = "run"
	Reservation BarKind = "reservation"
	Drained     BarKind = "drained"
	Absent      BarKind = "absent"
	Unhealthy   BarKind = "unhealthy"
)

// Bar is a stretch of time on a host.
type Bar struct {
	Kind  BarKind         `json:"kind"`
	Start float64         `json:"start_s" doc:"From the window's start."`
	End   float64         `json:"end_s"`
	Core  int             `json:"core,omitempty" doc:"A run's first row in its track."`
	CPUs  int             `json:"cpus,omitempty"`
	Job   events.JobID    `json:"job,omitzero"`
	Owner events.UserName `json:"owner,omitempty"`
	Node  string          `json:"dag_node,omitempty"`
	Nodes int             `json:"nodes,omitempty" doc:"The size of a gang."`
	Jobs  int             `json:"jobs,omitempty" doc:"Runs too short to tell apart are one bar, named for the first."`
}

// Track is a host's row of the timeline.
type Track struct {
	Host events.HostName `json:"host"`
	CPUs int             `json:"cpus"`
	Bars []Bar           `json:"bars"`
}

// Timeline is a page of hosts against time.
type Timeline struct {
	Window
	Hosts  int     `json:"hosts" doc:"How many match, on all pages."`
	Tracks []Track `json:"tracks"`
}

// Timeline shows the hosts whose names have a text in them, but for the first skip.
func (r *Recording) Timeline(w Window, match string, skip int) Timeline {
	var names []events.HostName
	match = strings.ToLower(match)
	for name, host := range r.hosts {
		if host.shownIn(w) && strings.Contains(strings.ToLower(string(name)), match) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	timeline := Timeline{Window: w, Hosts: len(names), Tracks: []Track{}}
	names = names[min(skip, len(names)):]
	names = names[:min(pageHosts, len(names))]
	for _, name := range names {
		host := r.hosts[name]
		grain := w.seconds() / grains
		bars := host.bars(w, grain)
		for ; len(bars) > pageBars/len(names) && grain < w.seconds(); bars = host.bars(w, grain) {
			grain *= 2
		}
		timeline.Tracks = append(timeline.Tracks, Track{Host: name, CPUs: host.cpus, Bars: bars})
	}
	return timeline
}

func (h *hostRecord) shownIn(w Window) bool {
	return h.cpus > 0 && !h.joined.After(w.To) && (h.removed.IsZero() || h.removed.After(w.From))
}

// lane is where bars can follow one another so closely that they are drawn as one.
type lane struct {
	kind       BarKind
	core, cpus int
	// job keeps apart the reservations of different jobs.
	job events.JobID
}

func (h *hostRecord) bars(w Window, grain float64) []Bar {
	bars, last := []Bar{}, map[lane]int{}
	for _, s := range h.spans {
		start, end, inside := w.clip(s)
		if !inside {
			continue
		}
		bar, in := s.Bar, lane{kind: s.Kind, core: s.Core, cpus: s.CPUs}
		bar.Start, bar.End = toMillisecond(start), toMillisecond(end)
		if s.Kind == Reservation {
			in.job = s.Job
		}
		if at, ok := last[in]; ok && bars[at].absorbs(&bar, grain) {
			bars[at].End, bars[at].Jobs = max(bars[at].End, bar.End), bars[at].Jobs+bar.Jobs
		} else {
			last[in], bars = len(bars), append(bars, bar)
		}
	}
	return bars
}

// absorbs reports whether the next bar of a lane can be drawn as part of this one.
func (b *Bar) absorbs(next *Bar, grain float64) bool {
	switch {
	case next.Start-b.End > grain:
		return false
	case b.Kind != Run:
		return true
	case next.End-next.Start > 2*grain:
		return false
	}
	alike := b.Owner == next.Owner && b.Nodes == next.Nodes && b.Jobs > 1
	return alike || b.End-b.Start <= 2*grain
}

func toMillisecond(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
