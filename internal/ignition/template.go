// Package ignition fetches a hosted cluster's ignition, and puts it into the bf.cfg template with which a DPU boots.
package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template/parse"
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
	tree := parse.New(InputKey)
	tree.Mode = parse.SkipFuncCheck // The functions are DPF's.
	if _, err := tree.Parse(template, "", "", map[string]*parse.Tree{}); err != nil {
		// The parser quotes the text, which may hold the user's secrets.
		line := regexp.MustCompile(`bf\.cfg:(\d+)`).FindStringSubmatch(err.Error() + " bf.cfg:1")[1]
		return fmt.Errorf("DPF could not parse it as a Go template; correct the {{ ... }} at line %s", line)
	}
	return nil
}

// Render puts the ignition into a template and leaves all else, DPF's placeholders too, as it is.
// The ignition goes in as base64, so nothing in it can be taken for a placeholder.
func Render(template string, ignition []byte, image string) (string, error) {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid, and a buffer takes every write.
	_, _ = writer.Write(ignition)
	_ = writer.Close()
	rendered := strings.NewReplacer(
		placeGzip, base64.StdEncoding.EncodeToString(packed.Bytes()),
		placePlain, base64.StdEncoding.EncodeToString(ignition),
		placeImage, image,
	).Replace(template)
	advice := "shorten the template"
	if strings.Contains(template, placePlain) {
		advice = "use " + placeGzip + ", or " + advice
	}
	return fits(rendered, advice)
}
