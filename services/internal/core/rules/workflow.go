package rules

import (
	"github.com/roost-sched/roost/events"
)

// steersOthers reports whether a live job of the target may be a workflow's own.
func (tx *Tx) steersOthers(target events.Target) bool {
	for j := range tx.State.Selected(target) {
		spec := j.Spec.Get()
		return j.Cluster.Total == 1 && spec.Universe == events.Local && spec.APIAccess
	}
	return false
}

// removeNodes removes the jobs of a removed workflow, and of the workflows among
// them. The workflow's own job cannot: it may be held, or waiting for a host.
func (tx *Tx) removeNodes(by Caller, workflow events.ClusterID, owner events.UserName) error {
	workflows := map[events.Expression]bool{events.Expression(workflow.Target().String()): true}
	var nodes []events.Target
	// A node is always younger than its workflow.
	for cluster := range tx.State.Clusters(workflow + 1) {
		target := cluster.ID.Target()
		for j := range tx.State.Selected(target) {
			if cluster.Owner != owner || !workflows[j.Spec.Get().Attributes[events.WorkflowAttribute]] {
				break
			}
			if live(j) {
				nodes, workflows[events.Expression(target.String())] = append(nodes, target), true
				break
			}
		}
	}
	for _, target := range nodes {
		if _, err := tx.removeJobs(by, &JobAction{Target: target, Reason: "its workflow " + workflow.Target().String() + " was removed"}); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) remove(by Caller, a *JobAction) (Result, error) {
	if !tx.steersOthers(a.Target) {
		return tx.removeJobs(by, a)
	}
	owner := tx.State.Cluster(a.Target.Cluster).Owner
	result, err := tx.removeJobs(by, a)
	if err != nil {
		return result, err
	}
	return result, tx.removeNodes(by, a.Target.Cluster, owner)
}
