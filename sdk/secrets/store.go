package secrets

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	secretsv1 "github.com/bellows-autoscaler/bellows/proto/bellows/secrets/v1"
	"github.com/bellows-autoscaler/bellows/sdk/internal/fault"
	"github.com/bellows-autoscaler/bellows/sdk/internal/params"
)

type store struct {
	fetch func(context.Context, *secretsv1.FetchRequest) ([]Value, error)
}

// Store offers the store that has this field in a TriggerAuthentication's spec,
// such as "hashiCorpVault". It panics if the tags of C or S are wrong.
//
// C is the store's block and S an item of its secrets. Both have the tags and the
// Validate methods of package sdk, with a dot between levels, as in
// `param:"cloud.type"`. A secret field of the block is from auth. A field of C of
// type [Identity] needs no tag, and gets the block's podIdentity.
//
// fetch returns one Value for each of wanted, in that order, or an error.
func Store[C, S any](field string, fetch func(ctx context.Context, config C, wanted []S) ([]Value, error)) Offer {
	block, blockErr := params.Compile(reflect.TypeFor[C]())
	item, itemErr := params.Compile(reflect.TypeFor[S]())
	if err := errors.Join(blockErr, itemErr); err != nil {
		panic(fmt.Sprintf("secrets.Store(%q): %v", field, err))
	}
	identityFields, err := params.FieldsOf[C, Identity]()
	if err != nil {
		panic(fmt.Sprintf("secrets.Store(%q): %v", field, err))
	}
	return Offer{name: field, store: &store{func(ctx context.Context, request *secretsv1.FetchRequest) ([]Value, error) {
		var config C
		for _, index := range identityFields {
			reflect.ValueOf(&config).Elem().FieldByIndex(index).Set(reflect.ValueOf(identityOf(request.GetIdentity())))
		}
		refused := read(block, "", request.GetConfig(), request.GetCredentials(), &config)
		wanted := make([]S, len(request.GetSecrets()))
		for i, ref := range request.GetSecrets() {
			refused = append(refused, read(item, "secrets["+ref.GetConfig()["parameter"]+"].", ref.GetConfig(), nil, &wanted[i])...)
		}
		if len(refused) > 0 {
			return nil, refused
		}
		return fetch(ctx, config, wanted)
	}}}
}

// read fills into, and puts prefix before the key of each fault.
func read(schema *params.Schema, prefix string, plain, secret map[string]string, into any) fault.Refusal {
	refused := schema.Read(&scalerv1.Trigger{Metadata: plain, Credentials: secret}, reflect.ValueOf(into).Elem())
	for i, f := range refused {
		cause := f.Cause
		if strings.HasPrefix(cause.Error(), "is required; set ") { // the advice is about a trigger's keys
			cause = errors.New("is required")
		}
		refused[i] = &fault.Fault{Code: f.Code, Parameter: strings.TrimSuffix(prefix+f.Parameter, "."), Cause: cause}
	}
	return refused
}

func identityOf(message *secretsv1.Identity) Identity {
	return Identity{
		Provider: message.GetProvider(),
		ClientID: message.GetClientId(), TenantID: message.GetTenantId(), AuthorityHost: message.GetAuthorityHost(),
		RoleARN: message.GetRoleArn(), ExternalID: message.GetExternalId(),
	}
}
