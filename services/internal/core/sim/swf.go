package sim

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/roost-sched/roost/events"
)

// The fields of the Standard Workload Format that a replay uses, counted from 1.
const (
	fieldSubmit    = 2
	fieldRun       = 4
	fieldAllocated = 5
	fieldRequested = 8
	fieldEstimate  = 9
	fieldUser      = 12
	fieldCount     = 18
)

// maxNumber is some 60 years in seconds. It keeps the virtual clock in range.
const maxNumber = 2e9

// Job is one line of a trace. Run and Width are not positive where it has none,
// and Submit is negative.
type Job struct {
	Submit, Run events.Seconds
	// Estimate is 0 where the user gave none.
	Estimate events.Seconds
	Width    int
	User     int
}

// ReadFile reads a trace, which is compressed if its name ends in .gz.
func ReadFile(path string) ([]Job, error) {
	file, err := os.Open(path) // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: its name ends in .gz, but it is not a gzip file: %w", path, err)
		}
	}
	return Read(path, text)
}

// Read reads a trace in the Standard Workload Format, and returns its jobs in
// order of submission. Errors begin with name.
func Read(name string, text io.Reader) (jobs []Job, err error) {
	lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	number := 1
	for ; lines.Scan(); number++ {
		line, _, _ := strings.Cut(lines.Text(), ";")
		if strings.Contains(strings.TrimSpace(lines.Text()), "\r") {
			return nil, fmt.Errorf("%s:%d: a line ends in CR alone; save the file with LF or CRLF line ends", name, number)
		}
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		job, err := parseJob(fields)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, cmp.Or(lines.Err(), err))
		}
		jobs = append(jobs, job)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%s:%d: the line is longer than %d KiB", name, number, bufio.MaxScanTokenSize>>10)
	} else if lines.Err() != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, number, lines.Err())
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("%s: the trace has no jobs", name)
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return jobs, nil
}

func parseJob(fields []string) (job Job, err error) {
	if len(fields) != fieldCount {
		return job, fmt.Errorf("the line has %d fields, and the Standard Workload Format has %d, with spaces between them", len(fields), fieldCount)
	}
	number := func(field int, name string) float64 {
		n, bad := strconv.ParseFloat(fields[field-1], 64)
		if bad != nil || !(math.Abs(n) <= maxNumber) {
			err = cmp.Or(err, fmt.Errorf("field %d (%s) is %.40q; use a number up to %d, or -1 for unknown", field, name, fields[field-1], int(maxNumber)))
		}
		return n
	}
	whole := func(field int, name string) int {
		n := number(field, name)
		if n != math.Trunc(n) {
			err = cmp.Or(err, fmt.Errorf("field %d (%s) is %s; use a whole number", field, name, fields[field-1]))
		}
		return int(n)
	}
	job = Job{
		Submit:   events.Seconds(number(fieldSubmit, "submit time")),
		Run:      events.Seconds(number(fieldRun, "run time")),
		Width:    whole(fieldRequested, "processors requested"),
		Estimate: events.Seconds(max(number(fieldEstimate, "estimate"), 0)),
		User:     whole(fieldUser, "user"),
	}
	if job.Width <= 0 {
		job.Width = whole(fieldAllocated, "processors allocated")
	}
	return job, err
}
