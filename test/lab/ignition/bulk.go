package ignition

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
)

// base is the part of a payload that is the same for every cluster.
type base struct {
	files, units []json.RawMessage
	// escaped is the same again, as the served MachineConfig holds it inside a data URL.
	escaped string
}

// realBase has as many files and units as the machine-config operator's templates give a worker, and their weight.
var realBase = sync.OnceValue(func() base { return newBase(50, 33) })

func newBase(files, units int) (b base) {
	random := rand.New(rand.NewPCG(1, 1))
	words := make([]string, 1500)
	for i := range words {
		word := make([]byte, 2+random.IntN(9))
		for at := range word {
			word[at] = byte('a' + random.IntN(26))
		}
		words[i] = string(word)
	}
	// As in real scripts, a few words are common and most are rare.
	choice := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))
	prose := func(size int) string {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString("\n#")
			for range 3 + random.IntN(8) {
				text.WriteString(" " + words[choice.Uint64()])
			}
		}
		return text.String() + "\n"
	}
	unit := func(name, contents string) {
		text, _ := json.Marshal(map[string]string{"name": name, "contents": contents})
		b.units = append(b.units, text)
	}
	// Real units hold Go template syntax, which DPF must never see.
	unit("probe.service", "[Service]\nExecStart=/usr/bin/podman inspect --format '{{.State.Running}}' probe\n")
	for i := range units {
		unit(fmt.Sprintf("lab-%d.service", i), "[Service]\nExecStart=/usr/bin/true"+prose(600))
	}
	for i := range files {
		b.files = append(b.files, file(fmt.Sprintf("/etc/lab/%d.conf", i), escape(prose(2600))))
	}
	if files > 0 {
		b.files = append(b.files, file("/etc/lab/certificates", noise(12<<10)))
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, config(b.files, b.units), "", "    ") // It is JSON.
	b.escaped = escape(indented.String())
	return b
}

func escape(text string) string { return url.PathEscape(text) }

// file takes text that is escaped for a data URL, and so needs no more for JSON.
func file(path, escaped string) json.RawMessage {
	return json.RawMessage(`{"path":"` + path + `","mode":420,"overwrite":true,"contents":{"source":"data:,` + escaped + `"}}`)
}

func config(files, units []json.RawMessage) []byte {
	list := func(into []byte, items []json.RawMessage) []byte {
		for i, item := range items {
			if i > 0 {
				into = append(into, ',')
			}
			into = append(into, item...)
		}
		return into
	}
	text := []byte(`{"ignition":{"version":"3.2.0"},"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["ssh-ed25519 AAAA lab@example.com"]}]},"storage":{"files":[`)
	text = append(list(text, files), `]},"systemd":{"units":[`...)
	return append(list(text, units), "]}}"...)
}
