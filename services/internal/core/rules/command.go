package rules

import (
	"fmt"

	"github.com/roost-sched/roost/events"
)

// Caller is who a command is from. The gateway has checked that they are, and
// that their role may use the route. Rules check whose jobs they touch.
type Caller struct {
	Name events.UserName `json:"name"`
	Role events.Role     `json:"role"`
}

// Server is the caller for what a server does of its own accord.
func Server() Caller {
	return Caller{Name: events.UserName(events.ActorServer), Role: events.RoleAdmin}
}

func (c Caller) actor() events.Actor { return events.Actor(c.Name) }

// Command is one request. Exactly one field besides By is set, but that SetFactor
// and SetCeiling may come together.
type Command struct {
	By Caller `json:"by"`
	// TokenDomain goes with Join: the filesystem domain that the agent's token names, if any.
	TokenDomain string `json:"token_domain,omitempty"`

	Submit  *Submit    `json:"submit,omitempty"`
	Hold    *JobAction `json:"hold,omitempty"`
	Release *JobAction `json:"release,omitempty"`
	Remove  *JobAction `json:"remove,omitempty"`
	Edit    *Edit      `json:"edit,omitempty"`

	Vacate     *JobAction  `json:"vacate,omitempty"`
	Suspend    *JobAction  `json:"suspend,omitempty"`
	Continue   *JobAction  `json:"continue,omitempty"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Chirp      *Chirp      `json:"chirp,omitempty"`

	// Dismiss names completed jobs. The state has forgotten them, so the gateway checks whose they are.
	Dismiss []events.JobRange `json:"dismiss,omitempty"`

	Outputs []Outputs `json:"outputs,omitempty"`
	Enter   *Enter    `json:"enter,omitempty"`
	Mail    *Mail     `json:"mail,omitempty"`

	Join        *Join                 `json:"join,omitempty"`
	Report      *Report               `json:"report,omitempty"`
	JobLogs     *JobLogs              `json:"job_logs,omitempty"`
	Drain       *Drain                `json:"drain,omitempty"`
	Undrain     *events.HostUndrained `json:"undrain,omitempty"`
	DrainPool   *events.Window        `json:"drain_pool,omitempty"`
	UndrainPool bool                  `json:"undrain_pool,omitempty"`
	RemoveHost  *events.HostRemoved   `json:"remove_host,omitempty"`

	Configure   *events.PoolConfig   `json:"configure,omitempty"`
	SetLimit    *events.LimitSet     `json:"set_limit,omitempty"`
	SetFactor   *events.FactorSet    `json:"set_factor,omitempty"`
	SetCeiling  *events.CeilingSet   `json:"set_ceiling,omitempty"`
	IssueToken  *events.TokenIssued  `json:"issue_token,omitempty"`
	RevokeToken *events.TokenRevoked `json:"revoke_token,omitempty"`

	// Allocate is the dedicated scheduler's.
	Allocate []Allocation `json:"allocate,omitempty"`
}

// Result answers a command.
type Result struct {
	// Seq is the submission's event, or else the last event after the command.
	Seq     events.Seq       `json:"seq"`
	Cluster events.ClusterID `json:"cluster,omitempty"`
	// Count is how many jobs were queued or changed.
	Count int `json:"count,omitempty"`
	// Warning is for the caller to read.
	Warning string `json:"warning,omitempty"`
	// StaleInputs says that released jobs keep the copies of their input files.
	StaleInputs bool `json:"stale_inputs,omitempty"`
}

// Do carries out a command. Its only errors are of type [*Error].
func (tx *Tx) Do(c *Command) (Result, error) {
	result, err := tx.do(c)
	if err != nil {
		return Result{}, err
	}
	tx.holdFaulty()
	if c.Submit == nil {
		result.Seq = tx.State.Seq
	}
	return result, nil
}

func (tx *Tx) do(c *Command) (Result, error) {
	switch {
	case c.Submit != nil:
		return tx.submit(c.By, c.Submit)
	case c.Hold != nil:
		return tx.hold(c.By, c.Hold)
	case c.Release != nil:
		return tx.release(c.By, c.Release)
	case c.Remove != nil:
		return tx.remove(c.By, c.Remove)
	case c.Edit != nil:
		return tx.edit(c.By, c.Edit)
	case c.Vacate != nil:
		return tx.vacate(c.By, c.Vacate)
	case c.Suspend != nil:
		return tx.suspend(c.By, c.Suspend)
	case c.Continue != nil:
		return tx.resume(c.By, c.Continue)
	case c.Checkpoint != nil:
		return Result{}, tx.checkpoint(c.Checkpoint)
	case c.Chirp != nil:
		return Result{}, tx.chirp(c.Chirp)
	case c.Dismiss != nil:
		return tx.dismiss(c.By, c.Dismiss), nil
	case c.Outputs != nil:
		return tx.outputs(c.By, c.Outputs)
	case c.Enter != nil:
		return Result{}, tx.enter(c.By, c.Enter)
	case c.Join != nil:
		return Result{}, tx.joinWithin(c.By, c.TokenDomain, c.Join)
	case c.Report != nil:
		return Result{}, tx.report(c.Report)
	case c.JobLogs != nil:
		tx.jobLogs(c.JobLogs)
		return Result{}, nil
	case c.Allocate != nil:
		tx.allocate(c.Allocate)
		return Result{}, nil
	case c.IssueToken != nil:
		return Result{}, tx.issueToken(c.By, c.IssueToken)
	case c.RevokeToken != nil:
		return Result{}, tx.revokeToken(c.By, c.RevokeToken)
	case c.By.Role != events.RoleAdmin:
		return Result{}, refuse(Forbidden, "only an admin may do that")
	default:
		return Result{}, tx.administer(c)
	}
}

func (tx *Tx) administer(c *Command) error {
	by := c.By.actor()
	switch {
	case c.Drain != nil:
		return tx.drain(by, c.Drain)
	case c.Undrain != nil:
		return tx.undrain(by, c.Undrain)
	case c.DrainPool != nil:
		return tx.drainPool(by, *c.DrainPool)
	case c.UndrainPool:
		tx.undrainPool(by)
		return nil
	case c.Mail != nil:
		tx.settleMail(by, c.Mail)
		return nil
	case c.RemoveHost != nil:
		return tx.removeHost(by, c.RemoveHost)
	case c.Configure != nil:
		return tx.configure(by, c.Configure)
	case c.SetLimit != nil:
		return tx.setLimit(by, *c.SetLimit)
	case c.SetFactor != nil || c.SetCeiling != nil:
		return tx.setUser(by, c.SetFactor, c.SetCeiling)
	default:
		return refuse(Invalid, "the controller does not know this command: it may be an older Roost")
	}
}

// Kind is the sort of a refusal.
type Kind string

// The kinds of refusal. The controller, not rules, gives the last three.
const (
	Invalid   Kind = "invalid"
	NotFound  Kind = "not_found"
	Forbidden Kind = "forbidden"
	Conflict  Kind = "conflict"
	// Stale says that the command rests on an old state: catch up and make it again.
	Stale Kind = "stale"
	// Busy says that too many commands are waiting.
	Busy Kind = "busy"
	// Unavailable says that no controller answered. The outcome is unknown.
	Unavailable Kind = "unavailable"
	// Full says that the log has no room.
	Full Kind = "full"
)

// Error is a refusal.
type Error struct {
	Kind Kind `json:"kind"`
	// Field is the part of the request at fault, if there is one.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Seq is the state that a Stale command must catch up with.
	Seq events.Seq `json:"seq,omitempty"`
}

// Error names the field and the cause.
func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

func refuse(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalid(field, format string, args ...any) error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

func (tx *Tx) stale(format string, args ...any) error {
	return &Error{Kind: Stale, Message: fmt.Sprintf(format, args...), Seq: tx.State.Seq}
}
