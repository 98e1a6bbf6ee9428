package redact_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/sdk/internal/redact"
)

func TestText(t *testing.T) {
	for name, tc := range map[string]struct {
		secrets    []string
		text, want string
	}{
		"a value is hidden":             {[]string{"hunter2hunter2"}, "bad token hunter2hunter2.", "bad token [redacted]."},
		"a trailing newline is ignored": {[]string{"hunter2hunter2\n"}, "got hunter2hunter2 back", "got [redacted] back"},
		"a query-escaped value":         {[]string{"a b/c+d=e"}, "GET /?k=a+b%2Fc%2Bd%3De", "GET /?k=[redacted]"},
		"a quoted value":                {[]string{`say "hi" twice`}, `bad "say \"hi\" twice"`, `bad "[redacted]"`},
		"a base64 value":                {[]string{"hunter2hunter2"}, "got aHVudGVyMmh1bnRlcjI=", "got [redacted]"},
		"a URL's password, decoded":     {[]string{"amqp://app:p%40ssw0rd@mq/v"}, "login p@ssw0rd refused by mq", "login [redacted] refused by mq"},
		"a password with a slash":       {[]string{"amqp://app:pa/ss#word@mq"}, "near pa/ss#word", "near [redacted]"},
		"a MySQL password":              {[]string{"app:s3cretpw@tcp(db:3306)/x"}, "denied s3cretpw at db:3306", "denied [redacted] at db:3306"},
		"a keyword password":            {[]string{"host=db password='two words' user=app"}, "bad two words for db", "bad [redacted] for db"},
		"an account key":                {[]string{"AccountName=shop;AccountKey=c2VjcmV0a2V5==;"}, "shop: c2VjcmV0a2V5== is wrong", "shop: [redacted] is wrong"},
		"a signature inside a SAS":      {[]string{"SharedAccessSignature=sv=2024&sig=abc%2Bdefghi"}, "sig abc+defghi", "sig [redacted]"},
		"a key inside JSON":             {[]string{`{"user": "app", "private_key": "0123456789ab"}`}, "app: 0123456789ab", "app: [redacted]"},
		"one line of a PEM key":         {[]string{"-----BEGIN KEY-----\r\nMIIEvQIBADANBgkqhkiG\r\n-----END KEY-----"}, "at MIIEvQIBADANBgkqhkiG", "at [redacted]"},
		"any URL's password":            {nil, `Get "https://bob:p@ss@example.test/a@b": EOF`, `Get "https://bob:[redacted]@example.test/a@b": EOF`},
		"overlapping secrets":           {[]string{"abcdefghij", "ghijklmnop"}, "<abcdefghijklmnop>", "<[redacted]>"},
		"a short value only as a word":  {[]string{"pass"}, "the password pass failed", "the password [redacted] failed"},
		"a tiny value stays":            {[]string{"a", "to", "", "  \n  "}, "a queue to read", "a queue to read"},
		"settings stay":                 {[]string{"enable", "5672", "tls, basic", "http://mq:15672"}, "enable tls, basic on 5672 at http://mq:15672/api", "enable tls, basic on 5672 at http://mq:15672/api"},
		"the words of a login stay":     {[]string{"user", "password", "user-password"}, "the user has the wrong password, user-password", "the user has the wrong password, [redacted]"},
		"a port is not a password":      {nil, "http://mq:15672/api/a@b", "http://mq:15672/api/a@b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := redact.New(tc.secrets...)
			got := r.Text(tc.text)
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if again := r.Text(got); again != got {
				t.Errorf("a second pass changed %q to %q", got, again)
			}
		})
	}
}

func TestBasicLoginIsHiddenAtEveryAlignment(t *testing.T) {
	const password = "correct-horse-battery"
	for _, user := range []string{"a", "ab", "abc"} {
		header := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		if got := redact.New(password).Text("Basic " + header); !strings.Contains(got, redact.Mask) {
			t.Errorf("user %q: got %q", user, got)
		}
	}
}

func TestNilRedactorHidesURLPasswords(t *testing.T) {
	var r *redact.Redactor
	if got, want := r.Text("amqp://a:b@mq"), "amqp://a:[redacted]@mq"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATriggersNamesStayReadable(t *testing.T) {
	secrets := []string{"orders", "amqp://app:rabbitmq@rabbitmq.shop:5672/", "amqp://app:broker@broker/"}
	r := redact.ForTrigger(secrets, map[string]string{"queueName": "orders-eu", "serverAddress": "http://orders.example"})
	for name, tc := range map[string]struct{ text, want string }{
		"a queue named after its user": {`queue "orders-eu" refused orders`, `queue "orders-eu" refused [redacted]`},
		"a host named as its password": {"rabbitmq.shop:5672 refused rabbitmq", "rabbitmq.shop:5672 refused [redacted]"},
		"a host from the metadata":     {"orders.example answered 401", "orders.example answered 401"},
		"not another name":             {`queue "orders-us"`, `queue "[redacted]-us"`},
		"not a host of one word":       {"wrong password broker", "wrong password [redacted]"},
		"not the login before a host":  {"at app:rabbitmq@rabbitmq.shop:5672", "at app:[redacted]@rabbitmq.shop:5672"},
		"not the whole URL":            {"at amqp://app:rabbitmq@rabbitmq.shop:5672/", "at [redacted]"},
	} {
		if got := r.Text(tc.text); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
