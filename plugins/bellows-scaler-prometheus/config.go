package main

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/httpsource"
)

type config struct {
	ServerAddress    string            `param:"serverAddress" doc:"The server's base URL, with any path prefix but without /api/v1/query."`
	Query            string            `param:"query" doc:"PromQL that gives one series or a scalar."`
	Threshold        float64           `param:"threshold,target" doc:"The value that one replica handles. It may be left out where a formula supplies the target."`
	Activation       float64           `param:"activationThreshold" default:"0" doc:"The trigger is active above this value."`
	IgnoreNullValues bool              `param:"ignoreNullValues" default:"true" doc:"Take a result with no data as 0. If false, it is a failed read."`
	Namespace        string            `param:"namespace,optional" doc:"Sent as the URL parameter namespace, for tenancy proxies."`
	Parameters       map[string]string `param:"queryParameters,optional" doc:"More URL parameters."`
	Headers          map[string]string `param:"customHeaders,optional" doc:"More headers, such as X-Scope-OrgID. A login's header of the same name replaces one."`
	Timeout          time.Duration     `param:"timeout,optional" doc:"The deadline for each read, in place of 3 seconds."`
	UnsafeSSL        bool              `param:"unsafeSsl" default:"false" doc:"Accept any server certificate."`

	httpsource.Auth
	cloudLogin

	server *url.URL
}

// cloudLogin holds KEDA's keys for managed Prometheus services, only so that they can be refused.
type cloudLogin struct {
	AWSRegion         string     `param:"awsRegion,optional" from:"metadata,auth" doc:"Not supported: an AWS login."`
	AWSIdentityOwner  string     `param:"identityOwner,optional" doc:"Not supported: an AWS login."`
	AWSRole           string     `param:"awsRoleArn,optional" from:"auth" doc:"Not supported: an AWS login."`
	AWSKeyID          string     `param:"awsAccessKeyID,optional" alias:"awsAccessKeyId" from:"auth,metadata,env" doc:"Not supported: an AWS login."`
	AWSKey            sdk.Secret `param:"awsSecretAccessKey,optional" doc:"Not supported: an AWS login."`
	AzureCloud        string     `param:"cloud,optional" doc:"Not supported: an Azure login."`
	AzureResource     string     `param:"azureManagedPrometheusResourceURL,optional" doc:"Not supported: an Azure login."`
	GoogleCredentials sdk.Secret `param:"GoogleApplicationCredentials,optional" from:"auth" doc:"Not supported: a Google login."`
	GoogleFromEnv     sdk.Secret `param:"credentialsFromEnv,optional" from:"metadata" doc:"Not supported: a Google login."`
	GoogleFromEnvFile string     `param:"credentialsFromEnvFile,optional" doc:"Not supported: a Google login."`
}

func (l cloudLogin) keysSet() []string {
	var keys []string
	for _, key := range []struct {
		name string
		set  bool
	}{
		{"awsRegion", l.AWSRegion != ""},
		{"identityOwner", l.AWSIdentityOwner != ""},
		{"awsRoleArn", l.AWSRole != ""},
		{"awsAccessKeyID", l.AWSKeyID != ""},
		{"awsSecretAccessKey", l.AWSKey.IsSet()},
		{"cloud", l.AzureCloud != ""},
		{"azureManagedPrometheusResourceURL", l.AzureResource != ""},
		{"GoogleApplicationCredentials", l.GoogleCredentials.IsSet()},
		{"credentialsFromEnv", l.GoogleFromEnv.IsSet()},
		{"credentialsFromEnvFile", l.GoogleFromEnvFile != ""},
	} {
		if key.set {
			keys = append(keys, key.name)
		}
	}
	return keys
}

// asked is false for keys that only qualify a login: with those alone, KEDA too queries without one.
func (l cloudLogin) asked() bool {
	l.AWSRegion, l.AzureCloud, l.AzureResource = "", "", ""
	if l.AWSIdentityOwner == "pod" {
		l.AWSIdentityOwner = ""
	}
	return len(l.keysSet()) > 0
}

func (c *config) Validate() error {
	var addressErr, cloudErr error
	c.server, addressErr = httpsource.ParseURL("serverAddress", c.ServerAddress)
	if c.asked() && len(c.Modes) == 0 {
		cloudErr = sdk.Unsupported("%s: logins to AWS, Azure and Google are not supported yet; use authModes, or remove this and query through a proxy that logs in",
			strings.Join(c.keysSet(), ", "))
	}
	return errors.Join(addressErr, httpsource.Headers(c.Headers).Check("customHeaders"), cloudErr)
}

func (c *config) warnings() []sdk.Warning {
	warnings := c.Warnings()
	for _, key := range c.keysSet() {
		warnings = append(warnings, sdk.Warning{Parameter: key, Message: "is ignored, since no cloud login is used"})
	}
	if _, ok := c.Parameters["query"]; ok {
		warnings = append(warnings, sdk.Warning{Parameter: "queryParameters", Message: "its entry query is ignored, since the trigger has a query of its own"})
	}
	return warnings
}
