package azureblob

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/clouds"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

type keys = map[string]string

func trigger(connection string, more keys) sdktest.Trigger {
	metadata := keys{"blobContainerName": "uploads"}
	maps.Copy(metadata, more)
	return sdktest.Trigger{Metadata: metadata, Credentials: keys{"connection": connection}}
}

func wantReading(t *testing.T, plugin *sdktest.Plugin, trigger sdktest.Trigger, want sdk.Reading) {
	t.Helper()
	if got, err := plugin.Read(trigger); err != nil || got != want {
		t.Errorf("%v: got %+v, %v; want %+v", trigger.Metadata, got, err, want)
	}
	if active, err := plugin.IsActive(trigger); err != nil || active != want.Active {
		t.Errorf("%v: IsActive gave %t, %v", trigger.Metadata, active, err)
	}
}

func TestAgainstAzurite(t *testing.T) {
	account, plugin := servers.AzuriteBlobs(t), sdktest.Start(t, Types...)
	account.Container(t, "uploads")
	for _, name := range []string{"top.csv", "in-1", "in/a.csv", "in/b.json", "in/old/c.csv", "inbox/d.csv", "a b+é&/e", "x:y", "x:y:z"} {
		account.Put(t, "uploads", name, "")
	}
	signed := func(rights string) string {
		return "BlobEndpoint=" + account.Endpoint + ";SharedAccessSignature=" + account.Signature(rights)
	}

	t.Run("what counts", func(t *testing.T) {
		for _, tc := range []struct {
			metadata keys
			want     float64
		}{
			{nil, 4},
			{keys{"recursive": "true"}, 9},
			{keys{"blobPrefix": "in"}, 2},
			{keys{"blobPrefix": "in/"}, 2},
			{keys{"blobPrefix": "in", "recursive": "true"}, 4},
			{keys{"blobPrefix": "to", "recursive": "true"}, 1},
			{keys{"blobPrefix": "a b+é&"}, 1},
			{keys{"blobPrefix": "x", "blobDelimiter": ":"}, 1},
			{keys{"blobPrefix": "absent"}, 0},
			{keys{"globPattern": "*.csv"}, 4},
			{keys{"globPattern": "/in/?.{csv,json}"}, 2},
			{keys{"globPattern": "*.csv", "blobPrefix": "in"}, 2},
		} {
			wantReading(t, plugin, trigger(account.Connection(), tc.metadata), sdk.Reading{Value: tc.want, Active: tc.want > 0})
		}
		wantReading(t, plugin, trigger(signed("l"), keys{"activationBlobCount": "4"}), sdk.Reading{Value: 4})
	})
	t.Run("refusals", func(t *testing.T) {
		_, err := plugin.Read(trigger(account.Connection(), keys{"blobContainerName": "absent"}))
		sdktest.WantError(t, err, codes.NotFound, `container "absent" was not found`)
		_, err = plugin.Read(trigger(strings.Replace(account.Connection(), account.Key, "d3Jvbmc=", 1), nil))
		sdktest.WantError(t, err, codes.Unauthenticated, "check the account key")
		_, err = plugin.Read(trigger(signed("r"), nil))
		sdktest.WantError(t, err, codes.Unauthenticated, "allows r and l")
	})
	t.Run("conformance", func(t *testing.T) { sdktest.Start(t, Types...).Conform(trigger(account.Connection(), nil)) })
}

// The fake's container has as many pages as its name says. The first is empty, and each other has a folder and 600 blobs.
func TestPagesWithAPodIdentity(t *testing.T) {
	cloud, plugin := clouds.NewAzure(t), sdktest.Start(t, Types...)
	clouds.Setenv(t, cloud.Env())
	service := cloud.Guard("https://storage.azure.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pages, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/pages-"))
		page, _ := strconv.Atoi(r.FormValue("marker"))
		var blobs, next string
		if page > 0 {
			blobs = `<Blob><Name>d</Name><Properties><ResourceType>directory</ResourceType></Properties></Blob>` +
				`<Blob><Name Encoded="true">odd%EF%BF%BF</Name></Blob>` + strings.Repeat("<Blob><Name>b</Name></Blob>", 599)
		}
		if page+1 < pages {
			next = strconv.Itoa(page + 1)
		}
		fmt.Fprintf(w, "\uFEFF<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", blobs, next)
	}))
	name, suffix, _ := strings.Cut(service.Host(), ".")
	token := sdk.Credential{Token: sdk.NewSecret(cloud.Token(clouds.AzureClient, "https://storage.azure.com"))}
	of := func(container, glob string) sdktest.Trigger {
		return sdktest.Trigger{PodIdentity: sdk.ProviderAzure, Credential: token, Metadata: keys{
			"blobContainerName": container, "globPattern": glob, "accountName": name, "cloud": "Private", "endpointSuffix": suffix,
		}}
	}
	wantReading(t, plugin, of("pages-3", ""), sdk.Reading{Value: 1200, Active: true})
	wantReading(t, plugin, of("pages-3", "odd?"), sdk.Reading{Value: 2, Active: true})
	before := service.Requests()
	wantReading(t, plugin, of("pages-99", ""), sdk.Reading{Value: 19 * 600, Active: true, Estimate: true})
	if got := service.Requests() - before; got != 20+2 {
		t.Errorf("got %d requests, want 20 for the read and 2 to find the first blob", got)
	}
	_, err := plugin.Read(of("pages-99", "*.csv"))
	sdktest.WantError(t, err, codes.FailedPrecondition, "narrow it with blobPrefix")
}

func TestGlobSyntax(t *testing.T) {
	for _, tc := range [][3]string{ // a pattern, a name that matches and one that does not
		{"**.txt", "a/b.txt", "a/btxt"},
		{"[a-c]?", "bé", "d1"},
		{"[!a-c]", "d", "a"},
		{"[^a]", "^", "b"},
		{`[\]\d]`, "d", "1"},
		{"{a,b{c,d}}", "bd", "ab"},
		{`\*,(a|b)}`, "*,(a|b)}", "x,a}"},
	} {
		if pattern, err := globToRegexp(tc[0]); err != nil || !pattern.MatchString(tc[1]) || pattern.MatchString(tc[2]) {
			t.Errorf("%q: got %v, %v", tc, pattern, err)
		}
	}
}

func TestTheSpec(t *testing.T) {
	plugin := sdktest.Start(t, Types...)
	const shop = "AccountName=shop;AccountKey=a2V5"
	spec, err := plugin.Spec(trigger(shop, nil))
	if err != nil || spec.GetMetrics()[0].GetName() != "azure-blob-uploads" || spec.GetMetrics()[0].GetTarget() != 5 || spec.GetHosts().GetNames()[0] != "shop.blob.core.windows.net:443" {
		t.Errorf("got %v, %v", spec, err)
	}
	for _, bad := range [][2]string{{"blobContainerName", "a/b"}, {"globPattern", "[a"}, {"globPattern", "[!][a]"}, {"globPattern", "{a,b"}, {"globPattern", strings.Repeat("a", 1025)}} {
		_, err := plugin.Spec(trigger(shop, keys{bad[0]: bad[1]}))
		sdktest.WantError(t, err, codes.InvalidArgument, bad[0]+": ")
	}
}
