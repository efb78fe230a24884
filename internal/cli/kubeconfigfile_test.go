package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

func kubeconfigOf(name, server, ca, key string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: %[1]s, clusters: [{name: %[1]s, cluster: {server: "https://%s", `+
		`certificate-authority-data: %s}}],
  users: [{name: %[1]s-admin, user: {client-key-data: %[4]s}}], contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s-admin}}]}`,
		name, server, ca, key)
}

// readableFile is as a shell would make it.
func readableFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chmod(path, 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func privateText(t *testing.T, path string) string {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 && runtime.GOOS != "windows" {
		t.Fatalf("others can read it: %v %v", info, err)
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestKubeconfigFilesArePrivate(t *testing.T) {
	home := kubeconfigOf("home", "a", "AAAA", "KEY1")
	path := readableFile(t, "")
	stdout, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		err = errors.Join(printKubeconfig(stdout, []byte(home)), stdout.Close())
	}
	if err != nil || privateText(t, path) != home {
		t.Errorf("printed: %v", err)
	}
	path = readableFile(t, kubeconfigOf("home", "b", "BBBB", "KEY2"))
	if err := errors.Join(mayReplaceKubeconfig(path, "home"), writeKubeconfig(path, []byte(home))); err != nil || privateText(t, path) != home {
		t.Errorf("written: %v", err)
	}
	for _, other := range []string{kubeconfigOf("work", "b", "BBBB", "KEY2"), "apiVersion: slipway/v1\nkind: Cluster\n"} {
		if mayReplaceKubeconfig(readableFile(t, other), "home") == nil {
			t.Errorf("it would replace %s", other)
		}
	}
}

func TestMergeKeepsOtherClusters(t *testing.T) {
	path := readableFile(t, kubeconfigOf("work", "w", "WWWW", "KEY0"))
	t.Setenv(clientcmd.RecommendedConfigPathEnvVar, path)
	merge := func(config string) error {
		_, err := mergeKubeconfig(clientcmd.NewDefaultPathOptions(), []byte(config))
		return err
	}
	// The second is the same cluster, made anew.
	if err := errors.Join(merge(kubeconfigOf("home", "a", "AAAA", "KEY1")), merge(kubeconfigOf("home", "a", "BBBB", "KEY2"))); err != nil {
		t.Fatal(err)
	}
	if err := merge(kubeconfigOf("work", "b", "CCCC", "KEY3")); err == nil {
		t.Error("another cluster of the same name was replaced")
	}
	text := privateText(t, path)
	for part, wanted := range map[string]bool{"KEY0": true, "KEY1": false, "KEY2": true, "KEY3": false, "current-context: home": true} {
		if strings.Contains(text, part) != wanted {
			t.Errorf("%s should be there: %t\n%s", part, wanted, text)
		}
	}
	path = filepath.Join(t.TempDir(), ".kube", "config")
	t.Setenv(clientcmd.RecommendedConfigPathEnvVar, path)
	if err := merge(kubeconfigOf("home", "a", "AAAA", "KEY1")); err != nil || !strings.Contains(privateText(t, path), "KEY1") {
		t.Errorf("with no kubeconfig yet: %v", err)
	}
}
