package cli

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
)

const (
	// mostToldInFull is how many of a cluster's jobs get a line for each step.
	mostToldInFull = 20
	// mostTroubles is how many failures and holds of its other jobs get one.
	mostTroubles = 10
)

// narrator turns the events of some clusters into lines of progress.
type narrator struct {
	// troubles counts, for each watched cluster, the lines about jobs not told in full.
	troubles map[events.ClusterID]int
	attempts map[events.JobID]*attempt
	// thinned says that some jobs are not told in full.
	thinned bool
}

type attempt struct {
	hosts   []events.HostName
	started time.Time
}

func newNarrator() narrator {
	return narrator{troubles: map[events.ClusterID]int{}, attempts: map[events.JobID]*attempt{}}
}

func (n *narrator) watch(submitted api.Submitted) {
	n.troubles[submitted.Cluster] = 0
	n.thinned = n.thinned || submitted.Count > mostToldInFull
}

// line returns what to say of an event, if anything.
func (n *narrator) line(event *events.Event) string {
	about, ok := event.Data.(events.AboutJobs)
	if !ok {
		return ""
	}
	jobs := about.Jobs()
	told, watched := n.troubles[jobs.Job.Cluster]
	if !watched {
		return ""
	}
	text, trouble := n.follow(event, jobs.Job)
	if text != "" && jobs.Job.Proc >= mostToldInFull {
		if !trouble || told >= mostTroubles {
			return ""
		}
		n.troubles[jobs.Job.Cluster]++
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%s  %s %s", event.Time.Local().Format(time.TimeOnly), jobRange(jobs), text)
}

func (n *narrator) follow(event *events.Event, id events.JobID) (text string, trouble bool) {
	current := n.attempts[id]
	switch data := event.Data.(type) {
	case *events.SlotMatched:
		if data.Node == 0 || current == nil {
			current = new(attempt)
			n.attempts[id] = current
		}
		current.hosts = append(current.hosts, data.Host)
	case *events.ClaimActivated:
		if data.Node == 0 && current != nil {
			current.started = event.Time
			return "started on " + hostList(current.hosts), false
		}
	case *events.JobCompleted:
		delete(n.attempts, id)
		if text = data.Ending(); current != nil {
			text += " after " + span(event.Time.Sub(current.started))
		}
		return text, !data.Succeeded()
	case *events.JobHeld, *events.JobRemoved, *events.JobRequeued, *events.JobReleased:
		delete(n.attempts, id)
		return events.Describe(data), true
	default:
	}
	return "", false
}
