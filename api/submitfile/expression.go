package submitfile

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// clusterStandIn takes the place of $(Cluster) while an expression is parsed.
// It is as long as the macro, so that columns in messages stay right.
const clusterStandIn = "8642097531"

// parseExpression checks an expression. It keeps the text as it was written,
// unless that has backslashes, which a submit file's strings take literally.
func parseExpression(text string) (events.Expression, error) {
	expr, err := parseOld(text)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, `\`) {
		printed := expr.String()
		if strings.Contains(text, clusterMacro) {
			printed = strings.ReplaceAll(printed, clusterStandIn, clusterMacro)
		}
		text = printed
	}
	return events.Expression(text), nil
}

func parseOld(text string) (*classad.Expr, error) {
	return classad.ParseOld(strings.ReplaceAll(text, clusterMacro, clusterStandIn))
}

// constantNumber evaluates an expression that reads no attribute.
func constantNumber(text string) (float64, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return float64(n), nil
	}
	if strings.Contains(text, clusterMacro) {
		return 0, errClusterUnknown
	}
	if expr, err := classad.ParseOld(text); err == nil {
		value, constant := expr.Constant()
		if number, ok := finiteNumber(value); constant && ok {
			return number, nil
		}
	}
	return 0, errors.New("must be a number, or arithmetic on numbers")
}

func finiteNumber(value classad.Value) (float64, bool) {
	number, ok := value.Number()
	return number, ok && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// stringValue returns the content of an expression that is a constant string,
// and any other text as it is.
func stringValue(text string) string {
	expr, err := classad.ParseOld(text)
	if err != nil {
		return text
	}
	value, _ := expr.Constant()
	if content, ok := value.Text(); ok {
		return content
	}
	return text
}

// quoteName makes a string expression of text that may be in double quotes.
func quoteName(text string) (events.Expression, error) {
	return events.Expression(classad.Quote(unquote(text))), nil
}
