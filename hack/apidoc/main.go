// Command apidoc prints the API reference, in Markdown, for the CRD files that it is given.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const preamble = `<!-- Generated from the CRDs by 'make generate'. Edit the comments in api/ instead. -->

# API reference

The API server enforces every rule listed here. A field is required only where its parent is
present. ` + "`kubectl explain`" + ` shows the same descriptions.
`

// Kubernetes' own types are named, not spelled out field by field.
var wellKnown = map[string]string{"conditions": "[]Condition", "tolerations": "[]Toleration"}

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	page, err := reference(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
	fmt.Print(page)
}

func reference(paths []string) (string, error) {
	if len(paths) == 0 {
		return "", errors.New("give the CRD files as arguments")
	}
	var page strings.Builder
	page.WriteString(preamble)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(data, &crd); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		for _, version := range crd.Spec.Versions {
			if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
				return "", fmt.Errorf("%s: version %s has no schema", path, version.Name)
			}
			writeKind(&page, crd.Spec, version.Name, *version.Schema.OpenAPIV3Schema)
		}
	}
	return page.String(), nil
}

func writeKind(page *strings.Builder, crd apiextensionsv1.CustomResourceDefinitionSpec, version string, root schema) {
	fmt.Fprintf(page, "\n## %s\n\n`%s/%s`, %s", crd.Names.Kind, crd.Group, version, strings.ToLower(string(crd.Scope)))
	for _, short := range crd.Names.ShortNames {
		fmt.Fprintf(page, ", short name `%s`", short)
	}
	fmt.Fprintf(page, ". %s\n", text(root.Description))
	writeRules(page, root)
	for _, part := range []string{"spec", "status"} {
		fmt.Fprintf(page, "\n### %s %s\n\n| Field | Type | Description | Rules |\n|---|---|---|---|\n", crd.Names.Kind, part)
		writeFields(page, "", root.Properties[part])
		writeRules(page, root.Properties[part])
	}
}

func writeRules(page *strings.Builder, object schema) {
	if len(object.XValidations) > 0 {
		fmt.Fprintf(page, "\nAlso enforced:\n\n- %s\n", strings.Join(messages(object), "\n- "))
	}
}

func writeFields(page *strings.Builder, prefix string, object schema) {
	// Required fields first: they are what a newcomer must write.
	names := slices.Sorted(maps.Keys(object.Properties))
	for _, required := range []bool{true, false} {
		for _, name := range names {
			if slices.Contains(object.Required, name) != required {
				continue
			}
			field := object.Properties[name]
			kind, known := wellKnown[name]
			if !known {
				kind = typeOf(field)
			}
			rules := constraints(field)
			if required {
				rules = slices.Insert(rules, 0, "required")
			}
			fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", prefix+name, kind, text(field.Description), strings.Join(rules, "; "))
			switch {
			case known:
			case element(field) != nil:
				writeFields(page, prefix+name+"[].", *element(field))
			default:
				writeFields(page, prefix+name+".", field)
			}
		}
	}
}

// element is the schema of a list's items or of a map's values, else nil.
func element(field schema) *schema {
	switch {
	case field.Items != nil:
		return field.Items.Schema
	case field.AdditionalProperties != nil:
		return field.AdditionalProperties.Schema
	}
	return nil
}

func typeOf(field schema) string {
	switch inner := element(field); {
	case inner != nil && field.Type == "array":
		return "[]" + typeOf(*inner)
	case inner != nil:
		return "map of " + typeOf(*inner)
	case field.XIntOrString:
		return "integer or string"
	case field.Format == "date-time":
		return "time"
	case field.Type == "":
		return "any"
	}
	return field.Type
}

func constraints(field schema) []string {
	var rules []string
	if field.Default != nil && string(field.Default.Raw) != "{}" {
		rules = append(rules, "default "+literal(*field.Default))
	}
	if len(field.Enum) > 0 {
		var values []string
		for _, value := range field.Enum {
			values = append(values, literal(value))
		}
		rules = append(rules, "one of "+strings.Join(values, ", "))
	}
	if field.Pattern != "" {
		rules = append(rules, "matches "+code(field.Pattern))
	}
	rules = bound(rules, "at least %v", field.Minimum)
	rules = bound(rules, "at most %v", field.Maximum)
	rules = bound(rules, "at most %d characters", field.MaxLength)
	rules = bound(rules, "at most %d items", field.MaxItems)
	rules = bound(rules, "at most %d keys", field.MaxProperties)
	rules = append(rules, messages(field)...)
	if inner := element(field); inner != nil {
		for _, rule := range constraints(*inner) {
			rules = append(rules, "each: "+rule)
		}
	}
	return rules
}

func bound[T any](rules []string, format string, limit *T) []string {
	if limit == nil {
		return rules
	}
	return append(rules, fmt.Sprintf(format, *limit))
}

func messages(field schema) []string {
	var all []string
	for _, rule := range field.XValidations {
		if rule.Message == "" {
			all = append(all, code(rule.Rule))
		} else {
			all = append(all, text(rule.Message))
		}
	}
	return all
}

func literal(value apiextensionsv1.JSON) string {
	return code(strings.Trim(string(value.Raw), `"`))
}

func code(s string) string {
	return "`" + strings.ReplaceAll(strings.Join(strings.Fields(s), " "), "|", `\|`) + "`"
}

// text keeps prose inside its table cell, and keeps "<name>" from being read as HTML.
func text(s string) string {
	spans := strings.Split(strings.ReplaceAll(strings.Join(strings.Fields(s), " "), "|", `\|`), "`")
	for outsideCode := 0; outsideCode < len(spans); outsideCode += 2 {
		spans[outsideCode] = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(spans[outsideCode])
	}
	return strings.Join(spans, "`")
}
