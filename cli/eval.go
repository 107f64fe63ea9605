package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/roost-sched/roost/api/classad"
)

func newEvalCommand() *cobra.Command {
	var my, target string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "eval [--my AD] [--target AD] [--json] -- EXPR",
		Short:   "Evaluate a ClassAd expression",
		Example: `  roost eval --my '[RequestCpus = 4]' --target '[Cpus = 8]' -- 'TARGET.Cpus >= RequestCpus'`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			value, err := evalExpression(strings.Join(args, " "), my, target)
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetEscapeHTML(false)
				return encoder.Encode(newEvalResult(value))
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), value)
			return err
		},
	}
	cmd.Flags().StringVar(&my, "my", "", "the `AD` that the expression belongs to, such as '[RequestCpus = 4]'")
	cmd.Flags().StringVar(&target, "target", "", "the `AD` that it is matched against")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the type and value as JSON")
	return cmd
}

func evalExpression(text, my, target string) (classad.Value, error) {
	expr, err := classad.Parse(text)
	if err != nil {
		return classad.Value{}, fmt.Errorf("expression: %w", err)
	}
	env := classad.Env{Now: time.Now(), Seed: rand.Uint64()}
	if env.My, err = classad.ParseAd(my); err != nil {
		return classad.Value{}, fmt.Errorf("--my: %w", err)
	}
	if env.Target, err = classad.ParseAd(target); err != nil {
		return classad.Value{}, fmt.Errorf("--target: %w", err)
	}
	return expr.Eval(&env), nil
}

type evalResult struct {
	Type  string `json:"type"`
	Value any    `json:"value,omitempty"`
}

func newEvalResult(v classad.Value) evalResult {
	result := evalResult{Type: v.Kind().String()}
	if v.Kind() != classad.KindAd {
		result.Value = evalJSONValue(v)
	}
	return result
}

// evalJSONValue gives nil for undefined and error, and ClassAd text for what JSON has no type for.
func evalJSONValue(v classad.Value) any {
	switch v.Kind() {
	case classad.KindUndefined, classad.KindError:
		return nil
	case classad.KindBool:
		return v.IsTrue()
	case classad.KindInt, classad.KindReal:
		if f, _ := v.Number(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return json.Number(v.String()) // so that a whole real keeps its ".0"
		}
	case classad.KindString:
		text, _ := v.Text()
		return text
	case classad.KindList:
		items, _ := v.Items()
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = evalJSONValue(item)
		}
		return list
	case classad.KindAd, classad.KindAbsTime, classad.KindRelTime:
	}
	return v.String()
}
