package events

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Event is one fact in the log. Events are shared between readers, so nothing
// that an Event points to may be changed.
type Event struct {
	Seq   Seq       `json:"seq"`
	ID    uuid.UUID `json:"id"`
	Time  time.Time `json:"time"`
	Type  Type      `json:"type"`
	Actor Actor     `json:"actor"`
	Data  Data      `json:"data"`
}

// Data is an event's content: a pointer to the struct that its [Type] names.
//
//sumtype:decl
type Data interface {
	Type() Type
	// sentence is for [Describe].
	sentence() string
}

// AboutJobs is the data of an event that concerns one or more jobs.
type AboutJobs interface {
	Jobs() JobRange
}

// Actor is who caused an event: a user's name, "agent:HOST", or a service.
type Actor string

// The services. No user's name has a colon.
const (
	ActorController Actor = "roost:controller"
	ActorMatchmaker Actor = "roost:matchmaker"
	ActorDedicated  Actor = "roost:dedicated"
	ActorServer     Actor = "roost:server"
)

// Actor names the host's agent.
func (h HostName) Actor() Actor { return Actor("agent:" + h) }

// UnknownTypeError says that an event comes from a newer Roost.
type UnknownTypeError struct {
	Seq  Seq
	Type Type
}

func (e *UnknownTypeError) Error() string {
	return fmt.Sprintf("event %d has the unknown type %q: a newer Roost wrote it", e.Seq, e.Type)
}

// UnmarshalJSON decodes the data into the struct that the type names. For a
// type that it does not know, it fills in the rest and returns an
// [*UnknownTypeError].
func (e *Event) UnmarshalJSON(text []byte) error {
	type envelope Event
	raw := struct {
		*envelope
		Data json.RawMessage `json:"data"`
	}{envelope: (*envelope)(e)}
	if err := json.Unmarshal(text, &raw); err != nil {
		return err
	}
	if e.Data = e.Type.New(); e.Data == nil {
		return &UnknownTypeError{Seq: e.Seq, Type: e.Type}
	}
	return json.Unmarshal(raw.Data, e.Data)
}
