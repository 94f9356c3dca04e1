package credentials

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const getPullSecret = "use the file from console.redhat.com/openshift/install/pull-secret, or one that podman login --authfile wrote"

// PullSecret returns the Secret's registry credentials as compact JSON with
// sorted keys. Fields that it does not know are kept. What the nodes would misread
// is refused and not fixed, as other bytes would outdate every DPU unasked.
func PullSecret(data map[string][]byte) ([]byte, error) {
	text, err := textUnder(data, PullSecretKey)
	if err != nil {
		return nil, err
	}
	if garbled(text, data[PullSecretKey]) {
		return nil, fmt.Errorf("key %s is not UTF-8 text; %s", PullSecretKey, saveAsUTF8)
	}
	config, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	rewrapAuths(config)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(config); err != nil {
		return nil, fmt.Errorf("key %s cannot be written as JSON again; %s", PullSecretKey, getPullSecret)
	}
	if out.Len() > maxBytes {
		return nil, tooLarge(PullSecretKey)
	}
	if err := checkLogins([]byte(text), out.Bytes()); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func parseObject(text string) (map[string]any, error) {
	if strings.HasPrefix(decodedAgain(text), "{") {
		return nil, doublyEncoded(PullSecretKey)
	}
	if strings.HasPrefix(text, `"{`) || strings.HasPrefix(text, `'{`) {
		return nil, fmt.Errorf("key %s holds JSON inside quotes; remove the outer quotes and any backslashes that came with them", PullSecretKey)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var config map[string]any
	err := decoder.Decode(&config)
	// The decoder's own messages quote the input, so only the place is passed on.
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("key %s is not valid JSON at byte %d; fix it there and %s, or %s", PullSecretKey, syntax.Offset, saveAsUTF8, getPullSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("key %s is not a whole JSON object; %s", PullSecretKey, getPullSecret)
	}
	if end := decoder.InputOffset(); end < int64(len(text)) {
		return nil, fmt.Errorf("key %s goes on after its JSON object ends at byte %d; keep one object, with every registry under its auths", PullSecretKey, end)
	}
	return config, nil
}

// rewrapAuths undoes the wrapping, stray spaces and lost padding that come from pasting.
func rewrapAuths(config map[string]any) {
	auths, _ := config["auths"].(map[string]any)
	for _, value := range auths {
		entry, _ := value.(map[string]any)
		auth, _ := entry["auth"].(string)
		if pair, ok := fromBase64(auth); ok && len(pair) > 0 {
			entry["auth"] = base64.StdEncoding.EncodeToString(pair)
		}
	}
}
