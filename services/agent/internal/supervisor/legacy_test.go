package supervisor

import (
	"cmp"
	"os"
	"slices"
	"testing"
	"time"
)

func inherit(t *testing.T, o Options) (*Client, *Legacy) {
	t.Helper()
	c, legacy, err := Open(t.Context(), o)
	if err != nil || legacy == nil {
		t.Fatalf("no supervisor was there: %v", err)
	}
	t.Cleanup(func() { _ = c.Close() })
	slices.SortFunc(legacy.Families, func(a, b Inherited) int { return cmp.Compare(a.id, b.id) })
	return c, legacy
}

// leaving is an agent that the test will detach. The next one, or the end of its directory, ends its supervisor.
func leaving(t *testing.T, o Options) *Client {
	t.Helper()
	c, _, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	c.Renew(Now().Add(time.Hour))
	return c
}

func TestNextAgentTakesUpFamilies(t *testing.T) {
	t.Parallel()
	o := options(t)
	c := leaving(t, o)
	forgotten := start(t, c, "true", Limits{}, false)
	<-forgotten.Gone()
	forgotten.Forget()
	ends, runs := start(t, c, "echo $$; read x; exit 5", Limits{}, false), start(t, c, daemon+"; read x", Limits{}, false)
	endsPID, runsPID := ends.pid(), runs.pid()
	runs.Note("k", []byte("noted"))
	runs.Call(t.Context(), &Call{Name: "a", Start: new(shell("echo before; read x; echo $x"))})
	runs.Call(t.Context(), &Call{Name: "a", Output: 1})
	_ = c.Detach()
	_ = ends.input.Close()
	eventually(t, "the job ended meanwhile", func() bool { return !alive(endsPID) })

	_, legacy := inherit(t, o)
	if len(legacy.Families) != 2 {
		t.Fatalf("it has %d families", len(legacy.Families))
	}
	if exit, err := legacy.Families[0].First().Wait(); exit.Code != 5 || err != nil {
		t.Errorf("the first ended with %v, %v", exit, err)
	}
	second := legacy.Families[1]
	if string(second.Launch.Memo) != daemon+"; read x" || string(second.Notes["k"]) != "noted" || !second.Holds(t.Context(), runsPID) {
		t.Errorf("the second is %+v", second)
	}
	again := second.Call(t.Context(), &Call{Name: "a", Output: 1})
	second.Call(t.Context(), &Call{Name: "a", Input: 1, Data: []byte("after\n")})
	if next := second.Call(t.Context(), &Call{Name: "a", Output: 2}); string(again.Stdout)+string(next.Stdout) != "before\nafter\n" {
		t.Errorf("its command printed %q and %q", again.Stdout, next.Stdout)
	}
	runs.Family = second.Family
	runs.Kill()
	runs.wantGone(Finished, runsPID)
}

func TestSupervisorWithoutAnAgentEnds(t *testing.T) {
	t.Parallel()
	for cause, end := range map[string]func(*Client){
		"lease":     func(c *Client) { c.Renew(Now().Add(200 * time.Millisecond)) },
		"directory": func(c *Client) { _ = os.Remove(c.settings.Socket) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			c := leaving(t, options(t))
			pid := start(t, c, daemon+"; read x", Limits{}, false).pid()
			end(c)
			_ = c.Detach()
			if state, err := c.link.process.Wait(); err != nil || !state.Success() || alive(pid) {
				t.Errorf("it ended with %v, %v, and the daemon is alive: %v", state, err, alive(pid))
			}
		})
	}
}

func TestJobsDieWithAnInheritedSupervisor(t *testing.T) {
	t.Parallel()
	o := options(t)
	earlier := leaving(t, o)
	s := start(t, earlier, daemon+"; read x", Limits{}, false)
	pid := s.pid()
	_ = earlier.Detach()
	c, legacy := inherit(t, o)
	_ = c.link.process.Kill()
	s.Family = legacy.Families[0].Family
	s.wantGone(Abandoned, pid)
	if exit, err := start(t, c, "exit 4", Limits{}, false).First().Wait(); exit.Code != 4 {
		t.Errorf("the next job: %v, %v", exit, err)
	}
}
