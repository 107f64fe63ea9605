package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/internal/chirp"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/internal/patient"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// memo is what the next agent needs of a job, beside its task and its command. The supervisor keeps it.
type memo struct {
	Run     hostapi.RunID `json:"run"`
	Scratch string        `json:"scratch"`
	Spooled [2]string     `json:"spooled"`
	// Sandbox is set for a job whose files travel, and Node for a gang's node.
	Sandbox *sandboxMemo     `json:"sandbox,omitempty"`
	Node    *launcher.Traces `json:"node,omitempty"`
	// Restart is set for a job that takes checkpoints.
	Restart *restartMemo `json:"restart,omitempty"`
}

type sandboxMemo struct {
	Given    map[api.FileName]transfer.Version `json:"given"`
	Received int64                             `json:"received"`
}

// Past is a job that an earlier agent started, which [Runner.Start] takes up.
type Past struct {
	supervisor.Inherited
	memo
}

func (j *Job) memo() []byte {
	text, _ := json.Marshal(j.describe()) // It has only strings and integers.
	return text
}

func (j *Job) describe() memo {
	m := memo{Run: j.run.ID, Scratch: j.scratch}
	for i, file := range j.spooled {
		if file != nil {
			m.Spooled[i] = file.Name()
		}
	}
	if j.sandbox != nil {
		m.Sandbox = &sandboxMemo{j.sandbox.Given, j.sandbox.Received}
	}
	if j.node != nil {
		m.Node = j.node.Traces()
	}
	return m
}

// inherit takes in an earlier agent's jobs, and removes whatever else it left in the scratch root and the spool.
func (r *Runner) inherit(legacy *supervisor.Legacy) error {
	r.legacy, r.scratch, r.inherited = legacy, legacy.Scratch, map[hostapi.RunID]*Past{}
	if err := checkOurs(r.scratch); err != nil && !errors.Is(err, os.ErrNotExist) {
		return unwritable("scratch directory", r.scratch, err)
	}
	r.root.made = true
	keep := map[string]bool{filepath.Join(r.scratch, launcher.ProgramName): true, filepath.Join(r.scratch, "ca.pem"): true}
	keep[filepath.Join(r.scratch, chirp.ProgramName)] = true
	keep[filepath.Join(r.scratch, container.ProgramName)] = true
	for _, family := range legacy.Families {
		past := &Past{Inherited: family}
		err := json.Unmarshal(family.Launch.Memo, &past.memo)
		if note := family.Notes[launcher.NoteKey]; note != nil && err == nil {
			err = json.Unmarshal(note, &past.Node)
		}
		if err != nil {
			return fmt.Errorf("reading what the earlier agent noted of a job: %w", err)
		}
		if past.Scratch == "" {
			past.discard() // It is no job, but a fetch or a check that nobody waits for.
			continue
		}
		r.inherited[past.Run] = past
		for _, path := range past.paths() {
			keep[path] = true
		}
	}
	for _, dir := range []string{r.scratch, r.spool.dir} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !keep[path] {
				_ = patient.Do(blockedAfter, func() error { return removeTree(path) }) // or else the next agent does
			}
		}
	}
	return nil
}

func (m *memo) paths() []string {
	paths := []string{m.Scratch, m.Spooled[0], m.Spooled[1]}
	if m.Scratch != "" {
		paths = append(paths, driver.PlanDir(m.Scratch), m.Scratch+pinSuffix)
	}
	if m.Node != nil {
		paths = append(paths, m.Node.Litter...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Legacy returns a note of the earlier agent's, and the file that it left. Either may be nil.
func (r *Runner) Legacy(key string) ([]byte, *os.File) {
	if r.legacy == nil {
		return nil, nil
	}
	return r.legacy.Notes[key], r.legacy.File
}

// Note leaves something for the next agent. [supervisor.Client.Note] says more.
func (r *Runner) Note(key string, note []byte, file *os.File) { r.supervisor.Note(key, note, file) }

// Claim hands over the job of a run, once, or returns nil if no earlier agent started it.
func (r *Runner) Claim(run hostapi.RunID) *Past {
	past := r.inherited[run]
	delete(r.inherited, run)
	return past
}

// Disown kills the earlier agent's jobs that have not been claimed. The function that it returns waits for them, and removes what they leave.
func (r *Runner) Disown() (finish func()) {
	left := r.inherited
	r.inherited = nil
	for _, past := range left {
		past.Kill()
	}
	return func() {
		for _, past := range left {
			past.discard()
		}
	}
}

// discard leaves the spool files: an empty one may have gone on to another job.
func (past *Past) discard() {
	past.Kill()
	<-past.Gone()
	for _, path := range past.paths() {
		if !slices.Contains(past.Spooled[:], path) {
			_ = patient.Do(blockedAfter, func() error { return removeTree(path) }) // or else the next agent does
		}
	}
	past.Forget()
}

// ErrLost says that a job of an earlier agent's could not be taken up, and has been killed.
var ErrLost = errors.New("the host's agent restarted, and could not take the job up")

func (r *Runner) resume(ctx context.Context, run Run) (*Job, error) {
	j := &Job{runner: r, run: run, task: run.Task, past: run.Past, command: run.Past.Launch.Command}
	if err := j.prepare(context.WithoutCancel(ctx), r.steps); err != nil {
		run.Past.discard()
		j.Close()
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	return j, nil
}

func (j *Job) resumeSandbox(context.Context) error {
	kept := j.past.Sandbox
	if kept == nil {
		return nil
	}
	j.sandbox = j.runner.mover.Sandbox(j.run.ID, j.task)
	moved := *j.task
	moved.Spec = manifest.InScratch(&j.task.Spec)
	j.task, j.merged = &moved, mergesStreams(&j.task.Spec)
	return j.sandbox.Resume(j.scratch, j.account, kept.Given, kept.Received)
}
