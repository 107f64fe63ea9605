package condor

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/api/submitfile"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/fieldad"
	"github.com/roost-sched/roost/internal/table"
)

// dryRun writes the first job's ad, and of each other job what differs from that.
func (s *submit) dryRun(parsed *submitfile.Submission) (err error) {
	w := s.out
	if s.adsFile != "-" {
		file, failed := os.Create(s.adsFile)
		if failed != nil {
			return failed
		}
		w = bufio.NewWriter(file)
		defer func() { err = errors.Join(err, w.Flush(), file.Close()) }()
	}
	progress := func(text string) {
		if !s.terse {
			fmt.Fprint(s.out, text)
		}
	}
	progress("Dry-Run job(s)")
	var base *ad
	var count int
	for job := range parsed.DryRun() {
		own := s.plannedAd(&job)
		if base == nil {
			base = own
		} else {
			own.dropAllIn(base)
		}
		fmt.Fprintln(w)
		for _, attribute := range own.sorted(nil) {
			fmt.Fprintf(w, "%s=%s\n", table.Clean(attribute.name), oldSyntax(string(attribute.text)))
		}
		if count++; count <= mostDots {
			progress(".")
		}
	}
	if progress(fmt.Sprintf("\n%d job(s) dry-run to cluster 1.\n", count)); s.terse {
		s.sayf("1.0 - 1.%d", count-1)
	}
	return nil
}

// plannedAd has what the submit file says. The pool adds its defaults and transforms only to a job that it queues.
func (s *submit) plannedAd(job *submitfile.Job) *ad {
	a := newAd(job.Attributes, s.now)
	for f := range events.Fields() {
		for name := range strings.FieldsSeq(f.Attributes) {
			if value, text := fieldad.Attribute(f, name, &job.JobSpec); text != "" {
				a.attributes[classad.Fold(name)] = attribute{name, text}
			} else if value.Kind() != classad.KindUndefined {
				a.set(name, value)
			}
		}
	}
	for name, amount := range job.Resources {
		a.set("Request"+string(name), classad.Int(amount))
	}
	a.setText("Environment", fieldad.Environment(job.Environment))
	a.setText("MyType", "Job")
	a.setInteger("ClusterId", 1)
	a.setInteger("ProcId", job.Proc)
	a.setInteger("QDate", int(s.now.Unix()))
	if a.setInteger("JobStatus", int(idle)); job.Hold {
		a.setInteger("JobStatus", int(held))
	}
	return a
}

// dropAllIn leaves what a job does not share with another, and its status.
func (a *ad) dropAllIn(base *ad) {
	for name, theirs := range base.attributes {
		if own, has := a.attributes[name]; !has {
			a.set(theirs.name, classad.Undefined())
		} else if own.text == theirs.text && name != "jobstatus" {
			delete(a.attributes, name)
		}
	}
}
