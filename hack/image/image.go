package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const title = "dpf-hcp-bridge"

// program is the binary for one platform.
type program struct {
	content  []byte
	build    *buildinfo.BuildInfo
	platform v1.Platform
	version  string
}

func readProgram(path, version string) (*program, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	build, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a Go program: %w", path, err)
	}
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["CGO_ENABLED"] != "0" {
		return nil, fmt.Errorf("%s cannot run on an empty base: build it with GOOS=linux and CGO_ENABLED=0", path)
	}
	return &program{content, build, v1.Platform{OS: "linux", Architecture: settings["GOARCH"]}, version}, nil
}

// image has what the Dockerfile's has. It carries no time, so the same binary gives the same digest.
func (p *program) image(license []byte) (v1.Image, error) {
	base, err := mutate.ConfigFile(emptyOCI(types.OCIConfigJSON), &v1.ConfigFile{
		OS: p.platform.OS, Architecture: p.platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"/" + title}, Cmd: []string{"run"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    title,
				"org.opencontainers.image.source":   "https://" + p.build.Main.Path,
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.version":  p.version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	layer, err := newLayer([]file{
		{name: "etc/"}, {name: "etc/ssl/"}, {name: "etc/ssl/certs/"}, {"etc/ssl/certs/ca-certificates.crt", publicCAs()},
		{name: "licenses/"}, {"licenses/LICENSE", license},
		{title, p.content},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func emptyOCI(config types.MediaType) v1.Image {
	return mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), config)
}

// publicCAs are Mozilla's. The build machine's own file may hold a company's private ones.
func publicCAs() (all []byte) {
	for root := range bundle.Roots() {
		// A PEM file cannot say that a CA is trusted only in part.
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}

// file is a folder if its name ends in a slash.
type file struct {
	name    string
	content []byte
}

func newLayer(files []file) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Size: int64(len(f.content)), Mode: 0o644}
		if strings.HasSuffix(f.name, "/") || f.name == title {
			header.Mode = 0o755
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
