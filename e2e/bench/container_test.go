package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/roost-sched/roost/e2e/internal/images"
	"github.com/roost-sched/roost/e2e/internal/pool"
)

// nobody is the account of both sides.
const nobody = 65534

// byHand returns a function that runs a script as a user would, with an image that the runtime has already.
func byHand(b *testing.B, runtime, image, dir string) func(script string) {
	b.Helper()
	home := pool.Dir(b)
	pool.Must(0, os.Chown(home, nobody, nobody)).Or(b)
	run := func(args ...string) {
		cmd := exec.Command(runtime, args...)
		cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home, "APPTAINER_CONFIGDIR=" + home}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	if filepath.Base(runtime) == "apptainer" {
		run("build", "--sandbox", "--disable-cache", "--no-https", "image", image)
		return func(script string) { run("exec", "--bind", dir, "image", "/bin/sh", "-c", script) }
	}
	options := []string{"--storage-driver=overlay", "--storage-opt=overlay.ignore_chown_errors=true", "--cgroup-manager=cgroupfs", "--events-backend=none"}
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil {
		options = append(options, "--runtime=runc")
	}
	// This ends the process that keeps the account's namespaces.
	b.Cleanup(func() { run(append(options, "system", "migrate")...) })
	run(append(options, "pull", "--tls-verify=false", image)...)
	return func(script string) {
		run(append(options, "run", "--rm", "--network=host", "--volume", dir+":"+dir, strings.TrimPrefix(image, "docker://"), "/bin/sh", "-c", script)...)
	}
}

// BenchmarkContainerStart times the way to a job's first write, from before its submission, and from before the runtime's own command.
func BenchmarkContainerStart(b *testing.B) {
	runtime, image := images.Runtime(b), images.NewRegistry(b).Push("base", v1.Config{}, nil)
	p := pool.Serve(b)
	p.Binary = pool.WriteFile(b, p.Dir, "roost", fmt.Sprintf("#!/bin/sh\nexec setpriv --reuid %d --regid %[1]d --clear-groups %s \"$@\"", nobody, pool.Binary()))
	p.Agent("node", pool.Config(b, "CONTAINER_RUNTIME = "+runtime))
	direct := byHand(b, runtime, image, p.Dir)
	asJob := func(script string) {
		spec := pool.Shell(script)
		spec.ContainerImage, spec.InitialDir = image, p.Dir
		p.AwaitCluster(p.Submit(spec).Cluster)
	}
	start := func(run func(script string)) time.Duration {
		began := time.Now()
		path := filepath.Join(p.Dir, fmt.Sprint(began.UnixNano()))
		run("echo >" + path)
		return pool.Must(os.Stat(path)).Or(b).ModTime().Sub(began)
	}
	start(asJob)
	// They take turns, so that other load falls on both.
	const samples = 21
	var theirs []time.Duration
	roost := median(samples, func() time.Duration {
		theirs = append(theirs, start(direct))
		return start(asJob)
	})
	slices.Sort(theirs)
	own := theirs[samples/2]
	note("start in a cached image: "+filepath.Base(runtime)+" alone", "%s", ms(own))
	judge("  Roost, from the submission", roost <= own*6/5, "20% more", "%s, %+.0f%%", ms(roost), 100*(roost-own).Seconds()/own.Seconds())
}
