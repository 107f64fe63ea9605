package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"
)

// step is a part of a node.
type step string

const (
	preStep  step = "PRE script"
	jobStep  step = "job"
	postStep step = "POST script"
	// wholeNode is a node that has succeeded.
	wholeNode step = "node"
	// abortStep and endStep are the whole workflow's. Their value is its exit code.
	abortStep step = "abort"
	endStep   step = "end"
)

// stepID names one step of one try of a node.
type stepID struct {
	Node string `json:"node,omitempty"`
	Try  int    `json:"try,omitempty"`
	Step step   `json:"step,omitempty"`
}

// entry is one line of the state file.
type entry struct {
	// Run is on the first line alone.
	Run string `json:"run,omitempty"`
	stepID
	Value int `json:"value,omitempty"`
}

// state is what a run knows that the pool's log does not.
type state struct {
	// file is nil if there can be none. It is locked while it is open.
	file   *os.File
	run    string
	values map[stepID]int
}

// open calls waiting if another run has the file, and waits for that one to end.
func (s *state) open(path string, waiting func()) (err error) {
	s.values = map[stepID]int{}
	if s.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	// A filesystem without locks leaves the check at submission.
	if errors.Is(syscall.Flock(int(s.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		waiting()
		if err := syscall.Flock(int(s.file.Fd()), syscall.LOCK_EX); err != nil {
			return err
		}
	}
	text, err := io.ReadAll(s.file)
	if err != nil {
		return err
	}
	var whole int64
	for line := range bytes.Lines(text) {
		var e entry
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &e) != nil {
			break // A crash cut it short.
		}
		if whole += int64(len(line)); e.Run != "" {
			s.run = e.Run
		} else {
			s.values[e.stepID] = e.Value
		}
	}
	return s.file.Truncate(whole)
}

func (s *state) close() {
	if s.file != nil {
		_ = s.file.Close() // What matters has been synced.
	}
}

func (s *state) ended() (code int, ok bool) {
	code, ok = s.values[stepID{Step: endStep}]
	return code, ok
}

// begin starts a new run. With keep, the nodes that an unfinished one got done stay so.
func (s *state) begin(run string, keep bool) error {
	entries := []entry{{Run: run}}
	_, ended := s.ended()
	for id := range s.values {
		if keep && !ended && id.Step == wholeNode {
			entries = append(entries, entry{stepID: id})
		} else {
			delete(s.values, id)
		}
	}
	if s.run = run; s.file == nil {
		return nil
	}
	return errors.Join(s.file.Truncate(0), s.write(true, entries...))
}

func (s *state) note(id stepID, value int) error {
	s.values[id] = value
	// That a node succeeded follows from its steps.
	return s.write(id.Step != wholeNode, entry{stepID: id, Value: value})
}

func (s *state) write(durably bool, entries ...entry) error {
	if s.file == nil {
		return nil
	}
	var lines bytes.Buffer
	for _, e := range entries {
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}
	if _, err := s.file.Write(lines.Bytes()); err != nil || !durably {
		return err
	}
	return s.file.Sync()
}
