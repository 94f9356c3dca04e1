package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/spdx/tools-golang/spdx/v2/common"
	spdx "github.com/spdx/tools-golang/spdx/v2/v2_3"
)

const sbomType types.MediaType = "application/spdx+json"

// sbom is an OCI referrer of the image, which lists the modules that the linker says it put into the binary.
func (p *program) sbom(image v1.Image) (v1.Image, error) {
	subject, err := partial.Descriptor(image)
	if err != nil {
		return nil, err
	}
	document := spdx.Document{
		SPDXVersion: spdx.Version, DataLicense: spdx.DataLicense, SPDXIdentifier: "DOCUMENT",
		DocumentName:      fmt.Sprintf("%s %s %s", title, p.version, p.platform),
		DocumentNamespace: fmt.Sprintf("https://%s/spdx/%s", p.build.Main.Path, subject.Digest.Hex),
		CreationInfo: &spdx.CreationInfo{
			Created: time.Now().UTC().Format(time.RFC3339), Creators: []common.Creator{{CreatorType: "Tool", Creator: title + "-" + p.version}},
		},
	}
	add := func(parent common.ElementID, relationship, module, version string) common.ElementID {
		id := common.ElementID(fmt.Sprint("Package-", len(document.Packages)))
		document.Packages = append(document.Packages, &spdx.Package{
			PackageSPDXIdentifier: id, PackageName: module, PackageVersion: version, PackageDownloadLocation: "NOASSERTION", IsFilesAnalyzedTagPresent: true,
			PackageExternalReferences: []*spdx.PackageExternalReference{{
				Category: common.CategoryPackageManager, RefType: common.TypePackageManagerPURL,
				Locator: "pkg:golang/" + strings.ToLower(module) + "@" + url.QueryEscape(version),
			}},
		})
		document.Relationships = append(document.Relationships, &spdx.Relationship{
			RefA: common.DocElementID{ElementRefID: parent}, Relationship: relationship, RefB: common.DocElementID{ElementRefID: id},
		})
		return id
	}
	self := add(document.SPDXIdentifier, common.TypeRelationshipDescribe, p.build.Main.Path, "v"+p.version)
	add(self, common.TypeRelationshipDependsOn, "stdlib", strings.TrimPrefix(p.build.GoVersion, "go"))
	for _, module := range p.build.Deps {
		module = cmp.Or(module.Replace, module)
		add(self, common.TypeRelationshipDependsOn, module.Path, module.Version)
	}
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	referrer, err := mutate.AppendLayers(emptyOCI(sbomType), static.NewLayer(text, sbomType))
	if err != nil {
		return nil, err
	}
	return mutate.Subject(referrer, v1.Descriptor{MediaType: subject.MediaType, Digest: subject.Digest, Size: subject.Size}).(v1.Image), nil
}
