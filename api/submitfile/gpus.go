package submitfile

import (
	"errors"
	"strconv"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
)

// gpuRules are for the commands that choose GPUs by their kind.
func gpuRules() []rule {
	rules := []rule{
		plainRule(events.FieldNamed("require_gpus")),
		attribute("gpus_minimum_capability", events.GPUsMinCapability, parseCapability),
		attribute("gpus_maximum_capability", events.GPUsMaxCapability, parseCapability),
		attribute("gpus_minimum_memory", events.GPUsMinMemory, parseGPUMemory),
		attribute("gpus_minimum_runtime", events.GPUsMinRuntime, parseCUDAVersion),
		attribute("cuda_version", events.CUDAVersion, parseCUDAVersion),
	}
	for i, r := range rules {
		name := r.commands[0].name
		rules[i].apply = func(j *job) error {
			if j.value(name) != "" && j.value("request_gpus") == "" {
				j.warn(name, "this chooses among GPUs, and the job asks for none; add request_gpus")
			}
			return r.apply(j)
		}
	}
	return rules
}

func parseCapability(text string) (events.Expression, error) {
	// Build flags write 8.6 as 86, which no GPU would meet.
	const most = 30
	n, err := constantNumber(unquote(text))
	if err != nil || n < 0 || n >= most {
		return "", errors.New("must be a compute capability, such as 8.6")
	}
	return events.Expression(strconv.FormatFloat(n, 'f', -1, 64)), nil
}

func parseGPUMemory(text string) (events.Expression, error) {
	amount, ok, err := parseQuantity(unquote(text), megabyte)
	if !ok {
		var number float64
		if number, err = constantNumber(text); err == nil {
			amount, err = roundUp(number, megabyte)
		}
	}
	return events.Expression(strconv.FormatInt(amount, 10)), err
}

var cudaVersion = lazy.Regexp(`^(\d{1,2})(?:\.(\d{1,2})(?:\.\d+)?)?$|^[1-9]\d{3,4}$`)

// parseCUDAVersion gives CUDA's own number for a version: 11.2 is 11020.
func parseCUDAVersion(text string) (events.Expression, error) {
	match := cudaVersion().FindStringSubmatch(unquote(text))
	if match == nil {
		return "", errors.New("must be a version of CUDA, such as 12.2")
	}
	if match[1] == "" {
		return events.Expression(match[0]), nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2]) // 0 where there is none
	return events.Expression(strconv.Itoa(1000*major + 10*minor)), nil
}
