// Package awsauth gives a scaler the AWS login of its trigger, under the keys
// that KEDA's AWS scalers share, and explains what AWS answers. It looks for no
// credentials of its own, so a plugin links neither the default chain nor STS.
package awsauth

import (
	"errors"
	"regexp"

	"github.com/bellows-autoscaler/bellows/sdk"
)

// Login is a block of parameters to embed in a config. It may go unused: only [Login.Source] judges it.
type Login struct {
	AccessKeyID     string     `param:"awsAccessKeyID,optional" alias:"awsAccessKeyId" from:"auth,metadata,env" doc:"The id of an AWS access key."`
	SecretAccessKey sdk.Secret `param:"awsSecretAccessKey,optional" from:"auth,env" doc:"The secret of that key."`
	SessionToken    sdk.Secret `param:"awsSessionToken,optional" from:"auth" doc:"The token of a temporary key."`
	RoleARN         string     `param:"awsRoleArn,optional" from:"auth" doc:"A role to assume with Bellows' own identity. It wins over a key."`
	IdentityOwner   string     `param:"identityOwner,optional" doc:"pod, the default, uses the role or key given here. operator uses Bellows' own identity instead. It is ignored beside the podIdentity aws."`
}

// IsSet reports whether the trigger asks for any AWS login.
func (l Login) IsSet() bool {
	return l.AccessKeyID != "" || l.SecretAccessKey.IsSet() || l.RoleARN != "" || l.IdentityOwner != "" && l.IdentityOwner != "pod"
}

// Source returns the credentials that the trigger asks for, for use in a region. It makes no network call.
func (l Login) Source(region string) (*Source, error) {
	source, err := l.choose(region)
	if err := errors.Join(CheckRegion("awsRegion", region), err); err != nil {
		return nil, err
	}
	return source, nil
}

func (l Login) choose(region string) (*Source, error) {
	switch {
	case l.IdentityOwner == "operator", l.RoleARN != "":
		return nil, sdk.Unsupported("identityOwner, awsRoleArn: Bellows' own AWS identity is not supported yet; use an access key")
	case l.IdentityOwner != "" && l.IdentityOwner != "pod":
		return nil, sdk.Invalid("identityOwner", "must be pod or operator")
	case l.AccessKeyID == "":
		return nil, sdk.Invalid("awsAccessKeyID", "is required; set it and awsSecretAccessKey in a TriggerAuthentication, or give that a podIdentity with the provider aws")
	case !keyID.MatchString(l.AccessKeyID):
		return nil, sdk.Invalid("awsAccessKeyID", "must be one word of printable ASCII")
	case !l.SecretAccessKey.IsSet():
		return nil, sdk.Invalid("awsSecretAccessKey", "is required beside awsAccessKeyID; set it in a TriggerAuthentication, or name a variable of the workload in awsSecretAccessKeyFromEnv")
	}
	return newSource(region, l), nil
}

var (
	keyID = regexp.MustCompile(`^[!-~]+$`)
	// A region becomes one label of a host's name.
	regionName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,62}$`)
)

// CheckRegion returns an [sdk.Invalid] error, under parameter, unless region can be the name of one.
func CheckRegion(parameter, region string) error {
	switch {
	case region == "":
		return sdk.Invalid(parameter, "is required; set it to a region such as eu-west-1")
	case !regionName.MatchString(region):
		return sdk.Invalid(parameter, "must be the name of a region, such as eu-west-1")
	}
	return nil
}
