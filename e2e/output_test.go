package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// follower reads a job's output as it comes.
type follower struct {
	t *testing.T
	*bufio.Reader
}

func followOutput(t *testing.T, p *pool.Pool, id events.JobID, options sdk.OutputOptions) follower {
	t.Helper()
	read, write := io.Pipe()
	options.Follow = true
	ctx := p.Context()
	go func() {
		_, err := p.Admin.Output(ctx, id, write, options)
		write.CloseWithError(err)
	}()
	t.Cleanup(func() { read.Close() })
	return follower{t, bufio.NewReader(read)}
}

func (f follower) wantLine(want string) {
	f.t.Helper()
	if got, err := f.ReadString('\n'); got != want+"\n" {
		f.t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (f follower) wantRest(want string) {
	f.t.Helper()
	if got, err := io.ReadAll(f); string(got) != want || err != nil {
		f.t.Errorf("the rest is %q, %v; want %q", got, err, want)
	}
}

func TestOutputIsFollowedFromBeforeTheStartAndThroughARestart(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	gate := pool.NewGate(t)
	spec := pool.Shell("echo one; echo uno >&2; " + gate.Wait() + "; echo two; echo dos >&2")
	spec.Error = filepath.Join(p.Dir, "err")
	id := p.Submit(spec)
	spooled, inPlace := followOutput(t, p, id, sdk.OutputOptions{}), followOutput(t, p, id, sdk.OutputOptions{Stderr: true})
	if got := p.Stdout(id); got != "" {
		t.Errorf("an idle job printed %q", got)
	}

	a := p.Agent("a")
	spooled.wantLine("one")
	inPlace.wantLine("uno")
	if got := p.Stdout(id); got != "one\n" {
		t.Errorf("the running job printed %q", got)
	}
	p.Server.Kill(t)
	p.Restart()
	gate.Open()
	spooled.wantRest("two\n")
	inPlace.wantRest("dos\n")

	path := "/v1/jobs/" + id.String()
	if status, body := p.HTTP(p.Token, http.MethodGet, path+"/stderr?offset=4", ""); status != http.StatusOK || body != "dos\n" {
		t.Errorf("stderr in place: %d %q", status, body)
	}
	a.Stop(t)
	if got := p.Stdout(id); got != "one\ntwo\n" {
		t.Errorf("without the host, stdout is %q", got)
	}
	if status, body := p.HTTP(p.Token, http.MethodGet, path+"/stderr", ""); status != http.StatusConflict || !strings.Contains(body, spec.Error) {
		t.Errorf("without the host, stderr: %d %s", status, body)
	}
}

func TestLargeOutputArrivesWhole(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	gate := pool.NewGate(t)
	id := p.Submit(pool.Shell("seq 1000000; " + gate.Wait()))
	var want bytes.Buffer
	for i := range 1_000_000 {
		want.WriteString(strconv.Itoa(i+1) + "\n")
	}
	live, got := followOutput(t, p, id, sdk.OutputOptions{}), make([]byte, want.Len())
	if _, err := io.ReadFull(live, got); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("the running job's output differs; %v", err)
	}
	gate.Open()
	live.wantRest("")
	if p.Stdout(id) != want.String() {
		t.Error("the stored output differs")
	}
}

func TestOutputOfEachAttemptIsFollowed(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	gate := pool.NewGate(t)
	spec := pool.Shell("if mkdir " + p.Dir + "/once; then echo the first attempt; " + gate.Wait() + "; exit 1; fi; echo again")
	spec.MaxRetries = 1
	live := followOutput(t, p, p.Submit(spec), sdk.OutputOptions{})
	live.wantLine("the first attempt")
	gate.Open()
	live.wantRest("again\n")
}

func TestOutputOfShortAttemptsIsNotMissed(t *testing.T) {
	t.Parallel()
	p := pool.Up(t)
	const count = `echo >> $0; echo attempt $(wc -l < $0); echo oh >&2; exit 3`
	run := p.Run("run", "--json", "--set", "max_retries=3", "--", "sh", "-c", count, filepath.Join(p.Dir, "count"))
	var job struct {
		Stdout, Stderr string
		Attempts       int
	}
	const all = "attempt 1\nattempt 2\nattempt 3\nattempt 4\n"
	if err := json.Unmarshal([]byte(run.Stdout), &job); err != nil || run.Code != 3 || job.Stdout != all || job.Stderr != strings.Repeat("oh\n", 4) || job.Attempts != 4 {
		t.Errorf("run: %+v, %v", run, err)
	}
	if got := p.MustRun("logs", "1.0", "--attempt", "2"); got != "attempt 2\n" {
		t.Errorf("the second attempt printed %q", got)
	}
	if got := p.Run("logs", "1.0", "--attempt", "5"); got.Code == 0 || !strings.Contains(got.Stderr, "has had 4") {
		t.Errorf("the fifth attempt: %+v", got)
	}
}

func TestPlainFollowGoesThroughEveryAttempt(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	spec := pool.Shell("echo again; exit 1")
	spec.MaxRetries = 3
	path := "/v1/jobs/" + p.Submit(spec).String() + "/stdout?follow=true"
	request := pool.Must(http.NewRequestWithContext(p.Context(), http.MethodGet, p.URL+path, http.NoBody)).Or(t)
	request.Header.Set("Authorization", "Bearer "+p.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	p.Agent("a")
	follower{t, bufio.NewReader(response.Body)}.wantRest(strings.Repeat("again\n", 4))
}

func TestRunShowsTheLastWordsOfAHeldJob(t *testing.T) {
	t.Parallel()
	run := pool.Up(t).Run("run", "--time", "5s", "--", "sh", "-c", "trap 'sleep 1; echo farewell; exit' TERM; sleep 600 & wait")
	if run.Code != 125 || run.Stdout != "farewell\n" || !strings.Contains(run.Stderr, "was held") {
		t.Errorf("run: %+v", run)
	}
}

func TestOutputOfAGang(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("a", "--cpus", "2")
	p.Agent("b", "--cpus", "2")
	shared := filepath.Join(p.Dir, "shared")
	spec := pool.Shell("echo node $ROOST_NODE; echo $ROOST_NODE >&2")
	spec.Universe, spec.MachineCount, spec.Error = events.Parallel, 4, shared
	spec.Attributes = map[string]events.Expression{"ParallelShutdownPolicy": `"WAIT_FOR_ALL"`}
	// The second gang could have the claims of the first, and finds its file.
	spec.Count = 2
	id := p.Submit(spec)
	followOutput(t, p, id, sdk.OutputOptions{Node: 3}).wantRest("node 3\n")
	p.AwaitCluster(id.Cluster)
	if lines := pool.Lines(shared); !slices.Equal(slices.Sorted(slices.Values(lines)), []string{"0", "1", "2", "3"}) {
		t.Errorf("the shared file has %q", lines)
	}
	if status, body := p.HTTP(p.Token, http.MethodGet, "/v1/jobs/"+id.String()+"/stdout?node=4", ""); status != http.StatusBadRequest {
		t.Errorf("node 4: %d %s", status, body)
	}
}

func TestDigestOpensNoFileOfAnotherUser(t *testing.T) {
	t.Parallel()
	p := pool.Serve(t)
	p.Agent("a")
	tokens := map[string]string{}
	for name, role := range map[string]events.Role{"alice": events.RoleUser, "bob": events.RoleUser, "audit": events.RoleAuditor, "b": events.RoleAgent} {
		tokens[name] = p.NewToken(events.UserName(name), role)
	}
	alice, bob := p.Client(tokens["alice"]), p.Client(tokens["bob"])
	id := pool.Must(alice.Submit(p.Context(), pool.Shell("echo private"))).Or(t).First
	file := "/v1/files/" + string(p.AwaitState(id, events.Completed).Artifacts[0].Stdout)
	stdout := "/v1/jobs/" + id.String() + "/stdout"
	for _, test := range []struct {
		who, method, path string
		status            int
	}{
		{"alice", http.MethodGet, file, 200}, {"alice", http.MethodGet, stdout, 200},
		{"audit", http.MethodGet, file + "?owner=alice", 200}, {"audit", http.MethodGet, stdout, 200},
		{"audit", http.MethodPut, file, 403},
		{"bob", http.MethodGet, file, 404}, {"bob", http.MethodHead, file, 404}, {"bob", http.MethodGet, stdout, 403},
		{"bob", http.MethodGet, file + "?owner=alice", 403}, {"bob", http.MethodPut, file, 400},
		{"b", http.MethodGet, file + "?owner=alice", 403}, {"b", http.MethodGet, stdout, 403},
		{"b", http.MethodGet, "/v1/hosts/a/calls", 403}, {"b", http.MethodPost, "/v1/hosts/a/tunnels/X", 403},
		{"b", http.MethodPost, "/v1/hosts/b/tunnels/X", 409}, {"alice", http.MethodGet, "/v1/files/abc", 400},
	} {
		if status, body := p.HTTP(tokens[test.who], test.method, test.path, ""); status != test.status || (status == 200) != (body == "private\n") {
			t.Errorf("%s: %s %s = %d %q, want %d", test.who, test.method, test.path, status, body, test.status)
		}
	}

	stored := pool.Must(bob.Upload(p.Context(), "", strings.NewReader("bob's"), 5)).Or(t)
	var got strings.Builder
	if _, err := bob.Download(p.Context(), stored, &got); err != nil || got.String() != "bob's" {
		t.Errorf("bob reads %q, %v", got.String(), err)
	}
	if _, err := alice.Download(p.Context(), stored, io.Discard); !errors.Is(err, sdk.ErrNotFound) {
		t.Errorf("alice reads bob's file: %v", err)
	}
}
