package test

import (
	"flag"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/transcript"
)

var recording = flag.Bool("record", false, "rewrite the transcripts' replies with those of real Redis")

func TestTranscripts(t *testing.T) {
	transcript.Each(t, "testdata/transcripts", func(t *testing.T, path string) {
		var err error
		if *recording {
			err = transcript.Record(t, path)
		} else {
			err = transcript.Replay(t, path, sorreltest.Start)
		}
		if err != nil {
			t.Error(err)
		}
	})
}
