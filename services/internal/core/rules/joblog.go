package rules

import (
	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// mostFailedLogs bounds the clusters of one owner whose failed entries stay owed.
const mostFailedLogs = 256

// JobLogs is an agent's word of the entries that it has dealt with.
type JobLogs struct {
	Host     events.HostName         `json:"host"`
	Receipts []hostapi.JobLogReceipt `json:"receipts"`
}

// jobLogs passes over a receipt that is a repeat, or from a host that is not the writer.
func (tx *Tx) jobLogs(l *JobLogs) {
	for i := range l.Receipts {
		receipt := &l.Receipts[i]
		debt, owed := tx.State.LogDebt(receipt.LogDestination)
		switch {
		case !owed || debt.Writer != l.Host || receipt.Next.Seq > tx.State.Seq+1:
			continue
		case receipt.Next.Compare(debt.Next) > 0:
			tx.setApart(&debt, receipt.Stalls)
			tx.emit(l.Host.Actor(), &events.JobLogWritten{LogDestination: debt.LogDestination, Next: receipt.Next})
		case debt.Cluster == 0 || receipt.Next.Seq != 0:
			continue
		}
		for _, failure := range receipt.Failures {
			if failure.Job.Cluster <= tx.State.LastCluster && failure.Count > 0 && failure.Job.Proc+failure.Count <= api.MaxClusterJobs {
				tx.logFailed(l.Host, debt.Whole(), failure)
			}
		}
	}
}

// setApart keeps the entries of some clusters owed, while the destination's others go on.
func (tx *Tx) setApart(debt *projection.LogDebt, stalls []hostapi.JobLogStall) {
	if debt.Cluster != 0 || len(stalls) == 0 {
		return
	}
	behind := len(tx.State.LogDebts(func(d *projection.LogDebt) bool { return d.Owner == debt.Owner && d.Cluster != 0 }))
	for _, stall := range stalls {
		apart := debt.LogDestination
		apart.Cluster = stall.Cluster
		_, known := tx.State.LogDebt(apart)
		if known || stall.Cluster <= 0 || stall.Cluster > tx.State.LastCluster || stall.Failed && behind >= mostFailedLogs {
			continue
		}
		tx.emit(debt.Writer.Actor(), &events.JobLogStalled{LogDestination: apart, Next: debt.Next, Reason: clip(stall.Reason)})
		behind++
	}
}

// logFailed holds the jobs that have not started. One that runs is worth more than its log.
func (tx *Tx) logFailed(host events.HostName, to events.LogDestination, failure events.JobLogFailed) {
	failure.Reason = clip(failure.Reason)
	tx.emit(host.Actor(), &failure)
	var waiting []*projection.Job
	for j := range tx.State.Jobs(failure.Job) {
		if j.ID.Cluster != failure.Job.Cluster || j.ID.Proc >= failure.Job.Proc+failure.Count {
			break
		}
		if j.State == events.Idle && j.Attempt == nil && j.LogDestination() == to {
			waiting = append(waiting, j)
		}
	}
	for _, j := range waiting {
		first, end := max(j.ID.Proc, failure.Job.Proc), min(j.ID.Proc+j.Count, failure.Job.Proc+failure.Count)
		tx.emit(events.ActorController, &events.JobHeld{
			JobRange: events.JobRange{Job: events.JobID{Cluster: j.ID.Cluster, Proc: first}, Count: end - first},
			Hold:     events.Hold{Code: events.HoldJobLog, Reason: failure.Reason},
		})
	}
}
