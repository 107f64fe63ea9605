package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
)

// Small files travel within other requests, up to a size and a number, and through tunnels that earlier jobs left.
func TestSmallFilesTravelOnBothSidesOfEachBound(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	desk := d.host("desk", "home", 0)
	d.host("far", "away", 2)
	sizes := []int{0, 1, 8 << 10, 8<<10 + 1, 32 << 10, 32<<10 + 1, 32 << 10, 32 << 10, 32 << 10}
	for range 40 {
		sizes = append(sizes, 100)
	}
	const script = `for f in in.*; do tr a-z A-Z <$f >out.$f; done; cp out.in.2 twin; echo same; echo same >&2`
	for round := range 4 {
		given, made := files{}, files{"stdout": "same\n", "stderr": "same\n"}
		var names []string
		for i, size := range sizes {
			name, text := fmt.Sprint("in.", i), strings.Repeat(fmt.Sprintf("file %d of round %d\n", i, round), size)[:size]
			names, given[name], made["out."+name] = append(names, name), text, strings.ToUpper(text)
		}
		made["twin"] = made["out.in.2"]
		dir := d.dir(given)
		var id events.JobID
		if round%2 == 0 {
			id = d.raw(dir, script, func(s *api.JobSpec) { s.TransferInputFiles, s.Output, s.Error = names, "stdout", "stderr" })
		} else {
			id, _ = d.submit(dir, "shell = "+script+"\ntransfer_input_files = "+strings.Join(names, ",")+"\noutput = stdout\nerror = stderr\nqueue")
		}
		d.succeeds(id)
		d.has(dir, given, made)
		copied := d.dir(nil)
		d.MustRun("fetch", id.String(), "--to", copied)
		d.has(copied, made)
		if round == 1 {
			desk.Stop(t)
			desk.Restart()
		}
	}
}

func TestSmallFilesNeedNoRequestsOfTheirOwn(t *testing.T) {
	t.Parallel()
	d := newDomains(t)
	d.host("desk", "home", 0)
	d.host("far", "away", 1)
	const jobs = 30
	dir := d.dir(files{"in": "an input"})
	// The first job would spoil the others' output, if they got its file as it left it.
	first := d.raw(dir, `cat in >out.$ROOST_PROCESS; perl -MFcntl -e 'fcntl STDOUT, F_SETFL, 0; print "job $ENV{ROOST_PROCESS}"'`, func(s *api.JobSpec) {
		s.Count, s.TransferInputFiles = jobs, []string{"in"}
	})
	made := files{"in": "an input"}
	for proc := range jobs {
		id := events.JobID{Cluster: first.Cluster, Proc: proc}
		if d.succeeds(id); d.Stdout(id) != fmt.Sprint("job ", proc) {
			t.Errorf("job %s printed %q", id, d.Stdout(id))
		}
		made[fmt.Sprint("out.", proc)] = "an input"
	}
	d.has(dir, made)
	if id := d.Submit(pool.Shell("echo no files")); d.succeeds(id).Artifacts[0].Stdout != events.DigestOf([]byte("no files\n")) || !d.stored("no files\n") {
		t.Error("the pool lacks what a job without files printed")
	}

	_, metrics := d.HTTP(d.Token, http.MethodGet, "/metrics", "")
	requests := map[string]int{}
	for _, found := range regexp.MustCompile(`(?m)^roost_http_requests_total\{.*route="(\w+)".*\} (\d+)$`).FindAllStringSubmatch(metrics, -1) {
		requests[found[1]] += pool.Must(strconv.Atoi(found[2])).Or(t)
	}
	// Each job asks the submitter's agent twice. A pause on a busy machine may cost a new tunnel.
	if requests["putFile"]+requests["readInput"] > 0 || requests["returnOutputs"] != jobs || requests["tunnel"] > jobs {
		t.Errorf("requests: %v", requests)
	}
}
