package agent

import (
	"errors"
	"testing"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func ended(run hostapi.RunID) result {
	return result{hostapi.Report{Run: run, Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}}, &transfer.Outputs{Job: events.JobID{Cluster: 1}, Owner: "alice", Boot: "this"}}
}

func TestResultsSurviveACrashAndStaySmall(t *testing.T) {
	dir := t.TempDir()
	r, err := openResults(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	err = r.keep(ended(1))
	for run := hostapi.RunID(2); run < 10_000; run++ {
		err = errors.Join(err, r.keep(ended(run)))
		r.forget(ended(run).Report)
	}
	_, _ = r.file.WriteString(`{"run":9999,"kind":"cut short by a full dis`)
	err = errors.Join(err, r.keep(ended(10_000)))
	_, _ = r.file.WriteString(`{"run":10001,"kind":"ended","resu`)
	if info, _ := r.file.Stat(); err != nil || info.Size() > 2*compactAfter {
		t.Fatalf("the file has %d bytes; %v", info.Size(), err)
	}

	again, err := openResults(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer again.close()
	if all := again.all(); all[0].Run != 1 || all[0].Outputs.Owner != "alice" || all[len(all)-1].Run != 10_000 {
		t.Errorf("it has %+v to %+v", all[0], all[len(all)-1])
	}
}
