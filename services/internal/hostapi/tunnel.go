package hostapi

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// A tunnel is a byte stream between a gateway and an agent. The agent opens it
// outbound, when it is called:
//
//	GET  /v1/hosts/{name}/calls         one Call a line, and a blank line every CallHeartbeat
//	POST /v1/hosts/{name}/tunnels/{id}  the stream: a [Duplex], after an upgrade
//
// A call may come more than once, and 409 says that it is answered or over. The
// agent's first line in a tunnel is a [Reply]. The bytes after it are the kind's
// own. A tunnel ends both ways at once, when either side ends it: cleanly, or by
// breaking off. Nothing of it enters the log.

// CallHeartbeat is the longest silence in the stream of calls.
const CallHeartbeat = 15 * time.Second

// TunnelID names one tunnel. It is random, and has letters and digits alone.
type TunnelID string

// Call asks an agent for a tunnel. One field beside ID is set, and gives its kind.
// The gateway has checked that the user may make it.
type Call struct {
	ID      TunnelID     `json:"id"`
	Output  *OutputCall  `json:"output,omitempty"`
	Files   *FilesCall   `json:"files,omitempty"`
	Append  *AppendCall  `json:"append,omitempty"`
	Launch  *LaunchCall  `json:"launch,omitempty"`
	Shell   *ShellCall   `json:"shell,omitempty"`
	Scratch *ScratchCall `json:"scratch,omitempty"`
	// Reload has the agent read its config file again. Its reply says whether that is in force.
	Reload bool `json:"reload,omitempty"`
}

// OutputCall asks for what a job printed. The agent sends the bytes, and ends the tunnel.
type OutputCall struct {
	// Run and Stream name the output of a run that has not ended.
	Run    RunID  `json:"run,omitempty"`
	Stream Stream `json:"stream,omitempty"`
	// Without a Run, Path is a file to read with the rights of Owner's jobs.
	Path   string          `json:"path,omitempty"`
	Owner  events.UserName `json:"owner,omitempty"`
	Offset int64           `json:"offset,omitempty"`
	// Last, if set, starts that many bytes before the end. An older agent sends all.
	Last int64 `json:"last,omitempty"`
	// Follow goes on until the run's processes are gone.
	Follow bool `json:"follow,omitempty"`
}

// Reply says whether an agent does what a call asks.
type Reply struct {
	// Status is 200, or the HTTP status of a refusal. 425 (Too Early) says that
	// the host and the gateway disagree about a run, as they do for a moment at
	// its start and its end.
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	// More says that the tunnel takes another [FilesCall] after this one.
	More bool `json:"more,omitempty"`
}
