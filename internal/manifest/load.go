package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxFileSize is the limit on one manifest. Large sets of CRDs reach a few MiB.
const MaxFileSize = 32 << 20

// Load reads a file, a kustomization, or every manifest below a folder in name order.
func Load(path string) (objects []Object, problems []Problem, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	folder := path
	if !info.IsDir() {
		if !isKustomization(filepath.Base(path)) {
			return loadFile(path, info)
		}
		folder = filepath.Dir(path)
	}
	// The slash makes the walk enter a folder that is a symbolic link.
	err = filepath.WalkDir(folder+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name = filepath.Clean(name)
		hidden := name != filepath.Clean(folder) && strings.HasPrefix(entry.Name(), ".")
		var found []Object
		var faults []Problem
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() && kustomizationIn(name) != "":
			found, faults = build(name)
			err = fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			if info, err = os.Stat(name); err == nil {
				found, faults, err = loadFile(name, info)
			}
		}
		objects, problems = append(objects, found...), append(problems, faults...)
		return err
	})
	if err == nil && len(objects)+len(problems) == 0 {
		err = fmt.Errorf("%s holds no object in a .yaml, .yml or .json file", path)
	}
	return objects, problems, err
}

func loadFile(path string, info fs.FileInfo) ([]Object, []Problem, error) {
	if !info.Mode().IsRegular() {
		return nil, nil, errors.New(path + " is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read is Decode for a stream, within the limit.
func Read(name string, source io.Reader) ([]Object, []Problem, error) {
	content, err := io.ReadAll(io.LimitReader(source, MaxFileSize+1))
	if len(content) > MaxFileSize {
		return nil, []Problem{{File: name, Message: "The manifest is larger than the limit of 32 MiB.", Fix: "Split it into several files."}}, nil
	}
	objects, problems := Decode(name, content)
	return objects, problems, err
}
