package hostapi

import "encoding/json"

// Launch takes one step of a gang's launcher to another of its nodes:
//
//	POST /v1/hosts/{name}/launch  Launch → what that node's agent answers
//
// It is safe to repeat. 425 says that the node has not started, and 403 that Run
// is not a gang's node on the host in the path.
type Launch struct {
	// Run is the node that asks, and Node the number of the one that it asks.
	Run  RunID `json:"run"`
	Node int   `json:"node"`
	// Step is a JSON object that only agents understand.
	Step json.RawMessage `json:"step"`
}

// LaunchCall brings a step to a run. The gateway sends the step, and the agent
// sends its answer and ends the tunnel.
type LaunchCall struct {
	Run RunID `json:"run"`
}
