package launcher

import (
	"context"
	"log/slog"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

func TestMain(m *testing.M) {
	supervisor.Main()
	goleak.VerifyTestMain(m)
}

// runningNode returns a node whose own process has exited.
func runningNode(t *testing.T) *Node {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	client, _, err := supervisor.Open(t.Context(), supervisor.Options{
		Identity: dir, LockFile: filepath.Join(dir, "lock"), NoCgroups: true, Logger: slog.Default(),
	})
	must(err)
	t.Cleanup(func() { must(client.Close()) })
	client.Renew(supervisor.Now().Add(time.Hour))
	task := &hostapi.Task{Gang: []hostapi.Node{{CPUs: 1}}}
	node, err := Open(Place{Task: task, Account: &account.Account{}, Scratch: filepath.Join(dir, "scratch")})
	must(err)
	t.Cleanup(func() { must(node.Close()) })
	command := supervisor.Command{Path: "/bin/true", Dir: dir}
	family, err := client.Start(&supervisor.Launch{Command: command, Lingers: true})
	must(err)
	node.Attach(family, command)
	return node
}

// TestStepsAreSafeToRepeat sends each step twice, as an agent does when an answer is lost.
func TestStepsAreSafeToRepeat(t *testing.T) {
	node := runningNode(t)
	twice := func(step Step) Result {
		t.Helper()
		step.ID = "a"
		first, second := node.Do(t.Context(), &step), node.Do(t.Context(), &step)
		if first.Error+second.Error != "" || string(first.Stdout) != string(second.Stdout) || !reflect.DeepEqual(first.Exit, second.Exit) {
			t.Fatalf("%+v gave %+v, and then %+v", step, first, second)
		}
		return second
	}
	start := Step{Start: &Command{Line: []byte("read word; echo started >> starts; echo $word; cat - starts; exit 4")}}
	twice(start)
	// A wait that is given up takes no output with it.
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	node.Do(abandoned, &Step{ID: "a", Output: 1})
	for i, data := range []string{"one\n", "two\n", ""} {
		twice(Step{Input: &Input{Number: i + 1, Data: []byte(data)}})
	}
	var printed []byte
	var exit *events.Exit
	for number := 1; exit == nil; number++ {
		result := twice(Step{Output: number})
		printed, exit = append(printed, result.Stdout...), result.Exit
	}
	if want := "one\ntwo\nstarted\n"; string(printed) != want || exit.Code != 4 {
		t.Errorf("it printed %q and exited %d, want %q and 4", printed, exit.Code, want)
	}
	twice(Step{Close: true})
	twice(start)
	if late := node.Do(t.Context(), &Step{ID: "a", Output: 1}); late.Error == "" {
		t.Errorf("a late start ran the command again: %+v", late)
	}
}
