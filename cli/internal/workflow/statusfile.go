package workflow

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/api/classad"
)

// statusFile is what a NODE_STATUS_FILE line asks for.
type statusFile struct {
	path   string
	pause  time.Duration
	always bool
}

func (sc *scope) nodeStatusFile(s *statement) {
	file := &statusFile{path: s.word("the file"), pause: time.Minute}
	if file.always = s.takes("ALWAYS-UPDATE"); s.rest != "" && s.rest[0] != '#' {
		file.pause = time.Duration(s.number("the number of seconds", 0, largest)) * time.Second
		file.always = s.takes("ALWAYS-UPDATE") || file.always
	}
	if sc.firstOfItsKind(s, sc.statusFile != nil) {
		sc.statusFile = file
	}
}

// firstOfItsKind reports whether a line that names a file for the whole workflow counts.
func (sc *scope) firstOfItsKind(s *statement, named bool) bool {
	if sc.spliced {
		sc.warnOnce(s, "a splice has no such file of its own")
	} else if named {
		sc.warnOnce(s, "an earlier line names the file")
	}
	return !sc.spliced && !named
}

// replace writes a file so that a reader finds all of the old text or all of the new.
func replace(path string, text []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, text, 0o666) // A link, or /dev/null, stays what it is.
	}
	if err := renameio.WriteFile(path, text, 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, withoutPath(err))
	}
	return nil
}

func (r *runner) writeStatus(context.Context) error {
	var text bytes.Buffer
	now, sum := time.Now(), r.census()
	moment := func(t time.Time) string { return fmt.Sprintf("%d; /* %q */", t.Unix(), t.Format(time.ANSIC)) }
	var files []string
	for _, file := range r.files(r.File) {
		files = append(files, "    "+classad.Quote(file))
	}
	whole, note := r.wholeStage()
	fmt.Fprintf(&text, "[\n  Type = \"DagStatus\";\n  DagFiles = {\n%s\n  };\n  Timestamp = %s\n", strings.Join(files, ",\n"), moment(now))
	fmt.Fprintf(&text, "  DagStatus = %d; /* \"%[1]s (%s)\" */\n  NodesTotal = %d;\n", whole, note, r.nodeCount())
	for _, row := range []struct {
		name string
		of   stage
	}{
		{"Done", stageDone}, {"Pre", stagePre}, {"Queued", stageQueued}, {"Post", stagePost},
		{"Ready", stageReady}, {"Unready", stageUnready}, {"Futile", stageFutile}, {"Failed", stageFailed},
	} {
		fmt.Fprintf(&text, "  Nodes%s = %d;\n", row.name, sum.nodes[row.of])
	}
	fmt.Fprintf(&text, "  JobProcsHeld = %d;\n  JobProcsIdle = %d; /* includes held */\n]\n", sum.held, sum.idle+sum.held)
	for _, n := range r.counted() {
		r.writeNodeStatus(&text, n)
	}
	next := `0; /* "none" */`
	if !r.over {
		next = moment(now.Add(max(r.statusFile.pause, reportPause)))
	}
	fmt.Fprintf(&text, "[\n  Type = \"StatusEnd\";\n  EndTime = %s\n  NextUpdate = %s\n]\n", moment(now), next)
	return replace(r.statusFile.path, text.Bytes())
}

func (r *runner) wholeStage() (stage, string) {
	note := map[status]string{statusAborted: "aborted", statusRemoved: "removed"}[r.status]
	switch {
	case !r.over:
		return stageQueued, note
	case r.succeeded:
		return stageDone, "success"
	case note == "":
		note = "failed"
	}
	return stageFailed, note
}

func (r *runner) writeNodeStatus(text *bytes.Buffer, n *Node) {
	var details string
	var retries, queued, held int
	t, s := r.latest[n], r.stageOf(n)
	if t != nil {
		retries, details = t.try, t.failure
	}
	switch {
	case s == stageFutile:
		details = "Had an ancestor node fail"
	case s == stageDone && n.Done:
		details = "User defined as DONE"
	case s == stageFailed && t.stage != s:
		details = "Was " + t.stage.String()
	case s == stageQueued && t.jobs != nil:
		if queued, held, details = t.jobs.count-t.jobs.ended, len(t.jobs.held), "idle"; len(t.jobs.running) > 0 {
			details = "not_idle"
		}
	}
	fmt.Fprintf(text, "[\n  Type = \"NodeStatus\";\n  Node = %s;\n  NodeStatus = %d; /* \"%[2]s\" */\n  StatusDetails = %s;\n",
		classad.Quote(n.Name), s, classad.Quote(details))
	fmt.Fprintf(text, "  RetryCount = %d;\n  JobProcsQueued = %d;\n  JobProcsHeld = %d;\n]\n", retries, queued, held)
}
