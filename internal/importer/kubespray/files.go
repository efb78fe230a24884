package kubespray

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// maxGroups keeps the work of ordering them small.
const maxGroups = 1000

// read takes an inventory file, with the group_vars and host_vars beside it.
func read(file string) (*inventory, error) {
	folder, source := os.DirFS(filepath.Dir(file)), filepath.Base(file)
	text, err := readText(folder, source)
	if err != nil {
		return nil, err
	}
	v := newInventory()
	// Names say little: there are INI files called .yaml.
	if sectionLine.MatchString(text) {
		err = v.readINI(source, text)
	} else if top, yamlErr := parseYAML(source, text); yamlErr == nil {
		err = v.readGroups(source, top, nil)
	} else {
		err = yamlErr
	}
	if err != nil {
		return nil, err
	} else if len(v.groups) > maxGroups {
		return nil, mistake("%s has more than %d groups.", source, maxGroups)
	}
	if err := v.readVariables(folder, "group_vars", func(name string) *entity { return v.groups[groupName(name)] }); err != nil {
		return nil, err
	}
	return v, v.readVariables(folder, "host_vars", func(name string) *entity { return v.byName[name] })
}

// locate gives the inventory in a folder, or else the path as it is.
func locate(given string) (string, error) {
	if info, err := os.Stat(given); err != nil || !info.IsDir() {
		return given, err
	}
	entries, err := os.ReadDir(given)
	var found []string
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		usual := slices.Contains([]string{"hosts", "inventory"}, strings.TrimSuffix(name, path.Ext(name))) && (isYAML(name) || path.Ext(name) == ".cfg")
		if !entry.IsDir() && (usual || path.Ext(name) == ".ini") {
			found = append(found, entry.Name())
		}
	}
	if err != nil {
		return "", err
	} else if len(found) != 1 {
		return "", fmt.Errorf("%s has %d files that look like an inventory %v; name the file itself", given, len(found), found)
	}
	return filepath.Join(given, found[0]), nil
}

func isYAML(name string) bool {
	return slices.Contains([]string{"", ".yml", ".yaml", ".json"}, path.Ext(name))
}

func readText(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), spec.MaxFileSize+1))
	if len(text) > spec.MaxFileSize {
		return "", mistake("%s is larger than the limit of 4 MiB.", name)
	}
	return string(text), err
}

// readVariables takes, for each name below top, a file or a folder of them. owner is nil for a name that the inventory lacks.
func (v *inventory) readVariables(folder fs.FS, top string, owner func(string) *entity) error {
	return fs.WalkDir(folder, top, func(name string, entry fs.DirEntry, err error) error {
		if name == top && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		ignored := strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(name, "~") || entry.Name() == "credentials"
		first, _, nested := strings.Cut(strings.TrimPrefix(name, top+"/"), "/")
		switch {
		case ignored && entry.IsDir():
			return fs.SkipDir
		case ignored || entry.IsDir():
			return nil
		case !nested && owner(first) != nil:
		case !isYAML(name):
			return nil
		case !nested:
			first = strings.TrimSuffix(first, path.Ext(first))
		}
		if info, err := fs.Stat(folder, name); err == nil && info.IsDir() && name == path.Join(top, first) {
			return v.readVariables(folder, name, func(string) *entity { return owner(first) }) // a link to a folder
		} else if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return v.readVariablesOf(folder, name, owner(first))
	})
}

func (v *inventory) readVariablesOf(folder fs.FS, name string, owner *entity) error {
	text, err := readText(folder, name)
	if err != nil {
		return err
	} else if strings.HasPrefix(text, "$ANSIBLE_VAULT") {
		v.vaults = append(v.vaults, name)
		return nil
	}
	top, err := parseYAML(name, text)
	if err != nil {
		return err
	}
	if variables := v.declareAll(name, top); owner != nil {
		owner.filed = append(owner.filed, variables...)
	}
	return nil
}
