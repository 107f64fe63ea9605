package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

func TestDashboard(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"signing in":      dashboardSignsIn,
		"a failed load":   dashboardRecoversFromAFailedLoad,
		"a busy pool":     dashboardShowsABusyPool,
		"a job":           dashboardActsOnAJob,
		"a sweep":         dashboardFollowsASweep,
		"a workflow":      dashboardDrawsAWorkflow,
		"the past":        dashboardShowsThePast,
		"text stays text": dashboardKeepsTextAsText,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t) })
	}
}

// sleeper is a job that runs until it is stopped.
func sleeper(owner events.UserName, cpus int) api.JobSpec {
	return api.JobSpec{Executable: "/bin/sleep", Arguments: []string{"600"}, Owner: owner, RequestCPUs: cpus}
}

func dashboardSignsIn(browser context.Context, t *testing.T) {
	p := pool.Up(t, "--cpus", "2")
	var link []string
	pool.Eventually(t, "the link", func() bool {
		link = regexp.MustCompile(`Dashboard: (\S+/#token=(\S+))\n`).FindStringSubmatch(p.Server.Output())
		return link != nil
	})
	tokens := pool.Must(sdk.Collect(p.Admin.Tokens(p.Context()))).Or(t)
	if newest := tokens[len(tokens)-1]; link[2] == p.Token || newest.ExpiresAt.IsZero() {
		t.Errorf("the link has the admin token, or one that never expires: %+v", newest)
	}
	b := openTab(browser, t, link[1])
	b.sees("#who", "admin")
	b.sees("#figures", "Hosts 1")
	if addresses := b.eval(`location.href + performance.getEntriesByType("resource").map(e => e.name)`); strings.Contains(addresses, link[2]) {
		t.Errorf("the secret is in an address: %s", addresses)
	}

	theme := b.eval("getComputedStyle(document.body).color")
	b.press("t")
	b.until("getComputedStyle(document.body).color !== %q", theme)

	b.click("#sign-out")
	b.sees("#sign-in", "Token")
	b.press("wrong" + kb.Enter)
	b.sees("#sign-in", "not one of this pool's")
	token := pool.Must(p.Admin.CreateToken(p.Context(), api.TokenRequest{Name: "alice", Role: events.RoleUser})).Or(t)
	b.press(token.Token + kb.Enter)
	b.sees("#who", "alice · user")
	if err := p.Admin.RevokeToken(p.Context(), token.ID); err != nil {
		t.Fatal(err)
	}
	b.sees("#sign-in", "revoked")
}

