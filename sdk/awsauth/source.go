package awsauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// A Source is an [aws.CredentialsProvider]. It is safe for concurrent use.
type Source struct {
	region string
	login  Login
	signer *v4.Signer
}

func newSource(region string, login Login) *Source {
	return &Source{region: region, login: login, signer: v4.NewSigner()}
}

// Retrieve returns the keys for the read that ctx belongs to.
func (s *Source) Retrieve(context.Context) (aws.Credentials, error) {
	return aws.Credentials{
		AccessKeyID: s.login.AccessKeyID, SecretAccessKey: s.login.SecretAccessKey.Reveal(), SessionToken: s.login.SessionToken.Reveal(),
	}, nil
}

// Sign signs a finished request with Signature Version 4, for a service such as "aps". A body needs [http.Request.GetBody].
func (s *Source) Sign(request *http.Request, service string) error {
	credentials, err := s.Retrieve(request.Context())
	if err != nil {
		return err
	}
	hash, err := hashBody(request)
	if err != nil {
		return err
	}
	// The signer cannot tell a header that net/http leaves out from one that it sends empty.
	unsent := http.Header{}
	for name, values := range request.Header {
		if len(values) == 0 {
			unsent[name] = nil
			delete(request.Header, name)
		}
	}
	defer maps.Copy(request.Header, unsent)
	return s.signer.SignHTTP(request.Context(), credentials, request, hash, service, s.region, time.Now())
}

func hashBody(request *http.Request) (string, error) {
	hash := sha256.New()
	if request.Body != nil && request.Body != http.NoBody {
		if request.GetBody == nil {
			return "", errors.New("cannot sign a request whose body can be read only once")
		}
		body, err := request.GetBody()
		if err != nil {
			return "", err
		}
		defer body.Close()
		if _, err := io.Copy(hash, body); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
