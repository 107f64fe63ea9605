package api

// Reloaded answers POST /v1/reload.
type Reloaded struct {
	Servers []ReloadedServer `json:"servers" doc:"Those that answered. One that is down reads its file when it starts."`
}

// ReloadedServer is a server that was asked to read its config file again.
type ReloadedServer struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty" doc:"Why its old config stays in force."`
}
