package events

import (
	"maps"
	"reflect"
)

// JobEdit changes the fields of a [JobSpec] that it sets.
type JobEdit struct {
	Executable *string   `json:"executable,omitempty"`
	Arguments  *[]string `json:"arguments,omitempty"`
	InitialDir *string   `json:"initial_dir,omitempty"`
	Input      *string   `json:"input,omitempty"`
	Output     *string   `json:"output,omitempty"`
	Error      *string   `json:"error,omitempty"`

	MachineCount      *int        `json:"machine_count,omitempty"`
	RequestCPUs       *int        `json:"request_cpus,omitempty"`
	RequestMemory     *Megabytes  `json:"request_memory_mb,omitempty"`
	RequestDisk       *Kilobytes  `json:"request_disk_kb,omitempty"`
	RequestGPUs       *int        `json:"request_gpus,omitempty"`
	RequestCPUsExpr   *Expression `json:"request_cpus_expr,omitempty"`
	RequestMemoryExpr *Expression `json:"request_memory_expr,omitempty"`
	RequestDiskExpr   *Expression `json:"request_disk_expr,omitempty"`
	RequestGPUsExpr   *Expression `json:"request_gpus_expr,omitempty"`

	Requirements      *Expression           `json:"requirements,omitempty"`
	Rank              *Expression           `json:"rank,omitempty"`
	Attributes        map[string]Expression `json:"attributes,omitempty" doc:"Merged by name. An empty expression deletes the attribute."`
	ConcurrencyLimits *map[LimitName]Amount `json:"concurrency_limits,omitempty"`

	Priority               *int      `json:"priority,omitempty"`
	AccountingGroup        *UserName `json:"accounting_group,omitempty"`
	BatchName              *string   `json:"batch_name,omitempty"`
	EstimatedRuntime       *Seconds  `json:"estimated_runtime_s,omitempty"`
	AllowedExecuteDuration *Seconds  `json:"allowed_execute_duration_s,omitempty"`
	MaxRetries             *int      `json:"max_retries,omitempty"`

	PeriodicHold    *Expression `json:"periodic_hold,omitempty"`
	PeriodicRelease *Expression `json:"periodic_release,omitempty"`
	PeriodicRemove  *Expression `json:"periodic_remove,omitempty"`
	OnExitHold      *Expression `json:"on_exit_hold,omitempty"`
	OnExitRemove    *Expression `json:"on_exit_remove,omitempty"`
	LeaveInQueue    *Expression `json:"leave_in_queue,omitempty"`
}

// Edited returns a copy of the spec with the edit made. A request that is set
// to a number stops being an expression.
func (s *JobSpec) Edited(edit *JobEdit) *JobSpec {
	edited := *s
	into, from := reflect.ValueOf(&edited).Elem(), reflect.ValueOf(edit).Elem()
	for field, value := range from.Fields() {
		if value.Kind() != reflect.Pointer || value.IsNil() {
			continue
		}
		into.FieldByName(field.Name).Set(value.Elem())
		if expr := into.FieldByName(field.Name + "Expr"); expr.IsValid() {
			expr.SetZero()
		}
	}
	edited.Attributes = editAttributes(s.Attributes, edit.Attributes)
	return &edited
}

func editAttributes(old, changes map[string]Expression) map[string]Expression {
	if len(changes) == 0 {
		return old
	}
	edited := maps.Clone(overlayAttributes(changes, old))
	maps.DeleteFunc(edited, func(_ string, expr Expression) bool { return expr == "" })
	return edited
}
