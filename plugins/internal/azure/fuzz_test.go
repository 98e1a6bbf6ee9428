package azure

import (
	"net/url"
	"strings"
	"testing"
)

// marker takes the place of each $, so that an error which quotes the text shows.
const marker = "c2VjcmV0"

func FuzzParseConnection(f *testing.F) {
	for _, text := range []string{
		"", "$", "https://a.queue.core.windows.net/?sig=$", `"AccountName=a;AccountKey=$"`, "AccountName=a;AccountKey=$!",
		"DefaultEndpointsProtocol=$;AccountName=a;AccountKey=$;EndpointSuffix=core.chinacloudapi.cn",
		"QueueEndpoint=https://u:$@host:99999/a;SharedAccessSignature=?sv=1&sig=$", "QueueEndpoint=http://u:$@[::1]/a;SharedAccessSignature=sig=$",
		"AccountName=a;SharedAccessSignature=sig=%$", "UseDevelopmentStorage=true", "usedevelopmentstorage=TRUE;DevelopmentStorageProxyUri=$",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := Queues.parse("connection", strings.ReplaceAll(text, "$", marker))
		if err != nil {
			if strings.Contains(err.Error(), marker) {
				t.Fatalf("the error quotes the connection string: %v", err)
			}
			return
		}
		if u := a.endpoint; u.Hostname() == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
			t.Fatalf("the endpoint is %q", u)
		}
		// The client gets the endpoint as text.
		sent, err := url.Parse(a.endpoint.String())
		if err != nil || sent.Host != a.endpoint.Host {
			t.Fatalf("the endpoint %q reads back as %q: %v", a.endpoint, sent, err)
		}
		if hasKey := a.name != "" && a.key.IsSet(); !hasKey && sent.Query().Get("sig") == "" {
			t.Fatalf("requests to %q would carry no credential", sent)
		}
	})
}

func FuzzParseNamespace(f *testing.F) {
	for _, text := range []string{
		"Endpoint=sb://a.servicebus.windows.net/;SharedAccessKeyName=n;SharedAccessKey=$;EntityPath=q", "$",
		"endpoint=sb://u:$@localhost:5672;SharedAccessSignature=SharedAccessSignature sr=a&sig=$;UseDevelopmentEmulator=true",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := parseNamespace(strings.ReplaceAll(text, "$", marker))
		if err != nil {
			if strings.Contains(err.Error(), marker) {
				t.Fatalf("the error quotes the connection string: %v", err)
			}
			return
		}
		if sent, err := url.Parse("https://" + n.Host + "/q"); err != nil || sent.Host != n.Host || sent.Hostname() == "" {
			t.Fatalf("the host %q reads back as %q: %v", n.Host, sent, err)
		}
		if !n.key.IsSet() && !n.signature.IsSet() {
			t.Fatal("requests would carry no credential")
		}
	})
}
