package container

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// Podman makes the container, and the command then joins it with nsenter. As a child of Podman's it would
// have pipes for its files and terminal, lose the signal that ended it, and carry Podman's memory throughout.

// joinFile names the process that last made a container for the job, and that container's mount namespace.
const joinFile = "join"

// imageConfig is what a registry's image says of how it runs.
type imageConfig struct {
	Env, Entrypoint, Cmd []string
}

// becomeInPodman replaces this process with a command in the job's container.
func (p *Plan) becomeInPodman(args []string, entrypoint bool) error {
	dir, err := p.workDir()
	if err != nil {
		return err
	}
	pid, running := p.runningContainer()
	if !running {
		if pid, err = p.startPodman(); err != nil {
			return err
		}
	}
	if !isDir(procPath(pid, "root") + dir) {
		return &Fault{events.HoldCannotStart, "the directory " + dir + " would hide the image's system, and the image has none of that name"}
	}
	env := p.jobVariables()
	config, err := p.imageConfig(pid, dir, env)
	if err != nil {
		return err
	}
	env.fill(append(config.Env, "PATH="+plainPath))
	if p.MorePath != "" {
		env["PATH"] += ":" + p.MorePath
	}
	if hasNVIDIA() {
		env["LD_LIBRARY_PATH"] = strings.TrimPrefix(env["LD_LIBRARY_PATH"]+":"+gpuDir, ":")
		env["PATH"] += ":" + gpuDir
	}
	if entrypoint && len(args) == 0 {
		args = config.Cmd
	}
	if entrypoint {
		args = slices.Concat(config.Entrypoint, args)
	}
	if len(args) == 0 {
		return &Fault{events.HoldCannotStart, "the image has no command of its own, so the job needs an executable"}
	}
	if args[0], err = findProgram(procPath(pid, "root"), args[0], dir, env["PATH"]); err != nil {
		return err
	}
	return become(p.nsenter(pid, dir, nil, args).Args, env.list(""))
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func mountNamespace(pid int) string {
	name, _ := os.Readlink(procPath(pid, "ns/mnt")) // A process that is gone has none.
	return name
}

// runningContainer returns a process in the job's container. A gang's node may have none left.
func (p *Plan) runningContainer() (pid int, ok bool) {
	var namespace string
	text, _ := os.ReadFile(p.path(joinFile))
	_, err := fmt.Sscan(string(text), &pid, &namespace)
	return pid, err == nil && mountNamespace(pid) == namespace
}

// nsenter returns a command that runs in the container of another process.
func (p *Plan) nsenter(pid int, dir string, env, args []string) *exec.Cmd {
	options := []string{"--target", strconv.Itoa(pid), "--mount", "--preserve-credentials", "--wd=" + procPath(pid, "root") + dir}
	if os.Getuid() != 0 {
		options = append(options, "--user")
	}
	cmd := p.command(nil, p.Runtime.Nsenter, slices.Concat(options, []string{"--"}, args)...)
	cmd.Env = append([]string{}, env...)
	return cmd
}

// imageConfig reads that of a registry's image, or finds out the same of one that Apptainer built.
func (p *Plan) imageConfig(pid int, dir string, env variables) (config imageConfig, _ error) {
	if text, err := os.ReadFile(p.Config); err == nil {
		return config, json.Unmarshal(text, &config)
	}
	const metadata = "/.singularity.d/"
	if runnable(p.Image, metadata+"runscript") == nil {
		config.Entrypoint = []string{metadata + "runscript"}
	}
	if scripts, _ := filepath.Glob(procPath(pid, "root") + metadata + "env/*.sh"); len(scripts) == 0 {
		return config, nil
	}
	self, _ := selfInside()
	script := `PATH=` + plainPath + `; export PATH; for script in ` + metadata + `env/*.sh; do . "$script" >&2; done; unset PWD OLDPWD SHLVL; exec "$@"`
	cmd := p.nsenter(pid, dir, env.list(""), slices.Concat([]string{"/bin/sh", "-c", script, "sh"}, self, []string{string(environ), "-"}))
	var printed strings.Builder
	cmd.Stdout = &printed
	if err := p.run(cmd); err != nil {
		return config, fmt.Errorf("setting the image's environment: %w", err)
	}
	config.Env = strings.Split(printed.String(), "\x00")
	return config, nil
}

// startPodman returns a process in a new container, which stays until this one has joined it.
func (p *Plan) startPodman() (pid int, _ error) {
	state, err := p.stateDir()
	if err != nil {
		return 0, err
	}
	mounts, err := p.podmanMounts(state)
	if err != nil {
		return 0, err
	}
	args := []string{
		p.Runtime.Program, "--log-level=fatal", "--runtime-flag=root=" + state + "/run/oci",
		"run", "--detach", "--pidfile", state + "/pid", "--conmon-pidfile", state + "/conmon.pid", "--log-driver=none", "--workdir=/",
		// The job stays in its own cgroup, and has the host's network and processes as it would outside.
		"--cgroups=no-conmon", "--pids-limit=0", "--cgroupns=host", "--network=host", "--pid=host", "--ipc=host", "--uts=host",
		"--no-hosts", "--dns=none", "--passwd=false", "--read-only", "--read-only-tmpfs=false", "--systemd=false",
		// These are rights within the account's own user namespace, and only the holder has them.
		"--cap-add=all", "--security-opt=label=disable", "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=unmask=ALL",
	}
	if os.Getuid() == 0 {
		// Podman would raise these past what the agent may. They bind only the holder.
		var processes unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NPROC, &processes) // It fails only for an unknown limit.
		args = append(args, "--cgroup-parent=/"+cgroupName(p.dir), "--ulimit=nofile=1024", fmt.Sprint("--ulimit=nproc=", min(processes.Max, 1024)))
	}
	for _, m := range mounts {
		args = append(args, "--mount", m.option())
	}
	self, _ := selfInside()
	args = slices.Concat(args, []string{"--rootfs", state + "/" + rootDir}, self,
		[]string{string(hold), state + "/ready", strconv.Itoa(os.Getpid()), strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid())}, self)
	env, err := podmanState(state, "vfs")
	if err != nil {
		return 0, err
	}
	defer dismiss(state)
	if err := p.run(p.podman(env, args...)); err != nil {
		return 0, err
	}
	if pid, err = awaitHolder(state); err != nil {
		return 0, err
	}
	return pid, os.WriteFile(p.path(joinFile), fmt.Appendln(nil, os.Getpid(), mountNamespace(pid)), 0o600)
}

