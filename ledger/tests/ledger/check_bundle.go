// Checks a bundle's checkpoint, leaves and proofs with Go's own transparency-log packages.
//
// Usage: go run check_bundle.go BUNDLE BASE64_PUBLIC_KEY
package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// open returns the size and root of a checkpoint that the key signed.
func open(text string, key []byte) (int64, tlog.Hash) {
	origin, _, _ := strings.Cut(text, "\n")
	verifier := must(note.NewVerifier(must(note.NewEd25519VerifierKey(origin, key))))
	lines := strings.Split(must(note.Open([]byte(text), note.VerifierList(verifier))).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func main() {
	var size, proofs int64
	var root tlog.Hash
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	for _, text := range bytes.Split(bytes.TrimSpace(must(os.ReadFile(os.Args[1]))), []byte("\n")) {
		var line struct {
			Checkpoint string
			Index      int64
			Leaf       json.RawMessage
			Proof      []string
		}
		check(json.Unmarshal(text, &line))
		switch {
		case line.Checkpoint != "":
			size, root = open(line.Checkpoint, must(base64.StdEncoding.DecodeString(os.Args[2])))
		case line.Proof != nil:
			path := make(tlog.RecordProof, len(line.Proof))
			for step, hash := range line.Proof {
				copy(path[step][:], must(hex.DecodeString(hash)))
			}
			check(tlog.CheckRecord(path, size, root, line.Index, tlog.RecordHash(line.Leaf)))
			proofs++
		case line.Leaf != nil:
			stored = append(stored, must(tlog.StoredHashes(line.Index, line.Leaf, reader))...)
		}
	}
	if proofs == 0 && must(tlog.TreeHash(size, reader)) != root {
		log.Fatal("the leaves do not give the checkpoint's root")
	}
	fmt.Printf("size %d, %d proofs\n", size, proofs)
}
