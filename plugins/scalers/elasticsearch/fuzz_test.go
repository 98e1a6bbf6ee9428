package elasticsearch

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
)

// FuzzValues gives one text to the parsers of cloudID, index and parameters.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"example.com:9243$cluster$kibana", "a$u@b:1", "logs-*; %3Cl-%7Bnow%2Fd%7D%3E;../_all?x", "%2E.", `a:1;b: "x:y";`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if node, err := parseCloudID("name:" + base64.StdEncoding.EncodeToString([]byte(text))); err == nil && *node != (url.URL{Scheme: "https", Host: node.Host}) {
			t.Errorf("the Cloud ID gives %q, which is more than a host", node)
		}
		if path, err := indexPath(strings.Split(text, ";")); err == nil && (strings.ContainsAny(path, "/?# ") || path == "." || path == "..") {
			t.Errorf("the indices give %q, which is not one segment of a path", path)
		}
		if body, err := templateBody("id", text); err == nil {
			var sent struct {
				ID     string
				Params map[string]string
			}
			if err := json.Unmarshal(body, &sent); err != nil || sent.ID != "id" {
				t.Errorf("the parameters give the body %s: %v", body, err)
			}
		}
	})
}
