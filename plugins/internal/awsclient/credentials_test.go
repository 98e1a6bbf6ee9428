package awsclient

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/awsauth"
)

func TestASignatureCoversTheBodyAndOnlyHeadersThatAreSent(t *testing.T) {
	login := awsauth.Params{AccessKeyID: sdk.NewSecret("AKID"), SecretAccessKey: sdk.NewSecret("secret"), SessionToken: sdk.NewSecret("session")}
	newRequest := func() *http.Request {
		request, err := http.NewRequest(http.MethodPost, "https://aps.example/api/v1/query", strings.NewReader("abc"))
		if err != nil {
			t.Fatal(err)
		}
		return request
	}
	got, want := newRequest(), newRequest()
	got.Header["Idempotency-Key"] = nil
	if err := Signer(login, "eu-west-1", "aps")(got); err != nil {
		t.Fatal(err)
	}

	at, err := time.Parse("20060102T150405Z", got.Header.Get("X-Amz-Date"))
	if err != nil {
		t.Fatal(err)
	}
	const hashOfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	keys := aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "secret", SessionToken: "session"}
	if err := v4.NewSigner().SignHTTP(t.Context(), keys, want, hashOfABC, "aps", "eu-west-1", at); err != nil {
		t.Fatal(err)
	}
	if got, want := got.Header.Get("Authorization"), want.Header.Get("Authorization"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, kept := got.Header["Idempotency-Key"]; !kept {
		t.Error("the mark that lets net/http retry is gone")
	}
	if body, _ := io.ReadAll(got.Body); string(body) != "abc" {
		t.Errorf("the body is now %q", body)
	}
}
