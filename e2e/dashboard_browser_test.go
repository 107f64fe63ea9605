package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/roost-sched/roost/e2e/internal/pool"
	"github.com/roost-sched/roost/internal/need"
)

// startBrowser starts a Chromium that can reach loopback alone.
func startBrowser(tb testing.TB) context.Context {
	tb.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(tb.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(tb, "chromium")), chromedp.NoSandbox, chromedp.WSURLReadTimeout(pool.Patience),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	tb.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	tb.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		tb.Fatal(err)
	}
	return ctx
}

// tab is one page of the dashboard. An exception or a breach of the page's policy fails its test.
type tab struct {
	tb  testing.TB
	ctx context.Context
}

func openTab(browser context.Context, tb testing.TB, url string) *tab {
	tb.Helper()
	ctx, stop := chromedp.NewContext(browser)
	b := &tab{tb, ctx}
	b.do(chromedp.EmulateViewport(1360, 860))
	console, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range console {
			switch {
			case err != nil:
			case message.Source == "network":
				tb.Logf("%s: %s", message.URL, message.Text)
			case message.IsException() || message.Type == chromedp.ConsoleError:
				tb.Errorf("the page says %s, at %s:%d", message, message.URL, message.Line+1)
			}
		}
	}()
	tb.Cleanup(func() {
		if tb.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			tb.Logf("the page shows:\n%s", text)
		}
		stop()
		<-heard
	})
	b.do(chromedp.Navigate(url))
	return b
}

// signedIn opens the dashboard with a token.
func signedIn(browser context.Context, tb testing.TB, p *pool.Pool, token string) *tab {
	tb.Helper()
	b := openTab(browser, tb, p.URL+"/#token="+token)
	b.sees("#figures", "CPUs in use")
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	// The first action opens the tab, which lasts as long as that action's context.
	if err := chromedp.Do(b.ctx); err != nil {
		b.tb.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(b.ctx, pool.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.tb.Fatal(err)
	}
}

// eval returns a script's value as text.
func (b *tab) eval(script string, args ...any) string {
	b.tb.Helper()
	return pool.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(script, args...)+")"))).Or(b.tb)
}

// until waits for a script to be true, across any reload.
func (b *tab) until(script string, args ...any) {
	b.tb.Helper()
	script = fmt.Sprintf(script, args...)
	pool.Eventually(b.tb, script, func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, 10*time.Second)
		defer cancel()
		met, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+script+")"))
		return met
	})
}

// shown is a script for what the visible elements of a selector say, in one line. A canvas says its description.
const shown = `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.getContext ? e.ariaLabel : e.innerText).join(" ").replace(/\s+/g, " ")`

func (b *tab) sees(selector string, texts ...string) {
	b.tb.Helper()
	for _, text := range texts {
		b.until(shown+".includes(%q)", selector, text)
	}
}

func (b *tab) lacks(selector, text string) {
	b.tb.Helper()
	if got := b.eval(shown, selector); strings.Contains(got, text) {
		b.tb.Errorf("%s shows %q: %s", selector, text, got)
	}
}

// visit goes to an address in the page, and waits until it is shown.
func (b *tab) visit(format string, args ...any) {
	b.tb.Helper()
	b.eval(`(addEventListener("hashchange", () => window.arrived = true, {once: true}), window.arrived = false, location.hash = %q)`,
		fmt.Sprintf(format, args...))
	b.until(`window.arrived && document.querySelector("main").ariaBusy === "false"`)
}

func (b *tab) click(selector string) {
	b.tb.Helper()
	b.do(chromedp.WaitEnabled(chromedp.CSS(selector)), chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.tb.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) focus(selector string) {
	b.tb.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)))
}

// paints waits until the first canvas has the colour of the swatch beside a name.
func (b *tab) paints(name string) {
	b.tb.Helper()
	b.until(`(() => {
		const swatch = [...document.querySelectorAll(".swatch")].find(e => e.parentNode.textContent === %q);
		const [r, g, b] = swatch.style.background.match(/\d+/g).map(Number), canvas = document.querySelector("canvas");
		const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		return pixels.some((red, i) => i %% 4 === 0 && red === r && pixels[i + 1] === g && pixels[i + 2] === b);
	})()`, name)
}
