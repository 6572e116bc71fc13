package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
)

// These are the parts of OpenAPI that openapi.json uses.
type (
	specification struct {
		Paths      map[string]struct{ Get operation }
		Components struct {
			Schemas   map[string]schema
			Responses map[string]documentedResponse
		}
	}
	operation struct {
		Parameters []struct{ Name, In, Example string }
		Responses  map[string]documentedResponse
	}
	documentedResponse struct {
		Ref     string `json:"$ref"`
		Content map[string]struct{ Schema *schema }
	}
	schema struct {
		Ref        string `json:"$ref"`
		Type       string
		Enum       []string
		Required   []string
		Items      *schema
		OneOf      []schema
		Properties map[string]schema
	}
)

func readSpecification(t *testing.T) (spec specification) {
	t.Helper()
	must(t, json.Unmarshal(respond(siteOver(nil).handler(Access{}), request("/openapi.json")).Body.Bytes(), &spec))
	return spec
}

func (spec specification) resolve(s schema) schema {
	if s.Ref != "" {
		return spec.Components.Schemas[path.Base(s.Ref)]
	}
	return s
}

func TestOpenAPIListsTheRoutes(t *testing.T) {
	var routes []string
	for pattern := range siteOver(nil).routes() {
		routes = append(routes, strings.NewReplacer("...", "", "{$}", "").Replace(pattern))
	}
	if slices.Sort(routes); !slices.Equal(routes, slices.Sorted(maps.Keys(readSpecification(t).Paths))) {
		t.Errorf("the paths of openapi.json are not the routes, which are %q", routes)
	}
}

// Each path is asked of servers in every condition. It must give the documented
// statuses, all of them, and no other.
func TestOpenAPIDescribesTheResponses(t *testing.T) {
	spec, healthy := readSpecification(t), siteOver(solved(t))
	open, closed := healthy.handler(Access{}), healthy.handler(Access{Secret: secret(t)})
	for template, item := range spec.Paths {
		example, parameters := template, []string{}
		for _, p := range item.Get.Parameters {
			if example = strings.Replace(example, "{"+p.Name+"}", p.Example, 1); p.In == "query" {
				parameters = append(parameters, p.Name)
			}
		}
		seen := map[string]bool{}
		try := func(handler http.Handler, r *http.Request) {
			response := respond(handler, r)
			status := strconv.Itoa(response.Code)
			seen[status] = true
			documented := item.Get.Responses[status]
			if documented.Ref != "" {
				documented = spec.Components.Responses[path.Base(documented.Ref)]
			}
			mediaType, _, _ := strings.Cut(response.Header().Get("Content-Type"), ";")
			content, known := documented.Content[mediaType]
			if _, anyType := documented.Content["*/*"]; !known && !anyType {
				t.Errorf("%s: %s of type %q is not documented", r.URL, status, mediaType)
			} else if content.Schema != nil {
				var body any
				must(t, json.Unmarshal(response.Body.Bytes(), &body))
				spec.holdValue(t, r.URL.String(), *content.Schema, body)
			}
		}
		foreign := request(example)
		foreign.Host = "chomp.example"
		try(open, foreign)
		try(open, request(example))
		try(open, request(example+"?unknown=1"))
		try(open, request(strings.NewReplacer("{position}", "20x20", "{file}", "none.js").Replace(template)))
		try(closed, request(example))
		try(siteOver(failing(t, failure.Damaged("a shard"))).handler(Access{}), request(example))
		try(siteOver(failing(t, query.ErrNoAnswer)).handler(Access{}), request(example))
		if template != "/v1/status" {
			try(siteOver(failing(t, failure.NotSolved("not yet"))).handler(Access{}), request(example))
		}
		if got, want := slices.Sorted(maps.Keys(seen)), slices.Sorted(maps.Keys(item.Get.Responses)); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, and is said to give %v", template, got, want)
		}
		if seen["400"] {
			expect(t, open, request(example+"?unknown=1"), 400, "takes "+cmp.Or(strings.Join(parameters, ", "), "none")+`"`)
		}
	}
}

func (spec specification) holdValue(t *testing.T, where string, s schema, value any) {
	t.Helper()
	s = spec.resolve(s)
	for _, choice := range s.OneOf {
		if _, isList := value.([]any); isList == (choice.Type == "array") {
			s = choice
		}
	}
	fits := false
	switch value := value.(type) {
	case string:
		fits = s.Type == "string" && (s.Enum == nil || slices.Contains(s.Enum, value))
	case float64:
		fits = s.Type == "number" || s.Type == "integer"
	case []any:
		if fits = s.Type == "array"; fits {
			for _, item := range value {
				spec.holdValue(t, where+"[]", *s.Items, item)
			}
		}
	case map[string]any:
		fits = s.Type == "object" && !slices.ContainsFunc(s.Required, func(name string) bool { return value[name] == nil })
		for name, field := range value {
			spec.holdValue(t, where+"."+name, s.Properties[name], field)
		}
	}
	if !fits {
		t.Errorf("%s: %v does not fit its schema", where, value)
	}
}

// Without a format, generated clients take 32 bits, which 10x42's positions overflow.
func TestOpenAPIIntegersHave64Bits(t *testing.T) {
	text := respond(siteOver(nil).handler(Access{}), request("/openapi.json")).Body.String()
	all, wide := strings.Count(text, `"integer"`), strings.Count(text, `"integer", "format": "int64"`)
	if all == 0 || wide != all {
		t.Errorf("%d of %d integers have the format int64", wide, all)
	}
}

// The samples above lack the fields that only a running search fills.
func TestOpenAPINamesEveryField(t *testing.T) {
	schemas := readSpecification(t).Components.Schemas
	for name, sample := range map[string]any{
		"Answer": query.Answer{}, "Opening": query.Opening{}, "Status": query.Status{},
		"Worker": query.WorkerStatus{}, "Layer": query.LayerStatus{}, "Problem": problem{},
	} {
		var all, required []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(sample)) {
			if name == "Opening" && (field.Name == "Shape" || field.Name == "Cells") {
				continue // its board is a rectangle or a box, which has neither
			}
			if key, options, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				if all = append(all, key); options == "" {
					required = append(required, key)
				}
			}
		}
		if slices.Sort(all); !slices.Equal(all, slices.Sorted(maps.Keys(schemas[name].Properties))) || !slices.Equal(required, schemas[name].Required) {
			t.Errorf("%s should have the properties %q, and require %q", name, all, required)
		}
	}
}
