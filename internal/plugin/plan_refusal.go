package plugin

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/redact"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

const reasonInvalid = "Invalid"

var (
	// typeForValue is how the API server begins the refusal by a CEL rule or a type: with the value's type in the value's place.
	typeForValue = regexp.MustCompile(`^Invalid value: (?:"(?:object|array|string|integer|number|boolean|null)": |([^"\d{\[-]))`)
	pathPart     = regexp.MustCompile(`[^.\[\]]+`)
)

// noteRefusal tells of each fault that the API server has found. shown is the document as others may see it.
func (in *input) noteRefusal(status metav1.Status, shown *document) {
	if status.Details == nil || len(status.Details.Causes) == 0 {
		in.fail(reasonInvalid, "The API server would refuse it: %s", sentence(view.Plain(status.Message)))
		return
	}
	for _, cause := range status.Details.Causes {
		message := view.Plain(cause.Message)
		switch {
		case strings.Contains(message, "some validation rules were not checked"):
			in.line.Add(view.Say(view.Unknown, "Schema", "The API server checks its other rules once these are kept."))
		case cause.Field == "" || cause.Field == "<nil>":
			in.fail(reasonInvalid, "%s", sentence(typeForValue.ReplaceAllString(message, "$1")))
		default:
			in.refused = append(in.refused, cause.Field)
			subject := cause.Field
			if typeForValue.MatchString(message) {
				subject, message = subject+quotedAt(shown, cause.Field), typeForValue.ReplaceAllString(message, "$1")
			}
			in.fail(reasonInvalid, "%s: %s.", subject, strings.TrimRight(strings.Replace(message, cause.Field+" in body ", "", 1), "."))
		}
	}
}

// quotedAt gives ` is "VALUE"` for a field that holds one plain value, and else "".
func quotedAt(object *document, path string) string {
	var value any = object.Object
	for _, part := range pathPart.FindAllString(path, -1) {
		items, _ := value.([]any)
		if at, err := strconv.Atoi(part); err == nil && at >= 0 && at < len(items) {
			value = items[at]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[part]
		}
	}
	switch text, isText := value.(string); {
	case isText && text != redact.Mark:
		return " is " + fmt.Sprintf("%.120q", text)
	case isText:
		return ""
	}
	switch value.(type) {
	case bool, int64, float64:
		return " is " + valueText(value, value)
	}
	return ""
}
