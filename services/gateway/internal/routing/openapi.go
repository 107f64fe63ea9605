package routing

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// schemas holds the JSON Schema of every type that the routes carry.
type schemas struct {
	registry huma.Registry
	bodies   map[reflect.Type]*huma.Schema
	document *huma.OpenAPI
}

// targetText stands for [events.Target] in the schemas.
type targetText struct{}

// Schema implements [huma.SchemaProvider].
func (targetText) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Type:               huma.TypeString,
		Pattern:            `^0*[1-9][0-9]{0,17}(\.[0-9]{1,9}(-([0-9]{1,18}\.)?[0-9]{1,9})?)?$`,
		PatternDescription: `a job id such as "12.0" or a cluster id such as "12"`,
	}
}

// schemaName keeps the names of the core, the dashboard and the agents' protocol apart from those of the API.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	switch path.Base(t.PkgPath()) {
	case "projection":
		return "Pool" + name
	case "hostapi":
		return "Agent" + name
	case "overview", "dagpicture":
		return "Dashboard" + name
	}
	return name
}

func newSchemas() *schemas {
	s := &schemas{
		registry: huma.NewMapRegistry("#/components/schemas/", schemaName),
		bodies:   map[reflect.Type]*huma.Schema{},
	}
	s.registry.RegisterTypeAlias(reflect.TypeFor[events.Target](), reflect.TypeFor[targetText]())
	s.registry.RegisterTypeAlias(reflect.TypeFor[events.Counts](), reflect.TypeFor[map[events.ResourceName]int64]())
	s.document = &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Roost", Version: "1", Description: "A batch scheduler on an event log."},
		Components: &huma.Components{
			Schemas:         s.registry,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	return s
}

// register adds a route to the document, and returns what serves it.
func (s *schemas) register(r *Route) *binder {
	b := new(binder)
	config := huma.Config{OpenAPI: s.document, Formats: huma.DefaultFormats, Transformers: []huma.Transformer{keepRefusal}}
	r.register(huma.NewAPI(config, b), *s.operation(r))
	b.check(r.input)
	// Only now, or huma would read the body too.
	if r.body != nil {
		content := s.content(echo.MIMEApplicationJSON, r.body.Type)
		s.bodies[r.body.Type] = content[echo.MIMEApplicationJSON].Schema
		b.op.RequestBody = &huma.RequestBody{Required: bodyMode(r.body.Tag.Get("body")) != bodyOptional, Content: content}
	}
	return b
}

func (s *schemas) operation(r *Route) *huma.Operation {
	op := &huma.Operation{OperationID: r.ID, Summary: r.Summary, DefaultStatus: r.success(), RejectUnknownQueryParameters: true}
	op.Method, op.Path = r.split()
	if r.Who != Anyone {
		op.Security = []map[string][]string{{"token": {}}}
		op.Description = "Roles: " + list(r.Who.roles()) + "."
	}
	success := &huma.Response{Description: http.StatusText(r.success()), Content: map[string]*huma.MediaType{}}
	if r.answer != nil {
		success.Content = s.content(echo.MIMEApplicationJSON, r.answer)
	}
	for _, media := range r.Media {
		success.Content[media] = &huma.MediaType{}
	}
	op.Responses = map[string]*huma.Response{
		strconv.Itoa(r.success()): success,
		"default":                 {Description: "An error.", Content: s.content(problem.Media, reflect.TypeFor[api.Problem]())},
	}
	return op
}

func (s *schemas) content(media string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{media: {Schema: s.registry.Schema(t, true, "")}}
}

// validate returns the first way in which a body breaks its schema, or nil if
// there is none or the body is not JSON at all.
func (s *schemas) validate(t reflect.Type, text []byte) *api.Problem {
	var value any
	if json.Unmarshal(text, &value) != nil {
		return nil // The decoder reports malformed JSON.
	}
	var result huma.ValidateResult
	huma.Validate(s.registry, s.bodies[t], huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, value, &result)
	var faults []*api.Problem
	for _, err := range result.Errors {
		fault, _ := err.(*huma.ErrorDetail) //nolint:errorlint // Validate adds no other kind.
		if fault.Message == "unexpected property" {
			return problem.Invalid(fault.Location, "unknown field")
		}
		if rest, ok := strings.CutPrefix(fault.Message, "expected required property "); ok {
			name, _, _ := strings.Cut(rest, " ")
			fault.Location, fault.Message = strings.TrimPrefix(fault.Location+"."+name, "."), "is required"
		}
		faults = append(faults, problem.Invalid(cmp.Or(fault.Location, "body"), "%s", fault.Message))
	}
	if len(faults) == 0 {
		return nil
	}
	return slices.MinFunc(faults, func(a, b *api.Problem) int { return cmp.Compare(a.Field, b.Field) })
}
