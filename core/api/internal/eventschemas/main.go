// Command eventschemas writes a JSON Schema for each event payload, and their
// reference page, into the folder that it is given.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const heading = `# Event payloads

<!-- Generated from core/api/eventing/payload by make generate. -->

The data of each [CloudEvent](../events.md). Fields are only ever added, so a receiver should ignore those that it does not
know. In Go, decode into the type of the same name in ` + "`core/api/eventing/payload`.\n"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: eventschemas FOLDER")
	}
	files, err := generate()
	err = cmp.Or(err, os.MkdirAll(os.Args[1], 0o755))
	for name, content := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(os.Args[1], name), []byte(content), 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() (map[string]string, error) {
	files := map[string]string{}
	var page strings.Builder
	page.WriteString(heading)
	for _, e := range catalog() {
		schema, err := e.schema()
		if err != nil {
			return nil, err
		}
		schemaText, schemaErr := json.MarshalIndent(schema, "", "  ")
		example, exampleErr := json.MarshalIndent(e.example, "", "  ")
		if err := cmp.Or(schemaErr, exampleErr); err != nil {
			return nil, err
		}
		name := strings.ToLower(schema.Title) + ".schema.json"
		files[name] = string(schemaText) + "\n"

		fmt.Fprintf(&page, "\n## %s\n\n%s Its schema is [%s](%[3]s).\n\n", schema.Title, e.about, name)
		for _, t := range e.types {
			fmt.Fprintf(&page, "- `%s`\n", t)
		}
		page.WriteString("\n| Field | Type | Meaning |\n|---|---|---|\n")
		writeFields(&page, "", schema)
		fmt.Fprintf(&page, "\n```json\n%s\n```\n", example)
	}
	files["README.md"] = page.String()
	return files, nil
}

func (e entry) schema() (*jsonschema.Schema, error) {
	goType := reflect.TypeOf(e.example).Elem()
	schema, err := jsonschema.ForType(goType, nil)
	if err != nil {
		return nil, err
	}
	describeWire(schema)
	schema.Schema, schema.Title, schema.Description = "https://json-schema.org/draft/2020-12/schema", goType.Name(), e.about
	schema.Examples = []any{e.example}
	schema.Extra = map[string]any{"x-cloudevent-types": e.types}
	return schema, nil
}

// describeWire allows the fields of later versions, and rules out null, which is never sent.
func describeWire(s *jsonschema.Schema) {
	s.AdditionalProperties = nil
	if types := slices.DeleteFunc(s.Types, func(t string) bool { return t == "null" }); len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
	for _, property := range s.Properties {
		describeWire(property)
	}
	if s.Items != nil {
		describeWire(s.Items)
	}
}

func writeFields(page *strings.Builder, prefix string, s *jsonschema.Schema) {
	for _, name := range s.PropertyOrder {
		field := s.Properties[name]
		kind := field.Type
		if !slices.Contains(s.Required, name) {
			kind += ", optional"
		}
		if field.Description != "" {
			fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, name, kind, field.Description)
		}
		if field.Items != nil {
			writeFields(page, prefix+name+"[].", field.Items)
		} else {
			writeFields(page, prefix+name+".", field)
		}
	}
}
