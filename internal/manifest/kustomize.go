package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomizationIn is the path of the folder's kustomization file, or empty.
func kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

func build(folder string, limits *spec.Limits) ([]Object, []Problem) {
	file := kustomizationIn(folder)
	disk := &localFiles{FileSystem: filesys.MakeFsOnDisk(), limits: limits, reads: map[string]int{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	if disk.refusal != nil {
		return nil, []Problem{*disk.refusal}
	}
	var content []byte
	if err == nil {
		content, err = built.AsYaml()
	}
	if err != nil {
		return nil, []Problem{{File: file, Message: "The kustomization does not build: " + explain(err),
			Fix: fmt.Sprintf("Run 'kubectl kustomize %s' for the whole error.", folder)}}
	}
	objects, problems := Decode(file, content)
	// Lines of the built output would point nowhere.
	for i := range objects {
		objects[i].Line = 0
	}
	for i := range problems {
		problems[i].Line = 0
	}
	return objects, problems
}

// maxReads bounds how often one build reads one file. Bases that each take the next several times multiply as aliases do.
const maxReads = 1000

// localFiles stops kustomize before it reads what would make it download something, or exhaust the memory.
type localFiles struct {
	filesys.FileSystem
	limits *spec.Limits
	reads  map[string]int
	// refusal is kept here because kustomize takes a failed read for a missing file.
	refusal *Problem
}

func (l *localFiles) ReadFile(path string) (content []byte, err error) {
	if l.refusal == nil {
		l.refusal = l.checkFile(path)
	}
	if l.refusal == nil {
		if content, err = l.FileSystem.ReadFile(path); err != nil {
			return nil, err
		}
		l.refusal = l.checkContent(path, content)
	}
	if l.refusal != nil {
		return nil, l.refusal
	}
	return content, nil
}

func (l *localFiles) checkFile(path string) *Problem {
	info, err := os.Stat(path)
	switch {
	case err != nil || info.IsDir():
		return nil //nolint:nilerr // kustomize tries names that need not be files
	case !info.Mode().IsRegular():
		return &Problem{File: path, Message: "The kustomization names something that is not a regular file.", Fix: "Name a file or folder."}
	case info.Size() > MaxFileSize:
		return new(tooLarge(path))
	}
	if l.reads[path]++; l.reads[path] > maxReads {
		return &Problem{File: path, Message: fmt.Sprintf("The kustomization takes this file more often than the limit of %d times.", maxReads),
			Fix: "Remove bases that repeat other bases."}
	}
	return nil
}

func (l *localFiles) checkContent(path string, content []byte) *Problem {
	if excess := l.checkYAML(content, inlineLevels); excess != nil {
		return new(pastLimit(path, excess))
	}
	var kustomization types.Kustomization
	if !isKustomization(filepath.Base(path)) || kustomization.Unmarshal(content) != nil {
		return nil //nolint:nilerr // kustomize reports one that does not parse
	}
	kustomization.FixKustomization()
	for _, reference := range references(&kustomization) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), reference)); err != nil {
			return &Problem{File: path, Message: fmt.Sprintf("The kustomization names %q, which is not a local file or folder.", reference),
				Fix: "Correct the path. Download a remote resource and name the copy."}
		}
	}
	return nil
}

// inlineLevels is how deep kustomize reads text as YAML: a patch, inside a transformer, inside a kustomization.
const inlineLevels = 2

func (l *localFiles) checkYAML(content []byte, levels int) *spec.Problem {
	for document := range spec.Documents(content) {
		if excess := l.limits.Check(document); excess != nil {
			return excess
		}
		if excess := l.checkInline(document, levels); excess != nil {
			return excess
		}
	}
	return nil
}

func (l *localFiles) checkInline(node *yaml.Node, levels int) *spec.Problem {
	if levels > 0 && node.Kind == yaml.ScalarNode && strings.ContainsAny(node.Value, "\n[{") {
		if excess := l.checkYAML([]byte(node.Value), levels-1); excess != nil {
			excess.Line = node.Line
			return excess
		}
	}
	for _, child := range node.Content {
		if excess := l.checkInline(child, levels); excess != nil {
			return excess
		}
	}
	return nil
}

func references(k *types.Kustomization) []string {
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // deprecated, but kustomize still follows it
		paths = append(paths, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // as above
		paths = append(paths, string(patch))
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	var sources []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, source := range sources {
		paths = append(paths, source.EnvSources...)
		for _, file := range source.FileSources {
			paths = append(paths, file[strings.Index(file, "=")+1:])
		}
	}
	// Some of these fields also take a whole document in place of a path.
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "\n") || strings.HasPrefix(path, "{") })
}
