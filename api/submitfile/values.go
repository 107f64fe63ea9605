package submitfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/macro"
)

func parseText[T ~string](text string) (T, error) { return T(text), nil }

// parseName reads text that may be in double quotes.
func parseName(text string) (string, error) { return unquote(text), nil }

func parseBool(text string) (bool, error) {
	if value, ok := macro.Bool(text); ok {
		return value, nil
	}
	number, err := constantNumber(text)
	if err != nil {
		return false, errors.New("use True or False")
	}
	return number != 0, nil
}

// parseChoice takes one of some words in any case, and true and false for yes and no.
func parseChoice(text, words string) (string, error) {
	choices, word := strings.Fields(words), strings.ToLower(text)
	switch {
	case slices.Contains(choices, word):
		return word, nil
	case word == "true" && slices.Contains(choices, "yes"):
		return "yes", nil
	case word == "false" && slices.Contains(choices, "no"):
		return "no", nil
	}
	last := len(choices) - 1
	return "", fmt.Errorf("use %s or %s", strings.ToUpper(strings.Join(choices[:last], ", ")), strings.ToUpper(choices[last]))
}

// parseWhole reads a whole number, or an expression for one, of at least least.
func parseWhole(text string, least int) (int, error) {
	number, err := constantNumber(text)
	switch {
	case err != nil:
		return 0, err
	case number != math.Trunc(number):
		return 0, errors.New("must be a whole number")
	case number < float64(least):
		return 0, fmt.Errorf("must be %d or more", least)
	case number > math.MaxInt32:
		return 0, fmt.Errorf("must be at most %d", math.MaxInt32)
	}
	return int(number), nil
}

func parseInteger(text string) (int, error) { return parseWhole(text, math.MinInt32) }

func parseCount(text string) (int, error) { return parseWhole(text, 0) }

func parseSeconds(text string) (events.Seconds, error) {
	number, err := constantNumber(text)
	if err != nil || number < 0 {
		return 0, errors.New("must be a number of seconds, 0 or more")
	}
	return events.Seconds(number), nil
}

func parseTargets(text string) ([]events.Target, error) {
	var targets []events.Target
	for _, id := range splitList(text) {
		target, err := events.ParseRange(id)
		if err != nil {
			return nil, err
		} else if len(targets)+target.More >= events.MaxClusterJobs {
			return nil, errors.New("names too many jobs; name their cluster")
		}
		for n := range target.More + 1 {
			targets = append(targets, events.Target{Cluster: target.Cluster, Proc: target.Proc + n, Whole: target.Whole})
		}
	}
	return targets, nil
}

// parseLimits reads "name[:amount], …". A name that is repeated adds up.
func parseLimits(text string) (map[events.LimitName]events.Amount, error) {
	var limits map[events.LimitName]events.Amount
	for _, limit := range splitList(strings.ToLower(unquote(text))) {
		name, amountText, hasAmount := strings.Cut(limit, ":")
		set, member, dotted := strings.Cut(name, ".")
		if !isAttributeName(set) || dotted && !isAttributeName(member) {
			return nil, fmt.Errorf("%q cannot name a limit; write name, name:amount or set.member:amount", macro.Excerpt(limit))
		}
		amount := 1.0
		if hasAmount {
			var err error
			if amount, err = strconv.ParseFloat(amountText, 64); err != nil || !(amount > 0 && amount <= math.MaxInt32) {
				return nil, fmt.Errorf("the amount of %s must be a number above 0", macro.Excerpt(name))
			}
		}
		if limits == nil {
			limits = map[events.LimitName]events.Amount{}
		}
		limits[events.LimitName(name)] += events.Amount(amount)
	}
	return limits, nil
}
