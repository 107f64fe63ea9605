package projection

import (
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// GPUFault returns how the host's probe for GPUs fails, or "".
func (h *Host) GPUFault() string {
	expr, ok := h.Class.Ad.Get(hostapi.GPUFaultAttribute)
	if !ok {
		return ""
	}
	fault, _ := expr.Eval(&classad.Env{}).Text()
	return fault
}
