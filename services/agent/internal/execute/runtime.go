package execute

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/launcher"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
	"github.com/roost-sched/roost/services/internal/config"
	"github.com/roost-sched/roost/services/internal/passwd"
)

const (
	// checkPatience bounds a container that only looks around.
	checkPatience = 5 * time.Minute
	// checkOwner has the guest's account as which the runtime is checked. No user can have this name.
	checkOwner = "roost:containers"
	// planMemory bounds a fetch or a check, which no job's request covers.
	planMemory = 4096
)

// containers is the host's side of the jobs that have an image.
type containers struct {
	setup  atomic.Pointer[Containers]
	images imageCache
	checks singleflight.Group
	// outage is the latest, or nil.
	outage atomic.Pointer[outage]
	// installed says that the scratch root has this agent's binary. The runner's lock for installing guards it.
	installed bool
}

// outage is a time in which the runtime failed its checks.
type outage struct {
	reason string
	// ended is when a check passed again, or zero.
	ended time.Time
}

// Containers is how a config has them run.
type Containers struct {
	runtime container.Runtime
	// fault is why the runtime that the config names was not found.
	fault  error
	mounts []container.Mount
	cache  events.Megabytes
}

// FindContainers looks for the runtime, which may be on a dead mount.
func FindContainers(c config.Containers) *Containers {
	setup := &Containers{cache: c.Cache}
	for _, m := range c.Mounts {
		setup.mounts = append(setup.mounts, container.Mount(m))
	}
	setup.runtime, setup.fault = container.Find(c.Runtime)
	return setup
}

// SetContainers puts a configuration in force, and returns the attributes that the host has with it.
func (r *Runner) SetContainers(setup *Containers) map[string]events.Expression {
	r.containers.setup.Store(setup)
	reason := r.ContainersOffline()
	if setup.fault != nil {
		reason = setup.fault.Error()
	}
	if reason != "" {
		return map[string]events.Expression{"ContainerOfflineReason": events.Expression(classad.Quote(strings.ToValidUTF8(reason, "")))}
	}
	return setup.runtime.Attributes()
}

// ContainersOffline says why the last check of the runtime failed, or is empty.
func (r *Runner) ContainersOffline() string {
	if last := r.containers.outage.Load(); last != nil && last.ended.IsZero() {
		return last.reason
	}
	return ""
}

// ContainerFaultSince says why the runtime was broken at some time from then on, or is empty.
func (r *Runner) ContainerFaultSince(then time.Time) string {
	if last := r.containers.outage.Load(); last != nil && (last.ended.IsZero() || last.ended.After(then)) {
		return last.reason
	}
	return ""
}

// CheckContainers starts a container that has nothing of any user's, to see whether the runtime works.
func (r *Runner) CheckContainers(ctx context.Context) {
	_, _, _ = r.containers.checks.Do("", func() (any, error) {
		switch err, was := r.checkRuntime(ctx), r.ContainersOffline(); {
		case ctx.Err() != nil || errors.Is(err, syscall.EAGAIN):
		case err != nil:
			r.containers.outage.Store(&outage{reason: err.Error()})
		case was != "":
			r.containers.outage.Store(&outage{was, time.Now()})
		}
		return nil, nil
	})
}

func (r *Runner) checkRuntime(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, checkPatience, fmt.Errorf("it has started no container in %s", checkPatience))
	defer cancel()
	who, err := r.accounts.For(ctx, checkOwner)
	if err != nil {
		return err
	}
	setup := r.containers.setup.Load()
	if err = r.checkAs(ctx, setup, who); err == nil || setup.runtime.Kind != container.Apptainer || !who.Guest() {
		return err
	}
	// A guest needs user namespaces, and a setuid Apptainer serves other accounts without them.
	nobody, unknown := passwd.ByName(ctx, "nobody")
	if unknown == nil && r.checkAs(ctx, setup, &account.Account{Name: nobody.Name, Credential: &syscall.Credential{Uid: nobody.UID, Gid: nobody.GID}}) == nil {
		return nil
	}
	return err
}

func (r *Runner) checkAs(ctx context.Context, setup *Containers, who *account.Account) error {
	plan, err := r.newPlan(setup, who)
	if err != nil {
		return err
	}
	dir := filepath.Join(r.scratch, ".check-"+rand.Text())
	defer func() { _ = removeTree(dir) }() // or else with the scratch root
	plan.Mounts = setup.mounts
	if err := errors.Join(plan.Write(dir), who.Give(dir)); err != nil {
		return err
	}
	return r.runPlan(ctx, container.Check, dir, supervisor.Command{}, who, nil, nil)
}

// runPlan does a verb that is not a job's own, in a family for that alone. Now and then it asks veto, if that is set, whether to go on.
func (r *Runner) runPlan(ctx context.Context, verb container.Verb, dir string, command supervisor.Command, who *account.Account, hidden []uint64, veto func() error) error {
	command = supervisor.Command{Path: command.Path, Env: command.Env, Dir: cmp.Or(command.Dir, dir), Credential: who.Credential}
	family, err := r.supervisor.Start(&supervisor.Launch{
		Command: container.Wrap(filepath.Join(r.scratch, container.ProgramName), verb, dir, command),
		Limits:  supervisor.Limits{Memory: planMemory}, Memo: []byte("{}"),
		// An image or a job can choose what runs here, so it gets no GPU that the job lacks.
		Confinement: supervisor.Confinement{Hidden: hidden},
	}, r.null, r.null, r.null)
	if err != nil {
		return err
	}
	defer family.Forget()
	for gone := false; err == nil && !gone; {
		select {
		case <-family.Gone():
			gone = true
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-time.After(5 * time.Second):
			if veto != nil {
				err = veto()
			}
		}
	}
	family.Kill()
	<-family.Gone()
	exit, failure := family.First().Wait()
	switch fate := family.Fate(); {
	case err != nil:
		return err
	case fate == supervisor.OverMemory:
		return fmt.Errorf("the runtime took over %d MiB of memory", planMemory)
	case fate != supervisor.Finished:
		return syscall.EAGAIN
	case failure != nil || exit == events.Exit{}:
		return failure
	}
	if fault := container.ReadFault(who, dir); fault != nil {
		return fault
	}
	return fmt.Errorf("%s %s failed, and could not write why in %s", container.ProgramName, verb, dir)
}

// installForContainers puts this binary in the scratch root, which containers have. The launcher's usual symlink would lead nowhere in them.
func (r *Runner) installForContainers() error {
	r.installing.Lock()
	defer r.installing.Unlock()
	path := filepath.Join(r.scratch, container.ProgramName)
	if _, err := os.Stat(path); err == nil && r.containers.installed {
		return nil
	}
	fresh := path + "-" + rand.Text()
	defer os.Remove(fresh)
	err := copySelf(fresh)
	if err == nil {
		err = os.Link(fresh, fresh+"-link")
	}
	if err == nil {
		err = errors.Join(os.Rename(fresh+"-link", filepath.Join(r.scratch, launcher.ProgramName)), os.Rename(fresh, path))
	}
	r.containers.installed = err == nil
	return err
}
