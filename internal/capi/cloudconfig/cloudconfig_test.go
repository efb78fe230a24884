package cloudconfig

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"reflect"
	"strings"
	"testing"
)

var host = Variables{Name: "w1", Address: "192.0.2.7", Interface: "bond0", ProviderID: "byoh://w1/abcdef", RouterID: "10"}

func packed(text string) string {
	var content bytes.Buffer
	compressor := gzip.NewWriter(&content)
	_, _ = compressor.Write([]byte(text)) // a buffer takes all
	_ = compressor.Close()
	return base64.StdEncoding.EncodeToString(content.Bytes())
}

func TestFilesAndCommandsAreFilledIn(t *testing.T) {
	data := `## template: jinja
#cloud-config

write_files:
-   path: /etc/a
    owner: root:root
    permissions: '0640'
    content: |
      {{ ds.meta_data.hostname }} {{local_hostname}} {{ .DefaultNetworkInterfaceName }} {{ v1.local_ipv4 }}
-   {path: /etc/b, encoding: gzip+base64, append: true, content: ` + packed("{{.DefaultNetworkInterfaceName}} {{ kept }}") + `}
runcmd:
  - "crictl inspect --template '{{.info.pid}}' {{ ds.meta_data.provider_id }}"
`
	want := Config{
		Files:    []File{{"/etc/a", "w1 w1 bond0 192.0.2.7\n", "root:root", 0o640, false}, {"/etc/b", "bond0 {{ kept }}", "", 0o644, true}},
		Commands: []string{"crictl inspect --template '{{.info.pid}}' byoh://w1/abcdef"},
	}
	for _, saved := range []string{data, "\ufeff" + strings.ReplaceAll(data, "\n", "\r\n")} {
		if got, err := Parse([]byte(saved), host); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestNothingIsSkipped(t *testing.T) {
	for data, want := range map[string]string{
		"ntp: {}\nusers: [{passwd: SECRET}]":                           "it has ntp and users",
		"bootcmd: [SECRET]":                                            "it has bootcmd",
		"runcmd: SECRET":                                               "not valid YAML",
		"runcmd: [ls, 'SECRET {{ ds.meta_data.region }}']":             `command 2 has the variable "ds.meta_data.region"`,
		"write_files: [{path: /a, content: '{% if SECRET %}'}]":        "block of Jinja",
		"write_files: [{path: /a, defer: true}]":                       `"/a" has defer`,
		"write_files: [{path: a}]":                                     "full path",
		"write_files: [{path: /a, permissions: '4755'}]":               "octal",
		"write_files: [{path: /a, owner: '--from=x'}]":                 "owner",
		"write_files: [{path: /a, encoding: rot13}]":                   "base64",
		"write_files: [{path: /a, encoding: b64, content: 'SECRET!'}]": "not in its encoding",
		"write_files: [{path: /a, encoding: gz+b64, content: " + packed(strings.Repeat("x", maxFile+1)) + "}]": "16 MiB",
	} {
		if _, err := Parse([]byte("#cloud-config\n"+data), host); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.80s gives %v", data, err)
		}
	}
	if _, err := Parse([]byte(`{"ignition": {}}`), host); err == nil {
		t.Error("Ignition is taken")
	}
}
