package gpu

import (
	"context"
	"fmt"
	"io/fs"
	"time"
)

// Probe finds the GPUs. One goroutine may use it.
type Probe struct {
	// Root is the host's filesystem.
	Root fs.FS
	// Patience is how long NVIDIA's program may take.
	Patience time.Duration
	// pending is set until that program has ended. A driver that hangs can leave it past killing.
	pending chan answer
}

type answer struct {
	Inventory
	err error
}

// Find returns NVIDIA's GPUs, and then AMD's. With an error, it may lack some of NVIDIA's, or some of their properties.
func (p *Probe) Find(ctx context.Context) (Inventory, error) {
	nvidia, amd := p.askNVIDIA(ctx), findAMD(p.Root)
	return Inventory{append(nvidia.Devices, amd.Devices...), append(nvidia.Offered, amd.Offered...)}, nvidia.err
}

func (p *Probe) askNVIDIA(ctx context.Context) answer {
	ctx, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	if p.pending == nil || len(p.pending) > 0 {
		pending := make(chan answer, 1)
		p.pending = pending
		go func() { pending <- findNVIDIA(ctx, p.Root) }()
	}
	select {
	case found := <-p.pending:
		if p.pending = nil; ctx.Err() == nil {
			return found
		}
	case <-ctx.Done():
	}
	return answer{err: fmt.Errorf("%s did not answer within %v", smi, p.Patience)}
}
