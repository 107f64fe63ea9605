package events

// GPU is what a host has found out about one of its GPUs. A MIG instance is a
// GPU of its own. What is not known is zero.
type GPU struct {
	// ID is the one in [SlotAd.GPUIDs].
	ID     string    `json:"id"`
	Vendor GPUVendor `json:"vendor,omitempty"`
	Name   string    `json:"name,omitempty"`
	Memory Megabytes `json:"memory_mb,omitempty"`
	UUID   string    `json:"uuid,omitempty"`
	Bus    string    `json:"pci_bus_id,omitempty"`

	Capability float64 `json:"capability,omitempty" doc:"NVIDIA's compute capability, such as 8.6."`
	CUDA       int     `json:"cuda_version,omitempty" doc:"The latest CUDA that the driver supports: 12020 is 12.2."`
	ECC        *bool   `json:"ecc,omitempty"`
	MIGProfile string  `json:"mig_profile,omitempty" doc:"Set for a MIG instance, such as 1g.10gb."`
	Target     string  `json:"gfx_target,omitempty" doc:"AMD's instruction set, such as gfx90a."`
}

// GPUVendor is who made a GPU.
type GPUVendor string

// The vendors whose GPUs an agent finds.
const (
	NVIDIA GPUVendor = "NVIDIA"
	AMD    GPUVendor = "AMD"
)

// The attributes of a job that bound its GPUs beside [JobSpec.RequireGPUs]. The gpus_* commands set them.
const (
	GPUsMinCapability = "GPUsMinCapability"
	GPUsMaxCapability = "GPUsMaxCapability"
	GPUsMinMemory     = "GPUsMinMemory"
	GPUsMinRuntime    = "GPUsMinRuntime"
	CUDAVersion       = "CUDAVersion"
)
