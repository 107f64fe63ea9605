// Package policy says what is best: whose turn it is, where a job starts, what is
// reserved, and which jobs must make room. docs/scheduling.md tells users the same.
//
// # The contract
//
// [Planner.Plan] takes a state and a time, and returns a proposal for the rules.
//
//   - It is pure: no I/O, clock or goroutines, and no dependence on map order.
//   - It does not change the state, and a plan may be dropped.
//   - The rules accept every plan that is made for the present state.
//   - A job that fits is started, unless a reservation, a ceiling, a quota or a
//     maintenance window is in its way, or the pool's policy is fcfs.
//   - For a gang, to start is to get its turn: the dedicated
//     scheduler then says which slots it gets.
//   - No job waits for ever behind others: its reservation turns strict.
//   - The work of a pass is bounded. One that leaves some undone asks for another.
//   - [Plan.Wake] says when time alone calls for a pass: a reservation is due,
//     or it keeps a job from free room and time has changed what it rests on.
//
// # A pass
//
// A pass walks the waiting jobs, serial and parallel alike, in one fair order.
// A job that fits starts. One that does not gets a reservation, and later jobs
// use what is reserved only where they should not delay it. The pass works out
// its reservations afresh, and records in the log those that have mattered.
//
//	pass.go          the walk
//	turn.go          what becomes of one job's turn
//	groups.go        which group is next, by its quota
//	accountorder.go  which of its accounts is next, by the shares of fairshare.go
//	joborder.go      which of its jobs is next
//	place.go         on which slots it fits; local.go has local jobs
//	limits.go        whether its limits allow it; quota.go adds ceilings and quotas
//	hostlimits.go    the limits that depend on its slots
//	gpus.go          which GPUs it gets; onegroup.go keeps a gang on one switch
//	feasible.go      whether it could ever run
//	window.go        whether it would end before a host's maintenance
//	reservation.go   who gets a reservation, on what and for when
//	backfill.go      who may use what is reserved, by the ends in forecast.go
//	record.go        which reservations the log gets
//	wake.go          how long the plan stands while no event comes
//	preempt.go       which jobs make room; reclaim.go says who has the better right
//	inspect.go       the same questions for one job, which why asks
//
// What only makes a pass fast is in package index. The rules here see the waiting
// jobs through it as queues of like jobs, and as sets of an account's queues that
// one look at the pool can rule out together.
package policy
