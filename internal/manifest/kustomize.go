package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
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

func build(folder string) ([]Object, []Problem) {
	file := kustomizationIn(folder)
	disk := &localFiles{FileSystem: filesys.MakeFsOnDisk()}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	if disk.refusal != nil {
		return nil, []Problem{*disk.refusal}
	}
	var content []byte
	if err == nil {
		content, err = built.AsYaml()
	}
	if err != nil {
		return nil, []Problem{{File: file, Message: "The kustomization does not build: " + explain(err), Fix: fmt.Sprintf("Run 'kubectl kustomize %s' for the whole error.", folder)}}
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

// localFiles stops kustomize before it reads a kustomization that would make it download something.
type localFiles struct {
	filesys.FileSystem
	// refusal is kept here because kustomize takes a failed read for a missing file.
	refusal *Problem
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	content, err := l.FileSystem.ReadFile(path)
	var kustomization types.Kustomization
	if err != nil || !isKustomization(filepath.Base(path)) || kustomization.Unmarshal(content) != nil {
		return content, err
	}
	kustomization.FixKustomization()
	for _, reference := range references(&kustomization) {
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), reference)); err != nil {
			l.refusal = &Problem{File: path, Message: fmt.Sprintf("The kustomization names %q, which is not a local file or folder.", reference), Fix: "Correct the path. Download a remote resource and name the copy."}
			return nil, l.refusal
		}
	}
	return content, nil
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
