package e2e

import (
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/roost-sched/roost/e2e/internal/images"
	"github.com/roost-sched/roost/e2e/internal/pool"
)

func TestAShellEntersItsJobsContainer(t *testing.T) {
	t.Parallel()
	config := withRuntime(t)
	p, image := pool.Serve(t), images.NewRegistry(t).Push("base", v1.Config{Env: []string{"PATH=/app:/bin"}}, map[string]string{"app/where": "#!/bin/sh\necho in the image\n"})
	p.Agent("node", "--cpus=2", "--memory=1024", config)
	l := newLab(t, p).as("alice")
	first := l.terminal("roost run --tty --image " + image)
	id, _ := identify(t, first)
	second := l.terminal("roost shell " + id.String())
	_, pid := identify(t, second)
	for _, shell := range []*pool.Terminal{first, second} {
		shell.Resize(40, 100)
		shell.Type(`until [ "$(stty size)" = "40 100" ]; do sleep 0.02; done; sh -c 'where; exec sleep 600'` + "\r")
		shell.Expect("in the image\r")
		shell.Type(ctrlC)
		shell.Expect(prompt)
	}
	if got := l.must("echo piped | " + p.Binary + " shell " + id.String() + " -- sh -c 'where; cat'"); got != "in the image\npiped\n" {
		t.Errorf("a command printed %q", got)
	}
	second.Signal(syscall.SIGHUP)
	awaitDeath(t, pid)
	if first.Type("exit 6\r"); first.Wait(t) != 6 {
		t.Error("roost run did not exit as the shell did")
	}
}
