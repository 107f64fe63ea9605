package execute

import (
	"context"
	"encoding/pem"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/patient"
)

// CAVariable names the certificates by which a job trusts the pool's servers.
const CAVariable = "ROOST_CA"

// giveAccess gives a job that steers the pool what the agent has for that, at paths which any account can reach.
func (j *Job) giveAccess(context.Context) (err error) {
	if spec := &j.task.Spec; spec.Universe == events.Local && spec.Executable == events.AgentProgram {
		j.command.Path, err = j.runner.installLauncher()
	}
	if err == nil && j.run.Variables[CAVariable] != "" {
		j.env[CAVariable], err = j.runner.installCertificates()
	}
	if err != nil {
		return j.fault(events.HoldCannotStart, "cannot put the agent's program or certificates in "+j.runner.scratch, err)
	}
	return nil
}

// readCertificates returns those of a file, if one is named, and no key that it may also hold.
func readCertificates(ctx context.Context, path string) (certificates []byte, _ error) {
	if path == "" {
		return nil, nil
	}
	text, err := patient.ReadFile(ctx, path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates, err
}

func (r *Runner) installCertificates() (string, error) {
	path := filepath.Join(r.scratch, "ca.pem")
	return path, renameio.WriteFile(path, r.certificates, 0o644, renameio.WithTempDir(r.scratch), renameio.IgnoreUmask())
}
