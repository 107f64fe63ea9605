package routing_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/services/gateway/internal/gatewaytest"
)

func TestTheDocumentDescribesTheTypes(t *testing.T) {
	t.Parallel()
	text := gatewaytest.NewPool(t).Admin.With("").Text("GET /openapi.json", "")
	var doc struct {
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct {
					Type json.RawMessage `json:"type"`
				} `json:"properties"`
			} `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	schemas := doc.Components.Schemas
	for _, ref := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(text, -1) {
		if _, ok := schemas[ref[1]]; !ok {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
	for path, want := range map[string]string{"Job.id": `"string"`, "Job.request_cpus": `"integer"`, "JobSpec.executable": `"string"`, "AgentWork.seq": `"integer"`} {
		schema, property, _ := strings.Cut(path, ".")
		gatewaytest.Same(t, path, string(schemas[schema].Properties[property].Type), want)
	}
}