// podmanMounts makes a root in the state directory, and returns all that is to be mounted on it.
func (p *Plan) podmanMounts(state string) ([]Mount, error) {
	mounts, err := p.mounts()
	accounts, unwritten := p.accountFiles(p.Image, state)
	name, _ := os.Hostname()
	if err = errors.Join(err, unwritten, os.WriteFile(state+"/hostname", []byte(name+"\n"), 0o644)); err != nil {
		return nil, err
	}
	own := append([]Mount{{state + "/hostname", "/etc/hostname", true}}, accounts...)
	for _, path := range []string{"/dev", "/sys", "/etc/hosts", "/etc/resolv.conf"} {
		if _, err := os.Stat(path); err == nil {
			own = append(own, Mount{Source: path, Target: path})
		}
	}
	if hasNVIDIA() {
		own = append(own, p.nvidiaMounts()...)
	}
	for _, m := range own {
		if !slices.ContainsFunc(mounts, func(other Mount) bool { return other.Target == m.Target }) {
			mounts = append(mounts, m)
		}
	}
	return layOut(state+"/"+rootDir, p.Image, mounts)
}

// podman returns a command that runs where Podman may mount, and no mount is the host's.
func (p *Plan) podman(env []string, args ...string) *exec.Cmd {
	uid, gid := os.Getuid(), os.Getgid()
	// Ubuntu lets only some programs make a user namespace. Podman takes two more starts of its own for that.
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); uid != 0 && strings.HasPrefix(string(restricted), "1") {
		return p.command(env, p.Runtime.Program, append([]string{"--log-level=fatal", "unshare"}, args...)...)
	}
	cmd := p.command(env, args[0], args[1:]...)
	if cmd.SysProcAttr = (&syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}); uid != 0 {
		// These are what "podman unshare" gives a command.
		cmd.Env = append(cmd.Env, "_CONTAINERS_USERNS_CONFIGURED=done", fmt.Sprint("_CONTAINERS_ROOTLESS_UID=", uid), fmt.Sprint("_CONTAINERS_ROOTLESS_GID=", gid))
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: uid, Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: gid, Size: 1}},
		}
	}
	return cmd
}

