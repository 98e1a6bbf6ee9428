package v1alpha1

// HashiCorpVault takes secrets from Vault.
type HashiCorpVault struct {
	Address string `json:"address"`
	// +kubebuilder:validation:Enum=token;kubernetes
	Authentication string `json:"authentication"`
	// Namespace is a Vault namespace, not a Kubernetes one.
	Namespace string `json:"namespace,omitempty"`
	// Role is needed for kubernetes authentication.
	Role string `json:"role,omitempty"`
	// Mount is needed for kubernetes authentication.
	Mount      string           `json:"mount,omitempty"`
	Credential *VaultCredential `json:"credential,omitempty"`
	// +kubebuilder:validation:MinItems=1
	Secrets []VaultSecret `json:"secrets"`
}

// VaultCredential is what Vault is logged in to with.
type VaultCredential struct {
	// Token is a Vault token in clear text.
	Token string `json:"token,omitempty"`
	// ServiceAccount is the path of a token file in the autoscaler's pod.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// ServiceAccountName is a ServiceAccount to mint a token for. It wins over serviceAccount.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// VaultSecret takes one key at one path.
type VaultSecret struct {
	Parameter string `json:"parameter"`
	Path      string `json:"path"`
	Key       string `json:"key"`
	// Type is detected when empty.
	// +kubebuilder:validation:Enum="";secret;secretV2;pki
	Type string `json:"type,omitempty"`
	// +optional
	PkiData VaultPkiData `json:"pkiData,omitzero"`
}

// VaultPkiData describes the certificate to issue.
type VaultPkiData struct {
	CommonName string `json:"commonName,omitempty"`
	AltNames   string `json:"altNames,omitempty"`
	IPSans     string `json:"ipSans,omitempty"`
	URISans    string `json:"uriSans,omitempty"`
	OtherSans  string `json:"otherSans,omitempty"`
	TTL        string `json:"ttl,omitempty"`
	Format     string `json:"format,omitempty"`
}

// AzureKeyVault takes secrets from Azure Key Vault.
type AzureKeyVault struct {
	VaultURI string `json:"vaultUri"`
	// +kubebuilder:validation:MinItems=1
	Secrets     []AzureKeyVaultSecret     `json:"secrets"`
	Credentials *AzureKeyVaultCredentials `json:"credentials,omitempty"`
	PodIdentity *AuthPodIdentity          `json:"podIdentity,omitempty"`
	Cloud       *AzureKeyVaultCloudInfo   `json:"cloud,omitempty"`
}

// AzureKeyVaultSecret takes one secret.
type AzureKeyVaultSecret struct {
	Parameter string `json:"parameter"`
	Name      string `json:"name"`
	// Version defaults to the newest.
	Version string `json:"version,omitempty"`
}

// AzureKeyVaultCredentials are those of a service principal.
type AzureKeyVaultCredentials struct {
	ClientID     string      `json:"clientId"`
	TenantID     string      `json:"tenantId"`
	ClientSecret SecretValue `json:"clientSecret"`
}

// AzureKeyVaultCloudInfo names an Azure cloud.
type AzureKeyVaultCloudInfo struct {
	// Type is a cloud such as AzurePublicCloud, or Private with the two URLs.
	Type                    string `json:"type"`
	KeyVaultResourceURL     string `json:"keyVaultResourceURL,omitempty"`
	ActiveDirectoryEndpoint string `json:"activeDirectoryEndpoint,omitempty"`
}

// GCPSecretManager takes secrets from Google Secret Manager.
type GCPSecretManager struct {
	// +kubebuilder:validation:MinItems=1
	Secrets     []GCPSecretManagerSecret `json:"secrets"`
	Credentials *GCPCredentials          `json:"credentials,omitempty"`
	PodIdentity *AuthPodIdentity         `json:"podIdentity,omitempty"`
}

// GCPSecretManagerSecret takes one secret.
type GCPSecretManagerSecret struct {
	Parameter string `json:"parameter"`
	// ID is the secret's short name.
	ID string `json:"id"`
	// Version defaults to latest.
	Version string `json:"version,omitempty"`
}

// GCPCredentials are those of a service account.
type GCPCredentials struct {
	// ClientSecret is the account's key, as JSON with a project_id.
	ClientSecret SecretValue `json:"clientSecret"`
}

// AwsSecretManager takes secrets from AWS Secrets Manager.
type AwsSecretManager struct {
	// +kubebuilder:validation:MinItems=1
	Secrets     []AwsSecretManagerSecret     `json:"secrets"`
	Credentials *AwsSecretManagerCredentials `json:"credentials,omitempty"`
	PodIdentity *AuthPodIdentity             `json:"podIdentity,omitempty"`
	Region      string                       `json:"region,omitempty"`
}

// AwsSecretManagerSecret takes one secret.
type AwsSecretManagerSecret struct {
	Parameter    string `json:"parameter"`
	Name         string `json:"name"`
	VersionID    string `json:"versionId,omitempty"`
	VersionStage string `json:"versionStage,omitempty"`
	// SecretKey picks one member of a secret that is a JSON object.
	SecretKey string `json:"secretKey,omitempty"`
}

// AwsSecretManagerCredentials are static keys.
type AwsSecretManagerCredentials struct {
	AccessKey       SecretValue  `json:"accessKey"`
	AccessSecretKey SecretValue  `json:"accessSecretKey"`
	AccessToken     *SecretValue `json:"accessToken,omitempty"`
}
