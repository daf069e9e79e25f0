// Searches, expands and types the query that is its argument.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "example.com/altquery/gen/altquery/v1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("Give one argument: the query.")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(query string) error {
	address := os.Getenv("ALTQUERY_SERVER")
	if address == "" {
		address = "127.0.0.1:50051"
	}
	transport := insecure.NewCredentials()
	if os.Getenv("ALTQUERY_TLS") == "1" {
		transport = credentials.NewTLS(&tls.Config{})
	}
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	if err != nil {
		return err
	}
	defer connection.Close()
	client := pb.NewQueryServiceClient(connection)

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if token := os.Getenv("ALTQUERY_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	if err := search(ctx, client, query); err != nil {
		return err
	}
	if err := expand(ctx, client, query); err != nil {
		return err
	}
	return preview(ctx, client, query)
}

func search(ctx context.Context, client pb.QueryServiceClient, query string) error {
	response, err := client.Search(ctx, &pb.SearchRequest{Query: query, PageSize: 3})
	for _, hit := range response.GetHits() {
		fmt.Println("hit:", hit.Id)
	}
	return err
}

func expand(ctx context.Context, client pb.QueryServiceClient, query string) error {
	stream, err := client.Expand(ctx, &pb.ExpandRequest{Query: query})
	if err != nil {
		return err
	}
	return each(stream.Recv, func(reply *pb.ExpandResponse) { fmt.Println("alternative:", reply.Text) })
}

func preview(ctx context.Context, client pb.QueryServiceClient, query string) error {
	stream, err := client.Preview(ctx)
	if err != nil {
		return err
	}
	keys := []rune(query)
	go func() {
		defer stream.CloseSend()
		for count := 1; count <= len(keys); count++ {
			if stream.Send(&pb.PreviewRequest{Prefix: string(keys[:count]), Limit: 3}) != nil {
				return // Recv reports the cause
			}
		}
	}()
	// A search box would draw every reply. This prints the last.
	return each(stream.Recv, func(reply *pb.PreviewResponse) {
		if reply.Final && reply.Keystroke == uint64(len(keys)) {
			for _, suggestion := range reply.Suggestions {
				fmt.Println("suggestion:", suggestion.Text)
			}
		}
	})
}

func each[Reply any](receive func() (Reply, error), handle func(Reply)) error {
	for {
		reply, err := receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		handle(reply)
	}
}
