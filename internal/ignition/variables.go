package ignition

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"
)

var (
	// alwaysSet are the variables that are never empty or false in a zero-trust installation, which is what a profile does.
	alwaysSet = []string{
		"DPUHostName", "DPUName", "DPUNamespace", "DPUUID", "DPUFlavorYAML", "DPUAgentRepoURL", "ControlPlaneMTU",
		"RedfishInterface", "OOBNetwork", "KubeadmSecretName", "KubeadmSecretNamespace",
	}
	// variables are all that some release of DPF gives a template from a ConfigMap. Which release runs is not known here.
	variables = append([]string{
		"BootstrapKubeconfig", "Kubeconfig", "OVSRawScript", "ConfigFiles", "BFGCFGParams", "UbuntuPassword", "BFBRegistryURL", "CATrustBundle",
	}, alwaysSet...)
	// removed went when DPF 26.4 gave their work to the DPU agent.
	removed = []string{
		"KubeadmJoinCMD", "KernelParameters", "NVConfigParams", "Sysctl", "SFNum", "TrustedSFs", "PFs", "DpuMode", "AdditionalReboot", "ContainerdRegistryEndpoint",
	}
	// tolerated are in the data of later releases' own cloud-init file, from which a template's are taken, so they may be there too.
	tolerated = regexp.MustCompile(`^(DPUType|AstraEnabled|NICDeviceCount|KubeAPIAudience|(Spiffe|SPIFFE|SPIRE)\w+)$`)

	parseError = regexp.MustCompile(`bf\.cfg:(\d+)(?:: function "(\w{1,40})" not defined)?`)
)

// checkActions finds the {{ ... }} on which DPF is sure to fail. It does not run them: sprig can read the environment and loop without end.
func checkActions(text string) error {
	parsed, err := template.New(InputKey).Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		// The parser quotes the text, which may hold the user's secrets.
		found := parseError.FindStringSubmatch(err.Error() + " bf.cfg:1")
		if found[2] != "" {
			return fmt.Errorf("line %s calls %s, which is not a function of Go templates or sprig", found[1], found[2])
		}
		return fmt.Errorf("DPF could not parse it as a Go template; correct the {{ ... }} at line %s", found[1])
	}
	w := walker{templates: parsed, seen: map[string]bool{}}
	w.template(InputKey)
	if w.unknown == "" {
		return nil
	}
	start := fmt.Sprintf("line %d uses .%.40s", 1+strings.Count(text[:w.at], "\n"), w.unknown)
	if slices.Contains(removed, w.unknown) {
		return fmt.Errorf("%s, which DPF has not had since 26.4; the DPU agent does that work, from .DPUFlavorYAML", start)
	}
	return fmt.Errorf("%s, which DPF does not fill in; it has .%s", start, strings.Join(slices.Sorted(slices.Values(variables)), ", ."))
}

// walker finds the first unknown variable that is sure to be evaluated. One in a branch that DPF may never take does no harm.
type walker struct {
	templates *template.Template
	seen      map[string]bool
	unknown   string
	at        parse.Pos
}

func (w *walker) template(name string) {
	if found := w.templates.Lookup(name); found != nil && found.Tree != nil && !w.seen[name] {
		w.seen[name] = true
		w.walk(found.Root, true)
	}
}

// walk visits a node. Inside a with, the dot is no longer DPF's data.
func (w *walker) walk(node parse.Node, dotIsData bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			w.walk(child, dotIsData)
		}
	case *parse.ActionNode:
		w.walk(node.Pipe, dotIsData)
	case *parse.IfNode:
		w.branch(&node.BranchNode, dotIsData, dotIsData)
	case *parse.WithNode:
		w.branch(&node.BranchNode, dotIsData, false)
	case *parse.RangeNode:
		w.walk(node.Pipe, dotIsData)
	case *parse.TemplateNode:
		if node.Pipe == nil {
			return
		}
		w.walk(node.Pipe, dotIsData)
		if given := node.Pipe.String(); given == "$" || given == "." && dotIsData {
			w.template(node.Name)
		}
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			arguments := command.Args
			if name := arguments[0].String(); name == "and" || name == "or" {
				arguments = arguments[:min(2, len(arguments))] // They stop as soon as they know.
			}
			for _, argument := range arguments {
				w.walk(argument, dotIsData)
			}
		}
	case *parse.ChainNode:
		w.walk(node.Node, dotIsData)
	case *parse.FieldNode:
		if dotIsData {
			w.use(node.Ident[0], node.Pos)
		}
	case *parse.VariableNode:
		if node.Ident[0] == "$" && len(node.Ident) > 1 {
			w.use(node.Ident[1], node.Pos)
		}
	}
}

func (w *walker) branch(node *parse.BranchNode, dotIsData, stillData bool) {
	w.walk(node.Pipe, dotIsData)
	condition, negated := strings.CutPrefix(node.Pipe.String(), "not ")
	switch known := dotIsData && slices.Contains(alwaysSet, strings.TrimPrefix(condition, ".")); {
	case known && !negated:
		w.walk(node.List, stillData)
	case known && node.ElseList != nil:
		w.walk(node.ElseList, dotIsData)
	}
}

func (w *walker) use(name string, at parse.Pos) {
	if w.unknown == "" && !slices.Contains(variables, name) && !tolerated.MatchString(name) {
		w.unknown, w.at = name, at
	}
}