func dashboardRecoversFromAFailedLoad(browser context.Context, t *testing.T) {
	p := pool.Serve(t)
	proxy := httputil.NewSingleHostReverseProxy(pool.Must(url.Parse(p.URL)).Or(t))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	failed := map[string]*atomic.Bool{"/assets/parts.js": {}, "/v1/whoami": {}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if once := failed[r.URL.Path]; once != nil && !once.Swap(true) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	openTab(browser, t, front.URL+"/#token="+p.Token).sees("#figures", "Hosts 0")
	for path, once := range failed {
		if !once.Load() {
			t.Errorf("the page never asked for %s", path)
		}
	}
}

func dashboardShowsABusyPool(browser context.Context, t *testing.T) {
	p := pool.Serve(t, pool.Config(t, "matlab_LIMIT = 3"))
	p.Agent("c-drained", "--cpus", "1")
	pool.Must(p.Admin.Drain(p.Context(), "c-drained", api.Drain{Reason: "new disk"})).Or(t)
	leaving := p.Agent("d-absent", "--cpus", "1")
	// An agent that has not yet heard that it joined leaves without a word.
	pool.Eventually(t, "the agent to know that it joined", func() bool { return strings.Contains(leaving.Output(), "joined the pool") })
	leaving.Stop(t)
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeHostAbsent}}, nil)
	p.Agent("a-full", "--cpus", "2")
	gang := sleeper("alice", 1)
	gang.Universe, gang.MachineCount, gang.ConcurrencyLimits = events.Parallel, 2, map[events.LimitName]events.Amount{"matlab": 2}
	p.AwaitState(p.Submit(gang), events.Running)
	p.Agent("b-free", "--cpus", "2")
	gang.Owner, gang.MachineCount, gang.ConcurrencyLimits = "bob", 4, nil
	waiting := p.Submit(gang)
	p.Await(sdk.EventFilter{Types: []events.Type{events.TypeReservationMade}}, nil)
	held := sleeper("carol", 1)
	held.Hold, held.Count = true, 100_000
	p.Submit(held)
	b := signedIn(browser, t, p, p.NewToken("dave", events.RoleAuditor))

	t.Log("the map")
	b.sees("canvas", "Map of 4 hosts: 1 Unclaimed, 1 Exhausted, 1 Drained, 1 Absent")
	b.paints("alice")
	b.focus("canvas")
	b.press(kb.ArrowRight)
	b.sees("#tooltip", "a-full Exhausted: no CPUs left", "alice: 2 CPUs")
	b.press(kb.Enter)
	b.sees("main", "1.0 alice Busy", "matlab 2 of 3")

	t.Log("the timeline")
	b.press("3")
	b.sees("canvas", "Timeline of 4 hosts: 1 job, 1 gang, 1 reservation")
	b.paints("alice")
	b.focus("canvas")
	b.press(kb.ArrowRight)
	b.sees("#tooltip", "Reserved for 2.0 bob")

	t.Log("the charts")
	b.press("4")
	b.sees("canvas", "Share of CPUs: alice", "matlab: peak 2, limit 3", "Idle jobs: peak 1")
	b.paints("alice")

	t.Log("the queue")
	b.press("2")
	b.sees("tbody", "3.0 and 99,999 more carol sleep held", "1.0 alice sleep running", "on a-full and 1 more")
	// The rest of the reason may name a time, which moves.
	b.sees("tbody tr:nth-child(2)", pool.Must(p.Admin.Why(p.Context(), waiting)).Or(t).Summary[:20])
	// Unlike a keyboard, chromedp types the slash even though the page has handled its key.
	b.press("/" + kb.Backspace + "bob" + kb.Enter + kb.Tab)
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.sees("tbody", "2.0 bob")
	b.visit("/queue?order=asc&constraint=%s", url.QueryEscape("ProcId >= 10"))
	b.sees("tbody tr:first-child", "3.10 carol")
	b.click("main .row button:last-child")
	b.sees("tbody tr:first-child", "3.60 carol")
	b.visit("/queue?constraint=%s", url.QueryEscape("1 +"))
	b.sees("#notice", "constraint")
	b.visit("/queue")
	b.press("jj" + kb.Enter)
	b.sees("main", "4 nodes of 1 CPU", "Reserved a-full, b-free")
	b.lacks("main", "Remove")
}

func dashboardActsOnAJob(browser context.Context, t *testing.T) {
	p := pool.Up(t, "--cpus", "1", "--name", "node1")
	gate := pool.NewGate(t)
	spec := pool.Shell("echo first; echo trouble >&2; " + gate.Wait() + "; echo second; exec sleep 600")
	spec.Owner = "alice"
	id := p.Submit(spec)
	b := signedIn(browser, t, p, p.NewToken("alice", events.RoleUser))
	b.visit("/job/%s", id)
	b.sees("pre", "first")
	b.lacks("pre", "second")
	gate.Open()
	b.sees("pre", "first second")
	b.focus("main select")
	b.press(kb.ArrowDown)
	b.sees("pre", "trouble")

	b.click("#hold")
	p.AwaitState(id, events.Held)
	b.click("#release")
	p.AwaitState(id, events.Running)
	b.click("#remove")
	b.click("#confirm")
	p.AwaitState(id, events.Removed)
	b.sees(".story", "Submitted", "Started on node1", "Held", "Released", "Removed", "· alice")
	b.lacks("main", "Hold")
	b.visit("/job/9.9")
	b.sees("#notice", "there is no job 9.9")
}

