// Package ignition fetches a hosted cluster's ignition, and makes the bf.cfg template with which a DPU boots: the built-in one, or a user's.
package ignition

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// InputKey is where the user's ConfigMap holds the template.
	InputKey = "bf.cfg"

	placeGzip  = "@IGNITION_GZIP_BASE64@"
	placePlain = "@IGNITION_BASE64@"
	placeImage = "@BLUEFIELD_IMAGE@"
)

var placeholder = regexp.MustCompile(`@(IGNITION|BLUEFIELD)[A-Z0-9_]*@`)

// Check finds the mistakes in a user's template that would otherwise show only on a DPU.
func Check(template string) error {
	if strings.ContainsRune(template, 0) {
		return errors.New("it is not text; save the file as UTF-8")
	}
	for _, found := range placeholder.FindAllString(template, -1) {
		if found != placeGzip && found != placePlain && found != placeImage {
			return fmt.Errorf("it has the unknown placeholder %s; use %s, %s or %s", found, placeGzip, placePlain, placeImage)
		}
	}
	if !strings.Contains(template, placeGzip) && !strings.Contains(template, placePlain) {
		return errors.New("it has no place for the ignition; put " + placeGzip + " or " + placePlain + " in it")
	}
	return checkActions(template)
}

// Render puts the ignition into a template and leaves all else, DPF's placeholders too, as it is.
// The ignition goes in as base64, so nothing in it can be taken for a placeholder.
func Render(template string, ignition []byte, image string) (string, error) {
	pairs := []string{placeGzip, gzipBase64(ignition), placePlain, base64.StdEncoding.EncodeToString(ignition), placeImage, image}
	// The size comes first, since a template full of placeholders would take gigabytes.
	size := len(template)
	for pair := range slices.Chunk(pairs, 2) {
		size += strings.Count(template, pair[0]) * (len(pair[1]) - len(pair[0]))
	}
	advice := "shorten the template"
	if strings.Contains(template, placePlain) {
		advice = "use " + placeGzip + ", or " + advice
	}
	if err := checkSize(size, advice); err != nil {
		return "", err
	}
	return strings.NewReplacer(pairs...).Replace(template), nil
}
