package execute

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"

	"github.com/roost-sched/roost/events"
)

// CAVariable names the certificates by which a job trusts the pool's servers.
const CAVariable = "ROOST_CA"

// lend gives a job that steers the pool what the agent has for that, at paths which any account can reach.
func (j *Job) lend(env map[string]string, caFile string) (err error) {
	if spec := &j.task.Spec; spec.Universe == events.Local && spec.Executable == events.AgentProgram {
		j.command.Path, err = j.runner.installLauncher()
	}
	if err == nil && caFile != "" {
		env[CAVariable], err = j.runner.installCertificates(caFile)
	}
	return err
}

// installCertificates copies the certificates of a file, and no key that it may also hold.
func (r *Runner) installCertificates(from string) (string, error) {
	text, err := os.ReadFile(from)
	if err != nil {
		return "", err
	}
	var certificates []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	r.installing.Lock()
	defer r.installing.Unlock()
	path := filepath.Join(r.scratch, "ca.pem")
	draft := path + ".new"
	if err := errors.Join(os.WriteFile(draft, certificates, 0o644), os.Chmod(draft, 0o644)); err != nil {
		return "", err
	}
	return path, os.Rename(draft, path)
}
