package clickhouse

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/tlsconfig"
)

type config struct {
	Query      string        `param:"query" doc:"SQL that gives one number."`
	Target     float64       `param:"targetQueryValue,target" doc:"The value that one replica handles."`
	Activation float64       `param:"activationTargetQueryValue" default:"0" doc:"The trigger is active above this value."`
	Timeout    time.Duration `param:"timeout" default:"10s" doc:"The deadline for each read."`

	login

	MaxIdle  int    `param:"maxIdleConns,optional" from:"metadata,auth" doc:"Ignored, since triggers share connections."`
	MaxOpen  int    `param:"maxOpenConns,optional" from:"metadata,auth" doc:"Ignored, since triggers share connections."`
	Lifetime string `param:"connMaxLifetime,optional" from:"metadata,auth" doc:"Ignored. A connection lasts 5 minutes."`

	driver   ch.Options
	warnings []sdk.Warning
}

// login is all that decides which triggers can share connections.
type login struct {
	Connection sdk.Secret `param:"connectionString,optional" doc:"A clickhouse://, tcp://, http:// or https:// URL. It replaces the next five."`

	Host     string     `param:"host,optional" from:"metadata,auth" doc:"The server. Required without connectionString."`
	Port     uint16     `param:"port" from:"metadata,auth" default:"9000" doc:"The port of the native protocol. With TLS it is usually 9440."`
	Database string     `param:"database" from:"metadata,auth" default:"default" doc:"The database."`
	User     string     `param:"username" from:"metadata,auth,env" default:"default" doc:"The user."`
	Password sdk.Secret `param:"password,optional" doc:"The user's password."`

	TLS        bool `param:"tls" from:"auth" doc:"Whether to connect with TLS, as secure=true in connectionString does."`
	SkipVerify bool `param:"unsafeSsl" from:"auth" doc:"Accepts any server certificate."`
	tlsconfig.PEM
}

func (c *config) Validate() error {
	key, text := "connectionString", c.Connection.Reveal()
	if text == "" {
		if c.Host == "" {
			return sdk.Invalid("host", "is required, unless a TriggerAuthentication or connectionStringFromEnv gives connectionString")
		}
		if strings.ContainsAny(c.Host, "/@? ") || strings.Count(c.Host, ":") == 1 {
			return sdk.Invalid("host", "must be a name or an IP address, with no scheme or port; for HTTP, use connectionString")
		}
		address := net.JoinHostPort(strings.Trim(c.Host, "[]"), strconv.Itoa(int(c.Port)))
		key, text = "host", (&url.URL{Scheme: "clickhouse", User: url.UserPassword(c.User, c.Password.Reveal()), Host: address, Path: "/" + c.Database}).String()
	}
	if c.TLS || strings.HasPrefix(text, "https://") {
		text, _, _ = strings.Cut(text, "#") // the driver ignores a fragment, and would ignore an option after it
		address, query, _ := strings.Cut(text, "?")
		text = address + "?secure=true&" + query // the driver takes an option's first value
	}
	driver, err := ch.ParseDSN(text)
	switch {
	case c.TLS && strings.HasPrefix(text, "http://"):
		return sdk.Invalid(key, "must start with https://, since tls is true")
	case err != nil: // the driver's error can quote the password
		return sdk.Invalid(key, "must make a URL of the form clickhouse://host:9000/database?option=value, with valid options, and with the login percent-encoded")
	case driver.HTTPProxyURL != nil:
		return sdk.Invalid(key, "its option http_proxy is not supported; remove it, and set HTTP_PROXY or HTTPS_PROXY for Bellows")
	case driver.Protocol == ch.HTTP && driver.TLS != nil && driver.TLS.ServerName != "":
		return sdk.Invalid(key, "its option tls_server_name works only with the native protocol; use that name as the host")
	}
	for i, address := range driver.Addr {
		if _, _, err := net.SplitHostPort(address); err != nil && driver.Protocol == ch.Native {
			driver.Addr[i] += ":9000"
		}
	}
	// Debug would log each query, and compression would get around the limit on a reply's size.
	driver.Debug, driver.Compression = false, nil //nolint:staticcheck // ParseDSN still sets Debug
	c.driver = *driver
	return c.secure()
}

func (c *config) secure() error {
	stated, hasPEM := c.driver.TLS, c.PEM != tlsconfig.PEM{}
	if stated == nil {
		if hasPEM {
			c.warnings = []sdk.Warning{{Parameter: "tls", Message: "is not true, so the certificates are ignored and the connection is not encrypted"}}
		}
		return nil
	}
	// As in KEDA, tls with certificates overrides the URL's skip_verify.
	settings, err := c.Config(c.SkipVerify || stated.InsecureSkipVerify && (!c.TLS || !hasPEM))
	if err == nil {
		settings.ServerName, c.driver.TLS = stated.ServerName, settings
	}
	return err
}
