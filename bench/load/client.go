package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
)

// sender sends one of a workload's bodies, and returns the answer.
type sender func(body int) (status int, answer []byte)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// dialer returns a function that makes a client. Those of gRPC share a connection, as they do in a channel.
func dialer(address string, w workload) func() sender {
	request := func(body int) *http.Request {
		r := must(http.NewRequest(http.MethodPost, "http://"+address+w.Path, bytes.NewReader(w.Bodies[body])))
		for name, value := range w.Headers {
			r.Header.Set(name, value)
		}
		return r
	}
	if w.Headers["Content-Type"] == "application/grpc" {
		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		return func() sender {
			return func(body int) (int, []byte) {
				response := must(transport.RoundTrip(request(body)))
				answer := read(response)
				if response.Trailer.Get("Grpc-Status") != "0" {
					log.Fatal(response.Header, response.Trailer)
				}
				return response.StatusCode, answer
			}
		}
	}
	written := make([]bytes.Buffer, len(w.Bodies))
	for i := range written {
		must(0, request(i).Write(&written[i]))
	}
	return func() sender {
		conn := must(net.Dial("tcp", address))
		answers := bufio.NewReader(conn)
		return func(body int) (int, []byte) {
			must(conn.Write(written[body].Bytes()))
			response := must(http.ReadResponse(answers, nil))
			return response.StatusCode, read(response)
		}
	}
}

func read(response *http.Response) []byte {
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}
