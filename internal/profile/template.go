package profile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

// loadTemplate reads the user's boot template, or gathers the inputs of the built-in one.
func (s *Snapshot) loadTemplate(ctx context.Context, reader client.Reader) {
	spec := s.Profile.Spec
	if spec.BootTemplateRef.Name != "" {
		s.template = read[corev1.ConfigMap](ctx, reader, s, s.local(spec.BootTemplateRef.Name))
		return
	}
	s.builtIn = &ignition.BuiltIn{Flavor: raw(flavorOf(spec)).Raw, Additions: spec.BootAdditions}
	if len(s.configs) > 0 {
		settings := s.configs[0].Settings()
		s.builtIn.ZeroTrust, s.builtIn.ControlPlaneMTU, s.builtIn.HighSpeedMTU = settings.ZeroTrust, settings.ControlPlaneMTU, settings.HighSpeedMTU
	}
}

func (s *Snapshot) templateName() string {
	return resource.Name[corev1.ConfigMap](s.local(s.Profile.Spec.BootTemplateRef.Name))
}

// savedTemplate gives the boot template's bytes. kubectl puts a file that is not UTF-8 under binaryData.
func (s *Snapshot) savedTemplate() []byte {
	if s.template == nil {
		return nil
	}
	return append([]byte(s.template.Data[ignition.InputKey]), s.template.BinaryData[ignition.InputKey]...)
}

// builder builds from the template's clean text. Release 0.1.0 took the bytes as they were saved, and what it published stays so.
func (s *Snapshot) builder(cluster resource.Key, version string) *Builder {
	if s.builtIn != nil {
		return NewBuilder(s.dpfNamespace, s.Profile, cluster, s.builtIn.Digest(), version)
	}
	saved := s.savedTemplate()
	clean, literal := NewBuilder(s.dpfNamespace, s.Profile, cluster, text.Lines(saved), version), NewBuilder(s.dpfNamespace, s.Profile, cluster, string(saved), version)
	published := func(b *Builder) bool {
		if shown := s.Profile.Status.Published; shown != nil {
			return shown.Revision == b.Revision
		}
		return slices.ContainsFunc(s.sets, func(set *dpf.DPUSet) bool { return set.Spec.DPUTemplate.Spec.DPUFlavor == b.flavorName() })
	}
	if published(literal) || !published(clean) && slices.ContainsFunc(s.bootTemplates, func(one *metav1.PartialObjectMetadata) bool {
		return s.Owner.Owns(one) && RevisionOf(one.Name) == literal.Revision
	}) {
		return literal
	}
	return clean
}

func (s *Snapshot) checkTemplate() *resource.Problem {
	if s.builtIn != nil {
		return s.checkBuiltIn()
	}
	name := s.templateName()
	switch err := ignition.Check(s.Build.Template); {
	case s.template == nil:
		return resource.Blocked(v1alpha1.ReasonBootTemplateNotFound, "%s does not exist; create it, with the template under the key %s.", name, ignition.InputKey)
	case s.Build.Template == "":
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid, "%s has nothing under the key %s; put the template there.", name, ignition.InputKey)
	case strings.ContainsRune(s.Build.Template, utf8.RuneError) && !utf8.Valid(s.savedTemplate()):
		return resource.Blocked(v1alpha1.ReasonBootTemplateInvalid, "The template in %s has characters that cannot be read; save the file as UTF-8.", name)
	default:
		return s.unusable(err)
	}
}

func (s *Snapshot) checkBuiltIn() *resource.Problem {
	if len(s.configs) == 0 {
		// A guess would make a revision, which the real settings would then outdate.
		return resource.Blocked(v1alpha1.ReasonDPFNotInstalled,
			"Namespace %s has no DPFOperatorConfig, from which the built-in boot template takes its MTUs; create it, or correct --dpf-namespace.", s.dpfNamespace)
	}
	return s.unusable(s.builtIn.Check())
}

// Render finishes the boot template with the hosted cluster's ignition.
func (s *Snapshot) Render(hosted []byte) (content string, _ *resource.Problem) {
	var err error
	if s.builtIn != nil {
		content, err = s.builtIn.Render(hosted)
	} else {
		content, err = ignition.Render(s.Build.Template, hosted, s.Ignition.Image)
	}
	return content, s.unusable(err)
}

func (s *Snapshot) unusable(err error) *resource.Problem {
	reason := v1alpha1.ReasonBootTemplateInvalid
	if errors.Is(err, ignition.ErrTooLarge) {
		reason = v1alpha1.ReasonBootTemplateTooLarge
	}
	switch {
	case err == nil:
		return nil
	case s.builtIn != nil:
		return resource.Blocked(reason, "The built-in boot template cannot be made: %s.", err)
	default:
		return resource.Blocked(reason, "The template in %s cannot be used: %s.", s.templateName(), err)
	}
}
