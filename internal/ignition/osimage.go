package ignition

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
)

// The machine-config server writes the rendered MachineConfig into two files.
const (
	// machineConfigPath is what a node moves to on first boot.
	machineConfigPath = "/etc/ignition-machine-config-encapsulated.json"
	// servedConfigPath is what the daemon of a hosted cluster later takes the node to be running.
	servedConfigPath = "/etc/mcs-machine-config-content.json"
)

// withOSImage makes an ignition install an image. One that already does is given back as it is. No error quotes the ignition.
func withOSImage(ignition []byte, image string) ([]byte, error) {
	config := jsonObject(ignition)
	if version, _ := jsonField(config, "ignition")["version"].(string); version == "" {
		return nil, errors.New("it is not an ignition config")
	}
	files, _ := jsonField(config, "storage")["files"].([]any)
	var found, changed bool
	for _, entry := range files {
		file, _ := entry.(map[string]any)
		path, _ := file["path"].(string)
		if path != machineConfigPath && path != servedConfigPath {
			continue
		}
		source, _ := jsonField(file, "contents")["source"].(string)
		compression, _ := jsonField(file, "contents")["compression"].(string)
		content, err := fileContent(source, compression)
		machineConfig := jsonObject(content)
		spec := jsonField(machineConfig, "spec")
		if err != nil || spec == nil {
			return nil, errors.New("its " + path + " cannot be read")
		}
		if found = found || path == machineConfigPath; spec["osImageURL"] != image {
			spec["osImageURL"], changed = image, true
			content, _ = json.Marshal(machineConfig) // It came from JSON.
			file["contents"] = map[string]any{"source": "data:," + url.PathEscape(string(content))}
		}
	}
	switch {
	case !found:
		return nil, errors.New("it has no " + machineConfigPath + ", and so no BlueField image")
	case changed:
		return json.Marshal(config)
	}
	return ignition, nil
}

// jsonObject keeps every field, known or not, and every digit. It gives nil for anything but an object.
func jsonObject(text []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil || decoder.More() {
		return nil
	}
	return object
}

func jsonField(object map[string]any, name string) map[string]any {
	field, _ := object[name].(map[string]any)
	return field
}
