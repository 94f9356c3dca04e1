// Command image packs built binaries into a multi-architecture OCI image and pushes it, with no container engine.
// It logs in as Docker or Podman would.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	version := flag.String("version", "dev", "the version, for the image's labels and its SBOM")
	license := flag.String("license", "LICENSE", "the file to put in /licenses")
	flag.Parse()
	if flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "Usage: image [flags] REGISTRY/REPOSITORY:TAG BINARY...")
		os.Exit(2)
	}
	pushed, err := publish(context.Background(), flag.Arg(0), *version, *license, flag.Args()[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Println(pushed)
}

// publish moves the tag last, so that it never names an image without its SBOM.
func publish(ctx context.Context, reference, version, licensePath string, binaries []string) (string, error) {
	// Left to itself, the library takes a name with no registry for Docker Hub's, and one with no tag for "latest".
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("%q is not REGISTRY/REPOSITORY:TAG: %w", reference, err)
	}
	license, err := os.ReadFile(licensePath)
	if err != nil {
		return "", err
	}
	var index v1.ImageIndex = empty.Index
	var sboms []v1.Image
	for _, path := range binaries {
		program, err := readProgram(path, version)
		if err != nil {
			return "", err
		}
		image, err := program.image(license)
		if err != nil {
			return "", err
		}
		sbom, err := program.sbom(image)
		if err != nil {
			return "", err
		}
		sboms = append(sboms, sbom)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &program.platform}})
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	byDigest, err := push(tag.Context(), index, options)
	if err != nil {
		return "", err
	}
	for _, sbom := range sboms {
		if _, err := push(tag.Context(), sbom, options); err != nil {
			return "", fmt.Errorf("push an SBOM: %w", err)
		}
	}
	return tag.String() + "@" + byDigest.DigestStr(), remote.Tag(tag, index, options...)
}

type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

func push(repository name.Repository, what artifact, options []remote.Option) (name.Digest, error) {
	digest, err := what.Digest()
	if err != nil {
		return name.Digest{}, err
	}
	at := repository.Digest(digest.String())
	return at, remote.Push(at, what, options...)
}
