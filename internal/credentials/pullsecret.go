package credentials

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const getPullSecret = "use the file from console.redhat.com/openshift/install/pull-secret, or one that podman login --authfile wrote"

// PullSecret returns the Secret's registry credentials as compact JSON with
// sorted keys. Fields that it does not know are kept.
func PullSecret(data map[string][]byte) ([]byte, error) {
	text, err := textUnder(data, PullSecretKey)
	if err != nil {
		return nil, err
	}
	config, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	if err := cleanAuths(config); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(config); err != nil {
		return nil, fmt.Errorf("key %s cannot be written as JSON again; %s", PullSecretKey, getPullSecret)
	}
	if out.Len() > maxBytes {
		return nil, tooLarge(PullSecretKey)
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func parseObject(text string) (map[string]any, error) {
	if raw, ok := fromBase64(text); ok && strings.HasPrefix(trim(decode(raw)), "{") {
		return nil, doublyEncoded(PullSecretKey)
	}
	if strings.HasPrefix(text, `"{`) || strings.HasPrefix(text, `'{`) {
		return nil, fmt.Errorf("key %s holds JSON inside quotes; remove the outer quotes and any backslashes that came with them", PullSecretKey)
	}
	// The JSON decoder would replace such bytes silently, and so change a password.
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("key %s is neither UTF-8 nor UTF-16 text; save the file as UTF-8", PullSecretKey)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var config map[string]any
	err := decoder.Decode(&config)
	// The decoder's own messages quote the input, so only the place is passed on.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("key %s is not valid JSON at byte %d; mend it there, or %s", PullSecretKey, syntax.Offset, getPullSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("key %s is not a whole JSON object; %s", PullSecretKey, getPullSecret)
	}
	if end := decoder.InputOffset(); end < int64(len(text)) {
		return nil, fmt.Errorf("key %s goes on after its JSON object ends at byte %d; keep one object, with every registry under its auths", PullSecretKey, end)
	}
	return config, nil
}

func cleanAuths(config map[string]any) error {
	auths, _ := config["auths"].(map[string]any)
	if len(auths) == 0 {
		return fmt.Errorf("key %s has no registry under \"auths\"; %s", PullSecretKey, getPullSecret)
	}
	usable := false
	for i, registry := range slices.Sorted(maps.Keys(auths)) {
		has, fault := cleanEntry(auths[registry])
		if fault != "" {
			return fmt.Errorf("in key %s, registry %d of %d under \"auths\" (in alphabetical order) %s; set its \"auth\" to the base64 of USER:PASSWORD", PullSecretKey, i+1, len(auths), fault)
		}
		usable = usable || has
	}
	if !usable {
		return fmt.Errorf("key %s names registries but has credentials for none, as when a credential helper keeps them; %s", PullSecretKey, getPullSecret)
	}
	return nil
}

// cleanEntry tidies one registry, and finds the faults for which Kubernetes
// rejects the whole file.
func cleanEntry(value any) (hasCredentials bool, fault string) {
	entry, ok := value.(map[string]any)
	if !ok {
		return false, "is not an object"
	}
	fields := map[string]string{}
	for _, name := range []string{"auth", "username", "password", "email", "identitytoken"} {
		if fields[name], ok = entry[name].(string); !ok && entry[name] != nil {
			return false, fmt.Sprintf("has a field %q that is not a string", name)
		}
	}
	if fields["auth"] == "" {
		return fields["password"] != "" || fields["identitytoken"] != "", ""
	}
	pair, ok := fromBase64(fields["auth"])
	if !ok {
		return false, "has an \"auth\" that is not base64"
	}
	if !bytes.Contains(pair, []byte(":")) {
		return false, "has an \"auth\" that decodes to text without a colon"
	}
	// Wrapping and stray spaces come from the way it was pasted.
	entry["auth"] = base64.StdEncoding.EncodeToString(pair)
	return true, ""
}
