package servers

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/sas"
)

var azurite = Declare(&Program{
	Name: "azurite-queue", Sources: []Source{NPM("azurite@3.35.0")},
	Hint: "install Node.js 20 or later, with npm",
})

// developmentAccount is the account that Azure's clients assume of an emulator, with its published key.
const developmentAccount = "devstoreaccount1:Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="

// A StorageAccount is served by Azurite, Microsoft's emulator of Azure Storage. Its queues survive Stop, but not Kill.
type StorageAccount struct {
	*Process
	// Endpoint is the queue service's URL, which ends in the account's Name.
	Endpoint, Name, Key string
}

// Azurite starts an emulator that the test may stop and freeze.
func Azurite(t T) *StorageAccount {
	t.Helper()
	account, command := newStorageAccount(Require(t, azurite), Port(t), t.TempDir())
	account.Process = Run(t, command)
	return account
}

var sharedStorage = sync.OnceValues(func() (*StorageAccount, error) {
	path, err := azurite.Path()
	if err != nil {
		return nil, err
	}
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, _, err := ScratchDir()
	if err != nil {
		return nil, err
	}
	account, command := newStorageAccount(path, port, dir)
	account.Process, err = Start(context.Background(), command)
	return account, err
})

// SharedAzurite returns an emulator that lasts as long as this process.
func SharedAzurite(t T) *StorageAccount {
	t.Helper()
	Require(t, azurite)
	account, err := sharedStorage()
	check(t, err)
	return account
}

func newStorageAccount(path string, port int, dir string) (*StorageAccount, Command) {
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	a := &StorageAccount{Endpoint: "http://" + Loopback(port) + "/bellows", Name: "bellows", Key: key}
	return a, Command{
		Path: path, Dir: dir, Ready: Listening(Loopback(port)),
		Args: []string{"--queueHost", "127.0.0.1", "--queuePort", strconv.Itoa(port), "--location", dir, "--disableTelemetry", "--silent"},
		Env:  []string{fmt.Sprintf("AZURITE_ACCOUNTS=%s:%s;%s", a.Name, a.Key, developmentAccount)},
	}
}

// Connection is the connection string with the shared key.
func (a *StorageAccount) Connection() string {
	return fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;QueueEndpoint=%s", a.Name, a.Key, a.Endpoint)
}

// Development returns the account that UseDevelopmentStorage=true names, on the same emulator.
func (a *StorageAccount) Development() *StorageAccount {
	name, key, _ := strings.Cut(developmentAccount, ":")
	return &StorageAccount{Process: a.Process, Endpoint: strings.TrimSuffix(a.Endpoint, a.Name) + name, Name: name, Key: key}
}

// An AzureQueue is a [Queue] in a storage account.
type AzureQueue struct {
	Name    string
	account *StorageAccount
	client  *azqueue.QueueClient
}

// Queue creates a queue whose name starts with prefix.
func (a *StorageAccount) Queue(t T, prefix string) *AzureQueue {
	t.Helper()
	name := prefix + "-" + strings.ToLower(rand.Text()[:8])
	client, err := azqueue.NewQueueClientFromConnectionString(a.Connection(), name, nil)
	check(t, err)
	_, err = client.Create(t.Context(), nil)
	check(t, err)
	return &AzureQueue{name, a, client}
}

// Signature returns a shared access signature for this queue alone, as a URL's query.
func (q *AzureQueue) Signature(t T, rights sas.QueuePermissions, expiry time.Time) string {
	t.Helper()
	credential, err := azqueue.NewSharedKeyCredential(q.account.Name, q.account.Key)
	check(t, err)
	values := sas.QueueSignatureValues{QueueName: q.Name, Protocol: sas.ProtocolHTTPSandHTTP, Permissions: rights.String(), ExpiryTime: expiry.UTC()}
	query, err := values.SignWithSharedKey(credential)
	check(t, err)
	return query.Encode()
}

// Publish implements [Queue].
func (q *AzureQueue) Publish(t T, count int) {
	t.Helper()
	q.PublishDelayed(t, count, 0)
}

// PublishDelayed adds messages that stay invisible for a while.
func (q *AzureQueue) PublishDelayed(t T, count int, delay time.Duration) {
	t.Helper()
	for range count {
		_, err := q.client.EnqueueMessage(t.Context(), "work", &azqueue.EnqueueMessageOptions{VisibilityTimeout: new(int32(delay.Seconds()))})
		check(t, err)
	}
}

// Take implements [Queue]. The message stays invisible for an hour.
func (q *AzureQueue) Take(ctx context.Context) (finish func() error, err error) {
	reply, err := q.client.DequeueMessage(ctx, &azqueue.DequeueMessageOptions{VisibilityTimeout: new(int32(time.Hour.Seconds()))})
	if err != nil {
		return nil, err
	}
	if len(reply.Messages) == 0 {
		return nil, ErrEmpty
	}
	return func() error {
		_, err := q.client.DeleteMessage(ctx, *reply.Messages[0].MessageID, *reply.Messages[0].PopReceipt, nil)
		return err
	}, nil
}

// Drain implements [Queue]. It removes invisible messages too.
func (q *AzureQueue) Drain(t T) {
	t.Helper()
	_, err := q.client.ClearMessages(t.Context(), nil)
	check(t, err)
}

// Len counts all messages, those taken or delayed included.
func (q *AzureQueue) Len(t T) int {
	t.Helper()
	properties, err := q.client.GetProperties(t.Context(), nil)
	check(t, err)
	return int(*properties.ApproximateMessagesCount)
}
