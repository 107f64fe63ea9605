package container

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
)

// Apptainer keeps a command's files, terminal, signals and exit. Each of a job's commands gets a container
// of its own, which differs from the others in nothing, since the image is read-only.

// becomeApptainer replaces this process with an Apptainer that runs a command.
func (p *Plan) becomeApptainer(args []string, entrypoint bool) error {
	verb := "exec"
	if entrypoint {
		verb = "run"
	} else if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !strings.Contains(args[0], "/") {
		args[0] = "./" + args[0]
	}
	cmd, err := p.inApptainer(verb, args)
	if err != nil {
		return err
	}
	return become(append([]string{cmd.Path}, cmd.Args[1:]...), cmd.Env)
}

// explain starts the job's container again, and looks for a program in it, if one is named.
func (p *Plan) explain(program string) error {
	if p.Runtime.Kind != Apptainer {
		return nil // The start would have left its fault.
	}
	self, _ := selfInside()
	args := []string{string(environ), "-"}
	if program != "" && !p.Entrypoint {
		args = []string{string(find), program}
	}
	cmd, err := p.inApptainer("exec", append(self, args...))
	if err == nil {
		err = p.run(cmd)
	}
	if err == nil {
		return nil
	}
	if text, fromFind := strings.CutPrefix(err.Error(), "roost: "); fromFind {
		return &Fault{events.HoldCannotStart, text}
	}
	return err
}

func (p *Plan) inApptainer(verb string, args []string) (*exec.Cmd, error) {
	mounts, err := p.mounts()
	dir, lost := p.workDir()
	if err = errors.Join(err, lost); err != nil {
		return nil, err
	}
	env := p.jobVariables()
	options := []string{verb, "--cleanenv", "--no-eval", "--no-mount", "home,cwd,tmp", "--pwd", dir}
	if home := env["HOME"]; filepath.IsAbs(home) && !strings.Contains(home, ":") {
		options = append(options, "--home", home)
	}
	if delete(env, "HOME"); p.MorePath != "" {
		env["APPEND_PATH"] = p.MorePath
	}
	for _, m := range mounts {
		options = append(options, "--mount", m.option())
	}
	if hasNVIDIA() {
		options = append(options, "--nv")
	}
	if p.Guest {
		options = append(options, "--userns")
	} else if os.Getuid() == 0 && lacksCapability() {
		options = append(options, "--no-privs")
	}
	return p.apptainer(env.list("APPTAINERENV_"), slices.Concat(options, []string{p.Image}, args))
}

// apptainer returns a command that keeps all its files in the plan's directory.
func (p *Plan) apptainer(env, args []string) (*exec.Cmd, error) {
	env = append(env, "HOME="+p.dir, "APPTAINER_TMPDIR="+p.dir, "TMPDIR="+p.dir, "APPTAINER_CACHEDIR="+p.dir, "APPTAINER_CONFIGDIR="+p.path("apptainer"))
	args = append([]string{p.Runtime.Program, "--silent", "--nocolor"}, args...)
	if !p.Guest {
		return p.command(env, args[0], args[1:]...), nil
	}
	// Apptainer refuses an account without an entry in passwd. So a guest gets one, in namespaces of its own.
	files, err := p.stateDir()
	if err == nil {
		_, err = p.accountFiles("/", files)
	}
	const script = `mount --bind "$0/passwd" /etc/passwd; mount --bind "$0/group" /etc/group; exec setpriv --inh-caps=-all "$@"`
	return p.command(env, "/usr/bin/unshare", append([]string{"--map-current-user", "--mount", "--keep-caps", "sh", "-ec", script, files}, args...)...), err
}

// lacksCapability reports a root that has less than all, as in many sandboxes. Apptainer gives root all or none.
func lacksCapability() bool {
	for capability := range uintptr(unix.CAP_LAST_CAP + 1) {
		if has, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); err == nil && has == 0 {
			return true
		}
	}
	return false
}