func dashboardShowsThePast(browser context.Context, t *testing.T) {
	p := pool.Up(t, "--cpus", "2")
	first := p.Submit(sleeper("alice", 2))
	p.AwaitState(first, events.Running)
	ran := time.Now()
	b := signedIn(browser, t, p, p.Token)
	b.sees("canvas", "1 Exhausted")
	then := ran.Add(time.Since(ran) / 2)
	pool.Must(p.Admin.Remove(p.Context(), first.Target(), "")).Or(t)
	p.AwaitState(p.Submit(sleeper("bob", 1)), events.Running)
	b.sees("canvas", "1 Unclaimed")
	b.sees("main", "bob 1")

	b.focus("#slider")
	b.press(kb.Home)
	b.sees("canvas", "Map of 0 hosts")
	b.sees("#live", "Back to now")
	// A move of a tenth shows how long the slider's thousand steps are.
	start := pageTime(b)
	b.press(kb.PageUp)
	pool.Eventually(t, "the slider to move the page", func() bool { return pageTime(b).After(start) })
	b.until(`document.querySelector("main").ariaBusy === "false"`)
	b.eval(`(slider.value = %d, slider.dispatchEvent(new Event("input")))`, 100*then.Sub(start)/pageTime(b).Sub(start))
	b.sees("canvas", "1 Exhausted")
	b.sees("#figures", "CPUs in use 2")
	b.press("2")
	b.sees("tbody", "1.0 alice sleep running")
	b.lacks("main", "bob")
	b.press("j" + kb.Enter)
	b.sees(".story", "Started on")
	b.lacks("main", "Remove")
	b.press("3")
	b.sees("canvas", "Timeline of 1 host: 1 job,")
	b.press("4")
	b.sees("canvas", "Share of CPUs: alice, pool")
	b.press("l")
	b.sees("canvas", "Share of CPUs: alice, bob, pool")
}

// pageTime returns the time in the page's address.
func pageTime(b *tab) time.Time {
	b.tb.Helper()
	return pool.Must(time.Parse(time.RFC3339, b.eval(`new URLSearchParams(location.hash.split("?")[1]).get("at")`))).Or(b.tb)
}

func dashboardKeepsTextAsText(browser context.Context, t *testing.T) {
	const markup, name = `<img src=x onerror=document.title='broken'>`, `<b>mallory`
	p := pool.Up(t, "--cpus", "1", "--name", "node1")
	spec := pool.Shell(`echo "` + markup + `"; exec sleep 600`)
	spec.BatchName, spec.Owner = markup, name
	running := p.Submit(spec)
	p.AwaitState(running, events.Running)
	held := p.Submit(spec)
	pool.Must(p.Admin.Hold(p.Context(), held.Target(), "held "+markup)).Or(t)
	pool.Must(p.Admin.Drain(p.Context(), "node1", api.Drain{Reason: markup})).Or(t)
	b := signedIn(browser, t, p, p.Token)
	for _, page := range []struct{ address, selector, text string }{
		{"/pool?host=node1", "main", markup},
		{"/queue", "tbody", name + " " + markup + " held"},
		{"/queue?cluster=" + url.QueryEscape(markup), "#notice", markup},
		{"/clusters", "tbody", name + " " + markup},
		{"/cluster/1", "h1", markup},
		{"/usage?owner=" + url.QueryEscape(name), "tbody", markup},
		{"/timeline", ".legend", name},
		{"/charts", "main", name},
		{"/job/" + running.String(), "pre", markup},
		{"/job/" + held.String(), "h1", markup},
		{"/job/" + held.String() + "?window=300", ".story", "Held: held " + markup},
	} {
		b.visit("%s", page.address)
		b.sees(page.selector, page.text)
		if page.selector == "main" {
			b.focus("canvas")
			b.press(kb.ArrowRight)
			b.sees("#tooltip", name)
		}
		if made := b.eval(`document.querySelectorAll("b, img:not(.brand img)").length`); made != "0" || b.eval("document.title") == "broken" {
			t.Errorf("%s made %s elements of a user's text", page.address, made)
		}
	}
}
