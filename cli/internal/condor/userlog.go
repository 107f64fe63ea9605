package condor

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/joblog"
)

// userLog is the jobs of an event log, with what it tells of each.
type userLog struct {
	path string
	file *os.File
	in   *joblog.Reader
	jobs map[events.JobID]*ad
	// owner is the caller, since a log names nobody.
	owner string
	now   time.Time
}

func (c *call) openUserLog(path string) (*userLog, error) {
	file, err := os.Open(path)
	if err != nil {
		c.warnf("")
		c.warnf("Can't open user log: %s: %v", path, errors.Unwrap(err))
		return nil, errReported
	}
	l := &userLog{path: path, file: file, in: joblog.NewReader(file), jobs: map[events.JobID]*ad{}, now: c.now}
	if me, err := user.Current(); err == nil {
		l.owner = me.Username
	}
	return l, nil
}

// readUserLog returns a log's jobs in the order of their ids.
func (c *call) readUserLog(path string) ([]*ad, error) {
	l, err := c.openUserLog(path)
	if err != nil {
		return nil, err
	}
	defer l.file.Close()
	if err := l.catchUp(); err != nil {
		return nil, err
	}
	if len(l.jobs) == 0 && len(l.in.Rest()) > 0 {
		return nil, fmt.Errorf("%s: %w", path, joblog.ErrMalformed)
	}
	return l.sorted(), nil
}

func (l *userLog) sorted() (all []*ad) {
	for _, id := range slices.SortedFunc(maps.Keys(l.jobs), events.JobID.Compare) {
		all = append(all, l.jobs[id])
	}
	return all
}

// catchUp reads the entries that have been added.
func (l *userLog) catchUp() error {
	for {
		found, err := l.in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", l.path, err)
		}
		if found.Job.Proc >= 0 {
			l.note(&found)
		}
	}
}

func (l *userLog) job(id events.JobID) *ad {
	if l.jobs[id] == nil {
		l.jobs[id] = newAd(map[string]events.Expression{
			"MyType": `"Job"`, "TargetType": `"Machine"`, "Cmd": `"???"`, "JobStatus": "1", "JobPrio": "0", "CompletionDate": "0", "ImageSize": "0",
			"NumJobStarts": "0", "TotalSuspensions": "0", "RemoteWallClockTime": "0.0", "RemoteUserCpu": "0.0", "RemoteSysCpu": "0.0",
		}, l.now)
		l.jobs[id].setInteger("ClusterId", int(id.Cluster))
		l.jobs[id].setInteger("ProcId", id.Proc)
		l.jobs[id].setText("Owner", l.owner)
		l.jobs[id].setText("UserLog", l.path)
	}
	return l.jobs[id]
}

func (l *userLog) note(found *joblog.Found) {
	a, detail, at := l.job(found.Job), found.Detail(), int(found.Time(l.now).Unix())
	enter := func(status jobStatus) {
		a.setInteger("LastJobStatus", int(a.status()))
		a.setInteger("JobStatus", int(status))
		a.setInteger("EnteredCurrentStatus", at)
	}
	switch found.Code {
	case api.LogSubmit:
		a.setInteger("QDate", at)
		a.setInteger("EnteredCurrentStatus", at)
		a.setText("SubmitHost", detail.Host)
	case api.LogExecute, api.LogNodeExecute:
		if a.status() != running {
			enter(running)
			a.setInteger("NumJobStarts", a.integer("NumJobStarts")+1)
			a.setInteger("JobCurrentStartDate", at)
			a.setText("RemoteHost", detail.Host)
		}
	case api.LogEvicted:
		a.endAttempt(at, &detail)
		a.setInteger("LastVacateTime", at)
		enter(idle)
	case api.LogTerminated:
		a.endAttempt(at, &detail)
		a.setInteger("CompletionDate", at)
		enter(completed)
	case api.LogImageSize:
		a.setInteger("MemoryUsage", int(detail.RunUsage.PeakMemory))
		a.setInteger("ImageSize", int(detail.RunUsage.PeakMemory)<<10)
	case api.LogAborted:
		a.setText("RemoveReason", detail.Reason)
		enter(removed)
	case api.LogSuspended:
		a.setInteger("TotalSuspensions", a.integer("TotalSuspensions")+1)
		enter(suspended)
	case api.LogUnsuspended:
		enter(running)
	case api.LogHeld:
		a.setText("HoldReason", detail.Reason)
		a.setInteger("HoldReasonCode", int(detail.HoldCode))
		a.setInteger("HoldReasonSubCode", detail.HoldSubcode)
		enter(held)
	case api.LogReleased:
		a.unset("HoldReason", "HoldReasonCode", "HoldReasonSubCode")
		a.setText("ReleaseReason", detail.Reason)
		enter(idle)
	default:
	}
}

func (a *ad) endAttempt(at int, detail *api.JobLogDetail) {
	if start := a.integer("JobCurrentStartDate"); start > 0 {
		a.set("LastRemoteWallClockTime", classad.Real(float64(at-start)))
		a.set("RemoteWallClockTime", classad.Real(a.real("RemoteWallClockTime")+float64(at-start)))
		a.setText("LastRemoteHost", a.text("RemoteHost"))
	}
	a.set("RemoteUserCpu", classad.Real(float64(detail.RunUsage.UserCPU)))
	a.set("RemoteSysCpu", classad.Real(float64(detail.RunUsage.SystemCPU)))
	a.unset("RemoteHost", "ExitCode", "ExitSignal")
	if exit := detail.Exit; exit != nil {
		if a.set("ExitBySignal", classad.Bool(exit.Signal != 0)); exit.Signal != 0 {
			a.setInteger("ExitSignal", exit.Signal)
		} else {
			a.setInteger("ExitCode", exit.Code)
		}
	}
}
