package slotpolicy

import (
	"math"
	"sync"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/machine"
)

// Gauges are the slot attributes that change by themselves. They are measured
// only when an expression reads them.
type Gauges struct {
	// Read measures the machine.
	Read func() machine.Activity

	mu       sync.Mutex
	activity machine.Activity
	read     time.Time
	jobLoad  float64
	charged  time.Time
}

// Charge counts CPU time that jobs used towards their part of the load average.
func (g *Gauges) Charge(now time.Time, cpu events.Seconds) {
	const window = 60 // seconds, as the kernel's shortest average
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.After(g.charged) {
		g.jobLoad *= math.Exp(-now.Sub(g.charged).Seconds() / window)
		g.charged = now
	}
	g.jobLoad += float64(cpu) / window
}

// at returns the gauges as an ad.
func (g *Gauges) at(now time.Time) *classad.Ad {
	const fresh = 500 * time.Millisecond
	g.Charge(now, 0)
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Sub(g.read) > fresh {
		g.activity, g.read = g.Read(), now
	}
	load := func(f float64) classad.Value { return classad.Real(math.Round(100*f) / 100) }
	ad := new(classad.Ad)
	for _, prefix := range []string{"", "Total"} {
		ad.SetValue(prefix+"LoadAvg", load(g.activity.Load))
		ad.SetValue(prefix+"CondorLoadAvg", load(min(g.jobLoad, g.activity.Load)))
	}
	ad.SetValue("KeyboardIdle", seconds(g.activity.Keyboard))
	ad.SetValue("ConsoleIdle", seconds(g.activity.Console))
	ad.SetValue("ClockMin", classad.Int(int64(60*now.Hour()+now.Minute())))
	ad.SetValue("ClockDay", classad.Int(int64(now.Weekday())))
	return ad
}

func seconds(d time.Duration) classad.Value { return classad.Int(int64(d / time.Second)) }

func isGauge(name classad.Name) bool {
	switch name {
	case "loadavg", "totalloadavg", "condorloadavg", "totalcondorloadavg", "keyboardidle", "consoleidle", "clockmin", "clockday":
		return true
	}
	return false
}

// reading is the gauges at one time, as a scope.
type reading struct {
	gauges *Gauges
	now    time.Time
}

func (r reading) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if !isGauge(name) {
		return classad.Value{}, nil, false
	}
	return r.gauges.at(r.now).Lookup(name)
}

// layers is a scope in which the first that has a name wins.
type layers []classad.Scope

func (l layers) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	for _, scope := range l {
		if value, expr, ok := scope.Lookup(name); ok {
			return value, expr, true
		}
	}
	return classad.Value{}, nil, false
}
