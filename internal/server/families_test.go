package server

import (
	"testing"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

// A type without a row in the codec would end the process at its first snapshot.
func TestEveryTypeCanBeSaved(t *testing.T) {
	for _, family := range DataFamilies() {
		if family.Type == nil {
			continue
		}
		t.Run(family.Type.Name, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("the type needs a row in internal/codec: %v", cause)
				}
			}()
			empty, _ := recordtest.New(t, family.Type)
			if _, err := codec.Choose(empty, rdb.Latest); err != nil {
				t.Error(err)
			}
		})
	}
}
