package history

import (
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// mostTerms keeps a condition well within the depth that SQLite accepts.
const mostTerms = 200

// anyWorkflow is in the column of a job whose DAGManJobId is not a plain number.
const anyWorkflow = -1

// figures has the columns by which a constraint can pass over a row without decoding it.
type figures struct {
	exitCode, exitSignal, started, workflow sql.NullInt64
	submitted, ended, wall                  int64
}

func figuresOf(r *projection.Record) figures {
	past := r.History()
	_, spent := r.Spent()
	f := figures{
		submitted: r.Origin.SubmittedAt.Unix(), ended: r.Since.Unix(), wall: int64(spent.Wall),
		started: sql.NullInt64{Int64: past.FirstStartedAt.Unix(), Valid: !past.FirstStartedAt.IsZero()},
	}
	if exit := past.Exit; exit != nil {
		f.exitCode = sql.NullInt64{Int64: int64(exit.Code), Valid: exit.Signal == 0}
		f.exitSignal = sql.NullInt64{Int64: int64(exit.Signal), Valid: exit.Signal != 0}
	}
	for name, text := range r.Spec.Get().Attributes {
		if strings.EqualFold(name, events.WorkflowAttribute) {
			id, _ := strconv.ParseInt(string(text), 10, 64)
			if strconv.FormatInt(id, 10) != string(text) {
				id = anyWorkflow
			}
			f.workflow = sql.NullInt64{Int64: id, Valid: true}
		}
	}
	return f
}

// numberOf returns the SQL for an attribute that is a number, in which NULL is undefined, or "".
func numberOf(name classad.Name) string {
	switch name {
	case "clusterid":
		return fmt.Sprintf("(jobs.key >> %d)", procBits)
	case "jobstatus":
		return "iif(state = 'completed', 4, 3)"
	case "exitcode":
		return "exit_code"
	case "exitsignal":
		return "exit_signal"
	case "exitstatus":
		return "coalesce(exit_signal, exit_code)"
	case "qdate":
		return "submitted"
	case "jobstartdate":
		return "started"
	case "enteredcurrentstatus":
		return "ended"
	case "completiondate":
		return "iif(state = 'completed', ended, NULL)"
	case "remotewallclocktime":
		return "wall"
	case "dagmanjobid":
		return "workflow"
	}
	return ""
}

// Narrowing is SQL that holds of each job of which some constraints are true. It
// may hold of others too, so the caller still evaluates them. The zero value leaves out nothing.
type Narrowing struct {
	sql   string
	terms int
}

// And adds a constraint, as it is evaluated at a time.
func (n *Narrowing) And(constraint *classad.Expr, now time.Time) {
	if condition := n.condition(constraint, now); condition != "" {
		n.sql += "AND " + condition + " "
	}
}

// condition returns "" for an expression that could be true of any row.
func (n *Narrowing) condition(e *classad.Expr, now time.Time) string {
	var parts []string
	if alternatives := e.Alternatives(); len(alternatives) > 1 {
		for _, alternative := range alternatives {
			if parts = append(parts, n.condition(alternative, now)); parts[len(parts)-1] == "" {
				return ""
			}
		}
		return "(" + strings.Join(parts, " OR ") + ")"
	}
	clauses := e.Clauses()
	if len(clauses) == 1 {
		c, ok := e.Comparison(now)
		if n.terms++; !ok || c.Scope == classad.Target || n.terms > mostTerms {
			return ""
		}
		return comparison(c)
	}
	for _, clause := range clauses {
		if part := n.condition(clause, now); part != "" {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "(" + strings.Join(parts, " AND ") + ")"
}

func comparison(c classad.Comparison) string {
	operator := strings.NewReplacer("=?=", "IS", "=!=", "IS NOT").Replace(c.Operator)
	if text, ok := c.Value.Text(); ok && c.Name == "owner" {
		return ownerIs(operator, text)
	}
	if c.Name == "exitbysignal" && c.Value.Kind() == classad.KindBool {
		return fmt.Sprintf("(exit_signal IS NOT NULL) %s %t", operator, c.Value.IsTrue())
	}
	column, kind := numberOf(c.Name), c.Value.Kind()
	number, _ := c.Value.Number()
	switch {
	case column == "" || kind != classad.KindInt && kind != classad.KindReal || !(math.Abs(number) < 1<<53):
		return ""
	case operator == "IS NOT" && (kind == classad.KindReal || column == "wall"):
		return "" // To ClassAds an integer and a real are never identical, but to SQLite they can be.
	}
	condition := fmt.Sprintf("%s %s %s", column, operator, strconv.FormatFloat(number, 'f', -1, 64))
	if column == "workflow" {
		return fmt.Sprintf("(%s OR workflow = %d)", condition, anyWorkflow)
	}
	return condition
}

// ownerIs writes the name in hex, in which no text can end its literal.
func ownerIs(operator, name string) string {
	switch operator {
	case "==", "!=":
		return fmt.Sprintf("owner %s CAST(x'%x' AS TEXT) COLLATE NOCASE", operator, name)
	case "IS", "IS NOT":
		return fmt.Sprintf("owner %s CAST(x'%x' AS TEXT)", operator, name)
	}
	return ""
}