// podmanState returns the variables of a Podman that keeps everything in one directory. So a job
// that is killed leaves no lock or record in its owner's own Podman, and shares no process with another job.
func podmanState(state, driver string) ([]string, error) {
	engine := fmt.Sprintf("[network]\nnetwork_config_dir = %q\n[engine]\ntmp_dir = %q\n", state+"/network", state+"/run/tmp") +
		"lock_type = \"file\"\nevents_logger = \"none\"\ncgroup_manager = \"cgroupfs\"\n"
	// crun refuses a host with both versions of cgroups.
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil && slices.ContainsFunc(filepath.SplitList(plainPath), func(dir string) bool { return runnable("/", dir+"/runc") == nil }) {
		engine += "runtime = \"runc\"\n"
	}
	storage := fmt.Sprintf("[storage]\nrunroot = %q\ngraphroot = %[2]q\nrootless_storage_path = %[2]q\ndriver = %[3]q\n", state+"/run/storage", state+"/storage", driver) +
		"[storage.options.overlay]\nignore_chown_errors = \"true\"\n"
	return []string{
			"CONTAINERS_CONF=" + state + "/containers.conf", "CONTAINERS_STORAGE_CONF=" + state + "/storage.conf",
			"HOME=" + state, "TMPDIR=" + state, "XDG_RUNTIME_DIR=" + state + "/run", "XDG_DATA_HOME=" + state, "XDG_CACHE_HOME=" + state,
			// No account has this name, so Podman uses no subordinate ids, and all files stay the owner's.
			"USER=roost:job",
		}, errors.Join(os.Mkdir(state+"/run", 0o700),
			os.WriteFile(state+"/containers.conf", []byte(engine), 0o600), os.WriteFile(state+"/storage.conf", []byte(storage), 0o600))
}

func readPID(path string) int {
	text, _ := os.ReadFile(path)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// dismiss ends Podman's own processes, which would keep a gang from draining. The job's directory is all that they would clean.
func dismiss(state string) {
	for _, file := range []string{"/conmon.pid", "/run/tmp/pause.pid", "/run/libpod/tmp/pause.pid"} {
		if pid := readPID(state + file); pid > 1 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

func awaitHolder(state string) (int, error) {
	for holder := readPID(state + "/pid"); ; time.Sleep(time.Millisecond) {
		gone := mountNamespace(holder) == ""
		text, _ := os.ReadFile(state + "/ready")
		if line, whole := strings.CutSuffix(string(text), "\n"); whole {
			if pid, err := strconv.Atoi(line); err == nil {
				return pid, nil
			}
			return 0, errors.New(line)
		} else if gone {
			return 0, errors.New("the container that Podman started ended at once")
		}
	}
}

func cgroupName(dir string) string {
	return fmt.Sprintf("%s-%.6x", ProgramName, sha256.Sum256([]byte(dir)))
}

// RemoveCgroups removes those that Podman made for a plan of root's, once the processes are gone.
func RemoveCgroups(dir string) {
	for _, pattern := range []string{"*/%s/*", "*/%s", "%s/*", "%s"} {
		made, _ := filepath.Glob("/sys/fs/cgroup/" + fmt.Sprintf(pattern, cgroupName(dir)))
		for _, path := range made {
			_ = unix.Rmdir(path) // Most are files.
		}
	}
}
