package condor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/sdk"
)

// userprio is condor_userprio.
type userprio struct {
	*call
	constraints
	output
	actual bool
	// setting is the user and factor of -setfactor, and ceiling the user and CPUs of -setceiling.
	setting, ceiling []string
}

func declareUserprio(c *call, flags *flagSet) action {
	u := &userprio{call: c}
	flags.toggle("all pri|ority", "add the real priority", &u.actual)
	flags.when("allu|sers mo|st flat", "every user, in one list (the default)", func() {})
	flags.on("setf|actor", "USER FACTOR", "set a priority factor", func(operands []string) error {
		u.setting = operands
		return nil
	})
	flags.on("setce|iling", "USER CPUS", "bound the CPUs that a user's jobs hold; -1 undoes it", func(operands []string) error {
		u.ceiling = operands
		return nil
	})
	u.constraints.declare(flags, "const|raint")
	u.output.declare(c, flags)
	return u.run
}

func (u *userprio) run(ctx context.Context, words []string) error {
	if err := u.connect(); err != nil {
		return err
	}
	if u.ceiling != nil {
		if err := u.setCeiling(ctx, u.ceiling[0], u.ceiling[1]); err != nil || u.setting == nil {
			return err
		}
	}
	if u.setting != nil {
		return u.setFactor(ctx, u.setting[0], u.setting[1])
	}
	users, err := sdk.Collect(u.client.Users(ctx))
	if err != nil {
		return err
	}
	slices.SortStableFunc(users, func(a, b api.User) int { return cmp.Compare(a.Priority, b.Priority) })
	var all []*ad
	for _, user := range users {
		if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return userName(word) == user.Name }) {
			all = append(all, u.adOf(&user))
		}
	}
	if u.chosen() {
		return u.print(u.out, matching(all, u.and()))
	}
	if all, err = sdk.Collect(matching(all, u.and())); err == nil {
		u.printTable(all)
	}
	return err
}

func (u *userprio) setFactor(ctx context.Context, user, text string) error {
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("-setfactor: %q is not a number", text)
	}
	if _, err = u.client.SetFactor(ctx, userName(user), factor); err == nil {
		u.sayf("The priority factor of %s was set to %f", user, factor)
	}
	return err
}

func (u *userprio) setCeiling(ctx context.Context, user, text string) error {
	cpus, err := strconv.Atoi(text)
	if err != nil {
		return fmt.Errorf("-setceiling: %q is not a whole number", text)
	}
	if _, err = u.client.ChangeUser(ctx, userName(user), api.UserChange{MaxCPUs: &cpus}); err == nil {
		u.sayf("The ceiling of %s was set to %d", user, cpus)
	}
	return err
}

func (u *userprio) adOf(user *api.User) *ad {
	a := newAd(nil, u.now)
	a.set("Name", classad.String(string(user.Name)+userDomain))
	a.set("Priority", classad.Real(user.Priority))
	a.set("RealPriority", classad.Real(user.Usage))
	a.set("PriorityFactor", classad.Real(user.Factor))
	a.set("WeightedResourcesUsed", classad.Real(user.WeightInUse))
	a.set("IsAccountingGroup", classad.Bool(user.Sum))
	a.set("Ceiling", classad.Int(int64(*cmp.Or(user.MaxCPUs, new(-1)))))
	if user.Quota != nil {
		a.set("EffectiveQuota", classad.Real(*user.Quota))
	}
	a.set("IdleJobs", classad.Int(int64(user.Idle)))
	a.set("LastUpdate", classad.Int(u.now.Unix()))
	return a
}

func (u *userprio) printTable(users []*ad) {
	count := fmt.Sprintf("Number of users: %d", len(users))
	width := widest(users, len(count), func(a *ad) string { return a.cell("Name") })
	line := func(name, effective, actual, factor, inUse string) {
		if actual = fmt.Sprintf(" %8s", actual); !u.actual {
			actual = ""
		}
		u.sayf("%-*s %12s%s %9s %6s", width, name, effective, actual, factor, inUse)
	}
	rule := func() {
		dashes := func(n int) string { return strings.Repeat("-", n) }
		line(dashes(width), dashes(12), dashes(8), dashes(9), dashes(6))
	}
	clock := newAd(nil, u.now)
	clock.set("LastUpdate", classad.Int(u.now.Unix()))
	u.sayf("Last Priority Update: %s", clock.date("LastUpdate"))
	line("", "Effective", "Real", "Priority", "Wghted")
	line("User Name", "Priority", "Priority", "Factor", "In Use")
	rule()
	inUse := 0
	for _, a := range users {
		figure := func(name string) string { return fmt.Sprintf("%.2f", a.real(name)) }
		cores := a.integer("WeightedResourcesUsed")
		line(a.cell("Name"), figure("Priority"), figure("RealPriority"), figure("PriorityFactor"), strconv.Itoa(cores))
		if a.cell("IsAccountingGroup") != "true" {
			inUse += cores
		}
	}
	rule()
	line(count, "", "", "", strconv.Itoa(inUse))
}
