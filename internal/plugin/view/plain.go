package view

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	unmarshalling = regexp.MustCompile(`(?:error unmarshaling JSON: )?(?:while decoding JSON: )?json: cannot unmarshal (\w+)[^ ]*(?: [-\d.e+]+)? into Go (?:struct field [\w.]*?\.([a-z][\w.]*)|value) of type (?:struct \{.*\}|\S+(?: \{\})?)`)
	wrongType     = regexp.MustCompile(`(?:\S+ in body )?must be of type (\w+)[\w,]*: "(\w+)"`)
	composite     = regexp.MustCompile(`(?:map\[string\]interface \{\}|\[\]interface \{\}|\[\]string|v1\.\w+)(\{.*\}|\(nil\))`)

	shapes = map[string]string{"string": "text", "bool": "true or false", "boolean": "true or false", "number": "a number", "integer": "a whole number", "array": "a list", "object": "a map"}
)

// Plain rewrites what the API server and Go's decoders say in Go's own terms.
func Plain(message string) string {
	message = replace(unmarshalling, message, func(found []string) string {
		said := cmp.Or(found[2], "a document") + " cannot be " + shape(found[1])
		if strings.HasSuffix(found[0], " string") || strings.HasSuffix(found[0], "uint8") {
			said += "; it must be text, so put quotes round the value"
		}
		return said
	})
	message = replace(wrongType, message, func(found []string) string { return "must be " + shape(found[1]) + ", not " + shape(found[2]) })
	return replace(composite, message, func(found []string) string { return strings.Replace(found[1], "(nil)", "none", 1) })
}

func shape(name string) string { return cmp.Or(shapes[name], name) }

func replace(pattern *regexp.Regexp, text string, with func(found []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return with(pattern.FindStringSubmatch(match)) })
}
