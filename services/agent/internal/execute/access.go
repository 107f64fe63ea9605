package execute

import (
	"context"
	"encoding/pem"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/events"
)

// CAVariable names the certificates by which a job trusts the pool's servers.
const CAVariable = "ROOST_CA"

// giveAccess gives a job that steers the pool what the agent has for that, at paths which any account can reach.
func (j *Job) giveAccess(context.Context) (err error) {
	if spec := &j.task.Spec; spec.Universe == events.Local && spec.Executable == events.AgentProgram {
		j.command.Path, err = j.runner.installLauncher()
	}
	if from := j.run.Variables[CAVariable]; err == nil && from != "" {
		j.env[CAVariable], err = j.runner.installCertificates(from)
	}
	if err != nil {
		return j.fault(events.HoldCannotStart, "cannot put the agent's program or certificates in "+j.runner.scratch, err)
	}
	return nil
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
	path := filepath.Join(r.scratch, "ca.pem")
	return path, renameio.WriteFile(path, certificates, 0o644, renameio.WithTempDir(r.scratch), renameio.IgnoreUmask())
}
